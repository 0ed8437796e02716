//! Finds the sort keys of lines, and checks their order where it is promised.

use std::ops::Range;

use mrtools_io::{Block, Resources};
use mrtools_record::{Error, Header, Result, Span, Text, marks};
use mrtools_sort::{BlockOrder, OrderCheck};

use super::options::{Sort, SortMode};
use crate::lines::check_columns;

/// Extracts the sort keys of a block's lines, and checks their order when merging or checking.
pub struct KeyExtractor<'a> {
    options: &'a Sort,
    header: Option<&'a Header>,
    order: Option<OrderCheck<'a>>,
}

impl<'a> KeyExtractor<'a> {
    pub fn new(options: &'a Sort, header: Option<&'a Header>, resources: &'a Resources) -> Self {
        let is_check = options.mode == SortMode::Check;
        let order = (options.mode != SortMode::Sort)
            .then(|| OrderCheck::new(is_check && options.is_unique, !is_check, resources));
        KeyExtractor { options, header, order }
    }

    /// Calls `take` with the text, key, line and index of each good line. If `is_delimited`, keys
    /// are encoded so that none is a prefix of another.
    #[inline]
    pub fn feed(
        &self,
        block: &mut Block<'_>,
        is_delimited: bool,
        mut take: impl FnMut(&Text, Span, Span, usize) -> Result<()>,
    ) -> Result<()> {
        check_columns(block, self.header)?;
        // `-u` rejects partial results: dropping one as a duplicate would lose its counts.
        let refuses_partials = self.options.is_unique && block.lines.has_control;
        let mut seen = BlockOrder::default();
        self.options.keys.for_each_batch(
            block,
            is_delimited,
            |block, batch: Range<usize>, keys| {
                self.order
                    .as_ref()
                    .inspect(|order| order.add(&mut seen, block.text, batch.start, keys));
                for ((&key, &line), index) in
                    keys.iter().zip(&block.lines.spans[batch.clone()]).zip(batch)
                {
                    if refuses_partials && marks::is_partial(&block.text[line]) {
                        block.reject(index, marks::PARTIAL_AS_TEXT)?;
                    } else {
                        take(block.text, key, line, index)?;
                        block.counts.used += 1;
                    }
                }
                Ok(())
            },
        )?;
        let hint = if self.options.is_unique {
            " With -u the key is the whole line, unless -K or -k is given."
        } else {
            ""
        };
        match self.order.as_ref().map_or(Ok(None), |order| order.finish(seen, block))? {
            None => Ok(()),
            Some(disorder) if self.options.mode == SortMode::Check => {
                Err(Error::CheckFailed(disorder.to_string().into()))
            }
            Some(disorder) => Err(Error::new(format_args!(
                "{disorder}\nWith -m each input must be sorted already; leave it out to sort them.{hint}"
            ))),
        }
    }
}
