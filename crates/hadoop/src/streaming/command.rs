//! Splits a command and finds its program as Hadoop does, without a shell.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::paths::on_path;

/// Splits `command` into words, at each unquoted space and each opening or closing quote. No other
/// character is special.
pub fn split_words(command: &str) -> Vec<OsString> {
    let mut open = None;
    let ends_word = |character| match (open, character) {
        (None, '\'' | '"') => open.replace(character).is_none(),
        (Some(quote), _) if quote == character => open.take().is_some(),
        _ => open.is_none() && character == ' ',
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(OsString::from).collect()
}

/// Resolves a command's first word in the task's `directory`, then on `PATH`. A file found by a
/// relative path in `directory` is made executable.
pub fn find_program(word: &Path, directory: &Path) -> OsString {
    let here = directory.join(word);
    match fs::metadata(&here) {
        Ok(file) if file.is_file() => {
            if word.is_relative() && file.permissions().mode() & 0o100 == 0 {
                // If this fails, starting the program fails too, and reports the cause.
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
