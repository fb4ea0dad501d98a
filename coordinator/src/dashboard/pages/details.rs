//! The champion, the failures and the settings.

use evoherd_shared::experiment::Plan;
use evoherd_shared::outcome::Outcome;
use maud::{Markup, html};
use serde_json::json;

use super::run;
use crate::dashboard::parts::{card, facts};
use crate::dashboard::text;
use crate::results::{Results, ResultsError};
use crate::store::RunKey;

/// The run at this place in an outcome's `runs`.
pub(crate) fn key_of(plan: &Plan, index: usize) -> RunKey {
    let seeds = &plan.seeds;
    RunKey { variant: (index / seeds.len()) as u32, seed: seeds[index % seeds.len()] }
}

pub(crate) fn run_name(plan: &Plan, run: RunKey) -> String {
    match &plan.variants[run.variant as usize].values {
        values if values.is_empty() => format!("seed {}", run.seed),
        values => format!("{}, seed {}", text::variant(values), run.seed),
    }
}

/// A run's best individual, decoded. `origin` says which run it is from.
pub(crate) fn champion(
    results: &Results,
    run: RunKey,
    origin: Markup,
) -> Result<Markup, ResultsError> {
    let Some(best) = results.reader().run(results.progress().id, run)?.tally.best else {
        return Ok(html! {});
    };
    let problem = results.problem(results.plan().variants[run.variant as usize].problem)?;
    let (genome, description) =
        (problem.write_genome(&best.genome), problem.describe(&best.genome, 0));
    let content = html! {
        p {
            "Fitness " b { (text::figure(best.reported())) }
            @if best.retested.is_some() { " on fresh seeds" }
            ", found in generation " (text::count(best.generation)) "."
        }
        pre.genome { (text::value(&genome, 4000)) }
        div.groups {
            @if genome.is_object() { (facts(&genome)) } @else { (facts(&problem.details(&best.genome, 0))) }
            @if !description.is_empty() { pre.description { (description) } }
        }
    };
    Ok(card("champion", "Champion", origin, content))
}

/// Failures with the same message are shown once.
pub(crate) fn failures(plan: &Plan, outcome: &Outcome, total: u64, has_links: bool) -> Markup {
    let failures = &outcome.failures;
    let alike =
        |index: usize| failures.iter().filter(move |each| each.message == failures[index].message);
    let is_first = |index: &usize| {
        alike(*index).next().is_some_and(|first| std::ptr::eq(first, &failures[*index]))
    };
    let content = html! {
        @for index in (0..failures.len()).filter(is_first) {
            @let (failure, others) = (&failures[index], alike(index).count() - 1);
            @let key = key_of(plan, failure.run);
            div.failure {
                p {
                    @if has_links { a href=(run::address(outcome.id, key)) { (run_name(plan, key)) } }
                    @else { (run_name(plan, key)) }
                    ", generation " (text::count(failure.generation)) ": " code { (text::value(&failure.genome, 200)) }
                    @if others > 0 { span.muted { " and " (others) " more" } }
                }
                pre { (failure.message) }
            }
        }
    };
    let shown = failures.len() as u64;
    let cut = html! { @if total > shown { span.note { "the first " (shown) " of " (text::count(total)) } } };
    html! { @if shown > 0 { (card("failures", "Failures", cut, content)) } }
}

pub(crate) fn settings(outcome: &Outcome) -> Markup {
    let settings = &outcome.settings;
    let seeds = settings["seeds"].as_array().map_or(&[][..], Vec::as_slice);
    // They rise, so they are 1 to N if the ends are.
    let seeds = match seeds {
        [first, .., last] if *first == 1 && *last == seeds.len() => json!(format!("1 to {last}")),
        _ => json!(seeds),
    };
    let general =
        json!({ "seeds": seeds, "record": settings["record"], "version": outcome.version });
    let content = html! {
        div.groups {
            @for table in ["problem", "algorithm"] { div { h3 { "[" (table) "]" } (facts(&settings[table])) } }
            div.stack {
                div { h3 { "[stop]" } (facts(&settings["stop"])) }
                @if settings["sweep"] != json!({}) { div { h3 { "[sweep]" } (facts(&settings["sweep"])) } }
                div { h3 { "Experiment" } (facts(&general)) }
            }
        }
    };
    card("settings", "Settings", "", content)
}
