//! Resolves options and properties into a job, and refuses what is not supported.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mrtools_io::{Codec, Destination, Program, ProgressForm, ResourcePlan, Timeout};
use mrtools_job::Frame;
use mrtools_record::{Result, fail, show};

use super::aggregate::Role;
use super::command::split_words;
use super::conf::Conf;
use super::fields::KeyFields;
use super::inputs::{local_path, split_list};
use super::keying::{Hash, KeyRules};
use super::options::Options;
use super::reading::Delimiter;
use super::selection::Selection;
use super::shipping::{Shipped, shipped};
use super::syntax::Syntax;
use crate::places::{normalized, on_path};

const MOST_REDUCERS: u64 = 100_000;

/// The properties that name a class and are understood. Any other such property is refused.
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

/// Properties that would drop records if they were set.
const DROPPING_PROPERTIES: [&str; 3] = [
    "mapreduce.input.linerecordreader.line.maxlength",
    "mapreduce.map.skip.maxrecords",
    "mapreduce.reduce.skip.maxgroups",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    Text,
    /// With the byte that ends a line's key.
    KeyValue(u8),
    /// With the number of lines for each mapper.
    Lines(u64),
}

/// What a mapper, combiner or reducer does.
pub enum Action {
    Program { program: Program, may_stop_reading: bool },
    Identity,
    Select(Selection),
    Aggregate(Role),
}

pub struct Step {
    pub action: Action,
    pub reads: Syntax,
    pub prints: Syntax,
}

pub struct Spec {
    pub conf: Conf,
    pub inputs: Vec<String>,
    pub format: InputFormat,
    pub delimiter: Delimiter,
    /// Whether the mapper gets only each record's value.
    pub ignores_keys: bool,
    pub mapper: Step,
    pub combiner: Option<Step>,
    /// The reducer, unless the job only maps.
    pub reducer: Option<Step>,
    pub keys: KeyRules,
    /// Why Hadoop would not take the mapper's keys, if it would not.
    pub mismatch: Option<String>,
    pub output: PathBuf,
    pub output_syntax: Syntax,
    /// With the extension of its files.
    pub codec: Option<(Codec, &'static str)>,
    pub is_lazy: bool,
    /// Those of `-cmdenv`.
    pub variables: Vec<(OsString, OsString)>,
    pub shipped: Vec<Shipped>,
}

/// The short name of one of Hadoop's classes in the old API, or any other name as it is.
fn short(class: &str) -> &str {
    let packages = ["mapred.lib.aggregate.", "mapred.lib.", "mapred.", "io.compress.", "io."];
    let rest = class.trim().strip_prefix("org.apache.hadoop.");
    rest.and_then(|rest| packages.iter().find_map(|package| rest.strip_prefix(package)))
        .unwrap_or(class)
}

fn unsupported<T>(what: &str, name: &str) -> Result<T> {
    fail!("{what} {} is not supported", show::visible(name.as_bytes()))
}

impl Step {
    /// `option` is `mapper`, `combiner` or `reducer`. `None` if the job does not name one.
    fn named(option: &'static str, options: &Options, conf: &Conf) -> Result<Option<Step>> {
        let Some(text) = options.get(option).or(conf.get(&format!("mapred.{option}.class"))) else {
            return Ok(None);
        };
        let is_class = text
            .rsplit_once('.')
            .is_some_and(|(_, class)| class.len() > 1 && class.starts_with(char::is_uppercase))
            && text.chars().all(|c| c.is_alphanumeric() || "._$".contains(c));
        let aggregate = || {
            conf.number("aggregate.max.num.unique.values", 0)
                .map(|cap| Action::Aggregate(Role::Reducer { cap }))
        };
        let action = match (option, short(text)) {
            ("reducer", _) if text.eq_ignore_ascii_case("aggregate") => aggregate()?,
            _ if !is_class || Path::new(text).exists() || on_path(text).is_some() => {
                return Step::program(option, text, conf).map(Some);
            }
            ("mapper", "IdentityMapper") | ("combiner" | "reducer", "IdentityReducer") => {
                Action::Identity
            }
            ("mapper" | "reducer", "FieldSelectionMapReduce") => {
                Action::Select(Selection::new(conf, option == "mapper")?)
            }
            ("reducer", "ValueAggregatorReducer") => aggregate()?,
            ("combiner", "ValueAggregatorCombiner") => Action::Aggregate(Role::Combiner),
            _ => return unsupported(&format!("-{option}: the Java class"), text),
        };
        Ok(Some(Step::built_in(action)))
    }

    fn built_in(action: Action) -> Step {
        Step { action, reads: Syntax::Internal, prints: Syntax::Internal }
    }

    fn program(option: &str, command: &str, conf: &Conf) -> Result<Step> {
        let side = if option == "mapper" { "map" } else { "reduce" };
        let syntax = |direction| {
            let name = format!("stream.{side}.{direction}");
            let key_fields =
                conf.number(&format!("stream.num.{side}.output.key.fields"), 1)?.max(1) as usize;
            match conf.get(&name).map(str::to_lowercase).as_deref() {
                Some(form @ ("rawbytes" | "typedbytes")) => {
                    unsupported("the form of records", form)
                }
                Some("keyonlytext") => Ok(Syntax::KeyOnly),
                _ => Ok(Syntax::Text {
                    separator: conf.separator(&format!("{name}.field.separator")),
                    key_fields,
                }),
            }
        };
        let (words, timeout) =
            (split_words(command), conf.number("mapreduce.task.timeout", 600_000)?);
        if words.is_empty() {
            fail!("-{option} is empty");
        }
        let program = Program {
            timeout: (timeout > 0).then(|| Timeout::Idle(Duration::from_millis(timeout))),
            good_statuses: (1..=u8::MAX)
                .filter(|_| !conf.flag("stream.non.zero.exit.is.failure", true))
                .collect(),
            cr_ends_line: true,
            ..Program::new(words)
        };
        let may_stop_reading =
            option == "mapper" && conf.number("stream.minRecWrittenToEnableSkip_", 1)? == 0;
        Ok(Step {
            action: Action::Program { program, may_stop_reading },
            reads: syntax("input")?,
            prints: syntax("output")?,
        })
    }

    pub fn is_program(&self) -> bool {
        matches!(self.action, Action::Program { .. })
    }
}

impl Spec {
    pub fn new(options: &Options) -> Result<Spec> {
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
        // Hadoop passes all these in one text, with spaces between them.
        let settings = options
            .all("cmdenv")
            .flat_map(|setting| setting.split(' '))
            .filter_map(|setting| setting.split_once('='));
        Ok(Spec {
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
            shipped: shipped(options)?,
            conf,
        })
    }

    pub fn frame(&self) -> Result<Frame> {
        let setting =
            |name| self.conf.number(name, 0).map(|number| (number > 0).then_some(number as usize));
        Ok(Frame {
            name: self.conf.get("mapreduce.job.name").map(String::from),
            progress: ProgressForm::Phases { reduces: self.reducer.is_some() },
            resources: ResourcePlan {
                threads: setting("mrtools.threads")?,
                budget: setting("mrtools.memory.mb")?
                    .map(|megabytes| megabytes.saturating_mul(1 << 20)),
                ..ResourcePlan::default()
            },
            ..Frame::new(Destination::Directory { path: self.output.clone(), overwrites: false })
        })
    }
}

fn check_supported(options: &Options, conf: &Conf) -> Result<()> {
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

/// Hadoop declares the class of the mapper's keys by rules of its own, and then checks each key.
fn mismatch(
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
