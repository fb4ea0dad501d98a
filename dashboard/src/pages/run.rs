//! One run: its history, its replay, its champion, and where its time went.

use axum::extract::{Path, State};
use evoherd_coordinator::results::{
    Generation, MethodFigure, Results, ResultsError, RunDetails, RunId,
};
use evoherd_shared::declared::FITNESS;
use evoherd_shared::experiment::Record;
use evoherd_shared::method::Aim;
use evoherd_shared::outcome::RunOutcome;
use evoherd_shared::problems::Kind;
use evoherd_shared::scores::Columns;
use http::Uri;
use maud::{Markup, html};
use serde_json::json;

use super::analysis::{NO_DIVERSITY, NOISY_SCORES, NOTHING_YET, SHORT};
use super::quality::{self, Charts, Curve, aim_of, objective_of};
use super::{details, failures, genes, lineage};
use crate::chart::lines::{self, Axes, Line};
use crate::chart::palette::SERIES;
use crate::chart::{figure, waterfall};
use crate::growth::Growth;
use crate::layout::{Page, Section};
use crate::parts::{badge, card, error_count, prose, tile};
use crate::solutions::{self, Keeper, Recent};
use crate::{DashboardState, PageError, curves, number, renders, replay, text};

pub(crate) fn address(id: u64, run: RunId) -> String {
    format!("/experiments/{id}/runs/{}/{}", run.variant, run.seed)
}

pub(crate) async fn page(
    State(dashboard): DashboardState,
    Path((id, variant, seed)): Path<(String, String, String)>,
    uri: Uri,
) -> Result<Page, PageError> {
    let run = RunId { variant: number(&variant)?, seed: number(&seed)? };
    let progress = dashboard.progress(&id).await?;
    let shared = dashboard.clone();
    let traces = dashboard.traces_link(progress.id, Some(run));
    let render = move |results: &Results| stored(results, &shared.recent, run, &traces);
    let content = renders::stored(&dashboard, &uri, &progress, render).await?;
    Ok(dashboard.page(
        Section::Experiments,
        &format!("Seed {} · {}", run.seed, progress.name),
        content,
    ))
}

fn stored(
    results: &Results,
    recent: &Recent,
    run: RunId,
    traces: &Markup,
) -> Result<Markup, ResultsError> {
    let (id, plan, outcome) = (results.progress().id, results.plan(), results.run(run)?);
    let RunDetails { generations: scored, champion, time, .. } = results.run_details(run)?;
    let (stop, problem) =
        (&plan.variants[run.variant as usize].stop, plan.problem_of(run.variant as usize));
    let is_solvable = stop.solved || Kind::of(&problem.table).is_ok_and(Kind::has_solutions);
    let generations = curves::thinned(scored);
    let rows = results.history_at(run, &generations)?;
    let history = Vec::from_iter(generations.iter().map(|at| *at as f64).zip(rows));
    let thinning = match history.len() as u64 {
        shown if shown < scored => {
            format!("{shown} of {} generations are drawn.", text::count(scored))
        }
        _ => String::new(),
    };
    let time = waterfall::chart(time, scored).ok_or(NOTHING_YET);
    let time_note = "The mean of this run's generations. Queue, wire and simulation are those of \
                     the batch that came back last. Storing goes on beside the next generations.";
    let variant = run.variant as usize;
    let (aim, objective) = (aim_of(plan, variant), objective_of(plan, [variant]));
    let name = details::run_name(plan, run);
    let curve = Curve { variant, name, colour: SERIES[0], growth: Growth::of_run(results, run)? };
    let leading = html! {
        @if aim != Aim::Best { (quality::tiles(plan, &curve, outcome.evaluations)) }
        @if aim != Aim::Front { (best_tile(&outcome, &objective)) }
    };
    let history_title =
        if objective == FITNESS { "History".to_owned() } else { format!("History of {objective}") };
    let luck = if problem.champion_samples().is_some() { NOISY_SCORES } else { "" };
    let history_note = format!("{thinning}{luck}");
    let player = replay::player(results, run, &[run])?;
    let columns = problem.declared.columns();
    let has_violation = !problem.declared.constraints.is_empty()
        && history
            .iter()
            .any(|(_, row)| least_violation(row, columns).is_some_and(|own| own > 0.0));
    let is_champion_beside = player.is_none() && !has_violation;
    let champion_card = details::champion(results, run, html! {})?;
    Ok(html! {
        div.heading #heading {
            h1 { a href={ "/experiments/" (id) } { bdi { (plan.name) } } " / " (details::run_name(plan, run)) }
            (badge(outcome.state))
            (links(&plan.seeds, id, run, traces))
        }
        @if let Some(message) = &outcome.message { p.notice #message { (prose(message)) } }
        (tiles(leading, &outcome, stop.target, is_solvable))
        (details::warnings(&results.warnings_of(run)?))
        (solutions::section(results, (run, html! {}), &[], Keeper::Dashboard(recent))?)
        @if aim != Aim::Best { (growth(results, aim, &curve)?) }
        div.columns #lead {
            (figure(("history", &history_title), "", fitness(&history, &objective), &history_note))
            @if has_violation {
                (figure(("violation", "Violation"), "", violation(&history, columns),
                    "It is 0 where a generation has a feasible genome. Only those are in the history."))
            }
            @if let Some(player) = player { (card("replay", "Replay", "", player)) }
            @if is_champion_beside { (champion_card) }
        }
        @if !is_champion_beside { (champion_card) }
        (failures::of_run(results, run, outcome.failures)?)
        div.columns #population {
            (method(results, run)?)
            (figure(("diversity", "Diversity"), "", diversity(&history), &thinning))
            (figure(("time", "Where a generation's time went"), "", time, time_note))
        }
        @if let Some(best) = champion.filter(|_| plan.record == Record::Lineage) {
            (lineage::section(results, run, &best)?)
        } @else if plan.record != Record::Lineage {
            p.note {
                "To see the champion's ancestors here, run the experiment with "
                code { "--set record=lineage" } "."
            }
        }
    })
}

/// A chart of each of the method's own figures that changes, and one card for the others.
fn method(results: &Results, run: RunId) -> Result<Markup, ResultsError> {
    let kind = &results.plan().variants[run.variant as usize].algorithm.kind;
    let is_steady = |own: &MethodFigure| own.points.windows(2).all(|pair| pair[0].1 == pair[1].1);
    let (steady, changing): (Vec<_>, Vec<_>) =
        results.method_figures(run)?.into_iter().partition(is_steady);
    let facts = html! {
        dl.facts { @for MethodFigure { name, points } in &steady {
            div { dt { (name) } dd { (text::figure(points.first().map(|(_, value)| *value))) } }
        } }
    };
    Ok(html! {
        @for MethodFigure { name, points } in changing {
            @let points = points.into_iter().map(|(generation, value)| (generation as f64, value));
            @let axes = Axes { x: "generation", y: &name, from_zero: false, height: 500 };
            @let chart = lines::chart(axes, &[Line::plain(&name, SERIES[3], points)]).ok_or(NOTHING_YET);
            (figure((&name.replace(' ', "-"), &format!("{kind}: {name}")), "", chart, ""))
        }
        @if !steady.is_empty() { (card("steady", &format!("{kind}: unchanged in this run"), "", facts)) }
    })
}

fn links(seeds: &[u64], id: u64, run: RunId, traces: &Markup) -> Markup {
    let place = seeds.partition_point(|seed| *seed < run.seed);
    let (before, after) = (seeds[..place].last(), seeds.get(place + 1));
    html! {
        nav.actions aria-label="Related pages" {
            a.button #genes href=(genes::address(id, run.variant as usize)) { "Genes" }
            (traces)
            @if let Some(&seed) = before {
                a.button href=(address(id, RunId { seed, ..run })) { "← Seed " (seed) }
            }
            @if let Some(&seed) = after {
                a.button href=(address(id, RunId { seed, ..run })) { "Seed " (seed) " →" }
            }
        }
    }
}

fn growth(results: &Results, aim: Aim, curve: &Curve) -> Result<Markup, ResultsError> {
    let (curves, method) = (vec![curve], String::new());
    let charts =
        Charts { results, aim, curves, suffix: "", height: SHORT, skips_start: false, method };
    Ok(html! { div.columns #growth { (charts.quality("")?) (charts.extent()) } })
}

fn best_tile(run: &RunOutcome, objective: &str) -> Markup {
    let found =
        run.best.as_ref().map(|best| format!("from generation {}", text::count(best.generation)));
    tile(&format!("Best {objective}"), details::best_fitness(run), found.unwrap_or_default())
}

fn tiles(leading: Markup, run: &RunOutcome, target: Option<f64>, is_solvable: bool) -> Markup {
    let rule = run.stopped_by.map(|rule| format!("stopped by {}", text::value(&json!(rule), 20)));
    let solved =
        run.solved_at.map(|generation| format!("in generation {}", text::count(generation)));
    let reached =
        run.evaluations_to_target.map(|taken| format!("in {}", text::counted(taken, "evaluation")));
    let infeasible = (run.infeasible > 0).then(|| text::count(run.infeasible) + " infeasible");
    let (head, tail) = run.digest.split_at(run.digest.len().min(8));
    html! {
        dl.tiles #figures {
            (leading)
            @if let Some(target) = target {
                (tile(&format!("Target of {}", text::figure(target)),
                    if reached.is_some() { "reached" } else { "not reached" }, reached.unwrap_or_default()))
            }
            @if is_solvable || solved.is_some() {
                (tile("Solved", if solved.is_some() { "yes" } else { "no" }, solved.unwrap_or_default()))
            }
            (tile("Generations", text::count(run.generations), rule.unwrap_or_default()))
            (tile("Evaluations", text::count(run.evaluations), infeasible.unwrap_or_default()))
            (tile("Failures", error_count(run.failures), ""))
            (tile("Digest", if head.is_empty() { text::NONE } else { head }, tail))
        }
    }
}

fn fitness(history: &[(f64, Generation)], objective: &str) -> Result<Markup, &'static str> {
    let around_mean = |(at, row): &(f64, Generation)| (*at, [row.worst, row.mean, row.best]);
    let name = "mean, in a band from the worst to the best".to_owned();
    let lines = [
        Line { name, colour: SERIES[0], points: history.iter().map(around_mean).collect() },
        Line::plain(
            "best so far",
            SERIES[1],
            history.iter().map(|(at, row)| (*at, row.best_so_far)),
        ),
    ];
    let axes = Axes { x: "generation", y: objective, from_zero: false, height: 860 };
    lines::chart(axes, &lines).ok_or(why_empty(history))
}

fn least_violation(row: &Generation, columns: Columns) -> Option<f64> {
    Some(columns.violation(&row.leader.as_ref()?.values))
}

fn violation(history: &[(f64, Generation)], columns: Columns) -> Result<Markup, &'static str> {
    let least = |(at, row): &(f64, Generation)| Some((*at, least_violation(row, columns)?));
    let name = "the generation's least violation of the constraints";
    let line = Line::plain(name, SERIES[3], history.iter().filter_map(least));
    let axes = Axes { x: "generation", y: "violation", from_zero: true, height: 860 };
    lines::chart(axes, &[line]).ok_or(why_empty(history))
}

fn diversity(history: &[(f64, Generation)]) -> Result<Markup, &'static str> {
    // A generation in which every genome failed has no diversity.
    let mut known =
        history.iter().map(|(_, row)| row.diversity).filter(|own| !own.is_nan()).peekable();
    if known.peek().is_some() && known.all(|diversity| diversity == 0.0) {
        return Err(NO_DIVERSITY);
    }
    let points = history.iter().map(|(at, row)| (*at, row.diversity));
    let line =
        Line::plain("mean distance to the generation's best, from 0 to 1", SERIES[2], points);
    let axes = Axes { x: "generation", y: "diversity", from_zero: true, height: 500 };
    lines::chart(axes, &[line]).ok_or(why_empty(history))
}

fn why_empty(history: &[(f64, Generation)]) -> &'static str {
    if history.is_empty() { NOTHING_YET } else { "Every individual was infeasible, or failed." }
}
