//! A command as Hadoop runs it: without a shell.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::places::on_path;

/// Spaces outside quotes end a word, and so does each quote. Nothing else is special.
pub fn split_words(command: &str) -> Vec<OsString> {
    let mut open = None;
    let ends_word = |character| match (open, character) {
        (None, '\'' | '"') => open.replace(character).is_none(),
        (Some(quote), _) if quote == character => open.take().is_some(),
        _ => open.is_none() && character == ' ',
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(OsString::from).collect()
}

/// The file that a command's first word means. One in the task's `directory` is made executable.
pub fn find_program(word: &Path, directory: &Path) -> OsString {
    let here = directory.join(word);
    match fs::metadata(&here) {
        Ok(file) if file.is_file() => {
            if word.is_relative() && file.permissions().mode() & 0o100 == 0 {
                // If this fails, so does the start, with the same cause.
                _ = fs::set_permissions(
                    &here,
                    fs::Permissions::from_mode(file.permissions().mode() | 0o111),
                );
            }
            here.into()
        }
        _ => on_path(word).as_deref().unwrap_or(word).into(),
    }
}

#[test]
fn quotes_group_and_also_end_words() {
    assert_eq!(
        split_words(r#"a"b c"d  '' 'e "f"' g\ h 'open end"#),
        ["a", "b c", "d", "e \"f\"", "g\\", "h", "open end"]
    );
}
