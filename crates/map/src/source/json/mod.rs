//! JSON Lines. `serde_json` validates each line and skips the values that are not requested. A
//! requested value is taken as raw text, so no number loses a digit.

mod shape;

use std::cell::OnceCell;
use std::fmt;

use mrtools_io::Block;
use mrtools_record::{Span, Text};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::field::{Field, PathStep};
use super::line_format::LineFormat;
use super::similar::is_similar;
use crate::MAX_NESTING;
use shape::Shape;

/// Maximum number of shapes cached per parser.
const MAX_SHAPES: usize = 8;

/// Longest line whose shape is cached. A longer one is costly to keep and unlikely to recur.
const MAX_SHAPED_LINE: usize = 16 << 10;

/// Once lines keep missing the shape cache, only one line in this many is looked up and cached.
const RETRY_EVERY: u32 = 64;

/// A node in the tree of requested JSON paths.
#[derive(Default)]
struct PathNode {
    /// Indexes of the plan's fields whose path ends here.
    fields: Vec<usize>,
    children: Vec<(PathStep, PathNode)>,
    /// A key seen at this position in the input that is similar to the requested one.
    similar_key: OnceCell<Vec<u8>>,
}

impl PathNode {
    fn add(&mut self, path: &[PathStep], field: usize) {
        let Some((step, later)) = path.split_first() else { return self.fields.push(field) };
        if !self.children.iter().any(|(known, _)| known == step) {
            self.children.push((step.clone(), PathNode::default()));
        }
        self.children
            .iter_mut()
            .filter(|(known, _)| known == step)
            .for_each(|(_, child)| child.add(later, field));
    }

    /// Returns the index of the child with this key. Also records `key` on any child whose key is
    /// merely similar.
    #[inline]
    fn child_at(&self, key: &[u8]) -> Option<usize> {
        let mut found = None;
        for (index, (step, child)) in self.children.iter().enumerate() {
            match step {
                PathStep::Key(known) if known == key => found = Some(index),
                PathStep::Key(known)
                    if child.similar_key.get().is_none() && is_similar(known, key) =>
                {
                    _ = child.similar_key.set(key.into());
                }
                _ => {}
            }
        }
        found
    }

    /// Whether the path of `field` ends at this node or below it.
    fn holds(&self, field: usize) -> bool {
        self.fields.contains(&field) || self.children.iter().any(|(_, child)| child.holds(field))
    }

    /// If a key on the path to `field` was seen in a similar spelling, returns the path up to that
    /// key, in that spelling.
    fn similar_path(&self, field: usize) -> Option<String> {
        let mut towards = self.children.iter().filter(|(_, child)| child.holds(field));
        towards.find_map(|(step, child)| {
            let below = child.similar_path(field).map(|below| match step {
                PathStep::Key(key) => format!("{}.{below}", String::from_utf8_lossy(key)),
                PathStep::Index(index) => format!("[{index}].{below}"),
            });
            let here = || Some(String::from_utf8_lossy(child.similar_key.get()?).into_owned());
            below.map(|path| path.replace(".[", "[")).or_else(here)
        })
    }
}

/// The JSON Lines parser, with a cache of recent line [`Shape`]s as a fast path.
pub struct Json {
    wanted: PathNode,
    /// Cached shapes, tried in order. One that matches moves one place towards the front.
    shapes: Vec<Shape>,
    /// Cache miss score: rises for each line that matches no shape, and falls for each that does.
    misses: u32,
    has_control_bytes: bool,
    is_ascii: bool,
}

impl Json {
    pub fn new(fields: &[Field]) -> Json {
        let mut root = PathNode::default();
        for (index, field) in fields.iter().enumerate() {
            if let Field::Named(name, path) = field {
                root.add(path, index);
                // Some loggers flatten their objects into keys such as "http.status".
                if path.len() > 1 {
                    root.add(&[PathStep::Key(name.clone().into_bytes())], index);
                }
            }
        }
        Json {
            wanted: root,
            shapes: Vec::new(),
            misses: 0,
            has_control_bytes: false,
            is_ascii: false,
        }
    }

    /// Sets `row` to the raw JSON text of the requested values, using a cached shape if one
    /// matches.
    #[inline]
    fn find(&mut self, text: &Text, line: Span, row: &mut [Span]) -> Result<(), String> {
        let is_worth_trying = self.misses < RETRY_EVERY || self.misses.is_multiple_of(RETRY_EVERY);
        let is_plain = || {
            !self.has_control_bytes
                && line.len() <= MAX_SHAPED_LINE
                && (self.is_ascii || text[line].is_ascii() || str::from_utf8(&text[line]).is_ok())
        };
        if !is_worth_trying || !is_plain() {
            self.misses = self.misses.wrapping_add(u32::from(!is_worth_trying));
            return parse(&self.wanted, text, line, row);
        }
        for (index, shape) in self.shapes.iter().enumerate() {
            if shape.fit(text, line, row).is_some() {
                if index > 0 {
                    self.shapes.swap(index, index - 1);
                }
                self.misses = self.misses.min(RETRY_EVERY).saturating_sub(1);
                return Ok(());
            }
            row.fill(Span::ABSENT);
        }
        self.misses = self.misses.wrapping_add(if self.misses < RETRY_EVERY { 4 } else { 1 });
        parse(&self.wanted, text, line, row)?;
        self.shapes.truncate(MAX_SHAPES - 1);
        self.shapes.extend(Shape::of(text, line, row));
        Ok(())
    }
}

impl LineFormat for Json {
    fn start(&mut self, block: &Block<'_>) {
        self.has_control_bytes = block.lines.has_control || block.lines.has_tab;
        self.is_ascii = block.text.is_ascii();
    }

    fn similar_name(&self, field: usize) -> Option<String> {
        self.wanted.similar_path(field)
    }

    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String> {
        self.find(text, line, row)?;
        for field in row {
            *field = match text[*field] {
                [b'"', ..] => unquoted(text, *field),
                [b'n', ..] => field.part(0..0),
                _ => *field,
            };
        }
        Ok(1)
    }
}

/// Parses `line` with `serde_json` and sets `row` to the raw text of the requested values.
fn parse(wanted: &PathNode, text: &Text, line: Span, row: &mut [Span]) -> Result<(), String> {
    match text[line].trim_ascii_start() {
        bytes @ [b'{', ..] if is_too_deep(bytes) => {
            return Err(format!("it is nested more than {MAX_NESTING} deep"));
        }
        [b'{', ..] => {}
        [b'[', b'{', ..] | [b'['] => {
            return Err("this is a JSON array; jq -c '.[]' puts an object on each line".into());
        }
        _ => return Err("this is not a JSON object".into()),
    }
    let mut parser = serde_json::Deserializer::from_slice(&text[line]);
    parser.deserialize_map(ValueVisitor { wanted, text, row }).and_then(|()| parser.end()).map_err(
        |error| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            format!(
                "this is not one whole JSON object in UTF-8 ({cause} at byte {})",
                error.column()
            )
        },
    )
}

fn is_too_deep(line: &[u8]) -> bool {
    if line.len() <= 2 * MAX_NESTING
        || memchr::memchr2_iter(b'{', b'[', line).nth(MAX_NESTING).is_none()
    {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut is_escaped = false;
    line.iter().any(|byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

/// Returns the contents of a valid JSON string, with its escapes decoded.
#[inline]
fn unquoted(text: &mut Text, quoted: Span) -> Span {
    let inner = quoted.part(1..quoted.len() - 1);
    if !text[inner].contains(&b'\\') {
        return inner;
    }
    let decoded = BytesVisitor(<[u8]>::to_vec)
        .deserialize(&mut serde_json::Deserializer::from_slice(&text[quoted]));
    decoded.map_or(inner, |decoded| text.build(|text| append_utf8(&decoded, text)))
}

/// Appends `decoded`, with U+FFFD in place of each lone surrogate. Those come from strings
/// truncated in JavaScript, and `serde_json` decodes them to three bytes of invalid UTF-8.
fn append_utf8(mut decoded: &[u8], text: &mut Text) {
    while let Err(error) = str::from_utf8(decoded) {
        text.extend(&decoded[..error.valid_up_to()]);
        text.extend("\u{fffd}".as_bytes());
        decoded = decoded.get(error.valid_up_to() + 3..).unwrap_or_default();
    }
    text.extend(decoded);
}

/// A serde visitor that passes a string to a closure as bytes, which need not be UTF-8.
struct BytesVisitor<F>(F);

impl<'de, T, F: FnOnce(&[u8]) -> T> DeserializeSeed<'de> for BytesVisitor<F> {
    type Value = T;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl<T, F: FnOnce(&[u8]) -> T> Visitor<'_> for BytesVisitor<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline]
    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<T, E> {
        Ok((self.0)(bytes))
    }
}

/// A serde visitor for one object or array, which stores the spans of requested values in `row`.
struct ValueVisitor<'a> {
    wanted: &'a PathNode,
    text: &'a Text,
    row: &'a mut [Span],
}

impl ValueVisitor<'_> {
    #[inline]
    fn take<E: serde::de::Error>(&mut self, wanted: &PathNode, value: &RawValue) -> Result<(), E> {
        wanted
            .fields
            .iter()
            .for_each(|&field| self.row[field] = self.text.span_of(value.get().as_bytes()));
        if wanted.children.is_empty() || !value.get().starts_with(['{', '[']) {
            return Ok(());
        }
        value
            .deserialize_any(ValueVisitor { wanted, text: self.text, row: self.row })
            .map_err(E::custom)
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        let wanted = self.wanted;
        // One bit for each child key seen so far. Beyond 64 they share bits, which only costs time.
        let mut seen = 0_u64;
        while let Some(found) =
            object.next_key_seed(BytesVisitor(|key: &[u8]| wanted.child_at(key)))?
        {
            let Some(index) = found else {
                object.next_value::<IgnoredAny>()?;
                continue;
            };
            let child = &wanted.children[index].1;
            let bit = 1 << (index % 64);
            // For a duplicate key the last value wins, so clear the fields from the earlier one.
            if seen & bit != 0 {
                let inside =
                    self.row.iter_mut().enumerate().filter(|(field, _)| child.holds(*field));
                inside.for_each(|(_, span)| *span = Span::ABSENT);
            }
            seen |= bit;
            self.take(child, object.next_value()?)?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        let children = &self.wanted.children;
        let mut index = 0;
        while let Some(value) = array.next_element()? {
            let child = children.iter().find(|(step, _)| *step == PathStep::Index(index));
            child.map_or(Ok(()), |(_, wanted)| self.take(wanted, value))?;
            index += 1;
        }
        Ok(())
    }
}

#[test]
fn a_shape_fits_only_what_the_parser_reads_the_same_way() {
    let key = |name: &str| PathStep::Key(name.into());
    let paths = [
        vec![key("a")],
        vec![key("b"), key("c")],
        vec![key("d"), PathStep::Index(1)],
        vec![key("e")],
    ];
    let json = Json::new(&paths.map(|path| Field::Named(String::new(), path)));
    let values = [
        "0",
        "-12.50e+3",
        "true",
        "null",
        "false",
        r#""""#,
        r#""x:y""#,
        r#""\"\\é\u00e9""#,
        "01",
        "1.",
        "-",
        "1e",
        "tru",
        "nulll",
        r#""\x""#,
        r#""\u12""#,
        r#""a"b""#,
        r#""open"#,
        "{}",
        "[1]",
        "",
        r#"1,"e":2"#,
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut fitted = 0;
    for _ in 0..20_000 {
        let template =
            [r#"{"a":@,"b":{"x":@,"c":@},"d":[@,@]}"#, r#" { "a" : @, "a": @ , "b": @ } "#]
                [rng.usize(..2)];
        let mut text = Text::from(&b"\n"[..]);
        let [first, second] = [8, if rng.bool() { 10 } else { values.len() }].map(|choices| {
            let filled = template
                .split('@')
                .flat_map(|fixed_text| [values[rng.usize(..choices)], fixed_text])
                .skip(1)
                .collect::<String>();
            text.build(|text| text.extend(filled.as_bytes()))
        });
        let [mut learnt, mut quick, mut parsed] = [[Span::ABSENT; 4]; 3];
        parse(&json.wanted, &text, first, &mut learnt).unwrap();
        if Shape::of(&text, first, &learnt).unwrap().fit(&text, second, &mut quick).is_some() {
            assert_eq!(parse(&json.wanted, &text, second, &mut parsed), Ok(()));
            assert_eq!(quick, parsed);
            fitted += 1;
        }
    }
    assert!((3000..15_000).contains(&fitted), "{fitted}");
}
