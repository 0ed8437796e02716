//! The plan of a job that maps: a [`MapPhase`], and a [`Branch`] that takes its records.
//!
//! The flags are gathered in a [`PlanSpec`], which is compiled and checked once. Running it here,
//! `--dry-run`, `--cache` and `--engine hadoop` all work from the resulting [`Plan`].

mod branch;
mod map_phase;
mod map_tasks;

use std::sync::Arc;

use mrtools_io::{Order, Program};
use mrtools_map::{MapPlan, MapSpec};
use mrtools_record::stats::Stats;
use mrtools_record::{Result, fail};

use crate::cache::CacheSpec;
use crate::stage::{Stage, StageContext};
pub use branch::{Branch, Presorted};
pub use map_phase::{MapPhase, Mappers, Splitting};

/// A job as the user's flags describe it.
#[derive(Clone, Debug)]
pub struct PlanSpec {
    /// A mapper program, which reads the input's lines.
    pub mapper: Option<Program>,
    /// The built-in mapper. It reads the output of `mapper` if there is one, or else the input.
    pub map: MapSpec,
    /// A combiner program, which reads sorted batches of each split's records.
    pub combiner: Option<Program>,
    /// How the input is divided among map tasks.
    pub splitting: Splitting,
    /// Number of retries after a map task's program fails.
    pub retries: u32,
    /// The cache for the results of splits.
    pub cache: Option<CacheSpec>,
    /// What becomes of the records.
    pub branch: Branch,
}

/// A compiled job.
#[derive(Clone)]
pub struct Plan {
    /// How lines become records.
    pub map: MapPhase,
    /// What becomes of the records.
    pub branch: Branch,
}

impl Plan {
    /// Compiles the expressions, and runs every check that needs no input.
    pub fn compile(spec: PlanSpec) -> Result<Plan> {
        let PlanSpec { mapper, map, combiner, splitting, retries, cache, branch } = spec;
        let mappers = match mapper {
            None => Mappers::BuiltIn(Arc::new(MapPlan::new(map)?)),
            Some(program) if !map.has_expressions() && !map.trace => Mappers::Program(program),
            Some(program) => {
                let map = MapPlan::new(map)?;
                if map.uses_file() || map.uses_offset() {
                    fail!(
                        "file() and offset() cannot tell where a program's record came from; \
                         it can print $mapreduce_map_input_file"
                    );
                }
                Mappers::ProgramThenBuiltIn(program, Arc::new(map))
            }
        };
        // A combiner program may print other fields than it reads.
        if let Some(map) = mappers.built_in().filter(|_| combiner.is_none()) {
            branch.check_fields_of(map)?;
        }
        let key_fields = branch.grouping().key_fields;
        Ok(Plan {
            map: MapPhase { mappers, combiner, key_fields, splitting, retries, cache },
            branch,
        })
    }

    /// Returns the user's programs, for an engine that moves them elsewhere.
    pub fn programs_mut(&mut self) -> impl Iterator<Item = &mut Program> {
        let programs =
            [self.map.mappers.program_mut(), self.map.combiner.as_mut(), self.branch.program_mut()];
        programs.into_iter().flatten()
    }

    /// Whether any step is a user's program.
    pub fn has_programs(&self) -> bool {
        self.map.has_programs() || matches!(self.branch, Branch::Program(_))
    }
}

impl Stage for Plan {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let Some(map) = self.map.fused() else {
            return map_tasks::run(&self.map, &self.branch, context);
        };
        let mut stats = self.branch.run_on(map, context)?;
        map_tasks::count_input(context, &mut stats);
        Ok(stats)
    }

    fn input_order(&self) -> Order {
        self.branch.input_order()
    }

    fn may_stop_reading(&self) -> bool {
        self.map.mappers.program().is_some()
    }
}
