//! The `mr-join` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Join>(env!("CARGO_BIN_NAME"))
}
