//! The description of a map stage ([`MapSpec`]) and its compiled form ([`MapPlan`]).

use std::ops::RangeInclusive;

use mrtools_record::scan::Separator;
use mrtools_record::{Dialect, Header, Result, fail, marks};

use crate::expr::{Compiler, Expr, Reads, Replacement, Type, caret_error};
use crate::pattern::Pattern;
use crate::source::{Field, Source, SourceSpec};
use crate::time::Clock;

/// A map stage as the user describes it.
#[derive(Clone, Debug)]
pub struct MapSpec {
    /// How to parse a line into fields.
    pub source: SourceSpec,
    /// Whether each input has a header.
    pub has_header: bool,
    /// The default time zone and year for timestamps that lack them.
    pub clock: Clock,
    /// Conditions that a row must all meet.
    pub filters: Vec<Vec<u8>>,
    /// Lists of expressions. Each emits a record for each row.
    pub emits: Vec<Vec<u8>>,
    /// The user's counters.
    pub counters: Vec<CounterSpec>,
    /// Whether to show each line and its records on standard error.
    pub trace: bool,
}

impl MapSpec {
    /// Whether the user gave any `-w`, `-e` or `--counter`.
    pub fn has_expressions(&self) -> bool {
        !(self.filters.is_empty() && self.emits.is_empty() && self.counters.is_empty())
    }
}

/// A user-defined counter of the lines that meet a condition.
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
    spec: MapSpec,
    pub(crate) source: Source,
    pub(crate) fields: Vec<Field>,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) filters: Vec<Expr>,
    pub(crate) emits: Vec<Emit>,
    /// For each `-e`, the source text of each expression, with its index in `fields` if it is a
    /// plain field reference.
    written: Vec<Vec<(Vec<u8>, Option<usize>)>>,
    uses_file: bool,
    uses_offset: bool,
    pub(crate) counters: Vec<CompiledCounter>,
}

/// How to build one output record from a row.
pub(crate) enum Emit {
    /// The line, unchanged.
    Line,
    /// One expression whose value is a whole tab-separated record.
    Record(Expr),
    /// One expression for each output field.
    Columns(Vec<Column>),
}

/// One field of an output record.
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

/// A user-defined counter with its compiled condition.
pub(crate) struct CompiledCounter {
    pub spec: CounterSpec,
    pub condition: Expr,
    /// Whether the condition uses no field. If so it is evaluated per line, including lines in
    /// which the source finds no row.
    pub is_about_line: bool,
}

impl MapPlan {
    /// Compiles the regexes and expressions. A syntax error points at the offending position.
    pub fn new(spec: MapSpec) -> Result<MapPlan> {
        let source = match &spec.source {
            SourceSpec::Separated(_) | SourceSpec::Csv(_) => {
                Source::Columns { dialect: spec.source.dialect(), has_header: spec.has_header }
            }
            SourceSpec::Log(format) => Source::Log(*format),
            SourceSpec::Words => Source::Words,
            SourceSpec::Regex(regex) => Source::Regex(
                Pattern::new(regex)
                    .map_err(|error| caret_error("-r", regex, error.at, &error.message))?
                    .into(),
            ),
        };
        let mut compiler = Compiler::new(&source, &spec.clock);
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
            counters.push(CompiledCounter { spec: spec.clone(), condition, is_about_line });
        }

        let columns = |mut values: Vec<Expr>| {
            values.extend((values.len() == 1).then(|| Expr::Number(1.into())));
            let column = |mut value| Column {
                escape: escape_for(&mut value, &source),
                value: for_rows(value),
            };
            Emit::Columns(values.into_iter().map(column).collect())
        };
        let lists = spec.emits.iter().map(|text| compiler.list("-e", text));
        let mut lists = lists.collect::<Result<Vec<_>>>()?;
        let mut emits = Vec::new();
        if lists.is_empty() {
            let mut numbered = |numbers: RangeInclusive<usize>| {
                lists.push(
                    numbers
                        .map(|number| {
                            (compiler.field(Field::Numbered(number)), format!("${number}").into())
                        })
                        .collect(),
                );
            };
            match &source {
                Source::Words => numbered(1..=1),
                Source::Regex(pattern) => numbered(pattern.groups().min(1)..=pattern.groups()),
                Source::Columns { dialect: Dialect::Separated(Separator::Blanks), .. } => {
                    emits.push(Emit::Line)
                }
                Source::Columns { .. } => emits.push(Emit::Record(compiler.field(Field::All))),
                Source::Log(format) => {
                    let example = format.names().map_or("$level, $req.path".into(), |names| {
                        format!("${}", names.join(", $"))
                    });
                    fail!("say which fields to emit, as in -e '{example}'");
                }
            }
        }
        let describe = |(expr, text): &(Expr, Vec<u8>)| {
            (text.clone(), if let Expr::Field(field) = expr { Some(*field) } else { None })
        };
        let written = lists.iter().map(|list| list.iter().map(describe).collect()).collect();
        emits.extend(
            lists.into_iter().map(|list| columns(list.into_iter().map(|(expr, _)| expr).collect())),
        );
        let Compiler { fields, patterns, uses_file, uses_offset, .. } = compiler;
        Ok(MapPlan {
            spec,
            source,
            fields,
            patterns,
            filters,
            emits,
            written,
            uses_file,
            uses_offset,
            counters,
        })
    }

    /// Returns what it was compiled from.
    pub fn spec(&self) -> &MapSpec {
        &self.spec
    }

    /// Whether an expression calls `file()`.
    pub fn uses_file(&self) -> bool {
        self.uses_file
    }

    /// Whether an expression calls `offset()`.
    pub fn uses_offset(&self) -> bool {
        self.uses_offset
    }

    /// Whether the plan outputs all of a line's columns in input order, rather than selecting some.
    pub fn passes_all_columns(&self) -> bool {
        self.written.is_empty()
    }

    /// Returns the number of expressions that the user wrote in each `-e`.
    pub fn written_fields(&self) -> impl Iterator<Item = usize> {
        self.written.iter().filter(|_| !self.spec.emits.is_empty()).map(Vec::len)
    }

    /// Returns the output header, given the first input's header. A plain field keeps its name, any
    /// other expression is named by its source text, and the implicit value 1 is named `count`.
    pub fn output_header(&self, input: Option<&Header>) -> Option<Header> {
        let mut names = match (&self.emits[0], self.written.first()) {
            (Emit::Line, _) => {
                return Some(Header::of_names(
                    input?.line.split(|&byte| byte == b'\t').map(Vec::from).collect(),
                ));
            }
            (_, None) => input?.names.clone(),
            (_, Some(written)) => {
                let name = |(text, field): &(Vec<u8>, Option<usize>)| {
                    field
                        .and_then(|field| self.source.name_of(&self.fields[field], input))
                        .unwrap_or(text.clone())
                };
                written
                    .iter()
                    .map(name)
                    .chain((written.len() == 1).then(|| b"count".into()))
                    .collect()
            }
        };
        names.iter_mut().for_each(|name| *name = marks::escaped(name));
        Some(Header::of_names(names))
    }
}

/// Decides when the results of `value` must be searched for bytes that need escaping.
fn escape_for(value: &mut Expr, source: &Source) -> Escape {
    fn has_special(text: &[u8]) -> bool {
        text.iter().any(|&byte| marks::is_special(byte))
    }
    let adds_special_bytes = |expr: &Expr| match expr {
        Expr::Text(text) => has_special(text),
        Expr::Call(call) => {
            let is_special =
                |piece: &Replacement| matches!(piece, Replacement::Text(text) if has_special(text));
            call.function.reads == Reads::Path || call.constants.template.iter().any(is_special)
        }
        _ => false,
    };
    let spans_fields = |expr: &Expr| match expr {
        Expr::Call(call) => call.function.reads == Reads::Line,
        _ => matches!(expr, Expr::Line),
    };
    if value.kind() != Type::Text {
        Escape::Never
    } else if value.has(adds_special_bytes) || (source.decodes_escapes() && value.uses_fields()) {
        Escape::Always
    } else if source.passes_tabs() || value.has(spans_fields) {
        Escape::IfLinesHaveControlsOrTabs
    } else {
        Escape::IfLinesHaveControls
    }
}
