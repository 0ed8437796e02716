//! The `mr-reduce` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Reduce>(env!("CARGO_BIN_NAME"))
}
