//! Prints records in the order of the input.

use mrtools_aggregate::{ReducePlan, ReduceSpec};
use mrtools_io::{Block, OrderedOutput};
use mrtools_map::Printer;
use mrtools_record::stats::Stats;
use mrtools_record::{Header, RecordSink, Records, Reject, Result, Text};

use super::ops::resolve_ops;
use crate::driver::Operator;
use crate::lines::copy_block;
use crate::record_input::{MapBlock, RecordInput, RecordOperator};
use crate::stage::StageContext;

/// Prints the records as they are.
#[derive(Clone, Debug, Default)]
pub struct Print {
    /// Whether they end up under a header, where the next reader would drop a record that repeats
    /// it.
    pub is_under_header: bool,
    /// The ops that will read them. A mapper's record that those cannot use makes its line bad now,
    /// while its file and line number are still known.
    pub checked_for: Option<ReduceSpec>,
}

impl Print {
    pub(crate) fn run_on(
        &self,
        input: &impl RecordInput,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        let header = input.header(context)?;
        let resolved = self.checked_for.as_ref().map(|spec| resolve_ops(spec, input, context));
        let ops = resolved.transpose()?.map(|(plan, _)| plan);
        context.write_header(header.as_ref())?;
        let operator = PrintOperator {
            context,
            header: header.as_ref(),
            is_under_header: self.is_under_header,
            ops: ops.as_ref(),
            output: OrderedOutput::new(context.output, context.resources),
        };
        input.drive(&operator, context)
    }
}

struct PrintOperator<'a, 'r> {
    context: &'a StageContext<'a, 'r>,
    header: Option<&'a Header>,
    is_under_header: bool,
    ops: Option<&'a ReducePlan>,
    output: OrderedOutput<'a>,
}

impl Operator for PrintOperator<'_, '_> {
    type Worker = ();

    fn worker(&self) {}

    fn consume(&self, (): &mut (), block: &mut Block<'_>) -> Result<()> {
        copy_block(block, self.header, &self.output, self.context.output)
    }
}

impl RecordOperator for PrintOperator<'_, '_> {
    fn consume_mapped(&self, (): &mut (), block: &mut Block<'_>, map: MapBlock<'_>) -> Result<()> {
        let header =
            self.header.filter(|header| self.is_under_header && header.has_several_columns());
        self.output.write_chunk(block.number(), |out| {
            map(block, &mut CheckedPrinter { printer: Printer { out, header }, ops: self.ops })
        })
    }
}

/// Prints a mapper's records, after rejecting those that `ops` could not use.
struct CheckedPrinter<'p, 'a> {
    printer: Printer<'p, 'a>,
    ops: Option<&'p ReducePlan>,
}

impl RecordSink for CheckedPrinter<'_, '_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        self.ops.map_or(Vec::new(), |ops| ops.check(text, records))
    }

    fn commit(&mut self, text: &Text, records: &[Records]) -> Result<()> {
        self.printer.commit(text, records)
    }
}
