//! GNU sort's `-V`: Debian's order of versions, with special cases for file names.

use mrtools_record::Text;

use super::prefix::split_while;

/// Terminates a run of non-digits. Only a tilde sorts before it.
const END: u8 = 2;

/// Appends the sort key for `-V`.
pub fn write_version(name: &[u8], out: &mut Text) {
    out.push(match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    // Names are compared without their extensions first, and whole only if those parts are equal.
    write_segments(without_extensions(name), out);
    write_segments(name, out);
}

/// Strips all trailing extensions that match `\.[A-Za-z~][A-Za-z0-9~]*`. The dot that starts a
/// hidden file's name does not start an extension.
fn without_extensions(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', name).filter(|&dot| dot > 0)
        && name.get(dot + 1).is_some_and(|&first| first.is_ascii_alphabetic() || first == b'~')
        && name[dot + 1..].iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'~')
    {
        name = &name[..dot];
    }
    name
}

/// Encodes `name` as alternating runs of non-digits and numbers. Among non-digits, a tilde sorts
/// first, then letters, then all other bytes.
fn write_segments(mut name: &[u8], out: &mut Text) {
    loop {
        let (text, rest) = split_while(name, |byte| !byte.is_ascii_digit());
        for &byte in text {
            match byte {
                b'~' => out.push(END - 1),
                _ if byte.is_ascii_alphabetic() => out.push(byte),
                _ => out.extend(&[0xFF, byte]),
            }
        }
        let (_, rest) = split_while(rest, |&byte| byte == b'0');
        let digits;
        (digits, name) = split_while(rest, u8::is_ascii_digit);
        out.push(END);
        match u8::try_from(digits.len()) {
            Ok(len @ ..=0xFE) => out.push(len),
            _ => out.extend(&(0xFF << 56 | digits.len() as u64).to_be_bytes()),
        }
        out.extend(digits);
        if name.is_empty() {
            return out.push(END);
        }
    }
}
