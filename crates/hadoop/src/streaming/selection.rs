//! Hadoop's built-in `FieldSelectionMapReduce`, which builds keys and values from chosen fields.

use std::ops::RangeInclusive;

use itertools::Itertools;
use mrtools_record::{Result, Text, fail, show};
use regex_automata::meta::Regex;

use super::conf::Conf;
use super::syntax::Syntax;

/// A list of 0-based field ranges, plus optionally all fields from `rest_from` on.
#[derive(Clone, Debug, Default)]
struct FieldList {
    ranges: Vec<RangeInclusive<u16>>,
    rest_from: Option<u16>,
}

/// A field selection step: the fields that form the output key, and those that form the value.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The separator as a regex. Hadoop splits on it as a regex, but joins with it literally.
    splitter: Regex,
    separator: String,
    key: FieldList,
    value: FieldList,
    is_mapper: bool,
}

impl FieldList {
    fn parse(list: &str) -> Option<FieldList> {
        let mut picked = FieldList::default();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let first = if first.is_empty() { 0 } else { first.parse().ok()? };
            if last.is_empty() {
                picked.rest_from = Some(first)
            } else {
                picked.ranges.push(first..=last.parse().ok()?)
            }
        }
        Some(picked)
    }

    /// Joins the selected fields with `separator`. Returns `None` if nothing is selected.
    fn join(&self, fields: &[&str], separator: &str) -> Option<String> {
        let listed = self
            .ranges
            .iter()
            .cloned()
            .flatten()
            .map(|at| fields.get(usize::from(at)).unwrap_or(&""));
        let rest = self.rest_from.iter().flat_map(|&from| fields.iter().skip(from.into()));
        let mut joined = listed.chain(rest).flat_map(|&field| [field, separator]).join("");
        // Hadoop removes only one character of the trailing separator, however long that is.
        (joined.pop().is_some() || self.rest_from.is_some()).then_some(joined)
    }
}

impl Selection {
    pub fn new(conf: &Conf, is_mapper: bool) -> Result<Selection> {
        let name = format!(
            "mapreduce.fieldsel.{}.output.key.value.fields.spec",
            if is_mapper { "map" } else { "reduce" }
        );
        let spec = conf.get(&name).unwrap_or("0-:");
        let mut lists = spec.split(':').chain([""]).map(FieldList::parse);
        let (Some(Some(key)), Some(Some(value))) = (lists.next(), lists.next()) else {
            fail!(
                "{name} is {}, which is not of the form 0,2-4:1,5-",
                show::excerpt(spec.as_bytes())
            );
        };
        let separator =
            conf.get("mapreduce.fieldsel.data.field.separator").unwrap_or("\t").to_owned();
        let Ok(splitter) = Regex::new(&separator) else {
            fail!(
                "the separator of field selection, {}, is no regex",
                show::excerpt(separator.as_bytes())
            );
        };
        Ok(Selection {
            splitter,
            separator,
            key: FieldList { rest_from: None, ..key },
            value,
            is_mapper,
        })
    }

    /// Selects the fields of one record, and appends the resulting record to `out`.
    pub fn select(&self, key: &[u8], value: &[u8], out: &mut Text) {
        // A mapper puts nothing between the key and the value.
        let between = if self.is_mapper { "" } else { &self.separator };
        let record = [key, between.as_bytes(), value].map(String::from_utf8_lossy).concat();
        let mut fields =
            self.splitter.split(&record).map(|span| &record[span.range()]).collect_vec();
        // Java's split drops an empty match at the start, and empty fields at the end.
        if self.splitter.find(&record).is_some_and(|first| first.end() == 0) {
            fields.remove(0);
        }
        while !record.is_empty() && fields.pop_if(|last| last.is_empty()).is_some() {}
        let [key, value] =
            [&self.key, &self.value].map(|picked| picked.join(&fields, &self.separator));
        match (key, value) {
            (Some(key), value) => Syntax::Internal.write(
                key.as_bytes(),
                value.as_deref().or(self.is_mapper.then_some("")).map(str::as_bytes),
                out,
            ),
            (None, value) if self.is_mapper => {
                Syntax::Internal.write(value.unwrap_or_default().as_bytes(), Some(b""), out)
            }
            // In a part file, a value without a key looks the same as a key without a value.
            (None, value) => value
                .into_iter()
                .for_each(|value| Syntax::Internal.write(value.as_bytes(), None, out)),
        }
    }
}
