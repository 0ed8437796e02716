//! Parses and checks expressions, by recursive descent.

use std::ops::Range;

use bstr::ByteSlice;
use mrtools_record::number::Decimal;
use mrtools_record::{Error, Result, show};

use super::compiler::Compiler;
use super::functions;
use super::scan::{ParseError, Scanner, error_at, too_deep};
use super::tree::{ArithmeticOperator, Call, Comparison, Expr, Parameter, Reads, Replacement};
use crate::MAX_NESTING;
use crate::pattern::Pattern;
use crate::source::Field;
use crate::time::{TimeFormat, Width};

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

impl<'a> Compiler<'a> {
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
            error_at(parser.scanner.position(), message)
        });
        parsed.map_err(|error| caret_error(option, text, error.at, &error.message))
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
            Ok(Expr::Conditional(Box::new([condition, then, parser.expression()?])))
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
            return error_at(self.scanner.position(), "to match a regex, write ~");
        }
        let right_at = self.scanner.position();
        let right = self.sum()?;
        self.compiler.comparison(comparison, [(left, left_at), (right, right_at)])
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic(
            [("+", ArithmeticOperator::Add), ("-", ArithmeticOperator::Subtract)],
            Self::product,
        )
    }

    fn product(&mut self) -> Parsed {
        self.arithmetic(
            [("*", ArithmeticOperator::Multiply), ("/", ArithmeticOperator::Divide)],
            Self::operand,
        )
    }

    fn arithmetic(
        &mut self,
        signs: [(&str, ArithmeticOperator); 2],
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
        for (sign, operator) in
            [("-", ArithmeticOperator::Subtract), ("+", ArithmeticOperator::Add)]
        {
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
            _ => error_at(
                start,
                "expected a value, such as $1 (in the shell, put expressions in single quotes)",
            ),
        }
    }

    fn field(&mut self, field: Field, at: usize) -> Parsed {
        let field = self.compiler.source.resolve(field).or_else(|why| error_at(at, why))?;
        Ok(self.compiler.field(field))
    }

    fn pattern(&mut self) -> Parsed<usize> {
        let (regex, start) = self.scanner.regex()?;
        let pattern =
            Pattern::new(regex).or_else(|error| error_at(start + error.at, error.message))?;
        self.compiler.patterns.push(pattern);
        Ok(self.compiler.patterns.len() - 1)
    }

    fn call(&mut self) -> Parsed {
        let start = self.scanner.position();
        let name = self.scanner.name();
        if !self.scanner.eat("(") {
            return error_at(
                start,
                format!(
                    "write ${name} for a field, or \"{name}\" for a text; a name with a dash goes in braces, as in ${{\"user-agent\"}}"
                ),
            );
        }
        let Some(function) = functions::named(&name) else {
            return error_at(start, format!("no such function; there are {}", functions::names()));
        };
        self.compiler.uses_file |= function.reads == Reads::Path;
        self.compiler.uses_offset |= function.reads == Reads::Offset;
        let mut call = Call { function, arguments: Vec::new(), constants: Default::default() };
        for (index, &(_, parameter)) in function.parameters.iter().enumerate() {
            if index > 0 {
                self.scanner.expect(",")?;
            }
            self.argument(parameter, start, &mut call)?;
        }
        self.scanner.expect(")")?;
        Ok(Expr::Call(call.into()))
    }

    /// Parses the argument for `parameter`, and adds it to `call`, which begins at offset `start`.
    fn argument(&mut self, parameter: Parameter, start: usize, call: &mut Call) -> Parsed<()> {
        let Call { arguments, constants, .. } = call;
        match parameter {
            Parameter::Value => arguments.push(self.expression()?),
            Parameter::Values => arguments.extend(self.separated(",", Self::expression)?),
            Parameter::Stamp | Parameter::StampAndFormat => {
                let mut stamp = self.expression()?;
                if matches!(parameter, Parameter::StampAndFormat) && self.scanner.eat(",") {
                    constants.format = Some(self.format()?);
                } else {
                    self.compiler.use_stamps(&mut stamp);
                }
                arguments.push(stamp);
            }
            Parameter::FieldNumber => arguments.push(self.field_in_place(start)?),
            Parameter::Columns => constants.columns = self.columns()?,
            Parameter::Regex => constants.pattern = self.pattern()?,
            Parameter::Template => constants.template = self.replacement(constants.pattern)?,
            Parameter::Width => constants.width = Some(self.width()?),
        }
        Ok(())
    }

    fn field_in_place(&mut self, at: usize) -> Parsed {
        if !self.compiler.source.has_fields_in_place() {
            return error_at(at, "this source's fields have no place in the line to go on from");
        }
        let field = if self.scanner.eat("-") { Field::FromEnd } else { Field::Numbered };
        let field = field(self.scanner.count()?);
        self.field(field, at)
    }

    fn width(&mut self) -> Parsed<Width> {
        let at = self.scanner.position();
        let text = self.scanner.is_at_string().then(|| self.scanner.string()).transpose()?;
        match text.as_deref().and_then(Width::parse) {
            Some(width) => Ok(width),
            None => {
                error_at(at, format!("expected a width in quotes, such as {}", Width::EXAMPLES))
            }
        }
    }

    fn format(&mut self) -> Parsed<TimeFormat> {
        let at = self.scanner.position();
        TimeFormat::new(&self.scanner.string()?).or_else(|why| error_at(at, why))
    }

    fn columns(&mut self) -> Parsed<Range<usize>> {
        let from = self.scanner.count()?;
        self.scanner.expect(",")?;
        let at = self.scanner.position();
        let to = self.scanner.count()?;
        if to < from {
            return error_at(
                at,
                "this is the last column, not a length, so it cannot be less than the first",
            );
        }
        Ok(from - 1..to)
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
                _ => {
                    return error_at(at, "the regex has no such group; write $$ for a dollar sign");
                }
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
