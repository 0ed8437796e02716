//! A pipeline of optional map, combine and reduce steps, each built in or a user's program.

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
    /// A mapper program, which reads the input's lines.
    pub mapper: Option<Program>,
    /// A built-in mapper. It reads the output of `mapper` if there is one, or else the input.
    pub map: Option<MapSpec>,
    /// A combiner program, which reads sorted batches of records.
    pub combiner: Option<Program>,
    /// The last step.
    pub end: End,
    /// Whether the records are in key order already.
    pub is_sorted: bool,
    /// The records' key, partitioning and sort order.
    pub grouping: Grouping,
    /// How the input is divided among map tasks.
    pub splitting: Splitting,
    /// Number of retries after a task's program fails.
    pub retries: u32,
    /// The cache for the results of splits.
    pub cache: Option<CacheSpec>,
}

/// The last step of a [`Flow`].
#[derive(Clone, Debug)]
pub enum End {
    /// Prints the records as they are.
    Print,
    /// Combines the records into partial results.
    Combine(ReduceSpec),
    /// Reduces the records to final rows.
    Reduce(ReduceSpec, View),
    /// Sends the records to a reducer program.
    Program(Program),
}

/// How records are grouped by key, sorted and partitioned.
#[derive(Clone, Debug)]
pub struct Grouping {
    /// How many fields make the key.
    pub key_fields: usize,
    /// The secondary sort within each key. Ties keep their input order.
    pub sort_by: Vec<KeyDefinition>,
    /// How many part files or reducer programs there are.
    pub partitions: usize,
    /// Number of leading key fields to partition by; `None` uses the whole key.
    pub partition_fields: Option<usize>,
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

impl Grouping {
    /// Returns a grouping with one partition and a key of `key_fields` fields.
    pub fn by(key_fields: usize) -> Grouping {
        Grouping { key_fields, sort_by: Vec::new(), partitions: 1, partition_fields: None }
    }

    /// Returns the partitioner for this grouping.
    pub fn partitioner(&self) -> Partitioner {
        Partitioner::new(self.partitions, self.key_fields, self.partition_fields)
    }
}

impl Flow {
    /// Returns a flow that has only its last step.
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

    /// Returns a flow of only the steps that follow the map tasks.
    pub fn after_map(&self) -> Flow {
        Flow { retries: self.retries, ..Flow::new(self.end.clone(), self.grouping.clone()) }
    }

    /// Returns the header of the mapped records, given that of the first input. A program's output
    /// columns are unknown, so they are assumed to keep their names.
    pub fn mapped_header(&self, input: Option<&Header>) -> Result<Option<Header>> {
        self.map.as_ref().map_or(Ok(input.cloned()), |map| Ok(MapPlan::new(map)?.header(input)))
    }

    /// Returns a placeholder header for an empty input: default key names, then the field names
    /// that the ops use. Returns `None` if the flow has no ops.
    pub fn placeholder_header(&self) -> Option<Header> {
        let (End::Combine(spec) | End::Reduce(spec, _)) = &self.end else { return None };
        let key = (1..=spec.key_fields).map(|field| unnamed_key(field, spec.key_fields));
        Some(Header::of_names(
            key.chain(spec.ops.iter().filter_map(Op::field_name).unique().map(Vec::from)).collect(),
        ))
    }

    /// Runs the checks that need no input.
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
        // A mapper that emits a single field appends the value 1, which makes two.
        let width = map.written_fields().max().map(|written| written.max(2));
        let Some(width) = width.filter(|_| self.combiner.is_none()) else { return Ok(()) };
        match self.grouping.sort_by.iter().find(|order| order.first_field() > width) {
            Some(order) => {
                fail!("--sort-by names field {}, and -e emits only {width}", order.first_field())
            }
            None => Ok(()),
        }
    }

    /// Whether the map step runs as tasks, one per split.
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

    /// Returns the order in which the reader must provide the input.
    pub(crate) fn order(&self) -> Order {
        if self.is_sorted || self.depends_on_order() { Order::Kept } else { Order::Any }
    }

    /// Runs the flow. Steps that cannot be fused into one stage are chained through a pipe.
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
