//! The `mr-combine` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::combine()
}
