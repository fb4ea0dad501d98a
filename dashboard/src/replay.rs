//! Replays: stored genomes, simulated again for the player in `assets/player.js`.

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use evoherd_coordinator::results::{Population, Results, ResultsError, RunId};
use evoherd_shared::problems::Problem;
use http::Uri;
use http::header::CONTENT_TYPE;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::pages::run::address;
use crate::{DashboardState, PageError, number, query, text};

/// Most of the learning comes early, so the gaps between these grow.
const GHOST_GENERATIONS: [u64; 5] = [0, 3, 10, 30, 100];

#[derive(Deserialize)]
struct ReplayQuery {
    /// The generation to replay. Without one, the run's champion is replayed.
    generation: Option<u64>,
}

pub(super) async fn serve(
    State(dashboard): DashboardState,
    Path((id, variant, seed)): Path<(String, String, String)>,
    uri: Uri,
) -> Result<Response, PageError> {
    let run = RunId { variant: number(&variant)?, seed: number(&seed)? };
    let (ReplayQuery { generation }, progress) = (query(&uri)?, dashboard.progress(&id).await?);
    let folder = dashboard.engine.folder().to_owned();
    let job = move || {
        let results = Results::open(&folder, progress)?;
        results.run(run)?;
        let replay = match generation {
            Some(generation) => of_generation(&results, run, generation)?,
            None => of_champion(&results, run)?,
        };
        let missing = || ResultsError::Refused("there is no such replay".to_owned());
        Ok(replay.ok_or_else(missing)?.to_string())
    };
    let replay = dashboard.renders.replays.run(job).await?;
    Ok(([(CONTENT_TYPE, "application/json")], replay).into_response())
}

fn of_champion(results: &Results, run: RunId) -> Result<Option<Value>, ResultsError> {
    let Some(best) = results.run_details(run)?.champion else {
        return Ok(None);
    };
    let problem = results.problem_of(run)?;
    let (mut ghosts, first_seed) = (Vec::new(), RunId { seed: results.plan().seeds[0], ..run });
    for generation in GHOST_GENERATIONS.into_iter().take(problem.cast().ghosts) {
        if generation < best.generation {
            // Only the first few seeds keep their generations.
            ghosts.extend(match results.replay_population(run, generation)? {
                None => results.replay_population(first_seed, generation)?,
                own => own,
            });
        }
    }
    let leaders = ghosts.iter().map(|population| population.genome(0));
    let genomes = Vec::from_iter([&best.genome[..]].into_iter().chain(leaders));
    Ok(problem.replay(&genomes).map(|scene| {
        let mut replay = to_json(None, &vec![false; genomes.len()], scene);
        replay["ghosts"] = ghosts.iter().map(Population::generation).collect();
        replay
    }))
}

/// The replay of one solution of a front or an archive.
pub(super) fn of_solution(problem: &dyn Problem, genome: &[u8]) -> Option<Value> {
    let mut replay = to_json(None, &[false], problem.replay(&[genome])?);
    replay["name"] = "solution".into();
    Some(replay)
}

fn of_generation(
    results: &Results,
    run: RunId,
    generation: u64,
) -> Result<Option<Value>, ResultsError> {
    let Some(population) = results.replay_population(run, generation)? else { return Ok(None) };
    let problem = results.problem_of(run)?;
    let genomes = Vec::from_iter((0..population.size()).map(|index| population.genome(index)));
    let mutated = Vec::from_iter((0..population.size()).map(|index| population.is_mutated(index)));
    Ok(problem.replay(&genomes).map(|scene| to_json(Some(generation), &mutated, scene)))
}

fn to_json(generation: Option<u64>, mutated: &[bool], scene: Value) -> Value {
    let mut replay = json!({ "generation": generation, "mutated": mutated });
    replay["scene"] = scene;
    replay
}

/// A player for the champion of a run, if its problem can be shown. It also has the generations of
/// the first of `populations` for which any are stored.
pub(super) fn player(
    results: &Results,
    run: RunId,
    populations: &[RunId],
) -> Result<Option<Markup>, ResultsError> {
    let progress = results.progress();
    let (id, variant) = (progress.id, &results.plan().variants[run.variant as usize]);
    let Some(best) = results.run_details(run)?.champion else {
        return Ok(None);
    };
    if results.problem_of(run)?.replay(&[]).is_none() {
        return Ok(None);
    }
    let (mut shown, mut generations) = (run, Vec::new());
    for &candidate in populations {
        if generations.is_empty() {
            (shown, generations) = (candidate, results.replay_generations(candidate)?);
        }
    }
    let swept = Some(&variant.values).filter(|values| !values.is_empty()).map(text::variant);
    // A champion with ghosts tells the whole story in one lap.
    let has_ghosts = results.problem_of(run)?.cast().ghosts > 0;
    Ok(Some(html! {
        div #player .player data-keep data-running[progress.state.is_active()]
            data-champion-first[has_ghosts]
            data-champion={ (address(id, run)) "/replay" }
            data-population={ (address(id, shown)) "/replay" }
            data-generations=(json!(generations))
            data-fitness=(best.fitness)
            data-title={ " of seed " (shown.seed) @if let Some(swept) = swept { ", " (swept) } }
        { (controls()) }
    }))
}

/// Whether a run's replay is a race against ghosts, whose trace of speeds makes the player tall.
pub(super) fn is_tall(results: &Results, run: RunId) -> Result<bool, ResultsError> {
    Ok(results.problem_of(run)?.cast().ghosts > 0)
}

/// A player that holds its one replay, for a report.
pub(super) fn embedded(results: &Results, run: RunId) -> Result<Option<Markup>, ResultsError> {
    let player =
        |replay: Value| html! { div #player .player data-replay=(replay) { (controls()) } };
    Ok(of_champion(results, run)?.map(player))
}

/// A player that holds a solution's replay. It does not start by itself while `is_running`.
pub(super) fn holding(replay: &Value, is_running: bool) -> Markup {
    html! { div.player data-keep data-running[is_running] data-replay=(replay) { (controls()) } }
}

fn controls() -> Markup {
    html! {
        p data-part="title" { "Loading…" }
        canvas role="img" aria-label="The replay. The text below it says what happens." {}
        div.controls {
            button.primary type="button" data-part="play" { "Play" }
            input type="range" data-part="time" value="0" aria-label="Time";
            select data-part="speed" aria-label="Speed" {
                @for speed in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 32.0] {
                    option value=(speed) selected[speed == 1.0] { (speed) "×" }
                }
            }
            select data-part="choice" aria-label="Individual" hidden {}
            label hidden { input type="checkbox" data-part="follow"; "Follow the leader" }
        }
        div.controls data-part="generations" hidden {
            label.grow { "Generation " input type="range" data-part="generation" value="0"; }
            output data-part="shown" aria-live="off" {}
            label { input type="checkbox" data-part="advance" checked; "Go on to the next" }
            button type="button" data-part="champion" aria-pressed="false" { "Champion" }
        }
        p.note data-part="caption" {}
        ul.legend data-part="legend" {}
    }
}
