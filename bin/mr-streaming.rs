//! The `mr-streaming` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::streaming_main(env!("CARGO_BIN_NAME"))
}
