//! `-reducer aggregate`. Its wrapping sums and doubles are not our ops' exact numbers, so it has its own.

use std::collections::BTreeMap;

use itertools::Itertools;
use mrtools_record::{Error, Result, Text, show};

use super::java::{double, parse_double, parse_long};
use super::syntax::Syntax;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Combiner,
    /// Unless the cap is 0, unique values are counted only up to one more.
    Reducer {
        cap: u64,
    },
}

enum State {
    LongSum(i64),
    LongMax(i64),
    LongMin(i64),
    DoubleSum(f64),
    StringMax(Option<String>),
    StringMin(Option<String>),
    Unique(BTreeMap<String, i64>),
    Histogram(BTreeMap<String, i64>),
}

impl State {
    fn new(kind: &[u8]) -> Option<State> {
        Some(match &kind.to_ascii_lowercase()[..] {
            b"longvaluesum" => State::LongSum(0),
            b"longvaluemax" => State::LongMax(i64::MIN),
            b"longvaluemin" => State::LongMin(i64::MAX),
            b"doublevaluesum" => State::DoubleSum(0.0),
            b"stringvaluemax" => State::StringMax(None),
            b"stringvaluemin" => State::StringMin(None),
            b"uniqvaluecount" => State::Unique(BTreeMap::new()),
            b"valuehistogram" => State::Histogram(BTreeMap::new()),
            _ => return None,
        })
    }

    fn add(&mut self, value: &str) -> Result<(), String> {
        let keep_if = |held: &mut Option<String>, order| {
            if held
                .as_ref()
                .is_none_or(|held| value.encode_utf16().cmp(held.encode_utf16()) == order)
            {
                *held = Some(value.into());
            }
        };
        match self {
            State::LongSum(sum) => *sum = sum.wrapping_add(parse_long(value)?),
            State::LongMax(most) => *most = parse_long(value)?.max(*most),
            State::LongMin(least) => *least = parse_long(value)?.min(*least),
            State::DoubleSum(sum) => *sum += parse_double(value)?,
            State::StringMax(held) => keep_if(held, std::cmp::Ordering::Greater),
            State::StringMin(held) => keep_if(held, std::cmp::Ordering::Less),
            State::Unique(items) => _ = items.insert(value.into(), 1),
            State::Histogram(items) => {
                let (item, count) = value.rsplit_once('\t').unwrap_or((value, "1"));
                let total = items.entry(item.into()).or_default();
                *total = total.wrapping_add(parse_long(count)?);
            }
        }
        Ok(())
    }

    /// The result, or for a combiner, values that lead to the same state.
    fn into_values(self, role: Role) -> Vec<String> {
        let is_final = role != Role::Combiner;
        match self {
            State::LongSum(number) | State::LongMax(number) | State::LongMin(number) => {
                vec![number.to_string()]
            }
            State::DoubleSum(sum) => vec![double(sum)],
            State::StringMax(held) | State::StringMin(held) => Vec::from_iter(held),
            State::Unique(items) => match role {
                Role::Combiner => items.into_keys().collect(),
                Role::Reducer { cap: 0 } => vec![items.len().to_string()],
                Role::Reducer { cap } => vec![(cap + 1).min(items.len() as u64).to_string()],
            },
            State::Histogram(items) if is_final => {
                vec![describe(&items.into_values().sorted().collect_vec())]
            }
            State::Histogram(items) => {
                items.into_iter().map(|(item, count)| format!("{item}\t{count}")).collect()
            }
        }
    }
}

/// The number of sorted counts, their least, middle and greatest, their mean and their deviation.
fn describe(counts: &[i64]) -> String {
    let len = counts.len();
    let mean = counts.iter().fold(0_i64, |sum, &count| sum.wrapping_add(count)) as f64 / len as f64;
    let squares: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2)).sum();
    let (mean, deviation) = (double(mean), double((squares / len as f64).sqrt()));
    format!("{len}\t{}\t{}\t{}\t{mean}\t{deviation}", counts[0], counts[len / 2], counts[len - 1])
}

/// Takes `Type:id` keys in order, with their values.
pub struct Aggregator {
    role: Role,
    open: Option<(Vec<u8>, State)>,
}

impl Aggregator {
    pub fn new(role: Role) -> Aggregator {
        Aggregator { role, open: None }
    }

    pub fn add(&mut self, key: &[u8], value: &[u8], out: &mut Text) -> Result<()> {
        let failure = |why: &str| {
            Error::of_task(format_args!("aggregate, for the key {}: {why}", show::excerpt(key)))
        };
        let state = match &mut self.open {
            Some((open, state)) if open == key => state,
            _ => {
                self.close(out);
                let state = memchr::memchr(b':', key).and_then(|colon| State::new(&key[..colon]));
                let state = state.ok_or_else(|| {
                    failure("it does not start with a type and a colon, as in LongValueSum:word")
                })?;
                &mut self.open.insert((key.into(), state)).1
            }
        };
        state.add(&String::from_utf8_lossy(value)).map_err(|why| failure(&why))
    }

    pub fn close(&mut self, out: &mut Text) {
        let Some((key, state)) = self.open.take() else { return };
        let whole = String::from_utf8_lossy(&key);
        let id = whole
            .split_once(':')
            .filter(|_| self.role != Role::Combiner)
            .map_or(&key[..], |(_, id)| id.as_bytes());
        for value in state.into_values(self.role) {
            Syntax::Internal.write(id, Some(value.as_bytes()), out);
        }
    }
}
