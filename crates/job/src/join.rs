//! The join stage.

use mrtools_io::{Block, Input};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Header, Result};
use mrtools_sort::{JoinKind, Joiner, Loader, Side, Sorter, load_side};

use crate::csv_check::{self, SeparatorCounts};
use crate::{Report, StageContext, check_columns};

/// One thread's statistics for one side of the join.
#[derive(Clone, Copy, Default)]
struct SideStats {
    /// The largest number of non-key fields in a record.
    width: usize,
    separator_counts: SeparatorCounts,
}

/// Returns the side that an input belongs to. The right side is read first, so it is argument 0.
fn side_of(input: &Input) -> Side {
    if input.argument == 0 { Side::Right } else { Side::Left }
}

/// Runs a sort-merge join of the two sides.
pub fn join(
    stage: &StageContext<'_, '_>,
    kind: JoinKind,
    key_fields: usize,
    report: &mut Report,
) -> Result<()> {
    let header_of = |side| {
        stage.reader.inputs().iter().filter(|input| side_of(input) == side).find_map(Input::header)
    };
    let sorter = Sorter::new(stage.resources, stage.resources.budget.sort_share());
    let mut workers = stage.workers(|| (Loader::new(&sorter), [SideStats::default(); 2]));
    let load = |(loader, seen): &mut (Loader, [SideStats; 2]), block: &mut Block<'_>| {
        let side = side_of(block.input());
        check_columns(block, block.input().header().and_then(|_| header_of(side)))?;
        let seen = &mut seen[side as usize];
        seen.separator_counts.add_block(block);
        seen.width = seen.width.max(load_side(block, side, key_fields, loader)?);
        Ok(())
    };
    while !stage.reader.read_until(&mut workers, || sorter.is_full(), load)? {
        sorter.spill(&mut loaders(&mut workers))?;
    }

    let sides = [Side::Left, Side::Right];
    let separator_counts = |side| {
        let parts = workers.iter().map(|(_, seen)| seen[side as usize].separator_counts);
        parts.fold(SeparatorCounts::default(), SeparatorCounts::merge)
    };
    let name = |side| {
        let first = stage.reader.inputs().iter().find(|input| side_of(input) == side);
        first.map_or_else(String::new, Input::name)
    };
    if key_fields > 0 {
        csv_check::check(sides.map(separator_counts), sides.map(name))?;
    }

    let [left, right] = sides.map(header_of);
    let values = |header: Option<&Header>| {
        header.map_or(Vec::new(), |header| header.names.iter().skip(key_fields).cloned().collect())
    };
    let widest =
        |side: Side| workers.iter().map(|(_, seen)| seen[side as usize].width).max().unwrap_or(0);
    let widths =
        [widest(Side::Left).max(values(left).len()), widest(Side::Right).max(values(right).len())];
    if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
        stage.write_header(left)?;
    } else if let Some(keyed) = left.or(right) {
        let mut names: Vec<_> = keyed.names.iter().take(key_fields).cloned().collect();
        names.resize(key_fields, Vec::new());
        names.extend(values(left));
        names.resize(key_fields + widths[0], Vec::new());
        names.extend(values(right));
        stage.write_header(Some(&Header::of_names(names)))?;
    }
    let mut joiners = stage.workers(|| Joiner::new(kind, key_fields, widths, stage.resources));
    sorter.drain(&mut loaders(&mut workers), &mut joiners, stage.output)?;
    report.counters.add(FRAMEWORK, "Spilled Records", sorter.spilled_records());
    Ok(())
}

fn loaders<T>(workers: &mut [(Loader, T)]) -> Vec<&mut Loader> {
    workers.iter_mut().map(|(loader, _)| loader).collect()
}
