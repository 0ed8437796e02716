//! The map stage on its own.

use mrtools_io::Ordered;
use mrtools_map::{MapPlan, MapSpec, Mapper, Printer};
use mrtools_record::Result;
use mrtools_record::counters::FRAMEWORK;

use crate::tasks::Kind;
use crate::{Report, Run, check_columns};

pub fn map(run: &Run<'_, '_>, spec: &MapSpec, report: &mut Report) -> Result<()> {
    let plan = MapPlan::new(spec)?;
    let (first_header, _entry) = (run.first_header()?, run.begin(Kind::Map, "map"));
    let header = plan.header(first_header);
    run.write_header(header.as_ref())?;
    let header = header.filter(|header| spec.prints_under_header && header.has_several_columns());
    let mut mappers = run.workers(|| Mapper::new(&plan));
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut mappers, |mapper, block| {
        check_columns(block, first_header.filter(|_| plan.passes_all_columns()))?;
        let mut part = output.part(block.number());
        mapper.map(block, &mut Printer { part: &mut part, header: header.as_ref() })?;
        part.finish()
    })?;
    report_mappers(run, &Vec::from_iter(&mappers), report);
    Ok(())
}

pub fn report_mappers(run: &Run<'_, '_>, mappers: &[&Mapper<'_>], report: &mut Report) {
    report_input(run, report);
    mappers.iter().for_each(|mapper| mapper.report(&mut report.counters));
}

pub fn report_input(run: &Run<'_, '_>, report: &mut Report) {
    let lines = run.reader.counts();
    report.counters.add(FRAMEWORK, "Map input records", lines.read - lines.header);
}
