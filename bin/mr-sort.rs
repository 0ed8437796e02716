//! The `mr-sort` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Sort>(env!("CARGO_BIN_NAME"))
}
