//! Simulates a job without starting any program, since the fuzzer's commands must never be run.

use std::ffi::OsString;

use mrtools_io::{ResourcePlan, Resources};
use mrtools_job::shuffle::{Keying, ShuffleBuffer};
use mrtools_record::Result;

use super::keying::StepConnector;
use super::options::Options;
use super::spec::StreamingSpec;

/// Parses a command line, and passes `lines`, which must be complete lines, through the job's key
/// rules and built-in steps.
pub fn run_without_programs(arguments: &[OsString], lines: &[u8]) -> Result<()> {
    let spec = StreamingSpec::new(&Options::parse(arguments)?)?;
    let resources =
        ResourcePlan { threads: Some(1), memory: Some(1 << 20), ..spec.setup()?.resources };
    let resources = Resources::new(resources);
    for step in [Some(&spec.mapper), spec.combiner.as_ref(), spec.reducer.as_ref()].iter().flatten()
    {
        if spec.reducer.is_some() {
            StepConnector::new(&spec.keys, &spec.mapper, step, None)
                .key(lines, &mut ShuffleBuffer::new(spec.keys.partitions))?;
        }
        step.run_built_in(&|sink| sink.write(lines), &mrtools_io::Discard, &resources)?;
    }
    Ok(())
}
