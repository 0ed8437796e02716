//! The sort stage.

use mrtools_record::Result;
use mrtools_record::counters::{Counters, FRAMEWORK};
use mrtools_sort::{LinePrinter, Loader, Sorter, load_lines};

use crate::Run;

pub fn sort(run: &Run<'_, '_>, key_fields: usize, counters: &mut Counters) -> Result<()> {
    let sorter = Sorter::new(run.resources, run.resources.sort_share());
    let mut loaders = run.workers(|| Loader::new(&sorter));
    while !run.reader.read_until(
        &mut loaders,
        || sorter.is_full(),
        |loader, block| load_lines(block, key_fields, loader),
    )? {
        sorter.spill(&mut Vec::from_iter(&mut loaders))?;
    }
    sorter.drain(
        &mut Vec::from_iter(&mut loaders),
        &mut run.workers(|| LinePrinter),
        run.output,
    )?;
    counters.add(FRAMEWORK, "Spilled Records", sorter.spilled_records());
    Ok(())
}
