//! Detects binary data from a sample, and identifies unsupported file formats for error messages.

use file_format::{FileFormat, Kind};

/// Formats found among logs that `file_format` does not know: signature, name and remedy.
const OTHER_FORMATS: [(&[u8], &str, &str); 5] = [
    (b"LPKSHHRH", "a systemd journal", "pipe it through journalctl --file"),
    (b"SEQ\x06", "a Hadoop sequence file", "pipe it through hadoop fs -text"),
    (b"ORC", "an ORC file", EXPORT),
    (b"\xFF\xFE\0\0", "UTF-32 text", ICONV),
    (b"\0\0\xFE\xFF", "UTF-32 text", ICONV),
];

const EXPORT: &str = "export its data as CSV or JSON Lines";
const ICONV: &str = "pipe it through iconv -f UTF-32 -t UTF-8";

/// Whether `sample` cannot be the start of UTF-8 text. It may end in the middle of a character.
pub fn is_invalid_utf_8(sample: &[u8]) -> bool {
    str::from_utf8(sample).is_err_and(|error| error.error_len().is_some())
}

/// Whether `byte` is a control byte not expected in text. Terminal control bytes and the field
/// separators of Hive, FIX and ASCII count as text.
fn is_non_text(byte: &u8) -> bool {
    // Branch-free, so that the scan of a sample can be vectorized.
    (*byte == 0) | (4..=6).contains(byte) | (0x0E..=0x1A).contains(byte) | (*byte == 0x7F)
}

/// Whether `sample` has at least two non-text bytes. That does not prove it is binary, but is
/// enough to trust a signature or an extension.
pub fn has_non_text_bytes(sample: &[u8]) -> bool {
    let has_any = sample.iter().fold(false, |has_any, byte| has_any | is_non_text(byte));
    has_any && sample.iter().filter(|byte| is_non_text(byte)).count() >= 2
}

/// Whether `sample` is binary, judged by content alone: over 1 byte in 32 is non-text, against 1 in
/// 14 for random data. A run of NULs counts as one byte, since a crash can leave one in a log.
pub fn is_binary(sample: &[u8]) -> bool {
    if !has_non_text_bytes(sample) {
        return false;
    }
    let bytes = Vec::from_iter(sample.chunk_by(|a, b| a | b == 0).map(|run| run[0]));
    has_non_text_bytes(&bytes)
        && 32 * bytes.iter().filter(|byte| is_non_text(byte)).count() > bytes.len()
}

/// If `head` starts a known non-text format, returns its name and advice on converting it to text.
pub fn describe_format(head: &[u8]) -> Option<String> {
    // Many signatures, such as `MZ` and `0707`, can also start a text.
    let start = &head[..head.len().min(2)];
    let is_unlike_text = has_non_text_bytes(head)
        || is_invalid_utf_8(start)
        || matches!(head, [b'%', b'P', b'D', b'F', b'-', _, b'.', ..])
        || head.starts_with(b"!<arch>\n");
    if !is_unlike_text {
        return None;
    }
    if let Some((_, name, remedy)) =
        OTHER_FORMATS.iter().find(|(start, ..)| head.starts_with(start))
    {
        return Some(format!("{name}; {remedy}"));
    }
    let format = FileFormat::from_bytes(head);
    let name = format.name();
    let extension = format.extension();
    (format != FileFormat::ArbitraryBinaryData)
        .then(|| format!("in the format {name} (.{extension}), and not text; {}", remedy(format)))
}

fn remedy(format: FileFormat) -> String {
    let command = match format {
        FileFormat::TapeArchive => "tar -xO -f",
        FileFormat::Zip => "unzip -p",
        FileFormat::SevenZip => "7z x -so",
        FileFormat::RoshalArchive => "unrar p -inul",
        FileFormat::Cpio => "cpio -i --to-stdout -F",
        FileFormat::UnixArchiver => "ar p",
        FileFormat::LempelZivMarkovChainAlgorithm => "xz -dc",
        FileFormat::UnixCompress => "gzip -dc",
        FileFormat::Lzip => "lzip -dc",
        FileFormat::Lzop => "lzop -dc",
        FileFormat::PcapDump | FileFormat::PcapNextGenerationDump => "tcpdump -r",
        FileFormat::PortableDocumentFormat => return "convert it with pdftotext".into(),
        _ if matches!(format.kind(), Kind::Archive | Kind::Compressed) => {
            return "unpack it first".into();
        }
        _ => return format!("{EXPORT}, or leave it out with --exclude"),
    };
    format!("pipe it in, as from {command} FILE")
}
