//! Turns the part files that were fetched from the cluster into the job's local output.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use mrtools_io::{Input, Sink, part_name};
use mrtools_job::{Branch, Format, Grouping, InputScope, Job, JobContext, Sort, SortMode};
use mrtools_record::{Context, Header, Result};

use super::plan::ClusterPlan;

/// Writes the part files in `parts` to the job's output: as separate files if there are several and
/// the output is a directory, otherwise concatenated or, for a built-in reducer, merged by key.
/// `header` is the first input's header.
pub fn deliver(
    cluster: &ClusterPlan<'_>,
    header: Option<&Header>,
    parts: &Path,
    context: &JobContext<'_>,
    sink: &dyn Sink,
) -> Result<()> {
    let ClusterPlan { job, plan, reducers, .. } = cluster;
    let key_fields = plan.branch.grouping().key_fields;
    let cannot_read = || "cannot read the fetched result";
    let has_files = *reducers > 1 && context.output.directory().is_some();
    let is_merged = *reducers > 1 && !has_files && matches!(plan.branch, Branch::Aggregate(_));
    let starts_with_header = job.writes_header
        && match &plan.branch {
            Branch::Aggregate(aggregate) => aggregate.result.format == Format::Tsv,
            _ => plan.map.output_header(header).is_some(),
        };
    let mut to_merge = Vec::new();
    for index in 0..*reducers {
        let path = parts.join(part_name(index));
        let mut part = BufReader::with_capacity(256 << 10, File::open(&path).context(cannot_read)?);
        let mut first_line = Vec::new();
        let write = |bytes: &[u8]| {
            if has_files { context.output.write_part(index, bytes) } else { sink.write(bytes) }
        };
        if starts_with_header {
            part.read_until(b'\n', &mut first_line).context(cannot_read)?;
        }
        write(if index == 0 || has_files { &first_line } else { &[] })?;
        if is_merged {
            let range = part.stream_position().context(cannot_read)?
                ..path.metadata().context(cannot_read)?.len();
            to_merge.push(Input::of_path(&path)?.within(index, range));
            continue;
        }
        while let bytes @ [_, ..] = part.fill_buf().context(cannot_read)? {
            context.status.note_result_lines(bytes, key_fields);
            let len = write(bytes).map(|()| bytes.len())?;
            part.consume(len);
        }
    }
    let keys = Grouping::by(key_fields).sort_keys();
    let merge = Sort { keys, is_unique: false, mode: SortMode::Merge, top: None };
    let job = Job { reading: job.reading.for_own_records(), ..(*job).clone() };
    let noted = |rows: &[u8]| {
        context.status.note_result_lines(rows, key_fields);
        sink.write(rows)
    };
    job.run_on(&merge, context, &to_merge, InputScope::Split, None, &noted).map(drop)
}
