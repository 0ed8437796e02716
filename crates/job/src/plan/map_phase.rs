//! The first half of a plan: the steps that turn lines into records.

use std::fmt::{self, Display};
use std::sync::Arc;

use mrtools_io::{Input, Program, ReadPlan};
use mrtools_map::MapPlan;
use mrtools_record::{Header, Result};

use crate::cache::{self, CacheSpec};

/// The mappers, and the options of the tasks that run them.
#[derive(Clone)]
pub struct MapPhase {
    /// What reads the lines.
    pub mappers: Mappers,
    /// A combiner program, which reads sorted batches of each split's records.
    pub combiner: Option<Program>,
    /// How many fields make the key that those batches are sorted by.
    pub key_fields: usize,
    /// How the input is divided among map tasks.
    pub splitting: Splitting,
    /// Number of retries after a task's program fails.
    pub retries: u32,
    /// The cache for the results of splits.
    pub cache: Option<CacheSpec>,
}

/// The steps that make records of lines.
#[derive(Clone)]
pub enum Mappers {
    /// A source and expressions.
    BuiltIn(Arc<MapPlan>),
    /// A user's program.
    Program(Program),
    /// A user's program, with expressions over the fields that it prints.
    ProgramThenBuiltIn(Program, Arc<MapPlan>),
}

/// How the input is divided among map tasks. A file that must be decoded is never cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// Each input is a split.
    PerInput,
    /// About this many splits.
    Count(usize),
    /// Splits of about this many bytes.
    Size(u64),
}

/// The input of a map task.
pub struct MapSplit(pub Input);

impl Display for MapSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name())?;
        self.0
            .range
            .as_ref()
            .map_or(Ok(()), |range| write!(f, ", bytes {} to {}", range.start, range.end))
    }
}

impl Mappers {
    /// Returns the built-in mapper, if there is one.
    pub fn built_in(&self) -> Option<&MapPlan> {
        match self {
            Mappers::BuiltIn(map) | Mappers::ProgramThenBuiltIn(_, map) => Some(map),
            Mappers::Program(_) => None,
        }
    }

    /// Returns the mapper program, if there is one.
    pub fn program(&self) -> Option<&Program> {
        match self {
            Mappers::Program(program) | Mappers::ProgramThenBuiltIn(program, _) => Some(program),
            Mappers::BuiltIn(_) => None,
        }
    }

    pub(super) fn program_mut(&mut self) -> Option<&mut Program> {
        match self {
            Mappers::Program(program) | Mappers::ProgramThenBuiltIn(program, _) => Some(program),
            Mappers::BuiltIn(_) => None,
        }
    }
}

impl MapPhase {
    /// Returns the built-in mapper, if it can run on the same threads as the branch and hand it
    /// batches. Otherwise the phase runs as tasks, one per split.
    pub(crate) fn fused(&self) -> Option<&MapPlan> {
        self.mappers.built_in().filter(|_| !self.has_programs() && self.cache.is_none())
    }

    pub(super) fn has_programs(&self) -> bool {
        self.mappers.program().is_some() || self.combiner.is_some()
    }

    /// Returns the header of the records, given that of the first input. A program's output
    /// columns are unknown, so they are assumed to keep their names.
    pub fn output_header(&self, input: Option<&Header>) -> Option<Header> {
        self.mappers.built_in().map_or_else(|| input.cloned(), |map| map.output_header(input))
    }

    /// Cuts `inputs` into splits, one per map task.
    pub(crate) fn splits(&self, inputs: &[Input], reading: &ReadPlan) -> Result<Vec<MapSplit>> {
        let size = match self.splitting {
            _ if !reading.is_splittable() => u64::MAX,
            Splitting::PerInput if self.cache.is_some() => cache::SPLIT_SIZE,
            Splitting::PerInput => u64::MAX,
            Splitting::Size(size) => size,
            Splitting::Count(count) => {
                inputs.iter().filter_map(Input::size).sum::<u64>().div_ceil(count as u64).max(1)
            }
        };
        let mut splits = Vec::new();
        for input in inputs {
            splits.extend(input.cut(size, reading.max_line)?.into_iter().map(MapSplit));
        }
        Ok(splits)
    }
}
