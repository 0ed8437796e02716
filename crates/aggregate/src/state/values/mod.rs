//! All the numbers of one key, for percentiles: exact, or rounded in a sketch.

mod external;

use itertools::{Either, Itertools};
use mrtools_io::Resources;
use mrtools_record::Result;
use mrtools_record::number::{Decimal, POWERS_OF_TEN, ShortDecimal};

use external::{ExternalValues, Weighted};

const SKETCH_MEMORY: usize = 256 << 10;

/// A multiset of numbers that spills to disk when it outgrows its memory.
pub struct Values<'a> {
    resources: &'a Resources,
    memory: usize,
    /// Whether the numbers are rounded. If so, merging duplicates always makes room, with no spill.
    is_sketch: bool,
    /// The common case: numbers as integers at `scale`, so a rank can be selected without sorting.
    units: Vec<i64>,
    scale: u32,
    /// The numbers that do not fit `units`, or that came with a large repeat count.
    others: Vec<Weighted>,
    other_bytes: usize,
    spilled: Option<ExternalValues<'a>>,
    /// How many numbers are in `others` and on disk.
    other_count: u64,
}

impl<'a> Values<'a> {
    pub fn new(resources: &'a Resources, memory: usize, is_sketch: bool) -> Values<'a> {
        Values {
            resources,
            memory: if is_sketch { SKETCH_MEMORY } else { memory },
            is_sketch,
            units: Vec::new(),
            scale: 0,
            others: Vec::new(),
            other_bytes: 0,
            spilled: None,
            other_count: 0,
        }
    }

    /// Returns the memory in use.
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.units) + self.other_bytes
    }

    #[inline]
    pub fn push_short(&mut self, short: ShortDecimal) {
        let raise = POWERS_OF_TEN.get(self.scale.wrapping_sub(short.scale) as usize);
        match raise.and_then(|&power| short.units.checked_mul(power as i64)) {
            Some(units) => self.units.push(units),
            None => self.push_finer(short),
        }
    }

    /// Adds a number that does not fit the current scale. If it has more decimal places, `units` is
    /// rescaled; otherwise it goes to `others`.
    #[cold]
    fn push_finer(&mut self, short: ShortDecimal) {
        if short.scale > self.scale {
            let power = POWERS_OF_TEN[(short.scale - self.scale) as usize] as i64;
            // Numbers that overflow at the new scale move to `others`. The scale only rises, so
            // each number is rescaled only a few times.
            let mut units = std::mem::take(&mut self.units);
            units.retain_mut(|units| {
                let raised = units.checked_mul(power);
                match raised {
                    Some(raised) => *units = raised,
                    None => self.push(ShortDecimal { units: *units, scale: self.scale }.into(), 1),
                }
                raised.is_some()
            });
            units.push(short.units);
            self.units = units;
            self.scale = short.scale;
        } else {
            self.push(short.into(), 1);
        }
    }

    pub fn push(&mut self, number: Decimal, count: u64) {
        self.other_bytes += number.footprint() + 16;
        self.other_count = self.other_count.saturating_add(count);
        self.others.push(Weighted(number, count));
    }

    /// Spills the numbers to disk if they have outgrown their memory. A sketch is compacted
    /// instead.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.bytes() > self.memory / 2 { self.spill() } else { Ok(()) }
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        if self.is_sketch {
            let mut counted = Vec::new();
            self.drain(|number, count| {
                counted.push((number, count));
                Ok(())
            })?;
            counted.into_iter().for_each(|(number, count)| self.push(number, count));
            self.memory = self.memory.max(4 * self.bytes());
            return Ok(());
        }
        let mut spilled = match self.spilled.take() {
            Some(spilled) => spilled,
            None => ExternalValues::new(self.resources, self.memory / 2)?,
        };
        self.other_count = self.other_count.saturating_add(self.units.len() as u64);
        self.take_from_memory().try_for_each(|value| spilled.push(value))?;
        self.units.clear();
        self.spilled = Some(spilled);
        Ok(())
    }

    /// Returns the numbers in memory, in order, draining `others`. The caller must clear `units`.
    fn take_from_memory(&mut self) -> impl Iterator<Item = Weighted> {
        self.units.sort_unstable();
        self.others.sort_unstable();
        self.other_bytes = 0;
        let scale = self.scale;
        let weighted = move |(count, &units): (usize, &i64)| {
            Weighted(ShortDecimal { units, scale }.into(), count as u64)
        };
        self.units.iter().dedup_with_count().map(weighted).merge(self.others.drain(..))
    }

    /// Visits each distinct number with its count, in order, and empties `self`.
    pub fn drain(&mut self, mut visit: impl FnMut(Decimal, u64) -> Result<()>) -> Result<()> {
        if self.spilled.is_some() {
            self.spill()?;
        }
        let sorted = match self.spilled.take() {
            Some(spilled) => Either::Left(spilled.into_sorted()?),
            None => Either::Right(self.take_from_memory().map(Ok)),
        };
        sorted.process_results(|values| {
            let add = |a: Weighted, b: Weighted| {
                if a.0 == b.0 { Ok(Weighted(a.0, a.1.saturating_add(b.1))) } else { Err((a, b)) }
            };
            values.coalesce(add).try_for_each(|Weighted(number, count)| visit(number, count))
        })??;
        self.clear();
        Ok(())
    }

    fn clear(&mut self) {
        self.units.clear();
        self.scale = 0;
        self.other_count = 0;
    }

    /// Returns the percentile for each of `percents`, by linear interpolation between the nearest
    /// ranks, as in NumPy. Empties `self`. Returns an empty vector if there are no numbers.
    pub fn percentiles(&mut self, percents: &[&Decimal]) -> Result<Vec<Decimal>> {
        let Some(last_rank) =
            self.other_count.saturating_add(self.units.len() as u64).checked_sub(1)
        else {
            self.drain(|_, _| Ok(()))?;
            return Ok(Vec::new());
        };
        let step = Decimal::from_units(last_rank.into(), 2);
        let positions = percents.iter().map(|&percent| &step * percent).collect_vec();
        let neighbours = |position: &Decimal| {
            let below = position.whole().unwrap_or_default() as u64;
            [below, last_rank.min(below + 1)]
        };
        let ranks = positions.iter().flat_map(neighbours).sorted_unstable().dedup().collect_vec();
        let numbers = self.at_ranks(&ranks)?;
        let interpolate = |position: &Decimal| {
            let [low, high] = neighbours(position)
                .map(|rank| &numbers[ranks.partition_point(|&other| other < rank)]);
            low + &(&(high - low) * &(position - &neighbours(position)[0].into()))
        };
        Ok(positions.iter().map(interpolate).collect())
    }

    /// Returns the numbers at these ascending ranks, counted from 0, and empties `self`.
    fn at_ranks(&mut self, ranks: &[u64]) -> Result<Vec<Decimal>> {
        let mut numbers = Vec::with_capacity(ranks.len());
        if self.others.is_empty() && self.spilled.is_none() {
            let mut placed = 0;
            for &rank in ranks {
                let (_, &mut units, _) =
                    self.units[placed..].select_nth_unstable(rank as usize - placed);
                numbers.push(ShortDecimal { units, scale: self.scale }.into());
                placed = rank as usize + 1;
            }
            self.clear();
        } else {
            let mut passed = 0_u64;
            self.drain(|number, count| {
                passed = passed.saturating_add(count);
                numbers.resize(ranks.partition_point(|&rank| rank < passed), number);
                Ok(())
            })?;
        }
        Ok(numbers)
    }
}
