//! The lexer of the expression language.

use bstr::ByteSlice;
use mrtools_record::number::Decimal;

use crate::MAX_NESTING;
use crate::source::{Field, PathStep};

/// A compile error and its byte offset in the expression.
pub struct ParseError {
    pub at: usize,
    pub message: String,
}

pub fn error_at<T>(at: usize, message: impl Into<String>) -> Result<T, ParseError> {
    Err(ParseError { at, message: message.into() })
}

pub fn too_deep<T>(at: usize) -> Result<T, ParseError> {
    error_at(at, format!("nested more than {MAX_NESTING} deep"))
}

/// Reads tokens on demand, because only the parser knows whether `/` divides or starts a regex.
pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Scanner<'a> {
        Scanner { text, at: 0 }
    }

    /// Skips whitespace and returns the offset of the next token.
    pub fn position(&mut self) -> usize {
        self.take_while(|byte| byte.is_ascii_whitespace());
        self.at
    }

    /// Returns the first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        self.text.get(self.position()).copied()
    }

    /// Consumes `token` if it is next, and returns whether it was.
    pub fn eat(&mut self, token: &str) -> bool {
        self.position();
        self.eat_here(token)
    }

    pub fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { error_at(self.at, format!("expected '{token}'")) }
    }

    fn eat_here(&mut self, token: &str) -> bool {
        let is_next = self.text[self.at..].starts_with(token.as_bytes());
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let count = rest.iter().take_while(|&&byte| test(byte)).count();
        self.at += count;
        &rest[..count]
    }

    pub fn name(&mut self) -> String {
        self.take_while(is_name_byte).to_str_lossy().into_owned()
    }

    pub fn number(&mut self) -> Result<Decimal, ParseError> {
        let start = self.position();
        let mantissa = self.take_while(|byte| is_name_byte(byte) || byte == b'.');
        if matches!(mantissa.last(), Some(b'e' | b'E'))
            && (self.eat_here("-") || self.eat_here("+"))
        {
            self.take_while(is_name_byte);
        }
        Decimal::parse(&self.text[start..self.at])
            .or_else(|why| error_at(start, format!("this is {why}; text needs quotes")))
    }

    /// Reads an integer of at least 1.
    pub fn count(&mut self) -> Result<usize, ParseError> {
        self.whole(1)
    }

    fn whole(&mut self, least: u32) -> Result<usize, ParseError> {
        let start = self.position();
        match self.take_while(|byte| byte.is_ascii_digit()).to_str_lossy().parse::<u32>() {
            Ok(number) if number >= least => Ok(number as usize),
            _ => error_at(start, format!("expected a whole number from {least}")),
        }
    }

    /// Reads the field reference after a `$`. Returns `None` for `$0`.
    pub fn field(&mut self) -> Result<Option<Field>, ParseError> {
        Ok(Some(match self.text.get(self.at) {
            Some(b'0') if !self.text.get(self.at + 1).is_some_and(u8::is_ascii_digit) => {
                self.at += 1;
                return Ok(None);
            }
            Some(b'0'..=b'9') => Field::Numbered(self.count()?),
            Some(b'-') => {
                self.at += 1;
                Field::FromEnd(self.count()?)
            }
            Some(b'{') => {
                self.at += 1;
                let name = self.string()?;
                self.expect("}")?;
                self.path(name)?
            }
            Some(&byte) if is_name_byte(byte) => {
                let name = self.take_while(is_name_byte).to_vec();
                self.path(name)?
            }
            _ => return error_at(self.at, "expected a field's number or name"),
        }))
    }

    /// Reads any `.key` and `[index]` steps after the name `first`, and returns the whole field.
    fn path(&mut self, first: Vec<u8>) -> Result<Field, ParseError> {
        let start = self.at;
        let mut name = first.clone();
        let mut steps = vec![PathStep::Key(first)];
        loop {
            if steps.len() > MAX_NESTING {
                return too_deep(self.at);
            }
            if self.eat_here(".") {
                let key =
                    Some(self.take_while(is_name_byte).to_vec()).filter(|key| !key.is_empty());
                steps.push(
                    key.map(PathStep::Key)
                        .map_or_else(|| error_at(self.at, "expected a name"), Ok)?,
                );
            } else if self.eat_here("[") {
                steps.push(if self.is_at_string() {
                    PathStep::Key(self.string()?)
                } else {
                    PathStep::Index(self.whole(0)?)
                });
                self.expect("]")?;
            } else {
                name.extend(&self.text[start..self.at]);
                return Ok(Field::Named(name.to_str_lossy().into_owned(), steps));
            }
        }
    }

    /// Returns the source text between two offsets, trimmed.
    pub fn between(&self, start: usize, end: usize) -> &'a [u8] {
        self.text[start..end].trim_ascii()
    }

    /// Reads a literal delimited by the current byte, and returns its contents with escapes left
    /// in.
    fn delimited(&mut self, what: &str) -> Result<&'a [u8], ParseError> {
        let open = self.at;
        let start = self.at + 1;
        let mut end = start;
        while self.text.get(end) != Some(&self.text[open]) {
            match self.text.get(end) {
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
                None => return error_at(open, format!("this {what} is never closed")),
            }
        }
        self.at = end + 1;
        Ok(&self.text[start..end])
    }

    pub fn is_at_string(&mut self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// Reads a quoted string and decodes its escapes. An unknown escape keeps its backslash, as in
    /// `"\d"`.
    pub fn string(&mut self) -> Result<Vec<u8>, ParseError> {
        if !self.is_at_string() {
            return error_at(self.at, "expected a text in quotes");
        }
        let mut rest = self.delimited("text")?;
        let mut bytes = Vec::new();
        let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
        while !rest.is_empty() {
            let (byte, used) = match *rest {
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', quoted @ (b'\\' | b'"' | b'\''), ..] => (quoted, 2),
                [b'\\', b'x', high, low, ..] if let Some((high, low)) = hex(high).zip(hex(low)) => {
                    (high << 4 | low, 4)
                }
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[used..];
        }
        Ok(bytes)
    }

    /// Reads a regex between slashes or in quotes. Returns its text and that text's offset.
    pub fn regex(&mut self) -> Result<(&'a [u8], usize), ParseError> {
        if self.peek() != Some(b'/') && !self.is_at_string() {
            return error_at(self.at, "expected a regex, such as /error/");
        }
        let start = self.at + 1;
        let regex = self.delimited("regex")?;
        if self.text.get(self.at) == Some(&b'i') {
            return error_at(self.at, "flags go inside the regex: /(?i)error/");
        }
        Ok((regex, start))
    }
}
