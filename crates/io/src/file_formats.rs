//! Identifies unsupported file formats for error messages.

use file_format::{FileFormat, Kind};
use mrtools_record::scan::binary::{has_non_text_bytes, is_invalid_utf_8};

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
