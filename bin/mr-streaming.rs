//! The `mr-streaming` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::streaming()
}
