//! What an input holds decides how it is read: compressed text, text with holes, or no text at all.

use itertools::Itertools;

use crate::shell::{CODECS, Shell, compress};

const TEXT: &[u8] = b"a b\nb c\n";

fn skippable(kind: u8, len: usize) -> Vec<u8> {
    [&[0x50 + kind, 0x2A, 0x4D, 0x18][..], &(len as u32).to_le_bytes(), &vec![b'\n'; len]].concat()
}

fn random_bytes(count: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| rng.u8(..)).collect()
}

#[test]
fn padding_and_skippable_frames_are_passed_over() {
    let [gzip, zstd, lz4] = ["gz", "zst", "lz4"].map(|codec| compress(codec, TEXT));
    let legacy_lz4 = b"\x02\x21\x4c\x18\x09\0\0\0\x80a b\nb c\n";
    for (stored, copies) in [
        ([&gzip[..], &[0; 300_000]].concat(), 1),
        ([&gzip[..], &[0; 3], &gzip, &[0]].concat(), 2),
        ([skippable(15, 0), skippable(3, 9000), zstd.clone(), skippable(1, 2), zstd].concat(), 2),
        ([skippable(7, 5), lz4.clone(), skippable(0, 9000), lz4].concat(), 2),
        (legacy_lz4.into(), 1),
    ] {
        let shell = Shell::with(stored);
        for script in ["mr-split in", "cat in | mr-split", "mr-run --cache cache in"] {
            assert_eq!(shell.ok(script), TEXT.repeat(copies), "{script}");
        }
    }
    Shell::with([&gzip[..], b"\0\0more\n"].concat()).fails("mr-sort in", &["truncated or corrupt"]);
}

#[test]
fn zlib_is_known_at_any_level_and_text_is_never_taken_for_it() {
    let long = (0..5000).map(|n| format!("line {n}\n")).join("");
    for (level, text) in (0..=9).cartesian_product([&b"x\n"[..], long.as_bytes()]) {
        let mut encoder = flate2::read::ZlibEncoder::new(text, flate2::Compression::new(level));
        let mut stored = Vec::new();
        std::io::Read::read_to_end(&mut encoder, &mut stored).unwrap();
        assert_eq!(Shell::with(stored).ok("mr-split < in"), text, "{level}");
    }
    let starts: [&[u8]; 14] = [
        b"x^2",
        b"x^\xe9",
        b"x\x01y\x01",
        b"HKG",
        b"BM",
        b"MZ \xfc",
        b"0707",
        b"PAR1",
        b"P1 ",
        b"%!",
        b"ID3",
        b"GIF89a",
        b"ORC",
        b"BZh",
    ];
    for start in starts {
        let shell = Shell::new();
        let text = [start, b" and so on\n"].concat().repeat(500);
        shell.write("logs/in", &text);
        assert_eq!(shell.ok("mr-split logs; head -n 1 logs/in | mr-split > /dev/null"), text);
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    let shell = Shell::with(TEXT);
    shell.ok("tar cf tar in; tar czf tgz in; python3 -m zipfile -c zip in; cp /bin/sh elf");
    shell.write("journal", [&b"LPKSHHRH"[..], &[0; 200]].concat());
    shell.write("png", [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &random_bytes(99)].concat());
    shell.write("pdf", b"%PDF-1.7\n1 0 obj\n");
    shell.write("lzma", [&b"\x5d\0\0\x80\0"[..], &random_bytes(99)].concat());
    shell.write("utf-32", b"\xff\xfe\0\0a\0\0\0\n\0\0\0");
    shell.write("iso", [&[0; 32769][..], b"CD001\x01\0"].concat());
    for (name, expected) in [
        ("tar", "tar -xO"),
        ("tgz", "tar -xO"),
        ("zip", "unzip -p"),
        ("elf", "Executable"),
        ("journal", "journalctl"),
        ("png", "Portable Network Graphics"),
        ("pdf", "pdftotext"),
        ("lzma", "xz -dc"),
        ("utf-32", "iconv"),
        ("iso", "ISO 9660"),
    ] {
        for job in ["mr-split @", "cat @ | mr-sort --bad skip", "mr-run --block-size 9 --cache c @"]
        {
            shell.fails(&job.replace('@', name), &[expected]);
        }
    }
    assert_eq!(shell.ok("tar -xO -f tgz | mr-split"), TEXT);
}

#[test]
fn an_extension_that_the_content_belies_means_damage_unless_that_is_text() {
    let shell = Shell::new();
    for extension in CODECS.into_iter().chain(["snappy", "br"]) {
        let name = format!("log.{extension}");
        for damaged in [random_bytes(5000), vec![0; 5000]] {
            shell.write(&name, damaged);
            let cause = if CODECS.contains(&extension) { "corrupt" } else { "damaged" };
            shell.fails(&format!("mr-split {name}"), &[&name, cause]);
        }
        shell.write(&name, b"K\xf6ln\n");
        assert_eq!(shell.ok(&format!("mr-split {name}")), &b"K\xf6ln\n"[..]);
    }
}

#[test]
fn a_binary_file_in_a_directory_must_be_excluded() {
    let login = [&b"\x07\0\0\0\x01\x02\0\0pts/0"[..], &[0; 371]].concat();
    let lastlog = [&[0; 300_000][..], &login].concat();
    for binary in [compress("gz", &login), login, lastlog, random_bytes(2000)] {
        let shell = Shell::new();
        shell.write("log/last [1]", binary);
        let cut = b"Jan  5 17:31:11 web kernel: the power went in the middle of this";
        shell.write("log/messages", [&cut[..], &[0; 900], b"\n\x1b[1mbold\x1b[0m\0\n"].concat());
        let said = shell.fails("mr-reduce -K 0 count log", &["log/last [1] is a binary file"]);
        let (_, remedy) = said.split_once("leave it out with").unwrap();
        assert_eq!(shell.ok(&format!("mr-reduce -K 0 count log {remedy}")), "2\n");
    }
}

#[test]
fn a_hole_of_any_size_is_dropped_and_counted() {
    let shell = Shell::new();
    for (before, len) in ["", "a\t1\n"].into_iter().cartesian_product([16, 5000, 3_000_000]) {
        shell.ok(&format!(
            "printf '{before}' > in; truncate -s +{len} in; printf 'a\t2\nb\t3\n' >> in"
        ));
        let expected = format!("a\t{}\nb\t3\n", if before.is_empty() { 2 } else { 3 });
        for job in ["@ in", "cat in | @", "gzip < in | @", "@ --cache c --split-size 1K in"] {
            let run = "mr-run -e '$1, $2' --reduce sum --max-line 1K --stats-json stats.json";
            assert_eq!(shell.ok(&job.replace('@', run)), expected, "{job} {len}");
            assert_eq!(shell.counter("NUL bytes dropped"), len, "{job}");
        }
        let offset = before.len() as u64 + len;
        for job in ["mr-split --offsets in", "cat in | mr-split --offsets"] {
            let printed = shell.ok(&format!("{job} | tail -n 2 | cut -f 1"));
            assert_eq!(printed, format!("{offset}\n{}\n", offset + 4));
        }
    }
    shell.ok("truncate -s 0 in; truncate -s 30G in; printf 'k\tv\na\t2\n' >> in");
    assert_eq!(shell.ok("ulimit -t 10; mr-reduce -H sum:v in"), "k\tsum:v\na\t2\n");
    let data = [&[0; 15][..], b"a\nb", &[0; 20], b"\n"].concat();
    assert_eq!(Shell::with([&data[..], &[0; 40]].concat()).ok("mr-split in"), data);
}
