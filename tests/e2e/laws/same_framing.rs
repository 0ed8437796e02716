//! Line ends, BOMs, holes, compression, the number of files and the way in make no difference.

use itertools::Itertools;

use super::cases::{Case, for_each_seed};
use super::model::{self, Line, MAPS, text};
use crate::shell::{CODECS, compress};

/// The lines as some editor or archiver might have saved them.
fn saved(case: &mut Case, lines: &[Line], ends_whole: bool, codec: Option<&str>) -> Vec<u8> {
    let ending = case.pick(&["\n", "\r\n"]);
    let holes = [0, 0, 0, 0, 0, 0, 16, 700].map(|len| vec![0; len]);
    let has_holes = case.rng.bool();
    let mut bytes = Vec::new();
    for line in lines {
        // NULs at the start of the line itself would become part of the hole.
        if has_holes && !bytes.is_empty() && line.first().is_some_and(|&byte| byte != 0) {
            bytes.extend(&holes[case.rng.usize(..holes.len())]);
        }
        bytes.extend([line, ending.as_bytes()].concat());
    }
    if !ends_whole && lines.len() > 1 && !lines[lines.len() - 1].is_empty() && case.rng.bool() {
        bytes.truncate(bytes.len() - ending.len());
    }
    let marked = format!("\u{feff}{}", String::from_utf8_lossy(&bytes));
    let bytes = match (case.rng.u8(..4), str::from_utf8(&bytes)) {
        (0, _) => ["\u{feff}".as_bytes(), &bytes].concat(),
        (1, Ok(_)) if !ends_whole => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (2, Ok(_)) if !ends_whole => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => bytes,
    };
    let Some(codec) = codec else { return bytes };
    let (first, second) = bytes.split_at(case.rng.usize(..=bytes.len()));
    [compress(codec, first), compress(codec, second)].concat()
}

#[test]
fn every_command() {
    for_each_seed(200, |case| {
        let mut lines = case.lines(1, 0);
        if case.rng.bool() {
            // Only valid text can be saved as UTF-16.
            lines.retain(|line| str::from_utf8(line).is_ok());
        }
        let map = &MAPS[case.rng.usize(..3)];
        let reduce = case.reduce(1, 2);
        let (command, expected) = match case.rng.u8(..4) {
            0 => ("mr-split".to_owned(), lines.clone()),
            1 => ("mr-sort".to_owned(), model::sort(&lines, 1)),
            2 => (format!("mr-map {}", map.flags), map.records(&lines)),
            _ => (format!("mr-reduce {}", reduce.flags()), reduce.rows(&lines)),
        };
        let command = format!("{command} {}", case.settings());
        let way = case.rng.u8(..5);
        let files = case.rng.usize(1..6);
        let files = if way < 2 { 1 } else { files };
        let cuts =
            (1..files).map(|_| case.rng.usize(..=lines.len())).chain([0, lines.len()]).sorted();
        let mut codec = None;
        for (index, (start, end)) in cuts.tuple_windows().enumerate() {
            // What `cat` joins must be of one kind, and end its lines.
            let is_joined = way == 4;
            if index == 0 || !is_joined {
                codec = CODECS.get(case.rng.usize(..11)).copied();
            }
            let bytes = saved(case, &lines[start..end], is_joined, codec);
            case.shell.write(&format!("logs/part-{index}"), bytes);
        }
        let script = match way {
            0 => format!("{command} < logs/part-0"),
            1 | 4 => format!("cat logs/* | {command}"),
            2 => format!("{command} logs/*"),
            _ => format!("{command} logs"),
        };
        assert_eq!(case.shell.ok(&script), text(&expected), "{script}");
    });
}
