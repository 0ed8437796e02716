//! Makes the man pages and the completions, from the commands' flags and from `docs/`.
//!
//! `generate man DIR` and `generate completions DIR` write them, and `generate docs DIR` writes the
//! page with the table of functions. `make man` updates that page and `man/`.

mod completions;
mod functions;
mod markdown;
mod pages;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::{Command, CommandFactory};
use mrtools_cli::{
    CombineCommand, JoinCommand, MapCommand, ReduceCommand, RunCommand, SortCommand, SplitCommand,
};

/// Each file's path within its directory, and its content.
type Files = Vec<(PathBuf, Vec<u8>)>;

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// All but `mr-streaming`, whose options clap cannot read.
fn commands() -> [Command; 7] {
    let commands = [
        SplitCommand::command(),
        MapCommand::command(),
        CombineCommand::command(),
        SortCommand::command(),
        ReduceCommand::command(),
        JoinCommand::command(),
        RunCommand::command(),
    ];
    commands.map(|mut command| {
        command.build();
        command
    })
}

fn main() -> io::Result<()> {
    let (files, directory) = match &Vec::from_iter(env::args_os().skip(1))[..] {
        [kind, directory] if kind == "man" => (pages::all(), PathBuf::from(directory)),
        [kind, directory] if kind == "completions" => (completions::all(), directory.into()),
        [kind, directory] if kind == "docs" => {
            (vec![(functions::PAGE.into(), functions::page().into())], directory.into())
        }
        _ => return Err(io::Error::other("usage: generate docs|man|completions DIR")),
    };
    files.into_iter().try_for_each(|(name, content)| {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&directory))?;
        fs::write(path, content)
    })
}

#[test]
fn the_man_pages_are_those_of_todays_flags_and_docs() {
    let directory = project().join("man");
    let pages = pages::all();
    for (name, content) in &pages {
        let is_current = fs::read(directory.join(name)).is_ok_and(|kept| kept == *content);
        assert!(is_current, "{} is out of date; run make man", name.display());
    }
    assert_eq!(directory.read_dir().unwrap().count(), pages.len());
}
