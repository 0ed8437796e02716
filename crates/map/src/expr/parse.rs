//! Parses and checks expressions, by recursive descent.

use bstr::ByteSlice;
use mrtools_record::number::Decimal;
use mrtools_record::{Error, Result, show};

use super::scan::{ParseError, Scanner, mistake, too_deep};
use super::{Comparison, Expr, Function, Operator, Replacement};
use crate::MAX_NESTING;
use crate::pattern::Pattern;
use crate::source::{Field, Source};
use crate::time::{Clock, TimeFormat, Width};

const FUNCTIONS: &str = "cols, rest, lower, upper, trim, len, num, concat, default, replace, extract, file, offset, time, epoch and bucket";

type Parsed<T = Expr> = Result<T, ParseError>;

/// Builds an error that shows `text` with a caret under the byte at `at`.
pub fn caret_error(option: &str, text: &[u8], at: usize, message: &str) -> Error {
    let indent = show::width(&show::visible(&text[..at.min(text.len())]));
    Error::new(format_args!(
        "{option}: {message}\n    {}\n    {}^",
        show::visible(text),
        " ".repeat(indent)
    ))
}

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

    /// Compiles one expression. `option` is the flag to name in error messages.
    pub fn single(&mut self, option: &str, text: &[u8]) -> Result<Expr> {
        self.whole(option, text, |parser| parser.expression())
    }

    /// Compiles a comma-separated list, and returns each expression with its source text.
    pub fn list(&mut self, option: &str, text: &[u8]) -> Result<Vec<(Expr, Vec<u8>)>> {
        self.whole(option, text, |parser| {
            parser.separated(",", |parser| {
                let start = parser.scanner.position();
                let expr = parser.expression()?;
                let end = parser.scanner.position();
                Ok((expr, parser.scanner.between(start, end).to_vec()))
            })
        })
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

    /// Parses all of `text` with `rule`. Leftover input is an error.
    fn whole<T>(
        &mut self,
        option: &str,
        text: &[u8],
        rule: impl Fn(&mut Parser<'_, 'a>) -> Parsed<T>,
    ) -> Result<T> {
        let mut parser = Parser { scanner: Scanner::new(text), compiler: self, depth: 0 };
        let parsed = rule(&mut parser).and_then(|parsed| {
            let message = match parser.scanner.peek() {
                None => return Ok(parsed),
                Some(b'=') => "to compare, write ==",
                Some(b',') => "a condition is one expression; join several with && or ||",
                Some(b')') => "this closes nothing",
                Some(_) => "expected an operator or a comma",
            };
            mistake(parser.scanner.position(), message)
        });
        parsed.map_err(|mistake| caret_error(option, text, mistake.at, &mistake.message))
    }
}

/// The parser for one option's text, with a method for each grammar rule.
struct Parser<'p, 'a> {
    scanner: Scanner<'p>,
    compiler: &'p mut Compiler<'a>,
    depth: usize,
}

impl Parser<'_, '_> {
    fn nested(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth > MAX_NESTING {
            return too_deep(self.scanner.position());
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        rule: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.scanner.eat(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let condition = joined(parser.separated("||", Self::conjunction)?, Expr::Any);
            if !parser.scanner.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.scanner.expect(":")?;
            Ok(Expr::Choice(Box::new([condition, then, parser.expression()?])))
        })
    }

    fn conjunction(&mut self) -> Parsed {
        Ok(joined(self.separated("&&", Self::comparison)?, Expr::All))
    }

    fn comparison(&mut self) -> Parsed {
        use Comparison::*;
        let left_at = self.scanner.position();
        let left = self.sum()?;
        if self.scanner.eat("~") {
            return Ok(Expr::Matches(left.into(), self.pattern()?));
        }
        if self.scanner.eat("!~") {
            return Ok(Expr::Not(Expr::Matches(left.into(), self.pattern()?).into()));
        }
        let signs = [
            ("==", Equal),
            ("!=", Unequal),
            ("<=", AtMost),
            (">=", AtLeast),
            ("<", Less),
            (">", Greater),
        ];
        let Some((_, comparison)) = signs.into_iter().find(|(sign, _)| self.scanner.eat(sign))
        else {
            return Ok(left);
        };
        if self.scanner.peek() == Some(b'/') {
            return mistake(self.scanner.position(), "to match a regex, write ~");
        }
        let right_at = self.scanner.position();
        let right = self.sum()?;
        self.compiler.comparison(comparison, [(left, left_at), (right, right_at)])
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic([("+", Operator::Add), ("-", Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.arithmetic([("*", Operator::Multiply), ("/", Operator::Divide)], Self::operand)
    }

    fn arithmetic(
        &mut self,
        signs: [(&str, Operator); 2],
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let first = operand(self)?;
        let mut steps = Vec::new();
        while let Some((_, operator)) = signs.into_iter().find(|(sign, _)| self.scanner.eat(sign)) {
            steps.push((operator, operand(self)?));
        }
        Ok(if steps.is_empty() { first } else { Expr::Arithmetic(first.into(), steps) })
    }

    fn operand(&mut self) -> Parsed {
        let start = self.scanner.position();
        if self.scanner.eat("!") {
            return Ok(Expr::Not(self.nested(Self::operand)?.into()));
        }
        for (sign, operator) in [("-", Operator::Subtract), ("+", Operator::Add)] {
            if self.scanner.eat(sign) {
                let step = (operator, self.nested(Self::operand)?);
                return Ok(Expr::Arithmetic(Expr::Number(Decimal::ZERO).into(), vec![step]));
            }
        }
        if self.scanner.eat("(") {
            let inner = self.expression()?;
            self.scanner.expect(")")?;
            return Ok(inner);
        }
        if self.scanner.eat("$") {
            return self.scanner.field()?.map_or(Ok(Expr::Line), |field| self.field(field, start));
        }
        match self.scanner.peek() {
            Some(b'"' | b'\'') => Ok(Expr::Text(self.scanner.string()?)),
            Some(b'0'..=b'9' | b'.') => Ok(Expr::Number(self.scanner.number()?)),
            Some(b'/') => Ok(Expr::Matches(Expr::Line.into(), self.pattern()?)),
            Some(byte) if byte.is_ascii_alphabetic() => self.call(),
            _ => mistake(
                start,
                "expected a value, such as $1 (in the shell, put expressions in single quotes)",
            ),
        }
    }

    fn field(&mut self, field: Field, at: usize) -> Parsed {
        let field = self.compiler.source.resolve(field).or_else(|why| mistake(at, why))?;
        Ok(self.compiler.field(field))
    }

    fn pattern(&mut self) -> Parsed<usize> {
        let (regex, start) = self.scanner.regex()?;
        let pattern =
            Pattern::new(regex).or_else(|error| mistake(start + error.at, error.message))?;
        self.compiler.patterns.push(pattern);
        Ok(self.compiler.patterns.len() - 1)
    }

    fn call(&mut self) -> Parsed {
        let start = self.scanner.position();
        let name = self.scanner.name();
        if !self.scanner.eat("(") {
            return mistake(
                start,
                format!(
                    "write ${name} for a field, or \"{name}\" for a text; a name with a dash goes in braces, as in ${{\"user-agent\"}}"
                ),
            );
        }
        let (function, arguments) = match name.as_str() {
            "cols" => (self.columns()?, Vec::new()),
            "rest" if !self.compiler.source.has_fields_in_place() => {
                return mistake(
                    start,
                    "this source's fields have no place in the line to go on from",
                );
            }
            "rest" => {
                let field = if self.scanner.eat("-") { Field::FromEnd } else { Field::Numbered };
                let field = field(self.scanner.count()?);
                (Function::Rest, vec![self.field(field, start)?])
            }
            "lower" => (Function::Lower, vec![self.expression()?]),
            "upper" => (Function::Upper, vec![self.expression()?]),
            "trim" => (Function::Trim, vec![self.expression()?]),
            "len" => (Function::Len, vec![self.expression()?]),
            "num" => (Function::Num, vec![self.expression()?]),
            "concat" => (Function::Concat, self.separated(",", Self::expression)?),
            "default" => (Function::Default, vec![self.before_comma()?, self.expression()?]),
            "extract" => {
                let text = self.before_comma()?;
                (Function::Extract(self.pattern()?), vec![text])
            }
            "replace" => {
                let text = self.before_comma()?;
                let pattern = self.pattern()?;
                self.scanner.expect(",")?;
                (Function::Replace(pattern, self.replacement(pattern)?), vec![text])
            }
            "time" => {
                let mut stamp = self.expression()?;
                let format = self.scanner.eat(",").then(|| self.format()).transpose()?;
                if format.is_none() {
                    self.compiler.use_stamps(&mut stamp);
                }
                (Function::Time(format), vec![stamp])
            }
            "epoch" => (Function::Epoch, vec![self.stamp()?]),
            "bucket" => {
                let stamp = self.stamp()?;
                self.scanner.expect(",")?;
                let at = self.scanner.position();
                let width =
                    self.scanner.is_at_string().then(|| self.scanner.string()).transpose()?;
                let Some(width) = width.as_deref().and_then(Width::parse) else {
                    return mistake(
                        at,
                        format!("expected a width in quotes, such as {}", Width::EXAMPLES),
                    );
                };
                (Function::Bucket(width), vec![stamp])
            }
            "file" => {
                self.compiler.uses_file = true;
                (Function::File, Vec::new())
            }
            "offset" => {
                self.compiler.uses_offset = true;
                (Function::Offset, Vec::new())
            }
            _ => return mistake(start, format!("no such function; there are {FUNCTIONS}")),
        };
        self.scanner.expect(")")?;
        Ok(Expr::Call(function, arguments))
    }

    /// Parses an argument that will be evaluated as a time.
    fn stamp(&mut self) -> Parsed {
        let mut stamp = self.expression()?;
        self.compiler.use_stamps(&mut stamp);
        Ok(stamp)
    }

    fn format(&mut self) -> Parsed<TimeFormat> {
        let at = self.scanner.position();
        TimeFormat::new(&self.scanner.string()?).or_else(|why| mistake(at, why))
    }

    fn before_comma(&mut self) -> Parsed {
        let argument = self.expression()?;
        self.scanner.expect(",")?;
        Ok(argument)
    }

    fn columns(&mut self) -> Parsed<Function> {
        let from = self.scanner.count()?;
        self.scanner.expect(",")?;
        let at = self.scanner.position();
        let to = self.scanner.count()?;
        if to < from {
            return mistake(
                at,
                "this is the last column, not a length, so it cannot be less than the first",
            );
        }
        Ok(Function::Cols(from - 1, to))
    }

    /// Parses a `replace` template, in which `$1` and `${name}` are groups and `$$` is a dollar
    /// sign.
    fn replacement(&mut self, pattern: usize) -> Parsed<Vec<Replacement>> {
        let at = self.scanner.position();
        let template = self.scanner.string()?;
        let pattern = &self.compiler.patterns[pattern];
        let mut rest = &template[..];
        let mut pieces = Vec::new();
        while let Some((text, after)) = rest.split_once_str("$") {
            pieces.push(Replacement::Text(text.to_vec()));
            let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let braced = after.strip_prefix(b"{").and_then(|inner| inner.split_once_str("}"));
            let Some((name, later)) = braced.or((digits > 0).then(|| after.split_at(digits)))
            else {
                pieces.push(Replacement::Text(b"$".to_vec()));
                rest = after.strip_prefix(b"$").unwrap_or(after);
                continue;
            };
            let name = name.to_str_lossy();
            match name.parse().ok().or_else(|| pattern.group_named(&name)) {
                Some(group) if group <= pattern.groups() => pieces.push(Replacement::Group(group)),
                _ => return mistake(at, "the regex has no such group; write $$ for a dollar sign"),
            }
            rest = later;
        }
        pieces.push(Replacement::Text(rest.to_vec()));
        Ok(pieces)
    }
}

fn joined(mut parts: Vec<Expr>, join: fn(Vec<Expr>) -> Expr) -> Expr {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}
