//! The `mr-split` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Split>(env!("CARGO_BIN_NAME"))
}
