//! `mr-streaming`. Its command line is Hadoop's, which clap cannot read.

use std::io::{self, Write};
use std::process::ExitCode;

use mrtools_hadoop::streaming::{self, FAILED, OPTIONS};
use mrtools_io::process;

use crate::entry::{prepare, say};

const ABOUT: &str = "Run a Hadoop Streaming command line on this machine, without Hadoop";
/// How `mr-streaming` is called.
pub const STREAMING_USAGE: &str =
    "mr-streaming [GENERIC OPTIONS] -input PATH -output DIR [OPTIONS]";
/// The end of its help.
pub const STREAMING_NOTES: &str = include_str!("../help/streaming.txt");

fn help() -> String {
    let mut text =
        format!("{ABOUT}\n\nUsage: {STREAMING_USAGE}\n\nGeneric options, which come first:\n");
    for option in &OPTIONS {
        text += if option.name == "input" { "\nOptions:\n" } else { "" };
        text += &format!("  {:30}{}\n", format!("-{} {}", option.name, option.value), option.help);
    }
    text + "\n" + STREAMING_NOTES
}

/// Runs `mr-streaming`, which has Hadoop's exit statuses.
#[inline(never)]
pub fn streaming() -> ExitCode {
    let name = "mr-streaming";
    prepare(name, FAILED);
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let print = |text: String| {
        io::stdout().write_all(text.as_bytes()).map_or(FAILED.into(), |()| ExitCode::SUCCESS)
    };
    if arguments == ["--version"] {
        return print(format!("{name} {}\n", env!("CARGO_PKG_VERSION")));
    }
    let outcome = if arguments == ["-h"] { Ok(None) } else { streaming::run(name, &arguments) };
    process::block_if_signalled();
    process::stop_cleanup();
    match outcome {
        Ok(None) => print(help()),
        Ok(Some(report)) => {
            say(&format!("{name}: {}", report.text()));
            ExitCode::SUCCESS
        }
        Err((status, error)) => {
            say(&format!("{name}: {error}\n"));
            status.into()
        }
    }
}
