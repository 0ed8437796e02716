//! A split's cache key: a hash of its content and of everything else that its result depends on.
//!
//! The hash is cryptographic because logs contain untrusted data.

use std::fmt::Debug;
use std::io::Write;

use blake3::{Hash, Hasher};
use jiff::Timestamp;
use mrtools_io::{Input, Order, Preamble, ReadPlan, Reader};
use mrtools_map::{Clock, MapPlan, MapSpec};
use mrtools_record::{Context, Result};

use crate::stage::StageContext;

/// Time zone transitions are hashed up to 2100, since a daylight saving rule yields them forever.
const LAST_ZONE_CHANGE: Timestamp = Timestamp::constant(4_102_444_800, 0);

/// Computes the cache keys of a job's splits.
pub struct SplitHasher {
    /// The hash state after the settings that all splits share.
    job: Hasher,
    uses_file: bool,
    uses_offset: bool,
}

/// Hashes the `Debug` form of `part`, whose quotes and brackets keep adjacent values distinct.
fn add(hasher: &mut Hasher, part: impl Debug) {
    write!(hasher, "{part:?};").expect("a hasher takes anything");
}

impl SplitHasher {
    /// Hashes the settings that all splits share. `map` and then `branch` are run on each split.
    pub fn new(
        map: &MapPlan,
        branch: &dyn Debug,
        context: &StageContext<'_, '_>,
    ) -> Result<SplitHasher> {
        let mut job = Hasher::new();
        // Another build may map differently, even under the same version.
        let program = std::env::current_exe()
            .and_then(std::fs::metadata)
            .context(|| "cannot find our own program")?;
        add(&mut job, (env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()));
        add(&mut job, (context.reader.plan(), context.bad_file.is_some(), context.header));
        add(&mut job, branch);
        // Destructure every field, so that a new one cannot be forgotten. The current time is not
        // hashed: each entry stores the range of times in which it is valid.
        let MapSpec { source, has_header, clock, filters, emits, counters, trace: _ } = map.spec();
        let Clock { zone, year, now: _, guesses: _ } = clock;
        add(
            &mut job,
            (source, has_header, filters, emits, counters, year, zone.to_offset(Timestamp::MIN)),
        );

        for change in zone
            .following(Timestamp::MIN)
            .take_while(|change| change.timestamp() < LAST_ZONE_CHANGE)
        {
            add(&mut job, (change.timestamp().as_second(), change.offset().seconds()));
        }
        Ok(SplitHasher { job, uses_file: map.uses_file(), uses_offset: map.uses_offset() })
    }

    /// Reads a split and returns its cache key.
    pub fn key(&self, split: &Input, context: &StageContext<'_, '_>) -> Result<Hash> {
        let mut hasher = self.job.clone();
        let plan = context.reader.plan();
        let start = split.range.as_ref().map_or(0, |range| range.start);
        add(
            &mut hasher,
            (start == 0, self.uses_offset.then_some(start), self.uses_file.then_some(&split.path)),
        );
        if split.range.is_some() && plan.has_preamble() {
            let inputs = [split.alone()];
            let plan = ReadPlan { is_metered: false, ..plan.clone() };
            Reader::new(&inputs, &plan, Order::Kept, None, context.resources).peek_line()?;
            let preamble = inputs[0].preamble().cloned().unwrap_or_default();
            add(&mut hasher, Preamble { end: preamble.end.saturating_sub(start), ..preamble });
        }
        split.for_each_stored(|bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(hasher.finalize())
    }
}
