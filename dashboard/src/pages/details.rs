//! The warnings, the champion and the settings.

use evoherd_coordinator::results::{Results, ResultsError, RunId};
use evoherd_shared::algorithm::GA_KEYS;
use evoherd_shared::declared::FITNESS;
use evoherd_shared::experiment::{Plan, plain};
use evoherd_shared::outcome::{Best, Outcome, RunOutcome};
use evoherd_shared::problems::Problem;
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::chart::palette::SERIES;
use crate::chart::swatch;
use crate::parts::{card, facts, prose, table};
use crate::text;

const MOST_DIFFERENCES: usize = 40;

/// The run at this place in an outcome's `runs`.
pub(crate) fn key_of(plan: &Plan, index: usize) -> RunId {
    let seeds = &plan.seeds;
    RunId { variant: (index / seeds.len()) as u32, seed: seeds[index % seeds.len()] }
}

pub(crate) fn run_name(plan: &Plan, run: RunId) -> String {
    match &plan.variants[run.variant as usize].values {
        values if values.is_empty() => format!("seed {}", run.seed),
        values => format!("{}, seed {}", text::variant(values), run.seed),
    }
}

pub(crate) fn notes(notes: &[String]) -> Markup {
    html! { @if !notes.is_empty() { div.notice #notes { @for note in notes { p { (prose(note)) } } } } }
}

pub(crate) fn warnings(warnings: &[String]) -> Markup {
    html! {
        @if !warnings.is_empty() {
            div.notice.warnings #warnings { @for warning in warnings { p { b { "Warning: " } (prose(warning)) } } }
        }
    }
}

/// A run's best individual, decoded, and its solution if that is another genome. `origin` says
/// which run it is from.
pub(crate) fn champion(
    results: &Results,
    run: RunId,
    origin: Markup,
) -> Result<Markup, ResultsError> {
    let outcome = results.run(run)?;
    let (Some(best), Some(packed)) = (outcome.best, results.run_details(run)?.champion) else {
        return Ok(html! {});
    };
    let problem = results.problem_of(run)?;
    let name = problem.declared().first_name();
    let content = html! {
        (individual("", name, &best))
        (meaning(&*problem, &packed.genome, &best.genome))
        @if let Some(solution) = outcome.solution.filter(|solution| solution.genome != best.genome) {
            h3 #solution { "Solution" }
            (individual("Another genome first solved the problem. ", name, &solution))
        }
    };
    // No solution of a front is the best, so this one is called what it is.
    let is_extreme = problem.declared().has_front() && best.feasible;
    let title = if is_extreme { &format!("Best in {}", text::line(name, 40)) } else { "Champion" };
    Ok(card("champion", title, origin, content))
}

/// What a problem says of a genome, which is given packed and as results write it.
pub(crate) fn meaning(problem: &dyn Problem, packed: &[u8], written: &Value) -> Markup {
    let description = problem.describe(packed, 0);
    html! {
        @if written.is_object() { (facts(&readable(written.clone()))) } @else { (facts(&readable(problem.details(packed, 0)))) }
        @if !description.is_empty() { pre { (description) } }
    }
}

/// Some of an individual's values, with its broken constraints marked.
pub(crate) fn values<'a>(
    best: &Best,
    values: impl Iterator<Item = (&'a str, Option<f64>)>,
) -> Markup {
    html! {
        dl.facts { @for (name, value) in values {
            @let is_broken = best.broken.iter().any(|broken| broken == name);
            div { dt { (name) } dd.bad[is_broken] { (text::figure(value)) @if is_broken { " (broken)" } } }
        } }
    }
}

fn individual(opening: &str, objective: &str, best: &Best) -> Markup {
    let others = || best.declared_values().filter(|(name, _)| *name != objective);
    html! {
        p {
            (opening) @if objective == FITNESS { "Fitness" } @else { (objective) }
            " " b { (text::figure(best.fitness)) }
            @if let Some(words) = best.qualification() { " " span.bad[best.is_doubtful()] { "(" (words) ")" } }
            ", found in generation " (text::count(best.generation)) "."
            @if !best.feasible {
                " " span.bad { "It is infeasible, with a violation of " (text::figure(best.violation)) "." }
            }
        }
        @if others().next().is_some() { (values(best, others())) }
        pre.genome { (text::line(&plain(&best.genome), 4000)) }
    }
}

/// A run's best fitness, for a table or a tile.
pub(super) fn best_fitness(run: &RunOutcome) -> Markup {
    html! {
        @match &run.best {
            Some(best) => {
                (text::figure(best.fitness))
                @if !best.feasible { " " span.badge.failed { "infeasible" } }
                @if best.unscored_samples > 0 {
                    " " span.badge.failed { (text::counted(best.unscored_samples.into(), "unscored sample")) }
                } @else if best.is_doubtful() {
                    " " span.badge.paused { "not retested" }
                }
            }
            None if run.infeasible > 0 => span.badge.paused { "nothing feasible" },
            None => (text::NONE),
        }
    }
}

/// Numbers are rounded. A list of records, such as laps with their paths, is left to the description.
fn readable(mut details: Value) -> Value {
    for value in details.as_object_mut().into_iter().flat_map(|details| details.values_mut()) {
        if value[0].is_object() {
            *value = Value::Null;
        }
    }
    round(&mut details);
    details
}

fn round(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(table) => table.values_mut().for_each(round),
        _ if value.is_f64() => *value = text::figure(value.as_f64()).into(),
        _ => {}
    }
}

/// What all variants share, and then what differs among those that are `shown`.
pub(crate) fn settings(outcome: &Outcome, shown: &[usize]) -> Markup {
    let settings = &outcome.settings;
    let seeds = settings["seeds"].as_array().map_or(&[][..], Vec::as_slice);
    // Seeds are distinct and sorted, so they are 1 to N if the first is 1 and the last is N.
    let seeds = match seeds {
        [first, .., last] if *first == 1 && *last == seeds.len() => json!(format!("1 to {last}")),
        _ => json!(seeds),
    };
    let general =
        json!({ "seeds": seeds, "record": settings["record"], "version": outcome.version });
    let kind = &settings["algorithm"]["kind"];
    let variants = shown.iter().map(|variant| {
        let own = &settings["variants"][variant];
        without_idle_keys(own, own.get("algorithm.kind").unwrap_or(kind))
    });
    let content = html! {
        div.groups {
            div { h3 { "[problem]" } (facts(&settings["problem"])) }
            div { h3 { "[algorithm]" } (facts(&without_idle_keys(&settings["algorithm"], kind))) }
            div.stack {
                div { h3 { "[stop]" } (facts(&settings["stop"])) }
                @if settings["sweep"] != json!({}) { div { h3 { "[sweep]" } (facts(&settings["sweep"])) } }
                div { h3 { "Experiment" } (facts(&general)) }
            }
        }
        (differences(&Vec::from_iter(variants)))
    };
    card("settings", "Settings", "", content)
}

/// Results list the GA's keys for random search too, although it reads none of them.
fn without_idle_keys(settings: &Value, kind: &Value) -> Value {
    let mut settings = settings.clone();
    if let Some(keys) = settings.as_object_mut().filter(|_| kind == "random") {
        keys.retain(|key, _| !GA_KEYS.contains(&key.trim_start_matches("algorithm.")));
    }
    settings
}

/// A table of the settings in which variants differ. A swept profile changes more keys than the one
/// that is swept.
fn differences(variants: &[Value]) -> Markup {
    let mut keys = Vec::new();
    for key in variants.iter().filter_map(|own| own.as_object()).flat_map(|own| own.keys()) {
        if keys.len() < MOST_DIFFERENCES && !keys.contains(&key.as_str()) {
            keys.push(key);
        }
    }
    let rows = html! {
        @for (own, colour) in variants.iter().zip(SERIES.into_iter().cycle()) {
            tr {
                td { (swatch(colour)) }
                @for key in &keys {
                    td { @match &own[key] {
                        Value::Null => (text::NONE),
                        value => code { (text::value(value, 80)) }
                    } }
                }
            }
        }
    };
    let names = keys.iter().map(|key| key.strip_prefix("algorithm.").unwrap_or(key));
    let headings = Vec::from_iter(["Variant"].into_iter().chain(names));
    html! { @if !keys.is_empty() { (table(&headings, rows)) } }
}
