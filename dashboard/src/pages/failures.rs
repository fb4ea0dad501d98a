//! Failed evaluations and failed tries, by their cause.

use evoherd_coordinator::results::{Results, ResultsError, RunId};
use maud::{Markup, html};

use super::details::run_name;
use super::run;
use crate::parts::card;
use crate::text;

const MOST_CAUSES: usize = 10;

/// Those of one run, or else of all. There are `total` of them.
pub(crate) fn evaluations(
    results: &Results,
    (run, total): (Option<RunId>, u64),
    has_links: bool,
) -> Result<Markup, ResultsError> {
    let (id, plan, groups) = (results.progress().id, results.plan(), results.failure_groups(run)?);
    let read = groups.iter().map(|group| group.count).sum();
    let content = html! {
        @for group in groups.iter().take(MOST_CAUSES) {
            div.failure {
                p {
                    b { @if total > read { "At least " } (text::counted(group.count, "failure")) } ", the first in "
                    @if has_links { a href=(run::address(id, group.run)) { (run_name(plan, group.run)) } }
                    @else { (run_name(plan, group.run)) }
                    ", generation " (text::count(group.generation)) ": "
                    code { (text::genome(&group.genome, 200)) }
                }
                pre { (group.message) }
            }
        }
        @if let more @ 1.. = groups.len().saturating_sub(MOST_CAUSES) {
            p.note { "There " @if more == 1 { "is " } @else { "are " } (text::counted(more as u64, "rarer cause")) "." }
        }
    };
    let note = html! {
        span.note {
            "by cause"
            @if total > read {
                ", among " (text::count(read)) " of " (text::count(total)) ", since a run keeps only its first"
            }
        }
    };
    Ok(html! { @if read > 0 { (card("failures", "Failures", note, content)) } })
}

/// The first failed try of each cause. A try may fail through no fault of its genome.
pub(crate) fn tries(causes: &[String]) -> Markup {
    let content = html! { @for cause in causes { div.failure { pre { (cause) } } } };
    let note =
        html! { span.note { "the first of each cause, whether or not a genome was to blame" } };
    html! { @if !causes.is_empty() { (card("failed-tries", "Failed tries", note, content)) } }
}
