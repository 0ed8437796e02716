//! Any subset of map, combine and reduce, each built in or a user's program.

mod aggregation;
mod map;
mod map_tasks;
mod programs;

use itertools::Itertools;
use mrtools_aggregate::{Op, ReduceSpec};
use mrtools_io::{Order, Program};
use mrtools_map::{MapPlan, MapSpec};
use mrtools_record::{Header, Result, fail};
use mrtools_sort::KeyDefinition;

use crate::present::unnamed_key;
use crate::stage_context::IntermediateStream;
use crate::{CacheSpec, Partitioner, Report, StageContext, View};

/// The steps that records go through, in order.
#[derive(Clone, Debug)]
pub struct Flow {
    /// A program that gets the input's lines.
    pub mapper: Option<Program>,
    /// A built-in mapper, of the input's lines or of what that program prints.
    pub map: Option<MapSpec>,
    /// A program that gets sorted batches of records.
    pub combiner: Option<Program>,
    /// What becomes of the records.
    pub end: End,
    /// Whether the records are in key order already.
    pub is_sorted: bool,
    /// What their key is, and how they are divided and ordered by it.
    pub grouping: Grouping,
    /// How the input is divided among map tasks.
    pub splitting: Splitting,
    /// How often a task is tried again after its program has failed.
    pub retries: u32,
    /// Where the results of splits are kept.
    pub cache: Option<CacheSpec>,
}

/// The last step.
#[derive(Clone, Debug)]
pub enum End {
    /// The records are the result.
    Print,
    /// They are shrunk into partial results.
    Combine(ReduceSpec),
    /// They are reduced to rows.
    Reduce(ReduceSpec, View),
    /// They go to a reducer program.
    Program(Program),
}

/// How records are brought together.
#[derive(Clone, Debug)]
pub struct Grouping {
    /// How many fields make the key.
    pub key_fields: usize,
    /// What orders the records of one key, before their order in the input does.
    pub sort_by: Vec<KeyDefinition>,
    /// How many part files or reducer programs there are.
    pub partitions: usize,
    /// If only so many of the key's fields decide the partition.
    pub partition_fields: Option<usize>,
}

/// How the input is divided among map tasks. A file that must be decoded is never cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// Each input is a split.
    PerInput,
    /// Into about so many splits.
    Count(usize),
    /// Into splits of about so many bytes.
    Size(u64),
}

impl Grouping {
    /// One partition, with a key of so many fields.
    pub fn by(key_fields: usize) -> Grouping {
        Grouping { key_fields, sort_by: Vec::new(), partitions: 1, partition_fields: None }
    }

    /// Who finds a record's partition.
    pub fn partitioner(&self) -> Partitioner {
        Partitioner::new(self.partitions, self.key_fields, self.partition_fields)
    }
}

impl Flow {
    /// A flow with only its last step.
    pub fn new(end: End, grouping: Grouping) -> Flow {
        Flow {
            mapper: None,
            map: None,
            combiner: None,
            end,
            is_sorted: false,
            grouping,
            splitting: Splitting::PerInput,
            retries: 0,
            cache: None,
        }
    }

    /// The steps that follow the map tasks.
    pub fn after_map(&self) -> Flow {
        Flow { retries: self.retries, ..Flow::new(self.end.clone(), self.grouping.clone()) }
    }

    /// The header of the mapped records, given that of the first input. A program's columns cannot
    /// be known, so they keep their names.
    pub fn mapped_header(&self, input: Option<&Header>) -> Result<Option<Header>> {
        self.map.as_ref().map_or(Ok(input.cloned()), |map| Ok(MapPlan::new(map)?.header(input)))
    }

    /// The names by which ops ask for their fields, as the header of an input that is empty.
    pub fn made_up_header(&self) -> Option<Header> {
        let (End::Combine(spec) | End::Reduce(spec, _)) = &self.end else { return None };
        let key = (1..=spec.key_fields).map(|field| unnamed_key(field, spec.key_fields));
        Some(Header::of_names(
            key.chain(spec.ops.iter().filter_map(Op::field_name).unique().map(Vec::from)).collect(),
        ))
    }

    /// Fails for a mistake that shows without any input.
    pub fn check(&self) -> Result<()> {
        let Some(map) = self.map.as_ref().map(MapPlan::new).transpose()? else { return Ok(()) };
        if self.mapper.is_some() && (map.uses_file() || map.uses_offset()) {
            fail!(
                "file() and offset() cannot tell where a program's record came from; it can print $mapreduce_map_input_file"
            );
        }
        self.check_sort_by(&map)?;
        match &self.end {
            End::Reduce(spec, _) if self.combiner.is_none() && !self.sorts_values() => {
                aggregation::check_without_input(&map, spec)
            }
            _ => Ok(()),
        }
    }

    /// Fails if `--sort-by` starts at a field that the mapper does not emit.
    fn check_sort_by(&self, map: &MapPlan) -> Result<()> {
        // A single field gets the value 1.
        let width = map.written_fields().max().map(|written| written.max(2));
        let Some(width) = width.filter(|_| self.combiner.is_none()) else { return Ok(()) };
        match self.grouping.sort_by.iter().find(|order| order.first_field() > width) {
            Some(order) => {
                fail!("--sort-by names field {}, and -e emits only {width}", order.first_field())
            }
            None => Ok(()),
        }
    }

    /// Whether the input is mapped split by split.
    pub(crate) fn has_map_tasks(&self) -> bool {
        self.mapper.is_some()
            || (self.map.is_some() && (self.combiner.is_some() || self.cache.is_some()))
    }

    /// Whether the result depends on the order of each key's records.
    pub fn depends_on_order(&self) -> bool {
        match &self.end {
            End::Combine(spec) | End::Reduce(spec, _) => spec.ops.iter().any(Op::depends_on_order),
            End::Print | End::Program(_) => true,
        }
    }

    /// Whether each key's records must be sorted for the last step.
    pub fn sorts_values(&self) -> bool {
        !self.grouping.sort_by.is_empty() && self.depends_on_order()
    }

    pub(crate) fn order(&self) -> Order {
        if self.is_sorted || self.depends_on_order() { Order::Kept } else { Order::Any }
    }

    pub(crate) fn run(&self, stage: &StageContext<'_, '_>, report: &mut Report) -> Result<()> {
        let own_records = |name, header| IntermediateStream {
            name,
            plan: stage.reader.plan().for_own_records(),
            header,
        };
        let (first, second) = match (&self.map, &self.end, &self.combiner) {
            _ if self.has_map_tasks() => return map_tasks::run(self, stage, report),
            (None, _, Some(combiner)) => return programs::combine(self, combiner, stage, report),
            (Some(map), End::Print, _) => return map::map(stage, map, report),
            (_, End::Combine(spec), _) => {
                return aggregation::aggregate(self, spec, None, stage, report);
            }
            (_, End::Reduce(spec, view), _) if !self.sorts_values() => {
                return aggregation::aggregate(self, spec, Some(*view), stage, report);
            }
            (None, End::Program(reducer), _) => {
                return programs::reduce(self, reducer, stage, report);
            }
            (None, End::Print, _) => return crate::split::lines(stage, false),
            (Some(map), ..) => {
                self.check()?;
                stage.chain(
                    own_records(
                        "the mapper's output",
                        self.mapped_header(stage.first_header()?)?.as_ref(),
                    ),
                    |stage, report| map::map(stage, map, report),
                    |stage, report| self.after_map().run(stage, report),
                )?
            }
            (None, End::Reduce(..), _) => {
                let grouping = Grouping { sort_by: Vec::new(), ..self.grouping.clone() };
                stage.chain(
                    own_records("the sorted records", stage.first_header()?),
                    |stage, report| programs::sort_values(self, stage, report),
                    |stage, report| {
                        Flow { is_sorted: true, grouping, ..self.after_map() }.run(stage, report)
                    },
                )?
            }
        };
        [first, second].into_iter().for_each(|part| report.merge(part));
        Ok(())
    }
}
