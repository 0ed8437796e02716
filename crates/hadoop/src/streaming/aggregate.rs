//! `-reducer aggregate`. It does not reuse our ops, because their arithmetic is exact, while Hadoop
//! uses wrapping 64-bit sums and doubles.

use mrtools_io::Resources;
use mrtools_record::{Error, Result, show};

use super::histogram::Histogram;
use super::java::{double, parse_double, parse_long};

/// Whether the aggregator runs as the combiner or as the reducer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Combiner,
    /// `UniqValueCount` counts at most `cap + 1` values. A `cap` of 0 means no limit.
    Reducer {
        cap: u64,
    },
}

/// The running state for one key, with a variant for each of Hadoop's value aggregators.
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

    /// Emits the final result. A combiner instead emits values from which the reducer can rebuild
    /// this state.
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

/// Formats the result of `ValueHistogram`: the number of distinct items, then the minimum, median,
/// maximum, mean and standard deviation of their counts.
fn describe(items: Histogram<'_>, resources: &Resources) -> Result<String> {
    // Flipping the sign bit makes a count's big-endian bytes sort in numeric order.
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

/// A callback that receives each key and value that a built-in step outputs.
pub type EmitRecord<'a> = &'a mut (dyn FnMut(&[u8], &[u8]) -> Result<()> + Send);

/// Aggregates the values of each `Type:id` key. The records must arrive in key order.
pub struct Aggregator<'a> {
    role: Role,
    resources: &'a Resources,
    /// The current key and its state.
    open: Option<(Vec<u8>, AggregateState<'a>)>,
}

impl<'a> Aggregator<'a> {
    pub fn new(role: Role, resources: &'a Resources) -> Aggregator<'a> {
        Aggregator { role, resources, open: None }
    }

    /// Adds a record. If it starts a new key, first emits the previous key's result.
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

    /// Emits the current key's result, if any. A reducer drops the key's `Type:` prefix.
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
