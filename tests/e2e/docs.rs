//! Runs every example in the README, the docs and the help.
//!
//! An example is a line that starts with `$ `, and its continuation lines. What follows, up to the
//! next example or the end of the block, is what it prints on both streams. Its status must be 2 if
//! that shows an error, and else 0.

use std::fs;

use itertools::Itertools;

use crate::shell::{Shell, project};

fn examples(block: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    for line in block.lines() {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push((command.to_owned(), String::new())),
            (None, Some((command, _))) if command.ends_with(['\\', '|']) => {
                *command += &format!("\n{line}")
            }
            (None, Some((_, output))) => *output += &format!("{line}\n"),
            (None, None) => panic!("output without a command: {line}"),
        }
    }
    examples
}

/// Whether one of our commands reports a failure in this output, and not just a note.
fn shows_error(output: &str) -> bool {
    let notes = ["skipped ", "left out ", "warning: "];
    let mut messages = output.lines().filter_map(|line| line.strip_prefix("mr-")?.split_once(": "));
    messages.any(|(_, message)| !notes.iter().any(|note| message.starts_with(note)))
}

/// Runs a page's blocks in one directory. Returns how many examples there were.
fn run(blocks: impl Iterator<Item = String>) -> usize {
    let shell = Shell::new();
    shell.ok("cp -R \"$PROJECT\"/examples .");
    let all = blocks.flat_map(|block| examples(&block)).collect_vec();
    for (command, expected) in &all {
        // Standard output is a file, so that a failing example prints no abort line.
        let status = shell.ok(&format!("{{ {command}\n}} > tmp/printed 2>&1; echo $?"));
        let printed = shell.read("tmp/printed");
        // Pages show byte 0x1F as a terminal's `cat -v` would.
        assert_eq!(printed.to_string().replace('\x1f', "^_"), *expected, "{command}");
        assert_eq!(status, if shows_error(expected) { "2\n" } else { "0\n" }, "{command}");
    }
    all.len()
}

#[test]
fn pages() {
    let pages = fs::read_dir(project().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in pages.chain([project().join("README.md")]) {
        let text = fs::read_to_string(page).unwrap();
        count += run(text
            .split("```console\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned()));
    }
    assert!(count > 15, "{count}");
}

#[test]
fn help() {
    for command in [
        "mr-split",
        "mr-map",
        "mr-combine",
        "mr-sort",
        "mr-reduce",
        "mr-join",
        "mr-run",
        "mr-streaming",
    ] {
        let help = Shell::new().ok(&format!("{command} --help")).to_string();
        let blocks = help
            .split("\n\n")
            .filter_map(|paragraph| paragraph.find("  $ ").map(|at| &paragraph[at..]));
        let unindented = blocks.map(|block| block.lines().map(|line| &line[2..]).join("\n"));
        assert!(run(unindented) > 0, "{command}");
    }
}
