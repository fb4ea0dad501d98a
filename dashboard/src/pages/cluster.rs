//! The cluster: its figures, its timeline and its workers.

use std::cmp::Reverse;

use axum::extract::State;
use evoherd_coordinator::{Cluster, SLOW_SPEED, Timeline};
use evoherd_shared::status::WorkerStatus;
use http::{HeaderMap, Uri};
use maud::{Markup, html};
use serde::Deserialize;

use super::{experiments, history};
use crate::chart::{figure, timeline};
use crate::layout::{Page, Section};
use crate::parts::{Pager, card, empty, error_count, meter, table, tile};
use crate::samples::{Period, Sample};
use crate::{DashboardState, PageError, query, text};

const WORKERS_ON_A_PAGE: usize = 20;
const EXPERIMENTS_SHOWN: usize = 5;
const SICKNESSES_SHOWN: usize = 5;
/// The throughput is the mean of this many samples.
const RECENT_SAMPLES: usize = 5;

#[derive(Deserialize)]
struct View {
    page: Option<usize>,
    #[serde(default)]
    period: Period,
}

pub(crate) async fn page(
    shared: DashboardState,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Page, PageError> {
    if shared.is_read_only() {
        return experiments::page(shared, headers, uri).await;
    }
    let (State(dashboard), view) = (shared, query::<View>(&uri)?);
    let engine = &dashboard.engine;
    let (cluster, mut experiments, mut workers, timeline) = tokio::try_join!(
        engine.cluster(),
        engine.experiments(),
        engine.workers(),
        engine.timeline()
    )?;
    let [recent, samples] =
        [Period::Minutes, view.period].map(|own| dashboard.sampler.samples(own));
    let [run, join] = ["run racer", "worker"]
        .map(|words| experiments::command(&dashboard, words, &headers, &uri));
    let shared = dashboard.clone();
    let render = move || {
        let all = html! {
            @if experiments.len() > EXPERIMENTS_SHOWN {
                a href="/experiments" { "All " (text::count(experiments.len() as u64)) }
            }
        };
        experiments.sort_by_key(|each| Reverse((each.state.is_active(), each.id)));
        experiments.truncate(EXPERIMENTS_SHOWN);
        // A sick or slow worker must not hide on a later page.
        workers.sort_by_key(|worker| (worker.sick.is_empty(), !is_slow(worker)));
        let worker_list = worker_list(&workers, view.page, &join);
        Ok(html! {
            h1 { "Cluster" }
            (tiles(&cluster, &recent))
            (card("experiments", "Experiments", all, experiments::brief_list(&shared, &experiments, &run)))
            @if workers.is_empty() { (&worker_list) }
            (batches(timeline, view.page))
            (history::charts(cluster.seconds, &samples, view.period))
            @if !workers.is_empty() { (&worker_list) }
        })
    };
    let content = dashboard.renders.pages.run(render).await?;
    Ok(dashboard.page(Section::Cluster, "Cluster", content))
}

fn tiles(cluster: &Cluster, samples: &[Sample]) -> Markup {
    let (totals, recent) =
        (&cluster.totals, &samples[samples.len().saturating_sub(RECENT_SAMPLES)..]);
    let rate = |of: fn(&Sample) -> f64| {
        text::compact(recent.iter().map(of).sum::<f64>() / recent.len().max(1) as f64)
    };
    let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
    let compact = |number: u64| text::compact(number as f64);

    let slots = format!("{} / {}", compact(cluster.busy_slots), compact(cluster.slots));
    let (active, waiting) = (compact(cluster.active_runs), compact(cluster.waiting_runs));
    let hits = text::percent(share(totals.cache_hits, totals.evaluations).min(1.0));
    html! {
        dl.tiles #figures {
            (tile("Workers", text::count(cluster.workers), html! {
                @if cluster.sick_workers > 0 {
                    a.bad href="#workers" { (text::count(cluster.sick_workers)) " sick" } ", "
                }
                (text::count(totals.lost_workers)) " lost"
            }))
            (tile("Slots in use", slots, meter(share(cluster.busy_slots, cluster.slots), "Slots in use")))
            (tile("Evaluations / s", rate(|sample| sample.evaluations),
                rate(|sample| sample.simulations) + " simulated"))
            (tile("Active runs", active, format!("{waiting} still to start")))
            (tile("Queue", compact(cluster.queued_simulations),
                text::duration(cluster.queued_seconds) + " of slot time"))
            (tile("Cache hits", compact(totals.cache_hits), hits + " of evaluations"))
            (tile("Retries", text::count(totals.retries),
                format!("batches lost: {}", text::count(totals.lost_batches))))
            (tile("Failures", error_count(totals.failures),
                format!("in {}", text::duration(cluster.seconds.round()))))
        }
    }
}

fn batches(Timeline { now, mut rows }: Timeline, page: Option<usize>) -> Markup {
    // In a large cluster, a loss must not hide on a later page.
    let is_large = rows.len() > WORKERS_ON_A_PAGE;
    rows.sort_by_key(|worker| (!(is_large && worker.lost), worker.id));
    let pager = Pager::new(page, WORKERS_ON_A_PAGE, rows.len());
    let chart = if rows.is_empty() {
        Err("Each slot of a worker gets a row here, with a bar for its batches.")
    } else {
        Ok(timeline::chart(now, &rows[pager.range()]))
    };
    let links = pager.links("the timeline", |page| format!("/?page={page}#timeline"));
    let note = "A row for each slot. Batches that follow closely are one bar, \
                which is paler the less of its time went into simulations.";
    figure(("timeline", "Timeline"), links, chart, note)
}

fn is_slow(worker: &WorkerStatus) -> bool {
    worker.speed.is_some_and(|speed| speed < SLOW_SPEED)
}

fn worker_list(workers: &[WorkerStatus], page: Option<usize>, join: &str) -> Markup {
    let fastest = workers.iter().filter_map(|worker| worker.speed).fold(1.0, f64::max);
    let pager = Pager::new(page, WORKERS_ON_A_PAGE, workers.len());
    let rows = html! {
        @for worker in &workers[pager.range()] {
            tr id={ "worker-" (worker.id) } {
                td.words {
                    bdi { (text::line(&worker.name, 80)) }
                    @if worker.draining { " " span.badge.paused { "draining" } }
                    @if is_slow(worker) { " " span.badge.paused { "slow" } }
                    @if !worker.sick.is_empty() { " " span.badge.failed { "sick" } }
                    @for sickness in worker.sick.iter().take(SICKNESSES_SHOWN) {
                        div.note.bad {
                            bdi { (text::line(&sickness.problem, 80)) } " in "
                            a href={ "/experiments/" (sickness.experiment) } { "experiment " (sickness.experiment) }
                            ": " (text::line(&sickness.cause, 400))
                        }
                    }
                }
                td { @match worker.speed {
                    Some(speed) => { (meter(speed / fastest, "Speed")) (text::significant(speed, 2)) "×" }
                    None => (text::NONE),
                } }
                td.number { (error_count(worker.failed_tries)) }
                td.number { (worker.busy) " / " (worker.slots) }
                td.number { (text::percent(worker.utilisation)) }
                td.number { (text::count(worker.simulations)) }
                td { (worker.address) }
                td {
                    @if worker.evaluators.is_empty() { (text::NONE) }
                    (text::line(&worker.evaluators.join(", "), 80))
                }
                td { (text::line(&worker.version, 40)) }
            }
        }
    };
    let headings = [
        "Worker",
        "Speed of a slot",
        "#Failed tries",
        "#Slots in use",
        "#Utilisation",
        "#Simulations",
        "Address",
        "Evaluators",
        "Version",
    ];
    let content = if workers.is_empty() {
        empty("No worker is connected, so nothing can run. To start one:", Some(join))
    } else {
        table(&headings, rows)
    };
    card(
        "workers",
        "Workers",
        pager.links("workers", |page| format!("/?page={page}#workers")),
        content,
    )
}
