//! Finds the jobs that Hadoop fails because their steps disagree about the types of keys.

use mrtools_record::show;

use super::conf::Conf;
use super::step::{Action, Step};
use super::support::short;

/// Returns an error message if Hadoop would reject the type of the mapper's output keys. Hadoop
/// infers their declared class from the steps and properties, then checks each key against it.
pub fn mismatch(
    conf: &Conf,
    mapper: &Step,
    combiner: Option<&Step>,
    reducer: &Step,
    are_offsets: bool,
) -> Option<String> {
    let is_text = |step: &Step, side| {
        (step.is_program() || conf.get(&format!("stream.{side}.output")).is_some())
            .then_some("Text")
    };
    let declared = is_text(mapper, "map")
        .or(conf.get("mapreduce.map.output.key.class").map(short))
        .or(is_text(reducer, "reduce"))
        .or(conf.get("mapreduce.job.output.key.class").map(short))
        .unwrap_or("LongWritable");
    let actual = if are_offsets { "LongWritable" } else { "Text" };
    if declared != actual {
        let remedy = format!(
            "add -mapper cat, or -D mapreduce.map.output.key.class=org.apache.hadoop.io.{actual}"
        );
        return Some(format!(
            "type mismatch in key from map: the keys are {actual}, and the job declares {}; {remedy}",
            show::visible(declared.as_bytes())
        ));
    }
    let needs_text = combiner.is_some_and(|step| !matches!(step.action, Action::Identity))
        || matches!(reducer.action, Action::Select(_) | Action::Aggregate(_));
    (are_offsets && needs_text).then(|| {
        "the combiner or reducer needs keys of text, and these are offsets; add -mapper cat".into()
    })
}
