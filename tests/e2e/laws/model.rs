//! The naive model: sequential, all in memory, and sharing no code with the product.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use bstr::{BString, ByteSlice};
use itertools::Itertools;

pub type Line = Vec<u8>;

pub fn text(lines: &[Line]) -> BString {
    lines.iter().flat_map(|line| line.iter().copied().chain([b'\n'])).collect_vec().into()
}

fn field(line: &[u8], number: usize) -> &[u8] {
    line.split_str("\t").nth(number - 1).unwrap_or_default()
}

fn key(line: &[u8], key_fields: usize) -> Vec<u8> {
    bstr::join("\t", (1..=key_fields).map(|number| field(line, number)))
}

pub fn sort(lines: &[Line], key_fields: usize) -> Vec<Line> {
    lines.iter().cloned().sorted_by_key(|line| key(line, key_fields)).collect()
}

/// `Err` if it is not a number, and `None` if it is missing.
pub fn number(text: &[u8]) -> Result<Option<BigDecimal>, ()> {
    match text.to_str().map_err(drop)?.trim_matches(' ') {
        "" | "-" => Ok(None),
        text => text.parse().map(Some).map_err(drop),
    }
}

#[derive(Clone, Debug)]
pub struct Reduce {
    pub key_fields: usize,
    pub ops: Vec<(&'static str, usize)>,
}

impl Reduce {
    /// As the commands take it.
    pub fn flags(&self) -> String {
        let spell = |&(name, field): &(&str, usize)| match name {
            "count" => name.to_owned(),
            _ if field == self.key_fields + 1 => name.to_owned(),
            _ => format!("{name}:{field}"),
        };
        format!("{} -K {}", self.ops.iter().map(spell).join(","), self.key_fields)
    }

    pub fn depends_on_order(&self) -> bool {
        self.ops.iter().any(|(name, _)| ["first", "last", "list"].contains(name))
    }

    pub fn accepts(&self, line: &[u8]) -> bool {
        self.ops.iter().all(|&(name, at)| {
            let is_sound = number(field(line, at)).is_ok() && !has_space_for_tab(line);
            name == "count" || reads_text(name) || is_sound
        })
    }

    pub fn rows(&self, lines: &[Line]) -> Vec<Line> {
        let mut groups: BTreeMap<Vec<u8>, Vec<&Line>> = BTreeMap::new();
        if self.key_fields == 0 {
            groups.insert(Vec::new(), Vec::new());
        }
        for line in lines.iter().filter(|line| !line.is_empty()) {
            groups.entry(key(line, self.key_fields)).or_default().push(line);
        }
        let row = |(key, lines): (Vec<u8>, Vec<&Line>)| {
            let results = self.ops.iter().map(|&(name, at)| aggregate(name, at, &lines));
            bstr::join("\t", (self.key_fields > 0).then_some(key).into_iter().chain(results))
        };
        groups.into_iter().map(row).collect()
    }

    pub fn top(&self, lines: &[Line], count: usize) -> Vec<Line> {
        let first_result = |row: &Line| number(field(row, self.key_fields + 1)).unwrap_or(None);
        let rows = self.rows(lines).into_iter();
        rows.sorted_by_key(|row| std::cmp::Reverse(first_result(row))).take(count).collect()
    }
}

/// Whether a line without a tab ends in a space and a number.
pub fn has_space_for_tab(line: &[u8]) -> bool {
    let is_number = |word| matches!(number(word), Ok(Some(_)));
    !line.contains(&b'\t') && matches!(pieces(line, b" ")[..], [_, .., last] if is_number(last))
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let needs_quotes = text.contains(&b',') || text.starts_with(b"\"");
    if needs_quotes {
        [b"\"", &text.replace("\"", "\"\"")[..], b"\""].concat()
    } else {
        text.into()
    }
}

pub fn reads_text(name: &str) -> bool {
    ["distinct", "approx-distinct", "mode", "set", "first", "last", "list"].contains(&name)
}

/// A HyperLogLog of 2^14 registers over XXH3, with Ertl's correction for the empty ones.
fn hyperloglog(texts: &[&[u8]]) -> u64 {
    let mut ranks = BTreeMap::new();
    for hash in texts.iter().map(|text| xxhash_rust::xxh3::xxh3_64(text)) {
        let rank = ranks.entry(hash >> 50).or_insert(0);
        *rank = ((hash << 14).leading_zeros().min(50) as i32 + 1).max(*rank);
    }
    let registers = 16384.0;
    let empty = 1.0 - ranks.len() as f64 / registers;
    let series: f64 = (1..31).map(|k| empty.powf(2_f64.powi(k)) * 2_f64.powi(k - 1)).sum();
    let filled: f64 = ranks.values().map(|rank| 0.5_f64.powi(*rank)).sum();
    let harmonic = filled + registers * (empty + series);
    (registers * registers / (2.0 * std::f64::consts::LN_2 * harmonic)).round() as u64
}

fn aggregate_texts(name: &str, texts: Vec<&[u8]>) -> Vec<u8> {
    let counted = texts.iter().sorted().dedup_with_count().collect_vec();
    match name {
        "distinct" => counted.len().to_string().into(),
        "approx-distinct" => hyperloglog(&texts).to_string().into(),
        "mode" => counted
            .iter()
            .rev()
            .max_by_key(|(count, _)| count)
            .map(|(_, text)| text.to_vec())
            .unwrap_or_default(),
        "set" => bstr::join(",", counted.iter().map(|(_, text)| quoted(text))),
        "first" => texts.first().copied().unwrap_or_default().into(),
        "last" => texts.last().copied().unwrap_or_default().into(),
        _ => bstr::join(",", texts.into_iter().map(quoted)),
    }
}

fn aggregate(name: &str, at: usize, lines: &[&Line]) -> Vec<u8> {
    if name == "count" {
        return lines.len().to_string().into();
    }
    if reads_text(name) {
        return aggregate_texts(
            name,
            lines.iter().map(|line| field(line, at)).filter(|text| !text.is_empty()).collect(),
        );
    }
    let (digits, name) = name.strip_prefix("approx-").map_or((1000, name), |exact| (3, exact));
    let numbers = lines.iter().filter_map(|line| number(field(line, at)).unwrap());
    let numbers = numbers
        .map(|number| {
            number
                .with_precision_round(digits.try_into().unwrap(), RoundingMode::HalfEven)
                .normalized()
        })
        .sorted()
        .collect_vec();
    let count = BigDecimal::from(numbers.len() as u64);
    let result = match name {
        _ if numbers.is_empty() => return Vec::new(),
        "var" | "stdev" if numbers.len() == 1 => return Vec::new(),
        "var" | "stdev" => {
            let sum: BigDecimal = numbers.iter().sum();
            let spread: BigDecimal =
                numbers.iter().map(|number| (number * &count - &sum).square()).sum();
            let variance = spread / (count.square() * (&count - BigDecimal::from(1)));
            rounded(if name == "var" { variance } else { variance.sqrt().unwrap() })
        }
        "sum" => numbers.iter().sum(),
        "min" => numbers[0].clone(),
        "max" => numbers[numbers.len() - 1].clone(),
        "mean" => rounded(numbers.iter().sum::<BigDecimal>() / count),
        _ => {
            let percent: BigDecimal = name.strip_prefix('p').unwrap_or("50").parse().unwrap();
            let position = (count - BigDecimal::from(1)) * percent / BigDecimal::from(100);
            let below = position.to_usize().unwrap();
            let low = &numbers[below];
            let high = numbers.get(below + 1).unwrap_or(&numbers[below]);
            low + (high - low) * (position - BigDecimal::from(below as u64))
        }
    };
    plain(&result)
}

pub fn plain(number: &BigDecimal) -> Vec<u8> {
    if number.is_zero() { b"0".into() } else { number.normalized().to_plain_string().into() }
}

fn rounded(number: BigDecimal) -> BigDecimal {
    let whole_digits = number.digits() as i64 - number.fractional_digit_count();
    number.with_scale_round((15 - whole_digits).max(0), RoundingMode::HalfEven)
}

/// What a mapper makes of a line.
#[derive(Debug, PartialEq)]
pub enum Fate {
    Blank,
    Bad,
    /// Filtered, if there are none.
    Records(Vec<Line>),
}

/// A mapper's flags, and the same mapper written by hand.
pub struct Map {
    pub flags: &'static str,
    pub apply: fn(&[u8]) -> Fate,
}

impl Map {
    pub fn records(&self, lines: &[Line]) -> Vec<Line> {
        let records = |line: &Line| match (self.apply)(line) {
            Fate::Records(records) => records,
            Fate::Blank | Fate::Bad => Vec::new(),
        };
        lines.iter().flat_map(records).collect()
    }
}

fn record(fields: &[&[u8]]) -> Line {
    let escape = |field: &&[u8]| field.replace("\t", "␉").replace("\r", "␍").replace("\x1f", "␟");
    bstr::join("\t", fields.iter().map(escape))
}

fn pieces<'a>(line: &'a [u8], separators: &[u8]) -> Vec<&'a [u8]> {
    line.split(|byte| separators.contains(byte)).filter(|piece| !piece.is_empty()).collect()
}

fn unless_blank(is_blank: bool, records: impl FnOnce() -> Option<Vec<Line>>) -> Fate {
    if is_blank { Fate::Blank } else { records().map_or(Fate::Bad, Fate::Records) }
}

/// Each gives records whose second field is a number or missing.
pub const MAPS: [Map; 6] = [
    Map {
        flags: "--words",
        apply: |line| {
            let words = pieces(line, b" \t\r\x0b\x0c");
            unless_blank(words.is_empty(), || {
                Some(words.iter().map(|word| record(&[word, b"1"])).collect())
            })
        },
    },
    Map {
        flags: "--words -w '$0 !~ /^a/ && $1 != \"b\"' -e 'upper($1), len($0)'",
        apply: |line| {
            let words = pieces(line, b" \t\r\x0b\x0c");
            let len = line.len().to_string();
            let kept = words.iter().filter(|&&word| line[0] != b'a' && word != b"b");
            let upper = |word: &[u8]| word.to_ascii_uppercase().replace("é", "É");
            unless_blank(words.is_empty(), || {
                Some(kept.map(|word| record(&[&upper(word), len.as_bytes()])).collect())
            })
        },
    },
    Map {
        flags: "--blanks -e '$-1' -e 'cols(2,9), len($2)'",
        apply: |line| {
            let fields = pieces(line, b" \t");
            unless_blank(fields.is_empty(), || {
                let len = fields.get(1).map_or(0, |field| field.len()).to_string();
                let columns = &line[1..line.len().min(9)];
                Some(vec![
                    record(&[fields[fields.len() - 1], b"1"]),
                    record(&[columns, len.as_bytes()]),
                ])
            })
        },
    },
    Map {
        flags: "--tsv -w '$2 >= 0 || $1 == \"a\"' -e '$1, $2 * 2 - $3'",
        apply: |line| {
            unless_blank(line.is_empty(), || {
                let second = number(field(line, 2)).ok()?;
                if second.as_ref().is_none_or(|second| *second < 0) && field(line, 1) != b"a" {
                    return Some(Vec::new());
                }
                let result =
                    second.zip(number(field(line, 3)).ok()?).map(|(a, b)| plain(&(a.double() - b)));
                Some(vec![record(&[field(line, 1), &result.unwrap_or_default()])])
            })
        },
    },
    Map {
        flags: "-d ' ' -e '$2, $1 ~ /a/ ? 1.5 : -2'",
        apply: |line| {
            let mut fields = line.split_str(" ");
            let value: &[u8] = if fields.next().unwrap().contains(&b'a') { b"1.5" } else { b"-2" };
            unless_blank(line.is_empty(), || {
                Some(vec![record(&[fields.next().unwrap_or_default(), value])])
            })
        },
    },
    Map {
        flags: r"-r '(\d)(\d*)' -e '$1, 6 / $1 > 0 ? len($2) : 0'",
        apply: |line| {
            let runs = line.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty());
            let of_run = |run: &[u8]| {
                (run[0] != b'0')
                    .then(|| record(&[&run[..1], (run.len() - 1).to_string().as_bytes()]))
            };
            unless_blank(line.is_empty(), || runs.map(of_run).collect())
        },
    },
];
