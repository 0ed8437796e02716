//! The `mr-join` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::join()
}
