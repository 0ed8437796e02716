//! The map stage on its own.

use mrtools_io::OrderedOutput;
use mrtools_map::{MapPlan, MapSpec, Mapper, Printer};
use mrtools_record::Result;
use mrtools_record::counters::FRAMEWORK;

use crate::tasks::Kind;
use crate::{Report, StageContext, check_columns};

/// Runs the built-in mapper on all threads, and prints its records in input order.
pub fn map(stage: &StageContext<'_, '_>, spec: &MapSpec, report: &mut Report) -> Result<()> {
    let plan = MapPlan::new(spec)?;
    let first_header = stage.first_header()?;
    let _entry = stage.begin(Kind::Map, "map");
    let header = plan.header(first_header);
    stage.write_header(header.as_ref())?;
    let header = header.filter(|header| spec.prints_under_header && header.has_several_columns());
    let mut mappers = stage.workers(|| Mapper::new(&plan));
    let output = OrderedOutput::new(stage.output, stage.resources);
    stage.reader.read_all(&mut mappers, |mapper, block| {
        check_columns(block, first_header.filter(|_| plan.passes_all_columns()))?;
        output.write_chunk(block.number(), |out| {
            mapper.map(block, &mut Printer { out, header: header.as_ref() })
        })
    })?;
    report_mappers(stage, &Vec::from_iter(&mappers), report);
    Ok(())
}

/// Adds the input record count and the mappers' counters to `report`.
pub fn report_mappers(stage: &StageContext<'_, '_>, mappers: &[&Mapper<'_>], report: &mut Report) {
    report_input(stage, report);
    mappers.iter().for_each(|mapper| mapper.report(&mut report.counters));
}

/// Adds the lines read, without headers, to the "Map input records" counter.
pub fn report_input(stage: &StageContext<'_, '_>, report: &mut Report) {
    let lines = stage.reader.counts();
    report.counters.add(FRAMEWORK, "Map input records", lines.read - lines.header);
}
