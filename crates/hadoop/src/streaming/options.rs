//! Parses the command line as Hadoop's two parsers do: generic options, then streaming options.

use std::ffi::OsString;

use mrtools_record::{Result, fail, show};

/// How many values an option takes, and where it may appear.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OptionArity {
    /// A generic option: it takes one value, and must precede all streaming options.
    Generic,
    One,
    Many,
    Flag,
}

/// An option of Hadoop Streaming.
pub struct OptionSpec {
    /// The option's name, without the dash.
    pub name: &'static str,
    /// The placeholder for its value in help text; empty for a flag.
    pub value: &'static str,
    /// The help text, which describes what the option does in `mr-streaming`.
    pub help: &'static str,
    shape: OptionArity,
}

const fn known(
    shape: OptionArity,
    name: &'static str,
    value: &'static str,
    help: &'static str,
) -> OptionSpec {
    OptionSpec { name, value, help, shape }
}

/// All recognized options.
#[rustfmt::skip]
pub const OPTIONS: [OptionSpec; 34] = [
    known(OptionArity::Generic, "D", "NAME=VALUE", "Set a property; may be repeated"),
    known(OptionArity::Generic, "conf", "FILE", "Read properties from an XML file; may be repeated"),
    known(OptionArity::Generic, "files", "FILE[#NAME],...", "Put files into the programs' directory"),
    known(OptionArity::Generic, "archives", "FILE[#NAME],...", "Unpack .zip, .jar, .tar and .tgz files there"),
    known(OptionArity::Generic, "fs", "URI", "The file system, which must be local"),
    known(OptionArity::Generic, "jt", "HOST:PORT", "Ignored"),
    known(OptionArity::Generic, "libjars", "JAR,...", "Ignored"),
    known(OptionArity::Generic, "tokenCacheFile", "FILE", "Ignored"),
    known(OptionArity::Many, "input", "PATH...", "Files, directories or globs; required"),
    known(OptionArity::One, "output", "DIR", "Where the part files go; required, and must not exist"),
    known(OptionArity::One, "mapper", "CMD", "A command, which no shell reads, or a class [default: identity]"),
    known(OptionArity::One, "combiner", "CMD", "A command or a class"),
    known(OptionArity::One, "reducer", "CMD", "A command, a class, aggregate or NONE [default: identity]"),
    known(OptionArity::One, "numReduceTasks", "N", "How many reducers; 0 for none [default: 1]"),
    known(OptionArity::One, "inputformat", "CLASS", "TextInputFormat, KeyValueTextInputFormat or NLineInputFormat"),
    known(OptionArity::One, "outputformat", "CLASS", "TextOutputFormat"),
    known(OptionArity::One, "partitioner", "CLASS", "HashPartitioner or KeyFieldBasedPartitioner"),
    known(OptionArity::One, "io", "FORM", "text or keyonlytext"),
    known(OptionArity::One, "cmdenv", "NAME=VALUE", "Set a variable for the programs; may be repeated"),
    known(OptionArity::Flag, "lazyOutput", "", "Make no empty part files"),
    known(OptionArity::Many, "file", "FILE...", "As -files"),
    known(OptionArity::Many, "cacheFile", "FILE#NAME...", "As -files"),
    known(OptionArity::Many, "cacheArchive", "FILE#NAME...", "As -archives"),
    known(OptionArity::One, "jobconf", "NAME=VALUE", "As -D"),
    known(OptionArity::One, "additionalconfspec", "FILE", "As -conf"),
    known(OptionArity::One, "dfs", "URI", "As -fs"),
    known(OptionArity::One, "inputreader", "SPEC", "Refused"),
    known(OptionArity::One, "mapdebug", "CMD", "Ignored"),
    known(OptionArity::One, "reducedebug", "CMD", "Ignored"),
    known(OptionArity::Flag, "background", "", "Ignored: the command returns when the job has ended"),
    known(OptionArity::Flag, "verbose", "", "Ignored"),
    known(OptionArity::Flag, "debug", "", "Ignored"),
    known(OptionArity::Flag, "help", "", "Print help"),
    known(OptionArity::Flag, "info", "", "Print help"),
];

/// The options that were given, in order.
pub struct Options(Vec<(&'static str, String)>);

/// Looks up `-name` or `--name` among either the generic or the streaming options.
fn find(word: &str, is_generic: bool) -> Option<&'static OptionSpec> {
    let name = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    OPTIONS
        .iter()
        .find(|known| known.name == name && (known.shape == OptionArity::Generic) == is_generic)
}

/// Strips enclosing double quotes, unless there is another quote between them.
fn unquoted(value: &str) -> String {
    let inner = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(value).into()
}

impl Options {
    pub fn parse(arguments: &[OsString]) -> Result<Options> {
        if let Some(odd) = arguments.iter().find(|word| word.to_str().is_none()) {
            fail!(
                "the argument {} is not UTF-8, as Hadoop's must be",
                show::excerpt(odd.as_encoded_bytes())
            );
        }
        let mut words = arguments.iter().filter_map(|word| word.to_str()).peekable();
        words.next_if_eq(&"streamjob");
        let mut given = Vec::new();
        let mut is_generic = true;
        while let Some(word) = words.next() {
            let joined = word
                .split_once('=')
                .and_then(|(name, value)| Some((find(name, true)?.name, value)));
            let joined = joined
                .or_else(|| Some(("D", word.strip_prefix("-D").filter(|rest| !rest.is_empty())?)));
            if let Some((name, value)) = joined.filter(|_| is_generic) {
                given.push((name, unquoted(value)));
                continue;
            }
            is_generic &= find(word, true).is_some();
            let Some(option) = find(word, is_generic) else {
                let shown = show::excerpt(word.as_bytes());
                if joined.is_some() || find(word, true).is_some() {
                    fail!("{shown} is a generic option, and those must come first");
                }
                fail!("{shown} is not an option; -help lists them");
            };
            let mut next_value = || {
                words
                    .next_if(|word| find(word, is_generic).is_none())
                    .map(|value| (option.name, unquoted(value)))
            };
            match (
                option.shape,
                (option.shape != OptionArity::Flag).then(&mut next_value).flatten(),
            ) {
                (OptionArity::Flag, _) => given.push((option.name, String::new())),
                (_, None) => fail!("-{} needs a value, {}", option.name, option.value),
                (OptionArity::Many, first) => {
                    given.extend(first.into_iter().chain(std::iter::from_fn(next_value)))
                }
                (_, first) => given.extend(first),
            }
        }
        Ok(Options(given))
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(given, _)| *given == name).map(|(_, value)| &**value)
    }

    /// Returns the option's value. If the option is repeated, the first value wins.
    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.get(name).is_some()
    }
}
