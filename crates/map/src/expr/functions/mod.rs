//! The table of functions. The parser, the type check, `--help` and the manual all work from it.
//!
//! To add a function, write its evaluation in `text` or `time`, give it an entry here, and run
//! `make man`.

mod text;
mod time;

use itertools::Itertools;

use super::tree::{Function, Implementation, Parameter, Reads};

const X: (&str, Parameter) = ("x", Parameter::Value);
const REGEX: (&str, Parameter) = ("/re/", Parameter::Regex);

static FUNCTIONS: &[Function] = &[
    Function {
        name: "cols",
        parameters: &[("from,to", Parameter::Columns)],
        help: "Those bytes of the line, from 1, inclusive, as far as the line has them",
        reads: Reads::Line,
        implementation: Implementation::Text(text::cols),
    },
    Function {
        name: "rest",
        parameters: &[("n", Parameter::FieldNumber)],
        help: "Field n and all that follows it in the line (not with `--csv` or a log format)",
        reads: Reads::Line,
        implementation: Implementation::Text(text::rest),
    },
    Function {
        name: "lower",
        parameters: &[X],
        help: "x in lower case, by Unicode's rules",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::lower),
    },
    Function {
        name: "upper",
        parameters: &[X],
        help: "x in upper case, by Unicode's rules",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::upper),
    },
    Function {
        name: "trim",
        parameters: &[X],
        help: "x without whitespace at its ends",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::trim),
    },
    Function {
        name: "len",
        parameters: &[X],
        help: "The length in bytes",
        reads: Reads::Nothing,
        implementation: Implementation::Number(text::len),
    },
    Function {
        name: "num",
        parameters: &[X],
        help: "x as a number: `+0317` gives `317`",
        reads: Reads::Nothing,
        implementation: Implementation::Number(text::num),
    },
    Function {
        name: "concat",
        parameters: &[("x,...", Parameter::Values)],
        help: "The texts joined",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::concat),
    },
    Function {
        name: "default",
        parameters: &[X, ("y", Parameter::Value)],
        help: "x, or y if x is missing",
        reads: Reads::Nothing,
        implementation: Implementation::Argument { text: text::default, time: time::default },
    },
    Function {
        name: "replace",
        parameters: &[X, REGEX, (r#""s""#, Parameter::Template)],
        help: "x with every match replaced. In s, `$1` and `${name}` are groups and `$$` is a \
               dollar sign",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::replace),
    },
    Function {
        name: "extract",
        parameters: &[X, REGEX],
        help: "The first match's first group, or the match if the regex has none",
        reads: Reads::Nothing,
        implementation: Implementation::Text(text::extract),
    },
    Function {
        name: "file",
        parameters: &[],
        help: "The input's path",
        reads: Reads::Path,
        implementation: Implementation::Text(text::file),
    },
    Function {
        name: "offset",
        parameters: &[],
        help: "The line's byte offset in its input, after decompression",
        reads: Reads::Offset,
        implementation: Implementation::Number(text::offset),
    },
    Function {
        name: "time",
        parameters: &[(r#"x[,"format"]"#, Parameter::StampAndFormat)],
        help: "The stamp x, in UTC and whole seconds. A format, such as `\"%d.%m.%Y\"`, is that of \
               [jiff's `strptime`](https://docs.rs/jiff/latest/jiff/fmt/strtime/)",
        reads: Reads::Nothing,
        implementation: Implementation::Time(time::time),
    },
    Function {
        name: "epoch",
        parameters: &[("x", Parameter::Stamp)],
        help: "The stamp x as seconds since 1970, with any fraction, which `epoch($time)` keeps too",
        reads: Reads::Nothing,
        implementation: Implementation::Seconds(time::epoch),
    },
    Function {
        name: "bucket",
        parameters: &[("x", Parameter::Stamp), (r#""5m""#, Parameter::Width)],
        help: "The start of the stamp's bucket. Units are `s m h d w mo y`; weeks start on Monday",
        reads: Reads::Nothing,
        implementation: Implementation::Time(time::bucket),
    },
];

pub fn named(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// Returns all the names, as a list in a sentence.
pub fn names() -> String {
    let (last, others) = FUNCTIONS.split_last().expect("there are functions");
    format!("{} and {}", others.iter().map(|function| function.name).join(", "), last.name)
}

/// Returns, for each function, how it is called and what it returns.
pub fn function_help() -> impl Iterator<Item = (String, &'static str)> {
    FUNCTIONS.iter().map(|function| {
        let parameters = function.parameters.iter().map(|(name, _)| name).join(",");
        (format!("{}({parameters})", function.name), function.help)
    })
}
