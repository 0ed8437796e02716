//! Rejects jobs that use unsupported features, or that Hadoop itself would not run.

use mrtools_record::{Result, fail, show};

use super::conf::Conf;
use super::options::Options;
use super::step::{Action, Step};

/// The supported properties that name a Java class. Any other `.class` property that starts with
/// `m` or `s`, as `mapred`, `mapreduce` and `stream` do, is rejected.
const CLASS_PROPERTIES: [&str; 9] = [
    "mapred.mapper.class",
    "mapred.combiner.class",
    "mapred.reducer.class",
    "mapred.partitioner.class",
    "mapreduce.job.output.key.comparator.class",
    "mapreduce.job.output.key.class",
    "mapreduce.job.output.value.class",
    "mapreduce.map.output.key.class",
    "mapreduce.map.output.value.class",
];

/// Properties that make Hadoop drop records. They are rejected unless they are 0.
const DROPPING_PROPERTIES: [&str; 3] = [
    "mapreduce.input.linerecordreader.line.maxlength",
    "mapreduce.map.skip.maxrecords",
    "mapreduce.reduce.skip.maxgroups",
];

/// Strips the package from a class in Hadoop's old (`mapred`) API or its `io` packages. Returns any
/// other name unchanged.
pub fn short(class: &str) -> &str {
    let packages = ["mapred.lib.aggregate.", "mapred.lib.", "mapred.", "io.compress.", "io."];
    let rest = class.trim().strip_prefix("org.apache.hadoop.");
    rest.and_then(|rest| packages.iter().find_map(|package| rest.strip_prefix(package)))
        .unwrap_or(class)
}

pub fn unsupported<T>(what: &str, name: &str) -> Result<T> {
    fail!("{what} {} is not supported", show::visible(name.as_bytes()))
}

/// Fails if the job uses an unsupported property, file system, input reader or output format.
pub fn check_supported(options: &Options, conf: &Conf) -> Result<()> {
    let is_unknown_class = |name: &&str| {
        name.starts_with(['m', 's']) && name.ends_with(".class") && !CLASS_PROPERTIES.contains(name)
    };
    let drops = |name: &&str| DROPPING_PROPERTIES.contains(name) && conf.get(name) != Some("0");
    if let Some(name) = conf.names().find(|name| is_unknown_class(name) || drops(name)) {
        return unsupported("the property", name);
    }
    if let Some(system) =
        conf.get("fs.defaultFS").filter(|uri| *uri != "local" && !uri.starts_with("file:"))
    {
        return unsupported("the file system", system);
    }
    match (options.get("inputreader"), options.get("outputformat")) {
        (Some(reader), _) => unsupported("-inputreader", reader),
        (_, Some(format)) if short(format) != "TextOutputFormat" => {
            unsupported("-outputformat", format)
        }
        _ => Ok(()),
    }
}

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
