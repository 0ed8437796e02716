//! `-reducer aggregate`. Its wrapping sums and doubles are not our ops' exact numbers, so it has its own.

use mrtools_io::Resources;
use mrtools_record::{Error, Result, show};

use super::histogram::Histogram;
use super::java::{double, parse_double, parse_long};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Combiner,
    /// Unless the cap is 0, unique values are counted only up to one more.
    Reducer {
        cap: u64,
    },
}

enum AggregateState<'a> {
    LongSum(i64),
    LongMax(i64),
    LongMin(i64),
    DoubleSum(f64),
    StringMax(Option<String>),
    StringMin(Option<String>),
    Unique(Histogram<'a>),
    Histogram(Histogram<'a>),
}

impl<'a> AggregateState<'a> {
    fn new(kind: &[u8], resources: &'a Resources) -> Option<Self> {
        Some(match &kind.to_ascii_lowercase()[..] {
            b"longvaluesum" => AggregateState::LongSum(0),
            b"longvaluemax" => AggregateState::LongMax(i64::MIN),
            b"longvaluemin" => AggregateState::LongMin(i64::MAX),
            b"doublevaluesum" => AggregateState::DoubleSum(0.0),
            b"stringvaluemax" => AggregateState::StringMax(None),
            b"stringvaluemin" => AggregateState::StringMin(None),
            b"uniqvaluecount" => AggregateState::Unique(Histogram::new(resources)),
            b"valuehistogram" => AggregateState::Histogram(Histogram::new(resources)),
            _ => return None,
        })
    }

    fn add(&mut self, value: &str, failure: impl Fn(String) -> Error) -> Result<()> {
        let parse_long = |text| parse_long(text).map_err(&failure);
        let keep_if = |held: &mut Option<String>, order| {
            if held
                .as_ref()
                .is_none_or(|held| value.encode_utf16().cmp(held.encode_utf16()) == order)
            {
                *held = Some(value.into());
            }
        };
        match self {
            AggregateState::LongSum(sum) => *sum = sum.wrapping_add(parse_long(value)?),
            AggregateState::LongMax(most) => *most = parse_long(value)?.max(*most),
            AggregateState::LongMin(least) => *least = parse_long(value)?.min(*least),
            AggregateState::DoubleSum(sum) => *sum += parse_double(value).map_err(&failure)?,
            AggregateState::StringMax(held) => keep_if(held, std::cmp::Ordering::Greater),
            AggregateState::StringMin(held) => keep_if(held, std::cmp::Ordering::Less),
            AggregateState::Unique(items) => items.add(value.as_bytes(), 1)?,
            AggregateState::Histogram(items) => {
                let (item, count) = value.rsplit_once('\t').unwrap_or((value, "1"));
                items.add(item.as_bytes(), parse_long(count)?)?;
            }
        }
        Ok(())
    }

    /// Gives `emit` the result, or for a combiner, values that lead to the same state.
    fn finish(
        self,
        role: Role,
        resources: &Resources,
        mut emit: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let result = match (self, role) {
            (
                AggregateState::LongSum(number)
                | AggregateState::LongMax(number)
                | AggregateState::LongMin(number),
                _,
            ) => number.to_string(),
            (AggregateState::DoubleSum(sum), _) => double(sum),
            (AggregateState::StringMax(held) | AggregateState::StringMin(held), _) => {
                held.unwrap_or_default()
            }
            (AggregateState::Unique(items), Role::Combiner) => {
                return items.for_each(|item, _| emit(item));
            }
            (AggregateState::Unique(items), Role::Reducer { cap }) => {
                let mut count = 0;
                items.for_each(|_, _| {
                    count += u64::from(cap == 0 || count <= cap);
                    Ok(())
                })?;
                count.to_string()
            }
            (AggregateState::Histogram(items), Role::Combiner) => {
                return items.for_each(|item, count| {
                    emit(&[item, format!("\t{count}").as_bytes()].concat())
                });
            }
            (AggregateState::Histogram(items), _) => describe(items, resources)?,
        };
        emit(result.as_bytes())
    }
}

/// The number of counts, their least, middle and greatest, their mean and their deviation.
fn describe(items: Histogram<'_>, resources: &Resources) -> Result<String> {
    // With its sign flipped, a count's bytes order as it does.
    let mut counts = Histogram::new(resources);
    let mut len = 0;
    let mut sum = 0_i64;
    items.for_each(|_, count| {
        len += 1;
        sum = sum.wrapping_add(count);
        counts.add(&(count ^ i64::MIN).to_be_bytes(), 1)
    })?;
    let mean = sum as f64 / len as f64;
    let mut squares = 0.0;
    let mut rank = 0;
    let mut picked = [0; 3];
    counts.for_each(|bytes, times| {
        let count = i64::from_be_bytes(bytes.try_into().expect("they were eight")) ^ i64::MIN;
        for _ in 0..times {
            squares += (count as f64 - mean).powi(2);
            for (wanted, place) in [0, len / 2, len - 1].into_iter().zip(&mut picked) {
                *place = if rank == wanted { count } else { *place };
            }
            rank += 1;
        }
        Ok(())
    })?;
    let [least, middle, greatest] = picked;
    let deviation = double((squares / len as f64).sqrt());
    Ok(format!("{len}\t{least}\t{middle}\t{greatest}\t{}\t{deviation}", double(mean)))
}

/// Takes a key and a value that a built-in step has made.
pub type EmitRecord<'a> = &'a mut (dyn FnMut(&[u8], &[u8]) -> Result<()> + Send);

/// Takes `Type:id` keys in order, with their values.
pub struct Aggregator<'a> {
    role: Role,
    resources: &'a Resources,
    open: Option<(Vec<u8>, AggregateState<'a>)>,
}

impl<'a> Aggregator<'a> {
    pub fn new(role: Role, resources: &'a Resources) -> Aggregator<'a> {
        Aggregator { role, resources, open: None }
    }

    pub fn add(&mut self, key: &[u8], value: &[u8], emit: EmitRecord<'_>) -> Result<()> {
        let failure = |why: String| {
            Error::of_task(format_args!("aggregate, for the key {}: {why}", show::excerpt(key)))
        };
        let state = match &mut self.open {
            Some((open, state)) if open == key => state,
            _ => {
                self.close(emit)?;
                let state = memchr::memchr(b':', key)
                    .and_then(|colon| AggregateState::new(&key[..colon], self.resources));
                let state = state.ok_or_else(|| {
                    failure(
                        "it does not start with a type and a colon, as in LongValueSum:word".into(),
                    )
                })?;
                &mut self.open.insert((key.into(), state)).1
            }
        };
        state.add(&String::from_utf8_lossy(value), failure)
    }

    pub fn close(&mut self, emit: EmitRecord<'_>) -> Result<()> {
        let Some((key, state)) = self.open.take() else { return Ok(()) };
        let whole = String::from_utf8_lossy(&key);
        let id = whole
            .split_once(':')
            .filter(|_| self.role != Role::Combiner)
            .map_or(&key[..], |(_, id)| id.as_bytes());
        state.finish(self.role, self.resources, |value| emit(id, value))
    }
}
