//! The map stage on its own.

use mrtools_io::Ordered;
use mrtools_map::{MapPlan, MapSpec, Mapper, Printer};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Result, show};

use crate::{Report, Run, check_columns};

pub fn map(run: &Run<'_, '_>, spec: &MapSpec, report: &mut Report) -> Result<()> {
    let plan = MapPlan::new(spec)?;
    let first_header = run.reader.first_header()?;
    run.write_header(plan.header(first_header).as_ref())?;
    let mut mappers = run.workers(|| Mapper::new(&plan));
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut mappers, |mapper, block| {
        check_columns(block, first_header.filter(|_| plan.passes_all_columns()))?;
        let mut part = output.part(block.number());
        mapper.map(block, &mut Printer(&mut part))?;
        part.finish()
    })?;
    report_mappers(run, &Vec::from_iter(&mappers), report);
    Ok(())
}

pub fn report_mappers(run: &Run<'_, '_>, mappers: &[&Mapper<'_>], report: &mut Report) {
    let lines = run.reader.counts();
    report.counters.add(FRAMEWORK, "Map input records", lines.read - lines.header);
    mappers.iter().for_each(|mapper| mapper.report(&mut report.counters));
    if lines.used + lines.filtered > 0 {
        let warning =
            |name: &str| format!("no line has a field called {}", show::excerpt(name.as_bytes()));
        report.warnings.extend(Mapper::unseen_names(mappers).into_iter().map(warning));
    }
}
