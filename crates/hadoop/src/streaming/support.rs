//! Rejects jobs that use unsupported features, or that Hadoop itself would not run.

use mrtools_record::{Result, fail, show};

use super::conf::Conf;
use super::options::Options;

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
