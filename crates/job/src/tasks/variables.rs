//! The environment variables that Hadoop gives to programs.

use std::ffi::OsString;

/// Variables for a program's environment.
pub type Variables = Vec<(OsString, OsString)>;

/// Returns each variable under both its current name and its Hadoop 1 name.
pub fn under_both_names<const N: usize>(variables: [(&str, &str, OsString); N]) -> Variables {
    let both = |(new, old, value): (&str, &str, OsString)| {
        [(new.into(), value.clone()), (old.into(), value)]
    };
    variables.into_iter().flat_map(both).collect()
}

/// Returns the environment variables with which Hadoop describes a map task's split.
pub fn split_variables(file: OsString, start: u64, length: u64) -> Variables {
    under_both_names([
        ("mapreduce_map_input_file", "map_input_file", file),
        ("mapreduce_map_input_start", "map_input_start", start.to_string().into()),
        ("mapreduce_map_input_length", "map_input_length", length.to_string().into()),
    ])
}
