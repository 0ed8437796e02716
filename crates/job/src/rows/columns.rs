//! The names and types of a result's columns.

use mrtools_aggregate::{Op, ReduceSpec};
use mrtools_record::Header;

/// The columns of the final rows: the key's fields, and then one for each op.
pub struct ResultColumns {
    pub header: Header,
    pub key_fields: usize,
    pub is_number: Vec<bool>,
    /// The number of decimal places that numbers are printed with.
    pub decimals: Option<u32>,
}

impl ResultColumns {
    /// Names the key columns from `header`, and each op's column as the op was written.
    pub fn new(spec: &ReduceSpec, header: Option<&Header>) -> ResultColumns {
        let key_name = |field| match header.and_then(|header| header.name(field)) {
            Some(name) => name.into(),
            None => unnamed_key(field, spec.key_fields),
        };
        let names =
            (1..=spec.key_fields).map(key_name).chain(spec.ops.iter().map(|op| op.name().into()));
        let is_number = std::iter::repeat_n(false, spec.key_fields)
            .chain(spec.ops.iter().map(Op::gives_number));
        ResultColumns {
            header: Header::of_names(names.collect()),
            key_fields: spec.key_fields,
            is_number: is_number.collect(),
            decimals: spec.decimals,
        }
    }
}

/// Returns the default name of a key field: `key`, or `key1`, `key2` and so on if there are
/// several.
pub fn unnamed_key(field: usize, key_fields: usize) -> Vec<u8> {
    if key_fields == 1 { "key".into() } else { format!("key{field}").into() }
}
