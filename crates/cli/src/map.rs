//! The flags of a map stage, for `mr-map` and `mr-run`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use clap::{ArgGroup, Args};
use mrtools_map::{CounterSpec, MapSpec, SourceSpec};
use mrtools_record::scan::Separator;
use mrtools_record::{Result, fail, show};

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("source").multiple(false))]
pub struct MapFlags {
    /// Fields are separated by tabs [default: by runs of blanks, as in awk]
    #[arg(long, group = "source", help_heading = "Source")]
    tsv: bool,

    /// Fields are separated by the literal text SEP; '\t' is a tab
    #[arg(
        short,
        long,
        value_name = "SEP",
        group = "source",
        allow_hyphen_values = true,
        help_heading = "Source"
    )]
    delimiter: Option<OsString>,

    /// Each run of non-whitespace is a record, $1
    #[arg(long, group = "source", help_heading = "Source")]
    words: bool,

    /// Each match is a record, with its groups as $1, $2 or $name
    #[arg(
        short,
        long,
        value_name = "REGEX",
        group = "source",
        allow_hyphen_values = true,
        help_heading = "Source"
    )]
    regex: Option<OsString>,

    /// Keep only the records for which COND holds; repeat to require several
    #[arg(
        short = 'w',
        long = "where",
        value_name = "COND",
        allow_hyphen_values = true,
        help_heading = "Map"
    )]
    filters: Vec<OsString>,

    /// Emit a record with these fields; a single field gets the value 1; repeat for more records
    #[arg(short, long, value_name = "EXPR,...", allow_hyphen_values = true, help_heading = "Map")]
    emit: Vec<OsString>,

    /// Count the lines for which COND holds, for --stats
    #[arg(long, num_args = 2, value_names = ["GROUP,NAME", "COND"], allow_hyphen_values = true, help_heading = "Map")]
    counter: Vec<OsString>,
}

fn bytes(text: &OsString) -> Vec<u8> {
    text.as_bytes().to_vec()
}

impl MapFlags {
    pub fn spec(&self, trace: bool) -> Result<MapSpec> {
        let source = match (&self.regex, self.delimiter.as_deref().map(OsStrExt::as_bytes)) {
            (Some(regex), _) => SourceSpec::Regex(bytes(regex)),
            (_, Some(separator)) => SourceSpec::Separated(parse_separator(separator)?),
            _ if self.words => SourceSpec::Words,
            _ => SourceSpec::Separated(if self.tsv { Separator::TAB } else { Separator::Blanks }),
        };
        Ok(MapSpec {
            source,
            filters: self.filters.iter().map(bytes).collect(),
            emits: self.emit.iter().map(bytes).collect(),
            counters: self
                .counter
                .as_chunks()
                .0
                .iter()
                .map(parse_counter)
                .collect::<Result<_>>()?,
            trace,
        })
    }
}

fn parse_separator(text: &[u8]) -> Result<Separator> {
    Ok(match text {
        [] => fail!("-d needs a separator; for runs of blanks, leave it out"),
        _ if text.contains(&b'\n') => {
            fail!("a separator cannot hold a newline, which ends the line")
        }
        b"\\t" => Separator::TAB,
        [byte] => Separator::Byte(*byte),
        _ => Separator::Bytes(text.to_vec()),
    })
}

fn parse_counter([label, condition]: &[OsString; 2]) -> Result<CounterSpec> {
    let parts = label.to_str().and_then(|label| label.split_once(','));
    match parts.map(|(group, name)| (group.trim(), name.trim())) {
        Some((group, _)) if mrtools_record::counters::is_built_in(group) => {
            fail!(
                "--counter: the group {} is one of mrtools's own",
                show::excerpt(group.as_bytes())
            )
        }
        Some((group, name)) if !group.is_empty() && !name.is_empty() => {
            Ok(CounterSpec { group: group.into(), name: name.into(), condition: bytes(condition) })
        }
        _ => fail!("--counter: expected GROUP,NAME and not {}", show::excerpt(label.as_bytes())),
    }
}
