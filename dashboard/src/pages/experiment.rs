//! One experiment: its progress and actions, which are live, and its results, from the store.

use axum::extract::{Path, State};
use axum::response::Redirect;
use evoherd_coordinator::results::{Results, ResultsError, RunId};
use evoherd_shared::experiment::{Plan, Record};
use evoherd_shared::method::Aim;
use evoherd_shared::status::{self, Progress};
use http::Uri;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::analysis::{Analysis, BESIDE_TALL_REPLAY, SHORT, TALL, VARIANTS_ON_A_CHART, XAxis};
use super::experiments::{done, time_left};
use super::quality::{self, aim_of, objective_of};
use super::{actions, comparison, details, failures, genes, run, sweep};
use crate::chart::lines::Scale;
use crate::layout::{Page, Section};
use crate::parts::{
    Pager, badge, card, chooser, error_count, label, meter, prose, switch, table, tile,
};
use crate::solutions::{self, Keeper, Recent};
use crate::{DashboardState, PageError, download, query, renders, replay, text};

const RUNS_ON_A_PAGE: usize = 20;

#[derive(Clone, Copy, Deserialize, Serialize)]
struct View {
    /// `variants` and `runs` are the numbers of the pages shown of those lists.
    variants: Option<usize>,
    runs: Option<usize>,
    x: Option<XAxis>,
    order: Option<Order>,
    late: Option<bool>,
    scale: Option<Scale>,
    /// The problem that is shown, counted from 1, or 0 for all.
    problem: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    Swept,
    Best,
}

impl View {
    fn address(self, section: &str) -> String {
        format!("?{}#{section}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

pub(crate) async fn page(
    State(dashboard): DashboardState,
    Path(id): Path<String>,
    uri: Uri,
) -> Result<Page, PageError> {
    let (view, progress) = (query::<View>(&uri)?, dashboard.progress(&id).await?);
    let shared = dashboard.clone();
    let render = move |results: &Results| stored(results, &shared.recent, view);
    let stored = renders::stored(&dashboard, &uri, &progress, render).await?;
    let content = html! {
        div.heading #heading {
            (heading(&progress))
            div.actions #actions {
                a.button #genes href={
                    "/experiments/" (progress.id) "/genes"
                    @if let Some(problem) = view.problem { "?problem=" (problem) }
                } { "Genes" }
                (actions::buttons(&dashboard, &progress))
                (dashboard.traces_link(progress.id, None))
                (downloads(progress.id))
            }
        }
        (status(&progress, dashboard.sampler.pace(progress.id)))
        (stored)
    };
    Ok(dashboard.page(Section::Experiments, &progress.name, content))
}

/// Leads to the genes of the best variant of the problem that is shown. It redirects, so that the
/// page stays with that variant if another takes the lead.
pub(crate) async fn open_best_genes(
    State(dashboard): DashboardState,
    Path(id): Path<String>,
    uri: Uri,
) -> Result<Redirect, PageError> {
    let (view, progress) = (query(&uri)?, dashboard.progress(&id).await?);
    let (id, folder) = (progress.id, dashboard.engine.folder().to_owned());
    let find_best = move || {
        let results = Results::open(&folder, progress)?;
        let plan = results.plan();
        let mut variants = variants_of(plan, chosen_problem(plan, view));
        if variants.len() > 1 {
            comparison::sort_best_first(&mut variants, plan, &results.overview()?);
        }
        Ok(variants.first().copied().unwrap_or(0))
    };
    Ok(Redirect::to(&genes::address(id, dashboard.renders.pages.run(find_best).await?)))
}

pub(crate) fn heading(progress: &Progress) -> Markup {
    html! { h1 { (progress.name) } (badge(progress.state)) span.muted { "experiment " (progress.id) } }
}

/// `pace` is the share of its budget that it does each second.
pub(crate) fn status(progress: &Progress, pace: Option<f64>) -> Markup {
    let Progress { usage, failures, evaluations, .. } = *progress;
    let runs = format!("{} / {}", text::count(progress.runs_ended), text::count(progress.runs));
    let compact = |number: u64| text::compact(number as f64);
    let rate = text::compact(evaluations as f64 / usage.seconds.max(1e-3));
    html! {
        @if !progress.message.is_empty() { p.notice #message { (prose(&progress.message)) } }
        dl.tiles #figures {
            @if progress.state == status::State::Failed { (tile("Progress", "failed", "")) }
            @else { (tile("Progress", text::percent(done(progress)), meter(progress.done, "Progress"))) }
            (tile("Runs ended", runs, ""))
            @if progress.state.is_active() {
                (tile("Time left", time_left(progress, pace), format!("after {}", text::duration(usage.seconds))))
            } @else {
                (tile("Time", text::duration(usage.seconds),
                    text::duration(usage.slot_seconds) + " of slot time"))
            }
            (tile("Evaluations", compact(evaluations), rate + " a second"))
            (tile("Simulations", compact(usage.simulations),
                format!("cache hits: {}, copies: {}", compact(usage.cache_hits), compact(usage.copies))))
            (tile("Failures", error_count(failures),
                format!("retries: {}, witnesses: {}", text::count(usage.retries), text::count(usage.witnesses))))
        }
    }
}

fn downloads(id: u64) -> Markup {
    let link = |file, name| download::link(id, file, name);
    let tables = [
        ("summary", "Summary"),
        ("runs", "Runs"),
        ("solutions", "Solutions"),
        ("generations", "Generations"),
    ];
    html! {
        details.menu #downloads {
            summary.button { "Download" }
            div {
                div.row { span { "Report" } (link("report.html", "HTML")) }
                div.row { span { "Results" } (link("results.json", "JSON")) }
                @for (table, name) in tables {
                    div.row { span { (name) } (download::table_links(id, table)) }
                }
            }
        }
    }
}

fn stored(results: &Results, recent: &Recent, view: View) -> Result<Markup, ResultsError> {
    let (plan, outcome) = (results.plan(), results.overview()?);
    let problem = chosen_problem(plan, view);
    let mut variants = variants_of(plan, problem);
    let heat_map = sweep::heat_map(plan, &outcome, &variants);
    // The leader must not hide on a later page.
    let is_best_first =
        view.order.map_or(variants.len() > VARIANTS_ON_A_CHART, |own| own == Order::Best);
    if is_best_first {
        comparison::sort_best_first(&mut variants, plan, &outcome);
    }
    let pager = Pager::new(view.variants, VARIANTS_ON_A_CHART, variants.len());
    let shown = &variants[pager.range()];
    let mut analysis = Analysis::read(results, shown, view.x)?;
    analysis.skips_start = view.late == Some(true);
    analysis.scale = view.scale;
    let scale = |name, scale| (name, View { scale, ..view }.address(""), view.scale == scale);
    let scales =
        [scale("Auto", None), scale("Linear", Some(Scale::Linear)), scale("Log", Some(Scale::Log))];
    let scales = html! { @if analysis.may_be_an_error() { (switch(&scales)) } };
    let parts = switch(&[
        ("All", View { late: None, ..view }.address(""), !analysis.skips_start),
        ("Late", View { late: Some(true), ..view }.address(""), analysis.skips_start),
    ]);
    let pages = |section| {
        pager.links("variants", |page| View { variants: Some(page), ..view }.address(section))
    };
    let x_axes = switch(&[
        ("Generations", View { x: None, ..view }.address(""), view.x.is_none()),
        ("Evaluations", View { x: Some(XAxis::Evaluations), ..view }.address(""), view.x.is_some()),
    ]);
    let x_axes = html! { @if analysis.has_generations() && analysis.has_fitness() { (x_axes) } };
    let order = |order| View { order, variants: None, ..view }.address("comparison");
    let orders = [
        ("As swept", order(Some(Order::Swept)), !is_best_first),
        ("Best first", order(Some(Order::Best)), is_best_first),
    ];
    let tools = html! { (pages("comparison")) @if variants.len() > 2 { (switch(&orders)) } };
    let runs_of = |variant: usize| {
        Some(
            View { runs: Some(variant * plan.seeds.len() / RUNS_ON_A_PAGE + 1), ..view }
                .address("runs"),
        )
    };
    let best = match problem {
        None | Some(0) => outcome.champion.as_ref().map(|own| details::key_of(plan, own.run)),
        Some(problem) => results.best_runs()?[problem].map(|best| best.run),
    };
    let is_one_problem = problem.is_some() || plan.problems.len() == 1;
    let replay = match best {
        Some(run) => replay::player(results, run, &[run, RunId { seed: plan.seeds[0], ..run }])?,
        None => None,
    };
    if let Some(run) = best.filter(|_| replay.is_some())
        && replay::is_tall(results, run)?
    {
        analysis.height = BESIDE_TALL_REPLAY;
    }
    let solutions = best.map(|key| {
        let origin = html! { span.note { "the best run: " (run_link(results, key)) } };
        let rivals = analysis.typical_runs();
        solutions::section(results, (key, origin), &rivals, Keeper::Dashboard(recent))
    });
    let replay = replay.map(|player| card("replay", "Replay", "", player));
    // The curves of fronts and archives come in pairs, which leave the replay no room beside them.
    let (early_replay, late_replay) =
        if analysis.has_fitness() { (replay, None) } else { (None, replay) };
    let is_champion_beside = early_replay.is_none() && late_replay.is_none();
    Ok(html! {
        (details::warnings(&outcome.warnings))
        (details::notes(&outcome.notes))
        (problems(plan, view, problem))
        div.columns #lead {
            (analysis.progress("", html! { (pages("")) (parts) (scales) (x_axes) })?)
            @match &early_replay {
                Some(replay) => (replay),
                None => (analysis.mean("", TALL)),
            }
        }
        (solutions.transpose()?.unwrap_or_default())
        @if results.progress().state.is_active() && is_one_problem { (analysis.standings()) }
        (card("comparison", comparison::title(plan), tools, comparison::variants(plan, &outcome, shown, runs_of, |_| plan.seeds.len())))
        (comparison::overall(&outcome))
        (heat_map)
        div.columns #population {
            @if early_replay.is_some() { (analysis.mean("", SHORT)) }
            (late_replay.unwrap_or_default())
            (analysis.diversity(""))
            @if is_champion_beside { (champion(results, best)?) }
        }
        @if !is_champion_beside { (champion(results, best)?) }
        (failures::of_experiment(results, true)?)
        (runs(results, view, outcome.summary.iter().any(|summary| summary.solvable))?)
        (details::settings(&outcome, shown))
    })
}

/// Where each problem has several variants, one is shown at a time, since their fitness has no
/// common scale.
fn chosen_problem(plan: &Plan, view: View) -> Option<usize> {
    let count = plan.problems.len();
    let usual = usize::from(count > 1 && plan.variants.len() > count);
    view.problem.unwrap_or(usual).min(count).checked_sub(1)
}

/// The variants of one problem, or of all.
fn variants_of(plan: &Plan, problem: Option<usize>) -> Vec<usize> {
    let is_shown =
        |variant: &usize| problem.is_none_or(|own| plan.variants[*variant].problem == own);
    (0..plan.variants.len()).filter(is_shown).collect()
}

fn problems(plan: &Plan, view: View, chosen: Option<usize>) -> Markup {
    let names = ["All problems".to_owned()].into_iter().chain(sweep::problem_names(plan));
    let address = |number| View { problem: Some(number), variants: None, ..view }.address("");
    let choices = names.enumerate().map(|(number, name)| (name, address(number)));
    html! {
        @if plan.problems.len() > 1 {
            div.heading #problem {
                h2 { "Problem" }
                div.actions { (chooser("problems", choices, chosen.map_or(0, |own| own + 1))) }
            }
        }
    }
}

fn champion(results: &Results, key: Option<RunId>) -> Result<Markup, ResultsError> {
    let Some(key) = key else { return Ok(html! {}) };
    // Runs are ranked by their fronts or archives, so another may hold a fitter genome.
    let origin = match aim_of(results.plan(), key.variant as usize) {
        Aim::Best => run_link(results, key),
        _ => html! { span.note { "of the best run: " (run_link(results, key)) } },
    };
    details::champion(results, key, origin)
}

fn run_link(results: &Results, key: RunId) -> Markup {
    html! { a href=(run::address(results.progress().id, key)) { (details::run_name(results.plan(), key)) } }
}

fn runs(results: &Results, view: View, is_solvable: bool) -> Result<Markup, ResultsError> {
    let (id, plan) = (results.progress().id, results.plan());
    let pager = Pager::new(view.runs, RUNS_ON_A_PAGE, plan.runs());
    let keys = pager.range().map(|index| details::key_of(plan, index));
    let shown = keys.map(|key| Ok((key, results.run(key)?)));
    let shown = shown.collect::<Result<Vec<_>, ResultsError>>()?;
    let has_infeasible = shown.iter().any(|(_, outcome)| outcome.infeasible > 0);
    let has_target = plan.variants.iter().any(|variant| variant.stop.target.is_some());
    let variants = Vec::from_iter(shown.iter().map(|(key, _)| key.variant as usize));
    let has = |aim| variants.iter().any(|variant| aim_of(plan, *variant) == aim);
    let collected = Vec::from_iter([Aim::Front, Aim::Archive].into_iter().filter(|aim| has(*aim)));
    let has_best = has(Aim::Best) || has(Aim::Archive);
    let count = |number: Option<u64>| number.map_or(text::NONE.to_owned(), text::count);
    let rows = html! {
        @for (key, outcome) in shown {
            tr id={ "run-" (key.variant) "-" (key.seed) } {
                td.words { a href=(run::address(id, key)) { (label(&details::run_name(plan, key))) } }
                td { (badge(outcome.state)) }
                @for aim in &collected {
                    @let own = Some(&outcome).filter(|_| aim_of(plan, key.variant as usize) == *aim);
                    td.number { (text::figure(own.and_then(|own| own.quality))) }
                    td.number { @match aim {
                        Aim::Front => (count(own.and_then(|own| own.solutions))),
                        _ => (quality::coverage(own.and_then(|own| own.coverage))),
                    } }
                }
                @if has_best { td.number { (details::best_fitness(&outcome)) } }
                td.number { (text::count(outcome.generations)) }
                @if has_target { td.number { (count(outcome.evaluations_to_target)) } }
                @if is_solvable { td.number { (count(outcome.solved_at)) } }
                td.number.bad[outcome.failures > 0] { (text::count(outcome.failures)) }
                @if has_infeasible { td.number { (text::count(outcome.infeasible)) } }
                @if has_best {
                    td { @if let Some(best) = &outcome.best { code { (text::genome(&best.genome, 32)) } } }
                }
            }
        }
    };
    let best = format!("#Best {}", objective_of(plan, variants.iter().copied()));
    let mut headings = vec!["Run", "State"];
    headings.extend(["#Hypervolume", "#Solutions"].iter().filter(|_| has(Aim::Front)));
    headings.extend(["#QD score", "#Coverage"].iter().filter(|_| has(Aim::Archive)));
    headings.extend(has_best.then_some(best.as_str()).into_iter().chain(["#Generations"]));
    headings.extend(has_target.then_some("#Evaluations to the target"));
    headings.extend(is_solvable.then_some("#Solved at").into_iter().chain(["#Failures"]));
    headings.extend(has_infeasible.then_some("#Infeasible"));
    headings.extend(has_best.then_some("Best genome"));
    let tools = html! {
        @if plan.record == Record::Lineage { (super::lineage::downloads(id)) }
        (pager.links("runs", |page| View { runs: Some(page), ..view }.address("runs")))
    };
    Ok(card("runs", "Runs", tools, table(&headings, rows)))
}
