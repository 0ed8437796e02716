//! The `mr-sort` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::sort()
}
