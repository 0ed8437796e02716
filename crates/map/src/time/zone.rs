//! Parses time zone names and offsets.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Offset, TimeZone};

/// Reads a name from the tz database, an offset, or `local`.
pub fn parse_zone(name: &str) -> Result<TimeZone, String> {
    // `UTC+2` is read as two hours ahead of UTC, as is usual, although in POSIX it means behind.
    let upper = name.trim().to_ascii_uppercase();
    let after_utc = ["UTC", "GMT", "UT", "Z"].iter().find_map(|utc| upper.strip_prefix(utc));
    let zone = match after_utc.unwrap_or(&upper).trim_start() {
        "" if after_utc.is_some() => Some(TimeZone::UTC),
        "LOCAL" => TimeZone::try_system().ok(),
        offset if offset.starts_with(['+', '-']) => parse_offset(offset).map(TimeZone::fixed),
        // A POSIX TZ string with daylight saving rules keeps its POSIX meaning.
        _ if name.contains(',') => DateTimeParser::new().parse_time_zone(name).ok(),
        _ => jiff::tz::db().get(name).ok().filter(|zone| !zone.is_unknown()),
    };
    zone.ok_or("expected a zone such as Europe/Berlin, UTC, +05:30 or local".into())
}

/// Parses an offset such as `+2`, `-05`, `+5:30` or `+0530`.
fn parse_offset(text: &str) -> Option<Offset> {
    let (sign, size) = text.split_at(1);
    let has_one_digit_hour = size.split(':').next()?.len() % 2 == 1;
    let padded = format!("{sign}{}{size}", if has_one_digit_hour { "0" } else { "" });
    DateTimeParser::new().parse_time_zone(padded).ok()?.to_fixed_offset().ok()
}
