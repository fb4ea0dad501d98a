//! The tables that compare variants. `docs/statistics.md` says how to read them.

use evoherd_coordinator::results::SIGNIFICANCE_LEVEL;
use evoherd_shared::experiment::Plan;
use evoherd_shared::method::Aim;
use evoherd_shared::outcome::{Comparison, Outcome};
use maud::{Markup, html};

use super::quality::{self, aim_of, objective_of};
use crate::chart::palette::SERIES;
use crate::chart::swatch;
use crate::parts::{card, label, table};
use crate::text;

const MOST_ALGORITHMS: usize = 100;

/// Sorts by problem, and within a problem from the leader down. Variants without a finished run
/// come last.
pub(super) fn sort_best_first(variants: &mut [usize], plan: &Plan, outcome: &Outcome) {
    let problem = |variant: usize| plan.variants[variant].problem;
    variants.sort_by(|&a, &b| {
        let direction = plan.problem_of(a).direction;
        let within = || outcome.summary[a].best_first(&outcome.summary[b], direction);
        problem(a).cmp(&problem(b)).then_with(within)
    });
}

pub(crate) fn title(plan: &Plan) -> &'static str {
    if plan.variants.len() > 1 { "Comparison" } else { "Summary" }
}

/// Each row has the colour of its curve. `link` leads to a variant's runs, and `seeds` counts them.
pub(crate) fn variants(
    plan: &Plan,
    outcome: &Outcome,
    shown: &[usize],
    link: impl Fn(usize) -> Option<String>,
    seeds: impl Fn(usize) -> usize,
) -> Markup {
    let summaries = || shown.iter().map(|&variant| (variant, &outcome.summary[variant]));
    let has_gap = summaries().any(|(_, summary)| summary.optimum.is_some());
    let has_infeasible = summaries().any(|(_, summary)| summary.infeasible > 0);
    let has_target = summaries().any(|(_, summary)| summary.target.is_some());
    let is_solvable = summaries().any(|(_, summary)| summary.solvable);
    let is_compared = plan.variants.len() > plan.problems.len();
    let objective = objective_of(plan, shown.iter().copied());
    let aims = || shown.iter().map(|variant| aim_of(plan, *variant));
    let aim = aims().next().filter(|first| aims().all(|aim| aim == *first));
    let has_coverage = aims().any(|aim| aim == Aim::Archive);
    // What the figures are of is said once below the table, unless it differs between the rows.
    let basis = |variant: usize| match (aim_of(plan, variant), &outcome.summary[variant].reference)
    {
        (Aim::Best, _) => format!("Best {objective}"),
        (aim, reference) if reference.is_empty() => quality::names(aim)[1].to_owned(),
        (aim, reference) => {
            format!("{} (counted from {})", quality::names(aim)[1], quality::reference(reference))
        }
    };
    let common = shown.first().map(|first| basis(*first));
    let common = common.filter(|first| shown.iter().all(|variant| basis(*variant) == *first));
    let median = match aim {
        Some(Aim::Best) | None => "#Median".to_owned(),
        Some(aim) => format!("#Median {}", quality::names(aim)[0]),
    };
    let mut headings = vec!["Variant", "#Finished", &median, "#Quartiles", "#Best"];
    headings.extend(common.is_none().then_some("Figures are of"));
    headings.extend(has_coverage.then_some("#Median coverage"));
    headings.extend(has_gap.then_some("#Gap"));
    headings.extend(has_infeasible.then_some("#Median violation"));
    headings.extend(["#Reached (95 % interval)", "#Half reached by"].iter().filter(|_| has_target));
    headings.extend(["#Solved (95 % interval)", "#Half solved by"].iter().filter(|_| is_solvable));
    headings.extend(VERDICT.iter().filter(|_| is_compared));
    let rows = html! {
        @for ((variant, summary), colour) in summaries().zip(SERIES.into_iter().cycle()) {
            @let name = label(&text::variant(&summary.variant));
            tr id={ "variant-" (variant) } {
                // A phone shows the verdict here too, since its column is out of sight there.
                td.words data-verdict=[summary.comparison.as_ref().map(|own| &own.verdict)] {
                    (swatch(colour))
                    @match link(variant) { Some(address) => a href=(address) { (name) }, None => (name) }
                }
                td.number {
                    (text::count(summary.runs)) " / " (text::count(seeds(variant) as u64))
                    @if summary.failed > 0 { span.bad { ", " (text::count(summary.failed)) " failed" } }
                    @if summary.unscored > 0 { span.bad { ", " (text::count(summary.unscored)) " unscored" } }
                    @if summary.infeasible > 0 { span.bad { " (" (text::count(summary.infeasible)) " infeasible)" } }
                }
                td.number { b { (text::figure(summary.median)) } }
                td.number { @match summary.quartiles.filter(|_| summary.runs > 1) {
                    Some([low, high]) => { (text::figure(low)) " to " (text::figure(high)) }
                    None => (text::NONE),
                } }
                td.number { (text::figure(summary.best)) }
                @if common.is_none() { td.words { (basis(variant)) } }
                @if has_coverage { td.number { (quality::coverage(summary.coverage)) } }
                @if has_gap { td.number { (text::figure(summary.gap)) } }
                @if has_infeasible { td.number { (text::figure(summary.median_violation)) } }
                @if has_target {
                    (share(summary.reached_share.zip(summary.reached_interval)))
                    td.number { @match summary.evaluations_to_target[1] {
                        Some(evaluations) => (text::counted(evaluations as u64, "evaluation")),
                        None => (text::NONE),
                    } }
                }
                @if is_solvable {
                    (share(summary.solved_share.zip(summary.solved_interval).filter(|_| summary.solvable)))
                    td.number { @match summary.generations_to_solve[1] {
                        Some(generation) => { "generation " (text::count(generation as u64)) }
                        None => (text::NONE),
                    } }
                }
                @if is_compared { (verdict(summary.comparison.as_ref())) }
            }
        }
    };
    html! {
        (table(&headings, rows))
        @if summaries().any(|(_, summary)| summary.unscored > 0) {
            p.note {
                "An unscored run found nothing feasible, or its champion breaks a constraint or has "
                "no score on some fresh seeds. It ranks last, and a figure that falls on it is left out."
            }
        }
        @if is_compared || aim != Some(Aim::Best) {
            p.note {
                (common.as_deref().unwrap_or("Figures")) " of the finished runs."
                @if is_compared {
                    " Each variant is tested against the leader of its problem, seed by seed, and p "
                    "has Holm's correction."
                }
                @if summaries().any(|(_, summary)| summary.is_race()) {
                    " Reaching the target counts first, then fewer evaluations, and then " (objective) "."
                }
                @if let Some(needed) = shown.first().and_then(|first| seeds_lacking(outcome, *first)) {
                    " " b { "No difference can be clear with fewer than " (needed) " seeds." }
                }
            }
        }
    }
}

/// The fewest seeds that could give a clear verdict on a variant's problem, if no rival has so many.
fn seeds_lacking(outcome: &Outcome, variant: usize) -> Option<u64> {
    let leader = outcome.summary[variant].comparison.as_ref()?.leader;
    let all = outcome.summary.iter().filter_map(|summary| summary.comparison.as_ref());
    let tests = Vec::from_iter(all.filter(|own| own.leader == leader && own.p_value.is_some()));
    // The least p of n pairs is 2 / 2ⁿ, and Holm's correction multiplies it by the number of tests.
    let least_p = |pairs: i32| tests.len() as f64 * 0.5_f64.powi(pairs - 1);
    let needed = (1..64).find(|pairs| least_p(*pairs) < SIGNIFICANCE_LEVEL)? as u64;
    (tests.iter().map(|own| own.pairs).max()? < needed).then_some(needed)
}

pub(crate) fn overall(outcome: &Outcome) -> Markup {
    let mut algorithms = Vec::from_iter(&outcome.overall);
    algorithms.sort_by(|a, b| a.mean_rank.total_cmp(&b.mean_rank));
    let rows = html! {
        @for each in algorithms.iter().take(MOST_ALGORITHMS) {
            tr {
                td.words { (label(&text::variant(&each.variant))) }
                td.number { (text::count(each.problems)) }
                td.number { b { (text::significant(each.mean_rank, 3)) } }
                (verdict(Some(&each.comparison)))
            }
        }
    };
    let headings = [["Algorithm", "#Problems", "#Mean rank"], VERDICT].concat();
    let cut = html! {
        @if algorithms.len() > MOST_ALGORITHMS {
            span.note { "the best " (MOST_ALGORITHMS) " of " (algorithms.len()) }
        }
    };
    html! { @if !algorithms.is_empty() { (card("overall", "Over all problems", cut, table(&headings, rows))) } }
}

/// A share with its interval.
fn share(figures: Option<(f64, [f64; 2])>) -> Markup {
    html! {
        td.number { @match figures {
            Some((share, [low, high])) => {
                (text::percent(share))
                span.muted { (format!(" ({:.0}–{:.0})", 100.0 * low, 100.0 * high)) }
            }
            None => (text::NONE),
        } }
    }
}

const VERDICT: [&str; 3] = ["Verdict", "#p", "#Effect"];

fn verdict(comparison: Option<&Comparison>) -> Markup {
    let figure =
        |number: Option<f64>| number.map_or(text::NONE.to_owned(), |n| text::significant(n, 2));
    html! {
        td { @match comparison.map(|comparison| comparison.verdict.as_str()) {
            Some(verdict) => span.badge.finished[verdict == "leader"]
                .paused[verdict.starts_with("worse")] { (verdict) },
            None => (text::NONE),
        } }
        td.number { (figure(comparison.and_then(|comparison| comparison.p_value))) }
        td.number { (figure(comparison.and_then(|comparison| comparison.effect))) }
    }
}
