//! Parses timestamps in a user-supplied `strptime` format.
//!
//! jiff computes a time from the first directives that suffice, and ignores the others. Here none
//! is ignored: a format is rejected if a directive could have no effect, and a timestamp is
//! rejected if its parts disagree.

use bstr::ByteSlice;
use jiff::civil::{Date, DateTime, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::Clock;

/// Pairs of directive letters and the time components that they set. A component is named by the
/// letter of its most common directive.
const DIRECTIVES: [(&str, &str); 24] = [
    ("Yy", "Y"),
    ("Gg", "G"),
    ("mBbh", "m"),
    ("de", "d"),
    ("j", "j"),
    ("U", "U"),
    ("V", "V"),
    ("W", "W"),
    ("Aauw", "a"),
    ("Hk", "H"),
    ("Il", "HI"),
    ("Pp", "p"),
    ("M", "M"),
    ("S", "S"),
    ("fN", "f"),
    ("s", "s"),
    ("z", "z"),
    ("Q", "Q"),
    ("DF", "Ymd"),
    ("R", "HM"),
    ("T", "HMS"),
    ("n", ""),
    ("t", ""),
    ("%", ""),
];

/// `(component, required, error)`: a format that sets `component` must also set one of `required`.
const NEEDS: [(&str, &str, &str); 9] = [
    ("I", "p", "a 12-hour clock needs %p; for a 24-hour one write %H"),
    ("p", "H", "%p needs an hour, %I"),
    ("M", "Hs", "%M is the minute, and needs an hour; the month is %m"),
    ("S", "Ms", "seconds need a minute; seconds since 1970 are %s"),
    ("f", "Ss", "a fraction needs seconds"),
    ("d", "ms", "a day needs a month, %m or %b"),
    ("a", "djUVWs", "a weekday needs a day or a week"),
    ("G", "V", "%G is the year of an ISO week, and needs %V; the usual year is %Y"),
    ("V", "Gdjs", "%V is an ISO week, and needs its year, %G"),
];

/// A validated `strptime` format.
#[derive(Debug)]
pub(crate) struct TimeFormat {
    pub text: Vec<u8>,
    /// Whether it has a four-digit year, such as `%Y`, for which `27` must not be read as AD 27.
    has_full_year: bool,
    /// Whether it contains a literal `Z`, `UTC` or `GMT`.
    is_utc: bool,
    /// Whether two of its directives could disagree.
    is_redundant: bool,
}

impl TimeFormat {
    pub fn new(text: &[u8]) -> Result<TimeFormat, String> {
        let text = text.replace("%C%y", "%Y");
        let mut parts = String::new();
        let mut letters = String::new();
        let mut literal = Vec::new();
        let mut rest = &text[..];
        while let Some((before, after)) = rest.split_once_str("%") {
            let at = after.find_not_byteset(b"_-0^#123456789.:").ok_or("the format ends in a %")?;
            let letter = char::from(after[at]);
            let Some((_, gives)) = DIRECTIVES.iter().find(|(known, _)| known.contains(letter))
            else {
                return Err(unreadable(letter));
            };
            if gives.chars().any(|part| parts.contains(part)) {
                return Err(format!("%{letter} reads what an earlier directive has read"));
            }
            parts += gives;
            letters.push(letter);
            literal.extend(before.iter().chain(b" "));
            rest = &after[at + 1..];
        }
        literal.extend(rest);

        let has = |wanted: &str| wanted.chars().any(|part| parts.contains(part));
        if let Some((.., why)) = NEEDS.iter().find(|(part, needed, _)| has(part) && !has(needed)) {
            return Err(why.to_string());
        }
        if !has("YGdjUWs") {
            return Err("the format has no date; add one with concat()".into());
        }
        let mut words = literal.split(|byte: &u8| !byte.is_ascii_alphabetic());
        Ok(TimeFormat {
            has_full_year: letters.contains(['Y', 'F', 'G']),
            is_utc: words.any(|word| matches!(word, b"Z" | b"UTC" | b"GMT")),
            is_redundant: has("jUVWs"),
            text,
        })
    }
}

fn unreadable(letter: char) -> String {
    let remedy = match letter {
        'Z' => "; write the zone's letters as they stand and give --tz, or use %z or %Q",
        'C' => " on its own; write %Y",
        _ => "",
    };
    format!("%{} cannot be read{remedy}", letter.escape_default())
}

impl Clock {
    pub(super) fn formatted(&self, stamp: &[u8], format: &TimeFormat) -> Option<Timestamp> {
        let parse = || BrokenDownTime::parse(&format.text, stamp).ok();
        let parsed = parse()?;
        let year = parsed.year().or(parsed.iso_week_year());
        let is_cut_short = |year: i16| year < 1000 && !stamp.contains_str(format!("{year:04}"));
        if format.has_full_year && year.is_some_and(is_cut_short) {
            return None;
        }
        if year.is_some() || parsed.timestamp().is_some() {
            return self.resolve(parsed, format);
        }
        self.in_likely_year(|year| {
            let mut parsed = parse()?;
            parsed.set_year(Some(year)).ok()?;
            self.resolve(parsed, format)
        })
    }

    /// Converts parsed components to an instant. Returns `None` if they are invalid or disagree.
    fn resolve(&self, mut parsed: BrokenDownTime, format: &TimeFormat) -> Option<Timestamp> {
        let named = parsed.iana_time_zone().map(|name| jiff::tz::db().get(name));
        let named = named.transpose().ok()?;
        let offset = parsed.offset().or((format.is_utc && named.is_none()).then_some(Offset::UTC));
        let zone = offset.map(Offset::to_time_zone);
        let zone = zone.as_ref().or(named.as_ref()).unwrap_or(&self.zone);
        let (civil, instant) = match parsed.timestamp() {
            Some(seconds) => {
                // The fraction of -1.5 is negative too.
                let sign = if seconds.as_second() < 0 { -1 } else { 1 };
                let fraction = i64::from(parsed.subsec_nanosecond().unwrap_or(0));
                let instant =
                    seconds.checked_add(SignedDuration::from_nanos(sign * fraction)).ok()?;
                (zone.to_datetime(instant), instant)
            }
            None => {
                let civil = first_day(&mut parsed)?.to_datetime(parsed.to_time().ok()?);
                (civil, zone.to_timestamp(civil).ok()?)
            }
        };
        let zones_agree =
            named.zip(offset).is_none_or(|(zone, offset)| zone.to_offset(instant) == offset);
        (zones_agree && (!format.is_redundant || agrees(&parsed, civil))).then_some(instant)
    }
}

/// Returns the parsed date or, if no day was given, the first day of the week, month or year.
fn first_day(parsed: &mut BrokenDownTime) -> Option<Date> {
    if parsed.day().is_some() || parsed.day_of_year().is_some() || parsed.weekday().is_some() {
        return parsed.to_date().ok();
    }
    let weekday = match (parsed.iso_week(), parsed.monday_based_week(), parsed.sunday_based_week())
    {
        (None, None, None) => {
            return Date::new(parsed.year()?, parsed.month().unwrap_or(1), 1).ok();
        }
        // Week 0 is the days before the first whole one.
        (None, Some(0), _) | (None, None, Some(0)) => return Date::new(parsed.year()?, 1, 1).ok(),
        (None, None, _) => Weekday::Sunday,
        _ => Weekday::Monday,
    };
    parsed.set_weekday(Some(weekday));
    parsed.to_date().ok()
}

/// Whether every parsed component matches `civil`.
fn agrees(parsed: &BrokenDownTime, civil: DateTime) -> bool {
    fn is<T: Into<i16>>(parsed: Option<T>, actual: impl Into<i16>) -> bool {
        parsed.is_none_or(|parsed| parsed.into() == actual.into())
    }
    let weekday = civil.weekday();
    let week_from = |offset: i8| (civil.day_of_year() + 6 - i16::from(offset)) / 7;
    is(parsed.year(), civil.year())
        && is(parsed.month(), civil.month())
        && is(parsed.day(), civil.day())
        && is(parsed.day_of_year(), civil.day_of_year())
        && is(parsed.iso_week_year(), civil.iso_week_date().year())
        && is(parsed.iso_week(), civil.iso_week_date().week())
        && is(parsed.monday_based_week(), week_from(weekday.to_monday_zero_offset()))
        && is(parsed.sunday_based_week(), week_from(weekday.to_sunday_zero_offset()))
        && parsed.weekday().is_none_or(|parsed| parsed == weekday)
        && is(parsed.hour(), civil.hour())
        && is(parsed.minute(), civil.minute())
        && is(parsed.second(), civil.second())
}
