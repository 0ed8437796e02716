//! Resolves options and properties into a job.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mrtools_io::{Codec, Destination, ProgressForm, ResourcePlan};
use mrtools_job::JobSetup;
use mrtools_record::{Result, fail};

use super::aggregate::Role;
use super::conf::Conf;
use super::fields::KeyFields;
use super::keying::{Hash, KeyRules};
use super::mismatch::mismatch;
use super::options::Options;
use super::reading::Delimiter;
use super::shipping::{Shipped, shipped};
use super::step::{Action, Step};
use super::support::{check_supported, short, unsupported};
use super::syntax::Syntax;
use crate::paths::{local_path, normalized, split_list};

const MOST_REDUCERS: u64 = 100_000;

/// The supported values of `-inputformat`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    /// `TextInputFormat`.
    Text,
    /// `KeyValueTextInputFormat`, with the byte that separates the key from the value.
    KeyValue(u8),
    /// `NLineInputFormat`, with the number of lines for each map task.
    Lines(u64),
}

/// A streaming job, resolved from its options and properties.
pub struct StreamingSpec {
    pub conf: Conf,
    pub inputs: Vec<String>,
    pub format: InputFormat,
    pub delimiter: Delimiter,
    /// Whether the mapper gets only each record's value.
    pub ignores_keys: bool,
    pub mapper: Step,
    pub combiner: Option<Step>,
    /// The reducer, or `None` for a map-only job.
    pub reducer: Option<Step>,
    pub keys: KeyRules,
    /// The error to raise on the mapper's first output, if Hadoop would reject its key type.
    pub mismatch: Option<String>,
    pub output: PathBuf,
    pub output_syntax: Syntax,
    /// The output codec and its file extension, if the output is compressed.
    pub codec: Option<(Codec, &'static str)>,
    /// Whether empty part files are left out (`-lazyOutput`).
    pub is_lazy: bool,
    /// The environment variables from `-cmdenv`.
    pub variables: Vec<(OsString, OsString)>,
    pub shipped: Vec<Shipped>,
}

impl StreamingSpec {
    pub fn new(options: &Options) -> Result<StreamingSpec> {
        let mut conf = Conf::new(options)?;
        let (true, Some(output)) = (options.has("input"), options.get("output")) else {
            fail!("-input and -output are required; -help lists all options");
        };
        check_supported(options, &conf)?;
        if let Some(form) = options.get("io") {
            ["map.input", "map.output", "reduce.input", "reduce.output"]
                .iter()
                .for_each(|place| conf.set(&format!("stream.{place}"), form));
        }
        let reduces = if options.get("reducer") == Some("NONE") {
            Some("0")
        } else {
            options.get("numReduceTasks")
        };
        conf.set(
            "mapreduce.job.reduces",
            reduces.or(conf.get("mapreduce.job.reduces")).unwrap_or("1").to_owned(),
        );
        let reduces = conf.number("mapreduce.job.reduces", 1)?;
        if reduces > MOST_REDUCERS {
            fail!("{reduces} reducers are more than the limit of {MOST_REDUCERS}");
        }

        let identity = || Step::built_in(Action::Identity);
        let mapper = Step::named("mapper", options, &conf)?.unwrap_or_else(identity);
        let reducer = (reduces > 0)
            .then(|| Step::named("reducer", options, &conf))
            .transpose()?
            .map(|step| step.unwrap_or_else(identity));
        let combiner = match options.get("reducer") {
            _ if reduces == 0 => None,
            Some(reducer) if reducer.eq_ignore_ascii_case("aggregate") => {
                Some(Step::built_in(Action::Aggregate(Role::Combiner)))
            }
            _ => Step::named("combiner", options, &conf)?,
        };
        let format = input_format(options, &conf)?;
        let delimiter = conf
            .get("textinputformat.record.delimiter")
            .map_or(Delimiter::Line, |text| Delimiter::Text(text.into()));
        if delimiter != Delimiter::Line
            && (!mapper.is_program()
                || matches!(format, InputFormat::Lines(_))
                || delimiter == Delimiter::Text(Vec::new()))
        {
            fail!(
                "textinputformat.record.delimiter is supported only for a mapper command, without NLineInputFormat, and if it is not empty"
            );
        }
        let are_offsets = matches!(mapper.action, Action::Identity)
            && !matches!(format, InputFormat::KeyValue(_));
        let inputs: Vec<String> = options
            .all("input")
            .flat_map(split_list)
            .map(|uri| local_path(uri).map(String::from))
            .collect::<Result<_>>()?;
        let output = normalized(Path::new(local_path(output)?));
        let uri = |path: &Path| format!("file:{}", normalized(path).display());
        conf.set(
            "mapreduce.input.fileinputformat.inputdir",
            itertools::join(inputs.iter().map(|input| uri(Path::new(input))), ","),
        );
        conf.set("mapreduce.output.fileoutputformat.outputdir", uri(&output));
        // Hadoop joins all `-cmdenv` settings with spaces, so a space in a value also ends it.
        let settings = options
            .all("cmdenv")
            .flat_map(|setting| setting.split(' '))
            .filter_map(|setting| setting.split_once('='));
        Ok(StreamingSpec {
            inputs,
            format,
            delimiter,
            ignores_keys: match (&mapper.action, &mapper.reads) {
                (Action::Program { .. }, Syntax::Text { .. }) => {
                    conf.flag("stream.map.input.ignoreKey", format == InputFormat::Text)
                }
                (action, _) => matches!(action, Action::Select(_)) && format == InputFormat::Text,
            },
            keys: key_rules(options, &conf, reduces as usize, are_offsets)?,
            mismatch: reducer.as_ref().and_then(|reducer| {
                mismatch(&conf, &mapper, combiner.as_ref(), reducer, are_offsets)
            }),
            mapper,
            combiner,
            reducer,
            output,
            output_syntax: Syntax::Output(
                conf.separator("mapreduce.output.textoutputformat.separator"),
            ),
            codec: output_codec(&conf)?,
            is_lazy: options.has("lazyOutput"),
            variables: settings
                .filter(|(name, _)| !name.is_empty())
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            shipped: shipped(options, &conf)?,
            conf,
        })
    }

    /// Returns the job's name, progress display, resource limits and output directory.
    pub fn setup(&self) -> Result<JobSetup> {
        let setting =
            |name| self.conf.number(name, 0).map(|number| (number > 0).then_some(number as usize));
        Ok(JobSetup {
            name: self.conf.get("mapreduce.job.name").map(String::from),
            progress: ProgressForm::Phases { reduces: self.reducer.is_some() },
            resources: ResourcePlan {
                threads: setting("mrtools.threads")?,
                memory: setting("mrtools.memory.mb")?
                    .map(|megabytes| megabytes.saturating_mul(1 << 20)),
                ..ResourcePlan::default()
            },
            ..JobSetup::new(Destination::Directory { path: self.output.clone(), overwrites: false })
        })
    }
}

fn input_format(options: &Options, conf: &Conf) -> Result<InputFormat> {
    Ok(match options.get("inputformat").map(|class| (class, short(class))) {
        None | Some((_, "TextInputFormat")) => InputFormat::Text,
        Some((_, "KeyValueTextInputFormat")) => {
            let separator =
                conf.get("mapreduce.input.keyvaluelinerecordreader.key.value.separator");
            InputFormat::KeyValue(
                separator
                    .and_then(|text| text.encode_utf16().next())
                    .map_or(b'\t', |unit| unit as u8),
            )
        }
        Some((_, "NLineInputFormat")) => {
            InputFormat::Lines(conf.number("mapreduce.input.lineinputformat.linespermap", 1)?)
        }
        Some((class, _)) => return unsupported("-inputformat", class),
    })
}

/// Resolves the job's partitioner and comparator.
fn key_rules(
    options: &Options,
    conf: &Conf,
    partitions: usize,
    are_offsets: bool,
) -> Result<KeyRules> {
    let fields = |options: Option<&str>| {
        KeyFields::parse(
            options.unwrap_or(""),
            conf.separator("mapreduce.map.output.key.field.separator"),
        )
    };
    let hash = match options
        .get("partitioner")
        .or(conf.get("mapred.partitioner.class"))
        .map(|class| (class, short(class)))
    {
        None | Some((_, "HashPartitioner")) => Hash::Bytes,
        Some((_, "KeyFieldBasedPartitioner")) => match conf.get("num.key.fields.for.partition") {
            Some(_) => fields(
                Some(conf.number("num.key.fields.for.partition", 0)?)
                    .filter(|&count| count > 0)
                    .map(|count| format!("-k1,{count}"))
                    .as_deref(),
            ),
            None => fields(conf.get("mapreduce.partition.keypartitioner.options")),
        }?
        .map_or(Hash::String, Hash::Fields),
        Some((class, _)) => return unsupported("-partitioner", class),
    };
    let order = match conf.get("mapreduce.job.output.key.comparator.class") {
        None => None,
        Some(class)
            if class.trim().starts_with("org.apache.hadoop.")
                && class.trim().ends_with(".KeyFieldBasedComparator")
                && !are_offsets =>
        {
            fields(conf.get("mapreduce.partition.keycomparator.options"))?
        }
        Some(class) => return unsupported("for these keys, the comparator", class),
    };
    Ok(KeyRules { partitions, hash, order, are_offsets })
}

fn output_codec(conf: &Conf) -> Result<Option<(Codec, &'static str)>> {
    Ok(Some(
        match conf
            .get("mapreduce.output.fileoutputformat.compress.codec")
            .map(|class| (class, short(class)))
        {
            _ if !conf.flag("mapreduce.output.fileoutputformat.compress", false) => {
                return Ok(None);
            }
            None | Some((_, "DefaultCodec" | "DeflateCodec")) => (Codec::Zlib, ".deflate"),
            Some((_, "GzipCodec")) => (Codec::Gzip, ".gz"),
            Some((_, "BZip2Codec")) => (Codec::Bzip2, ".bz2"),
            Some((_, "ZStandardCodec")) => (Codec::Zstd, ".zst"),
            Some((class, _)) => return unsupported("the codec", class),
        },
    ))
}
