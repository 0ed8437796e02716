//! Builds the environment of a task's programs, as Hadoop's `PipeMapRed` and `Apps` do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use mrtools_job::tasks::{TaskKind, Variables};
use mrtools_record::Result;

use super::conf::Conf;
use super::spec::StreamingSpec;

const TEXT: &str = "org.apache.hadoop.io.Text";

/// The default properties that programs are known to read. Hadoop exports about a thousand.
const DEFAULTS: [(&str, &str); 9] = [
    ("mapred.output.format.class", "org.apache.hadoop.mapred.TextOutputFormat"),
    ("mapreduce.framework.name", "local"),
    ("mapreduce.job.output.key.class", TEXT),
    ("mapreduce.job.output.value.class", TEXT),
    ("mapreduce.jobtracker.address", "local"),
    ("mapreduce.map.output.key.class", TEXT),
    ("mapreduce.map.output.value.class", TEXT),
    ("mapreduce.task.io.sort.factor", "10"),
    ("mapreduce.task.io.sort.mb", "100"),
];

const INPUTS: &str = "mapreduce.input.fileinputformat.inputdir";

/// The size limit for the list of inputs. Linux refuses to start a program if an environment
/// variable, including its name, exceeds 128 KiB.
const MAX_VALUE: usize = 127 << 10;

/// Returns the variables shared by all tasks of this kind, without the per-task ones. Later entries
/// override earlier ones.
pub fn variables(spec: &StreamingSpec, kind: TaskKind, temporary: &Path) -> Result<Variables> {
    let own = [("TMPDIR".into(), temporary.into())];
    Ok([
        vec![("HADOOP_ROOT_LOGGER".into(), "".into())],
        of_container(&spec.conf, kind),
        of_properties(&spec.conf, temporary)?,
        spec.variables.clone(),
        own.into(),
    ]
    .concat())
}

/// Returns the job's properties as variables, under both their current and deprecated names.
fn of_properties(conf: &Conf, temporary: &Path) -> Result<Variables> {
    let mut conf = conf.clone();
    let temporary = temporary.to_string_lossy();
    for (name, value) in DEFAULTS.into_iter().chain([("mapreduce.cluster.local.dir", &*temporary)])
    {
        if conf.get(name).is_none() {
            conf.set(name, value);
        }
    }
    if let Some(inputs) = conf.get(INPUTS).filter(|inputs| inputs.len() > MAX_VALUE) {
        let fitting = &inputs[..inputs.floor_char_boundary(MAX_VALUE)];
        conf.set(INPUTS, fitting.rsplit_once(',').map_or("", |(whole, _)| whole).to_owned());
    }
    // A negative limit means no limit. The limit counts UTF-16 code units, as Java does.
    let name = "stream.jobconf.truncate.limit";
    let is_limited = conf.get(name).is_some_and(|limit| !limit.trim().starts_with('-'));
    let limit = if is_limited { conf.number(name, 0)? as usize } else { usize::MAX };
    let variable = |(name, value): (&str, &str)| {
        let kept = Vec::from_iter(value.encode_utf16().take(limit));
        let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        (name.into(), String::from_utf16_lossy(&kept).into())
    };
    Ok(conf.under_both_names().filter(|(name, _)| !name.is_empty()).map(variable).collect())
}

/// Returns the variables listed, as in `A=1,B=$HOME/x`, in `mapreduce.map.env` or
/// `mapreduce.reduce.env`, or else in `mapred.child.env`. A property such as `mapreduce.map.env.A`
/// sets a single variable, whose value may contain commas.
fn of_container(conf: &Conf, kind: TaskKind) -> Variables {
    let property = format!("mapreduce.{kind}.env");
    let list = conf.get(&property).or(conf.get("mapred.child.env")).unwrap_or_default();
    let mut settings = BTreeMap::<&str, String>::new();
    let listed = list.split(',').filter_map(|setting| setting.split_once('='));
    for (name, value) in listed.filter(|(name, _)| !name.is_empty() && name_len(name) == name.len())
    {
        // The values of a repeated name are joined with colons, as in `PATH`.
        settings
            .entry(name)
            .and_modify(|known| *known += &format!(":{value}"))
            .or_insert(value.into());
    }
    let prefix = property + ".";
    for (name, value) in conf.under_both_names() {
        let name =
            name.strip_prefix(&prefix).filter(|name| !name.is_empty() && !name.contains('='));
        settings.extend(name.map(|name| (name, value.to_owned())));
    }
    let mut variables = Variables::new();
    for (name, value) in settings {
        let value = expanded(&value, &variables);
        variables.push((name.into(), value));
    }
    variables
}

/// Returns the length of the variable name at the start of `text`, or 0 if there is none.
fn name_len(text: &str) -> usize {
    let len = text.find(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        0
    } else {
        len.unwrap_or(text.len())
    }
}

/// Expands each `$NAME` in `value` from `earlier`, or else from this process's environment. An
/// unknown name expands to nothing.
fn expanded(value: &str, earlier: &Variables) -> OsString {
    let mut pieces = value.split('$');
    let mut expanded = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (name, rest) = piece.split_at(name_len(piece));
        let known = earlier.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
        expanded.push(match name {
            "" => "$".into(),
            _ => known.or_else(|| std::env::var_os(name)).unwrap_or_default(),
        });
        expanded.push(rest);
    }
    expanded
}
