//! What the expressions of one plan share while they are compiled.

use super::tree::Expr;
use crate::pattern::Pattern;
use crate::source::{Field, Source};
use crate::time::Clock;

/// Compiles the expressions of one plan, and gathers the fields and patterns that they use.
pub struct Compiler<'a> {
    pub(super) source: &'a Source,
    pub(super) clock: &'a Clock,
    pub fields: Vec<Field>,
    /// For each field, how many expressions use it.
    pub(super) uses: Vec<usize>,
    pub patterns: Vec<Pattern>,
    pub uses_file: bool,
    pub uses_offset: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(source: &'a Source, clock: &'a Clock) -> Compiler<'a> {
        Compiler {
            source,
            clock,
            fields: Vec::new(),
            uses: Vec::new(),
            patterns: Vec::new(),
            uses_file: false,
            uses_offset: false,
        }
    }

    /// Registers a use of a resolved field, and returns the expression that reads it.
    pub fn field(&mut self, field: Field) -> Expr {
        let known = self.fields.iter().position(|known| *known == field);
        let index = known.unwrap_or_else(|| {
            self.fields.push(field);
            self.uses.push(0);
            self.fields.len() - 1
        });
        self.uses[index] += 1;
        Expr::Field(index)
    }
}
