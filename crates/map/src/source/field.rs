//! How an expression names a field.

/// A reference to a field, as used in an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// A position counted from 1. For a regex without groups, 0 is the whole match.
    Numbered(usize),
    /// Counted from the end, from 1.
    FromEnd(usize),
    /// A name, both as written and parsed as a path into a JSON object.
    Named(String, Vec<PathStep>),
    /// A log's timestamp as written in the line, unparsed.
    Stamp,
    /// All columns, as a record with tabs between them.
    All,
}

/// One step of a path into a JSON value: an object key or an array index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PathStep {
    Key(Vec<u8>),
    Index(usize),
}

impl Field {
    pub(super) fn number(&self) -> Option<usize> {
        if let Field::Numbered(number) = self { Some(*number) } else { None }
    }

    pub fn name(&self) -> Option<&str> {
        if let Field::Named(name, _) = self { Some(name) } else { None }
    }

    /// Resolves this to a numbered field, given `count` fields and a lookup by name. Returns `None`
    /// if there is no such field.
    pub(super) fn among(
        &self,
        count: usize,
        named: impl FnOnce(&str) -> Option<usize>,
    ) -> Option<Field> {
        let number = match self {
            Field::Numbered(number) => (*number <= count).then_some(*number),
            Field::FromEnd(back) => (*back <= count).then(|| count + 1 - back),
            _ => named(self.name()?),
        };
        number.map(Field::Numbered)
    }
}
