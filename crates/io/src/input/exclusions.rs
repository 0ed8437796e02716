//! `--exclude`.
//!
//! The globs are matched by `fast-glob`. `globset` would add a regex engine to every command.

use std::path::Path;

use mrtools_record::{Result, fail, show};

/// The patterns of `--exclude`.
#[derive(Clone, Debug, Default)]
pub struct Exclusions(Vec<String>);

impl Exclusions {
    /// Checks the patterns. Each matches the end of a path, from any slash on.
    pub fn new(patterns: &[String]) -> Result<Exclusions> {
        let glob = |pattern: &String| {
            if let Err(error) = fast_glob::validate(pattern) {
                fail!("--exclude: {error}, in {}", show::excerpt(pattern.as_bytes()));
            }
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            Ok(if pattern.starts_with('/') { pattern.into() } else { format!("**/{pattern}") })
        };
        patterns.iter().map(glob).collect::<Result<_>>().map(Exclusions)
    }

    /// Whether there is no pattern.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        let path = path.components().as_path().as_os_str().as_encoded_bytes();
        self.0.iter().any(|glob| fast_glob::glob_match(glob, path))
    }
}

/// Returns the pattern that matches only `name`.
pub fn escape(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        if r"\*?[]{}".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
