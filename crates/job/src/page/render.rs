//! Renders the report page. `maud` escapes all interpolated text, and the page's Content Security
//! Policy forbids scripts.

use std::time::{Duration, SystemTime};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use mrtools_io::Meter;
use mrtools_record::stats::Stats;
use mrtools_record::{Result, show};

use crate::report::Report;
use crate::status::{Activity, JobStatus, StatusRecord};

/// Longer lists are cut, so that the page stays quick to write and to read.
const MOST_ROWS: usize = 200;

/// The state of the job that the page shows.
#[derive(Clone, Copy)]
pub enum JobState<'a> {
    Running,
    Interrupted,
    Ended(&'a Result<Report>),
}

/// Returns the page's HTML. `reduces` adds a progress bar for the reduce phase.
pub fn render(status: &JobStatus, state: JobState<'_>, reduces: bool) -> String {
    let Some(notes) = status.notes.as_ref().map(|notes| notes.lock()) else {
        return String::new();
    };
    let (word, report) = match state {
        JobState::Running => ("running", None),
        JobState::Interrupted => ("interrupted", None),
        JobState::Ended(Ok(report)) => ("succeeded", Some(report)),
        JobState::Ended(Err(_)) => ("failed", None),
    };
    let name = show::visible(status.name().as_bytes());
    let elapsed = status.elapsed();
    let progress = |label: &str, meter: &Meter| {
        let percent = if report.is_some() { Some(100) } else { meter.percent() };
        let shown = percent.map_or("".into(), |percent| format!("{percent}%"));
        bar_row(html! { (label) }, label, 0.0, percent.unwrap_or(0) as f64 / 100.0, &shown)
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if let JobState::Running = state { meta http-equiv="refresh" content="2"; }
                title { (name) ": " (word) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (name) }
                p {
                    span #status class=(word) { (word) }
                    span.faint {
                        " · began " (utc(status.began, "%F %T UTC")) " · " (seconds(elapsed))
                        @if let JobState::Running = state { " so far, at " (utc(SystemTime::now(), "%T")) }
                    }
                }
                @if let JobState::Ended(Err(error)) = state { pre #error { (error) } }
                @for warning in report.iter().flat_map(|report| &report.warnings) { p { "Warning: " (warning) } }
                h2 { "Progress" }
                table #progress {
                    (progress("map", &status.meters.map))
                    @if reduces { (progress("reduce", &status.meters.reduce)) }
                }
                (failures(&notes))
                (top_keys(&notes))
                (timeline(&notes, elapsed))
                (partitions(&notes))
                (counters(report.map_or(&notes.stats, |report| &report.stats)))
                @if !notes.inputs.is_empty() {
                    h2 { "Inputs" }
                    ul #inputs { @for input in notes.inputs.iter().take(MOST_ROWS) { li { (input) } } }
                    (left_out(notes.inputs.len()))
                }
            }
        }
    };
    page.into_string()
}

fn utc(time: SystemTime, format: &str) -> String {
    jiff::Timestamp::try_from(time).unwrap_or_default().strftime(format).to_string()
}

fn seconds(time: Duration) -> String {
    format!("{:.*} s", if time.as_secs() < 10 { 3 } else { 1 }, time.as_secs_f64())
}

/// Renders a note on how many of `count` rows are not shown, if any.
fn left_out(count: usize) -> Markup {
    html! { @if count > MOST_ROWS { p.faint { (count - MOST_ROWS) " more are not shown." } } }
}

/// Renders a table row with a label, a bar and a figure. `start` and `length` are fractions of the
/// full width.
fn bar_row(label: Markup, class: &str, start: f64, length: f64, figure: &str) -> Markup {
    let style = format!(
        "margin-left: min({:.2}%, 100% - 2px); width: {:.2}%",
        100.0 * start,
        100.0 * length
    );
    html! {
        tr {
            th scope="row" { (label) }
            td { div.track { @if length > 0.0 { div class={ "bar " (class) } style=(style) {} } } }
            td.number { (figure) }
        }
    }
}

fn failures(notes: &StatusRecord) -> Markup {
    let failed = Vec::from_iter(
        notes.activities.iter().filter_map(|activity| Some((activity, activity.failure.as_ref()?))),
    );
    html! {
        @if !failed.is_empty() {
            h2 { "Failed attempts" }
            div #failures {
                @for (activity, why) in failed.iter().take(MOST_ROWS) {
                    p { (activity.name) " " small { (activity.subject) } }
                    pre { (why) }
                }
            }
            (left_out(failed.len()))
        }
    }
}

fn top_keys(notes: &StatusRecord) -> Markup {
    let top_keys = notes.top_keys.as_slice();
    let largest = top_keys.iter().map(|top| top.number.abs()).fold(0.0, f64::max);
    let label = |key: &[u8]| {
        let fields = key.split(|&byte| byte == b'\t').map(show::visible);
        html! { (itertools::join(fields, " · ")) }
    };
    html! {
        @if !top_keys.is_empty() {
            h2 { "Top keys" }
            table #top {
                @for top in top_keys {
                    @let class = if top.number < 0.0 { "failed" } else { "map" };
                    (bar_row(label(&top.key), class, 0.0, top.number.abs() / largest, &show::visible(&top.printed)))
                }
            }
        }
    }
}

fn timeline(notes: &StatusRecord, now: Duration) -> Markup {
    let took = |activity: &Activity| activity.end.unwrap_or(now).saturating_sub(activity.start);
    // If there are too many, keep those that are still running or took longest.
    let mut shown = Vec::from_iter(&notes.activities);
    shown.sort_by_key(|activity| (activity.end.is_some(), std::cmp::Reverse(took(activity))));
    shown.truncate(MOST_ROWS);
    shown.sort_by_key(|activity| activity.start);
    html! {
        @if !shown.is_empty() {
            h2 { "Tasks" }
            table #tasks {
                @for activity in shown {
                    @let class = if activity.failure.is_some() { "failed".into() } else { activity.kind.to_string() };
                    @let label = html! { (activity.name) " " small { (activity.subject) @if !activity.status.is_empty() { " · " (activity.status) } } };
                    (bar_row(label, &class, activity.start.div_duration_f64(now), took(activity).div_duration_f64(now), &seconds(took(activity))))
                }
            }
            (left_out(notes.activities.len()))
        }
    }
}

fn partitions(notes: &StatusRecord) -> Markup {
    let sizes = &notes.partitions;
    let largest = sizes.iter().copied().max().unwrap_or(0) as f64;
    let total = sizes.iter().sum::<u64>() as f64;
    html! {
        @if sizes.len() > 1 && total > 0.0 {
            h2 { "Partitions" }
            p.faint { (format!("Skew: the largest is {:.2} times the mean.", largest * sizes.len() as f64 / total)) }
            table #partitions {
                @for (index, &size) in sizes.iter().enumerate().take(MOST_ROWS) {
                    (bar_row(html! { "partition " (index) }, "reduce", 0.0, size as f64 / largest, &show::counted(size, "byte")))
                }
            }
            (left_out(sizes.len()))
        }
    }
}

fn counters(stats: &Stats) -> Markup {
    let counters = stats.named();
    html! {
        @if counters.count() > 0 {
            h2 { "Counters" }
            table #counters {
                colgroup { col; col.number; }
                @for (group, counts) in counters.groups() {
                    tr.group { th colspan="2" { (show::visible(group.as_bytes())) } }
                    @for (name, count) in counts {
                        tr { th scope="row" { (show::visible(name.as_bytes())) } td.number { (count) } }
                    }
                }
            }
        }
    }
}
