//! The `mr-reduce` command.

fn main() -> std::process::ExitCode {
    mrtools_cli::mains::reduce()
}
