//! The `mr-run` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Run>(env!("CARGO_BIN_NAME"))
}
