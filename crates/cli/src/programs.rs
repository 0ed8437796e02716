//! The flags about users' programs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use mrtools_io::{Program, Timeout};
use mrtools_job::Splitting;
use mrtools_record::{Result, fail};

use crate::common::{Common, parse_duration, parse_size, positive};

#[derive(Args, Debug)]
pub struct ProgramFlags {
    /// Take this exit status of a program for success too, as 1 is for grep; may be repeated
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Programs")]
    ok_status: Vec<u8>,

    /// Run a task again, up to N times, if its program fails [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1000), help_heading = "Programs")]
    retries: Option<u32>,

    /// End a program that runs for longer than TIME, such as 90s or 2h, and fail its task
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = "Programs")]
    timeout: Option<Duration>,

    /// Set a variable in the programs' environment; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable(), help_heading = "Programs")]
    env: Vec<(OsString, OsString)>,
}

/// An empty command would succeed and print nothing, as when a shell variable is not set.
pub fn command() -> impl TypedValueParser<Value = OsString> {
    OsStringValueParser::new().try_map(|command| match command.as_bytes().trim_ascii() {
        [] => Err("the command is empty"),
        _ => Ok(command),
    })
}

/// `NAME=VALUE`.
pub fn variable() -> impl TypedValueParser<Value = (OsString, OsString)> {
    OsStringValueParser::new().try_map(|text| {
        let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        match (parts.next(), parts.next()) {
            (Some(name), Some(value)) if !name.is_empty() => Ok((name.into(), value.into())),
            _ => Err("expected NAME=VALUE"),
        }
    })
}

impl ProgramFlags {
    /// The program that runs `command`, if there is one.
    pub fn program(&self, command: &Option<OsString>, common: &Common) -> Option<Program> {
        Some(Program {
            variables: self.env.clone(),
            timeout: self.timeout.map(Timeout::Total),
            good_statuses: self.ok_status.clone(),
            max_line: common.max_line,
            ..Program::shell(command.as_ref()?)
        })
    }

    pub fn retries(&self) -> u32 {
        self.retries.unwrap_or(0)
    }

    /// Refuses a limit that would have no effect, since someone may be relying on it.
    pub fn check(&self, has_program: bool) -> Result<()> {
        if !has_program && (self.timeout.is_some() || !self.ok_status.is_empty()) {
            fail!("--timeout and --ok-status are for programs, and this job runs none");
        }
        Ok(())
    }
}

#[derive(Args, Debug)]
pub struct SplitFlags {
    /// Cut the input into about N splits, each with a mapper program of its own [default: one for each file]
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Programs")]
    maps: Option<usize>,

    /// Cut it into splits of about SIZE instead
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "maps", help_heading = "Programs")]
    split_size: Option<usize>,
}

impl SplitFlags {
    pub fn splitting(&self) -> Splitting {
        let by_size = self.split_size.map(|size| Splitting::Size(size as u64));
        self.maps.map(Splitting::Count).or(by_size).unwrap_or(Splitting::PerInput)
    }
}
