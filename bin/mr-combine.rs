//! The `mr-combine` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Combine>(env!("CARGO_BIN_NAME"))
}
