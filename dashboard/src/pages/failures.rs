//! Failed evaluations and failed tries, by their cause.

use evoherd_coordinator::results::{FailureGroup, Results, ResultsError, RunId};
use maud::{Markup, html};

use super::details::run_name;
use super::run;
use crate::parts::card;
use crate::text;

const MOST_CAUSES: usize = 10;

/// The failed evaluations of all runs, and then the failed tries that have other causes.
pub(crate) fn of_experiment(results: &Results, has_links: bool) -> Result<Markup, ResultsError> {
    let (progress, groups) = (results.progress(), results.failure_groups(None)?);
    let is_shown = |cause: &str| groups.iter().take(MOST_CAUSES).any(|own| own.has_cause_of(cause));
    let others = Vec::from_iter(progress.failure_causes.iter().filter(|cause| !is_shown(cause)));
    Ok(html! { (evaluations(results, &groups, progress.failures, has_links)) (tries(&others)) })
}

/// The failed evaluations of one run, which has had `total` of them.
pub(super) fn of_run(results: &Results, run: RunId, total: u64) -> Result<Markup, ResultsError> {
    Ok(evaluations(results, &results.failure_groups(Some(run))?, total, false))
}

fn evaluations(results: &Results, groups: &[FailureGroup], total: u64, has_links: bool) -> Markup {
    let (id, plan) = (results.progress().id, results.plan());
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
                ", among " (text::count(read)) " of " (text::count(total)) ", since a run keeps only its first few"
            }
        }
    };
    html! { @if read > 0 { (card("failures", "Failures", note, content)) } }
}

/// The first failed try of each cause. A try may fail through no fault of its genome.
fn tries(causes: &[&String]) -> Markup {
    let content = html! { @for cause in causes { div.failure { pre { (cause) } } } };
    let note =
        html! { span.note { "the first of each cause, whether or not a genome was to blame" } };
    html! { @if !causes.is_empty() { (card("failed-tries", "Failed tries", note, content)) } }
}
