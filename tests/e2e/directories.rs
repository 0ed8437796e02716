//! Which files of a directory are read, and in which order.

use crate::shell::{Shell, compress};

fn with_files(names: &str) -> Shell {
    let shell = Shell::new();
    for name in names.split(' ') {
        let line = format!("{name}\n").into_bytes();
        let stored = if name.ends_with(".gz") { compress("gz", &line) } else { line };
        shell.write(&format!("d/{name}"), stored);
    }
    shell
}

#[track_caller]
fn read(shell: &Shell, arguments: &str) -> String {
    shell.ok(&format!("mr-split {arguments} | paste -s -d ' '")).to_string().trim().to_owned()
}

#[test]
fn rotated_copies_come_oldest_first() {
    for names in [
        "a.log.10.gz a.log.2.gz a.log.1 a.log.0 a.log b.log.1 b.log",
        "messages.1 messages-20261231.gz messages-20270101 messages",
        "a.log.2026-12-31 a.log.2027-01-01.9 a.log.2027-01-01.10 a.log",
        "app-2027-01-02-2.log.gz app-2027-01-02-10.log.gz app-2027-01-03-1.log app.log",
        "app-2027-01-02T05-10-00.000.log app-2027-01-02T11-00-00.000.log app.log",
        "u.2.log u.1.log.gz u.log",
        "x-1798866600 x-1798866700.gz x",
        // These are no copies.
        "day.1 day.10 day.2",
        "part part-1 part-2 part.old",
        "a/log b/log.1 b/log.2",
    ] {
        assert_eq!(read(&with_files(names), "d"), names);
    }
    assert_eq!(read(&with_files("a a.1 a.2"), "d/*"), "a a.1 a.2");
}

#[test]
fn a_file_is_read_once_however_many_links_lead_to_it() {
    let shell = with_files("m/x y");
    shell.ok("ln -s m/x d/current; ln -s m d/latest; ln d/y d/z; echo out > out; ln -s ../out d/o");
    assert_eq!(shell.ok("mr-map -e 'file()' d | cut -f 1"), "d/m/x\nd/o\nd/y\n");
    assert_eq!(read(&shell, "d/y d/z"), "y y");
    assert_eq!(shell.ok("mr-join d/m d/m"), "m/x\n");
}

#[test]
fn exclude_leaves_out_names_and_paths() {
    let shell = with_files("a.log b.txt old/a.log old/c.log");
    for (flags, names) in [
        ("d --exclude '*.log'", "b.txt"),
        ("d --exclude old/", "a.log b.txt"),
        ("d --exclude old/a.log --exclude 'b.*'", "a.log old/c.log"),
        ("d --exclude 'd/*.{log,txt}'", "old/a.log old/c.log"),
        ("./d/* --exclude a.log", "b.txt old/c.log"),
    ] {
        assert_eq!(read(&shell, flags), names, "{flags}");
    }
    shell.fails("mr-split d --exclude '*.*' --exclude old", &["no file to read", "--exclude"]);
    shell.fails("mr-split d/a.log --exclude '*.log'", &["leaves out every input"]);
    shell.fails("mr-split d --exclude '['", &["--exclude: unclosed"]);
}

#[test]
fn a_directory_of_only_hidden_files_is_an_error() {
    for names in ["_app.log", "_SUCCESS .app.log", ".logs/app.log", "sub/_app.log"] {
        with_files(names).fails("mr-reduce count d", &["d has no file to read", "name it"]);
    }
    assert_eq!(read(&with_files("_SUCCESS ._SUCCESS.crc"), "d"), "");
    assert_eq!(Shell::new().ok("mkdir d; mr-sort d -o d/out; cat d/out"), "");
}
