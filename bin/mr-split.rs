//! The `mr-split` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::split()
}
