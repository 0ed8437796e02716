//! What a map stage is to do, as the user says it and compiled.

use mrtools_record::scan::Separator;
use mrtools_record::{Result, marks};

use crate::expr::{Compiler, Expr, Function, Replacement, Type, caret_error};
use crate::pattern::Pattern;
use crate::source::{Field, Source, SourceSpec};

/// A map stage as the user describes it.
#[derive(Clone, Debug)]
pub struct MapSpec {
    /// How to cut a line.
    pub source: SourceSpec,
    /// Conditions that a row must all meet.
    pub filters: Vec<Vec<u8>>,
    /// Lists of expressions. Each emits a record for each row.
    pub emits: Vec<Vec<u8>>,
    /// The user's counters.
    pub counters: Vec<CounterSpec>,
    /// Whether to show each line and its records on standard error.
    pub trace: bool,
}

/// Counts the lines that meet a condition.
#[derive(Clone, Debug)]
pub struct CounterSpec {
    /// The counter's group.
    pub group: String,
    /// Its name in the group.
    pub name: String,
    /// The condition.
    pub condition: Vec<u8>,
}

/// A compiled map stage, shared by all threads.
pub struct MapPlan {
    pub(crate) source: Source,
    pub(crate) fields: Vec<Field>,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) filters: Vec<Expr>,
    pub(crate) emits: Vec<Emit>,
    written_fields: Vec<usize>,
    pub(crate) counters: Vec<Counter>,
    pub(crate) trace: bool,
}

pub(crate) enum Emit {
    /// The line, unchanged.
    Line,
    /// Every field between these separators.
    AllFields(Separator),
    Columns(Vec<Column>),
}

pub(crate) struct Column {
    pub value: Expr,
    pub escape: Escape,
}

/// When a column must be searched for bytes that need escaping.
#[derive(Clone, Copy)]
pub(crate) enum Escape {
    Never,
    IfLinesHaveControls,
    IfLinesHaveControlsOrTabs,
    Always,
}

pub(crate) struct Counter {
    pub spec: CounterSpec,
    pub condition: Expr,
    /// It uses no field, so it also sees the lines in which the source finds no row.
    pub is_about_line: bool,
}

impl MapPlan {
    /// Compiles the regexes and expressions. An error shows the place.
    pub fn new(spec: &MapSpec) -> Result<MapPlan> {
        let source = match &spec.source {
            SourceSpec::Separated(separator) => Source::Separated(separator.clone()),
            SourceSpec::Words => Source::Words,
            SourceSpec::Regex(regex) => Source::Regex(
                Pattern::new(regex)
                    .map_err(|error| caret_error("-r", regex, error.at, &error.message))?
                    .into(),
            ),
        };
        let mut compiler = Compiler::new(&source);
        let for_rows = |mut expr: Expr| {
            if source.has_many_rows() {
                expr.hoist_per_line();
            }
            expr
        };
        let filters = spec.filters.iter().map(|text| compiler.single("-w", text).map(for_rows));
        let filters = filters.collect::<Result<_>>()?;
        let mut counters = Vec::new();
        for spec in &spec.counters {
            let mut condition = compiler.single("--counter", &spec.condition)?;
            let is_about_line = !condition.uses_fields();
            let condition = if is_about_line { condition } else { for_rows(condition) };
            counters.push(Counter { spec: spec.clone(), condition, is_about_line });
        }

        let columns = |mut values: Vec<Expr>| {
            values.extend((values.len() == 1).then(|| Expr::Number(1.into())));
            let column = |mut value| Column {
                escape: escape_for(&mut value, &source),
                value: for_rows(value),
            };
            Emit::Columns(values.into_iter().map(column).collect())
        };
        let lists =
            spec.emits.iter().map(|text| compiler.list("-e", text)).collect::<Result<Vec<_>>>()?;
        let written_fields = lists.iter().map(Vec::len).collect();
        let mut emits: Vec<_> = lists.into_iter().map(columns).collect();
        if emits.is_empty() {
            let mut numbered = |numbers: std::ops::RangeInclusive<usize>| {
                columns(numbers.map(|number| compiler.field(Field::Numbered(number))).collect())
            };
            emits.push(match &source {
                Source::Separated(Separator::Blanks) => Emit::Line,
                Source::Separated(separator) => Emit::AllFields(separator.clone()),
                Source::Words => numbered(1..=1),
                Source::Regex(pattern) => numbered(pattern.groups().min(1)..=pattern.groups()),
            });
        }
        let Compiler { fields, patterns, .. } = compiler;
        Ok(MapPlan {
            source,
            fields,
            patterns,
            filters,
            emits,
            written_fields,
            counters,
            trace: spec.trace,
        })
    }

    /// For each `-e`, how many fields the user wrote.
    pub fn written_fields(&self) -> &[usize] {
        &self.written_fields
    }
}

fn escape_for(value: &mut Expr, source: &Source) -> Escape {
    fn has_special(text: &[u8]) -> bool {
        text.iter().any(|&byte| marks::is_special(byte))
    }
    let brings_own_bytes = |expr: &Expr| match expr {
        Expr::Text(text) => has_special(text),
        Expr::Call(Function::Replace(_, pieces), _) => {
            pieces.iter().any(|piece| matches!(piece, Replacement::Text(text) if has_special(text)))
        }
        _ => matches!(expr, Expr::Call(Function::File, _)),
    };
    let spans_fields = |expr: &Expr| {
        matches!(expr, Expr::Line | Expr::Call(Function::Cols(..) | Function::Rest, _))
    };
    if value.kind() != Type::Text {
        Escape::Never
    } else if value.has(brings_own_bytes) {
        Escape::Always
    } else if source.passes_tabs() || value.has(spans_fields) {
        Escape::IfLinesHaveControlsOrTabs
    } else {
        Escape::IfLinesHaveControls
    }
}
