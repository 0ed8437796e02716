//! A job's Hadoop configuration properties.

use std::collections::BTreeMap;

use mrtools_record::{Context, Result, fail, show};

use super::options::Options;

/// The renamed properties that matter here, as (current name, deprecated name).
#[rustfmt::skip]
const RENAMED: [(&str, &str); 44] = [
    ("fs.defaultFS", "fs.default.name"),
    ("mapreduce.cluster.local.dir", "mapred.local.dir"),
    ("mapreduce.fieldsel.data.field.separator", "mapred.data.field.separator"),
    ("mapreduce.fieldsel.map.output.key.value.fields.spec", "map.output.key.value.fields.spec"),
    ("mapreduce.fieldsel.reduce.output.key.value.fields.spec", "reduce.output.key.value.fields.spec"),
    ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive"),
    ("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"),
    ("mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size"),
    ("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line"),
    ("mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"),
    ("mapreduce.input.linerecordreader.line.maxlength", "mapred.linerecordreader.maxlength"),
    ("mapreduce.job.cache.archives", "mapred.cache.archives"),
    ("mapreduce.job.cache.files", "mapred.cache.files"),
    ("mapreduce.job.maps", "mapred.map.tasks"),
    ("mapreduce.job.name", "mapred.job.name"),
    ("mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"),
    ("mapreduce.job.output.key.class", "mapred.output.key.class"),
    ("mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"),
    ("mapreduce.job.output.value.class", "mapred.output.value.class"),
    ("mapreduce.job.priority", "mapred.job.priority"),
    ("mapreduce.job.queuename", "mapred.job.queue.name"),
    ("mapreduce.job.reduces", "mapred.reduce.tasks"),
    ("mapreduce.jobtracker.address", "mapred.job.tracker"),
    ("mapreduce.map.env", "mapred.map.child.env"),
    ("mapreduce.map.failures.maxpercent", "mapred.max.map.failures.percent"),
    ("mapreduce.map.maxattempts", "mapred.map.max.attempts"),
    ("mapreduce.map.output.compress", "mapred.compress.map.output"),
    ("mapreduce.map.output.key.class", "mapred.mapoutput.key.class"),
    ("mapreduce.map.output.key.field.separator", "map.output.key.field.separator"),
    ("mapreduce.map.output.value.class", "mapred.mapoutput.value.class"),
    ("mapreduce.map.skip.maxrecords", "mapred.skip.map.max.skip.records"),
    ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress"),
    ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"),
    ("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"),
    ("mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"),
    ("mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"),
    ("mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"),
    ("mapreduce.reduce.env", "mapred.reduce.child.env"),
    ("mapreduce.reduce.failures.maxpercent", "mapred.max.reduce.failures.percent"),
    ("mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"),
    ("mapreduce.reduce.skip.maxgroups", "mapred.skip.reduce.max.skip.groups"),
    ("mapreduce.task.io.sort.factor", "io.sort.factor"),
    ("mapreduce.task.io.sort.mb", "io.sort.mb"),
    ("mapreduce.task.timeout", "mapred.task.timeout"),
];

/// The maximum number of `${name}` substitutions that Hadoop makes in one value.
const MOST_EXPANSIONS: usize = 20;

/// A job's properties, stored under their current names. Deprecated names work as aliases.
#[derive(Clone, Default)]
pub struct Conf(BTreeMap<String, String>);

impl Conf {
    pub fn new(options: &Options) -> Result<Conf> {
        let mut conf = Conf::default();
        options
            .all("conf")
            .chain(options.get("additionalconfspec"))
            .try_for_each(|file| conf.read(file))?;
        options.all("fs").chain(options.all("dfs")).for_each(|uri| conf.set("fs.defaultFS", uri));
        // Hadoop ignores a setting without an equals sign.
        let settings = options
            .all("D")
            .chain(options.all("jobconf"))
            .filter_map(|setting| setting.split_once('='));
        settings.for_each(|(name, value)| conf.set(name, value));
        Ok(Conf(conf.0.iter().map(|(name, value)| (name.clone(), conf.expanded(value))).collect()))
    }

    /// Loads the properties from a Hadoop XML configuration file.
    fn read(&mut self, file: &str) -> Result<()> {
        let cannot_read = || format!("cannot read {}", show::visible(file.as_bytes()));
        let text = std::fs::read_to_string(file).context(cannot_read)?;
        let document = roxmltree::Document::parse(&text)
            .map_err(std::io::Error::other)
            .context(cannot_read)?;
        if document.descendants().any(|node| node.tag_name().name() == "include") {
            fail!("{}: XInclude is not supported; give each file its own -conf", cannot_read());
        }
        for property in document.descendants().filter(|node| node.has_tag_name("property")) {
            let part = |tag| {
                property
                    .children()
                    .find(|child| child.has_tag_name(tag))
                    .and_then(|child| child.text())
                    .or(property.attribute(tag))
            };
            part("name").zip(part("value")).inspect(|(name, value)| self.set(name, value));
        }
        Ok(())
    }

    /// Expands `${name}` references to other properties, `env.NAME` and `user.name`.
    fn expanded(&self, value: &str) -> String {
        let mut value = value.to_owned();
        for _ in 0..MOST_EXPANSIONS {
            let Some((before, name, after)) = value.split_once("${").and_then(|(before, rest)| {
                rest.split_once('}').map(|(name, after)| (before, name, after))
            }) else {
                break;
            };
            let outside = || {
                std::env::var(if name == "user.name" { "USER" } else { name.strip_prefix("env.")? })
                    .ok()
            };
            // Stop at a self-reference, which would make the value grow with each round.
            let Some(meaning) = outside()
                .or(self.get(name).map(str::to_owned))
                .filter(|meaning| !meaning.contains(&value))
            else {
                break;
            };
            value = format!("{before}{meaning}{after}");
        }
        value
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(current_name(name.trim()).into(), value.to_string());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(current_name(name)).map(|value| &**value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }

    /// Returns a separator property verbatim, or a tab if it is unset.
    pub fn separator(&self, name: &str) -> Vec<u8> {
        self.get(name).unwrap_or("\t").into()
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name)
            .and_then(|value| value.trim().to_ascii_lowercase().parse().ok())
            .unwrap_or(default)
    }

    /// Returns an integer property, or `default` if it is unset. A negative value becomes 0.
    pub fn number(&self, name: &str, default: u64) -> Result<u64> {
        match self.get(name).map(|value| (value, value.trim().parse::<i64>())) {
            None => Ok(default),
            Some((_, Ok(number))) => Ok(number.max(0) as u64),
            Some((value, _)) => {
                fail!("{name} is {}, which is no whole number", show::excerpt(value.as_bytes()))
            }
        }
    }

    /// Iterates over all properties under their current names, then under any deprecated ones.
    pub fn under_both_names(&self) -> impl Iterator<Item = (&str, &str)> {
        let old = RENAMED.iter().filter_map(|&(present, old)| Some((old, self.get(present)?)));
        self.0.iter().map(|(name, value)| (&**name, &**value)).chain(old)
    }
}

fn current_name(name: &str) -> &str {
    RENAMED.iter().find(|(_, old)| *old == name).map_or(name, |(present, _)| present)
}
