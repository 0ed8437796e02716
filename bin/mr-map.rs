//! The `mr-map` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::map()
}
