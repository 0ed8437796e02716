//! The `mr-run` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::run()
}
