//! A pool's outcomes over time, as stacked columns. Widths are percentages, so that it fits any screen with no script.

use maud::{Markup, html};

use super::paging::CURSORS;
use super::text::{compact, counted, number};
use super::visit::Visit;
use super::widgets::{card, empty};
use crate::clock::{Millis, Timestamp};
use crate::store::{Db, Result};

const HEIGHT: f64 = 120.0;

struct Range {
    name: &'static str,
    said: &'static str,
    /// Of each column.
    minutes: i64,
    columns: i64,
    /// How a tick is written.
    pattern: &'static str,
}

const RANGES: [Range; 3] = [
    Range { name: "1h", said: "hour", minutes: 1, columns: 60, pattern: "%H:%M" },
    Range { name: "24h", said: "24 hours", minutes: 30, columns: 48, pattern: "%H:%M" },
    Range { name: "14d", said: "14 days", minutes: 360, columns: 56, pattern: "%b %-d" },
];

pub fn outcomes(db: &Db, visit: &Visit, pool: &str) -> Result<Markup> {
    let asked = visit.query.read_with("range", |name| RANGES.iter().find(|range| range.name == name))?;
    let range = asked.unwrap_or(&RANGES[1]);
    let columns = db.outcomes_over_time(pool, range.minutes, range.columns)?;
    let others = visit.query.without(CURSORS).without(&["range"]);
    let choices = html! { nav.segments aria-label="Time range" { @for Range { name, .. } in &RANGES {
        a href=(others.clone().with("range", name).on(visit.uri.path())) aria-current=[(*name == range.name).then_some("true")] { (name) }
    } } };
    let body = match columns.iter().map(|(_, done, errors)| done + errors).max() {
        Some(tallest @ 1..) => draw(visit, range, &columns, scale_for(tallest)),
        _ => empty(&format!("Nothing finished in the last {}", range.said), "items are counted here as they end."),
    };
    Ok(card("Outcomes", choices, body))
}

/// The least round number, with a whole half, that `tallest` fits under.
fn scale_for(tallest: i64) -> i64 {
    let unit = 10_i64.pow(tallest.ilog10());
    [10, 15, 20, 30, 40, 60, 80, 100]
        .map(|tenths| unit * tenths / 10)
        .into_iter()
        .find(|top| *top >= tallest && top % 2 == 0)
        .unwrap_or(tallest)
}

fn draw(visit: &Visit, range: &Range, columns: &[(Millis, i64, i64)], top: i64) -> Markup {
    let percent = |columns_in: f64| format!("{:.2}%", 100.0 * columns_in / columns.len() as f64);
    // One error among thousands still shows.
    let height = |count: i64| if count == 0 { 0.0 } else { (HEIGHT * count as f64 / top as f64).round().max(2.0) };
    let (done, errors) = columns.iter().fold((0, 0), |(done, errors), column| (done + column.1, errors + column.2));
    let tick_every = columns.len() / 4;
    html! { figure.chart {
        div.scale aria-hidden="true" { span { (compact(top)) } span { (compact(top / 2)) } span { "0" } }
        svg height=(HEIGHT) aria-hidden="true" {
            defs { pattern #stripes width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                rect.errors width="5" height="5" {}
                path.stripe d="M1 0v5" {}
            } }
            @for y in [0.0, HEIGHT / 2.0, HEIGHT] { line x2="100%" y1=(y + 0.5) y2=(y + 0.5) {} }
            @for (position, &(at, done, errors)) in columns.iter().enumerate() { g.column {
                @let (x, width) = (percent(position as f64 + 0.12), percent(0.76));
                title { (visit.clock(Timestamp(at), "%b %-d, %H:%M")) ": " (number(done)) " done, " (counted(errors, "error")) }
                rect x=(x) width=(width) height=(HEIGHT) {}
                rect.done x=(x) width=(width) y=(HEIGHT - height(done)) height=(height(done)) {}
                rect fill="url(#stripes)" x=(x) width=(width) y=(HEIGHT - height(done) - height(errors)) height=(height(errors)) {}
            } }
        }
        svg.ticks height="16" aria-hidden="true" {
            @for (position, (at, ..)) in columns.iter().enumerate().skip(tick_every / 2).step_by(tick_every) {
                text x=(percent(position as f64 + 0.5)) y="12" { (visit.clock(Timestamp(*at), range.pattern)) }
            }
        }
        figcaption {
            span { svg height="10" aria-hidden="true" { rect.done width="10" height="10" rx="2" {} } (number(done)) " done" }
            span { svg height="10" aria-hidden="true" { rect fill="url(#stripes)" width="10" height="10" rx="2" {} } (counted(errors, "error")) }
            span.zero { "in the last " (range.said) }
        }
    } }
}
