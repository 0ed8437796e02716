//! The stages that turn each block of input into a part of the output.

use mrtools_io::Ordered;
use mrtools_map::{MapPlan, MapSpec, Mapper, Printer};
use mrtools_record::Result;
use mrtools_record::counters::{Counters, FRAMEWORK};

use crate::Run;

pub fn split(run: &Run<'_, '_>, offsets: bool) -> Result<()> {
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut run.workers(|| ()), |(), block| {
        let mut part = output.part(block.number());
        match block.verbatim().filter(|_| !offsets) {
            Some(lines) => part.text.extend(lines),
            None => {
                for (index, &line) in block.lines.spans.iter().enumerate() {
                    if offsets {
                        part.text
                            .extend(itoa::Buffer::new().format(block.offset(index)).as_bytes());
                        part.text.push(b'\t');
                    }
                    part.text.extend_from(block.text, line);
                    part.text.end_line();
                }
            }
        }
        block.counts.used += block.lines.spans.len() as u64;
        part.finish()
    })
}

pub fn map(run: &Run<'_, '_>, spec: &MapSpec, counters: &mut Counters) -> Result<()> {
    let plan = MapPlan::new(spec)?;
    let mut mappers = run.workers(|| Mapper::new(&plan));
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut mappers, |mapper, block| {
        let mut part = output.part(block.number());
        mapper.map(block, &mut Printer(&mut part))?;
        part.finish()
    })?;
    report_mappers(run, mappers.iter(), counters);
    Ok(())
}

pub fn report_mappers<'m, 'p: 'm>(
    run: &Run<'_, '_>,
    mappers: impl Iterator<Item = &'m Mapper<'p>>,
    counters: &mut Counters,
) {
    let lines = run.reader.counts();
    counters.add(FRAMEWORK, "Map input records", lines.read - lines.header);
    mappers.for_each(|mapper| mapper.report(counters));
}
