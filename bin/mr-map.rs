//! The `mr-map` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::main::<mrtools_cli::Map>(env!("CARGO_BIN_NAME"))
}
