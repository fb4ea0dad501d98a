//! The batches of each slot over the last minute.
//!
//! It is written without plotters, which can neither stretch a drawing to the page's width while
//! its text keeps its size, nor give each bar a tooltip.

use std::collections::BTreeSet;

use evoherd_coordinator::{Bar, BarKind, TimelineWorker};
use maud::{Markup, html};

use super::palette::{Colour, IDLE, INK, LOST, MUTED, WARNING, of_experiment};
use super::{LegendEntry, legend};
use crate::text;

const LONGEST_SECONDS: f64 = 60.0;
/// The most slots that are drawn for one worker.
const MOST_SLOTS: usize = 64;
/// The most bars that are drawn for all workers. Bars are joined to reach about a third of this,
/// and only then left out.
const MOST_BARS: usize = 4000;
const NAME_HEIGHT: usize = 20;
const PAPER_WIDTH: usize = 900;

/// The part of time that is shown.
#[derive(Clone, Copy)]
struct Window {
    now: f64,
    seconds: f64,
}

impl Window {
    /// Where `time` lies, in per cent from the left edge.
    fn place(self, time: f64) -> f64 {
        (100.0 - 100.0 * (self.now - time) / self.seconds).clamp(0.0, 100.0)
    }

    /// The attributes `x` and `width`.
    fn span(self, start: f64, end: f64, least: f64) -> (String, String) {
        let width = (self.place(end) - self.place(start)).max(least);
        (format!("{:.2}%", self.place(start).min(100.0 - width)), format!("{width:.2}%"))
    }
}

pub(crate) fn chart(now: f64, workers: &[TimelineWorker]) -> Markup {
    // A young cluster fills the width too.
    let age = workers.iter().map(|worker| now - worker.joined).fold(0.0, f64::max);
    let seconds = [10.0, 20.0, 40.0].into_iter().find(|span| age <= *span);
    let window = Window { now, seconds: seconds.unwrap_or(LONGEST_SECONDS) };
    let lanes = |worker: &TimelineWorker| (worker.slots as usize).min(MOST_SLOTS);
    let all_lanes = workers.iter().map(lanes).sum::<usize>().max(1);
    let lane = (400 / all_lanes).clamp(3, 18);
    let grain = window.seconds / (MOST_BARS / 3 / all_lanes).clamp(2, 150) as f64;
    let mut tops = vec![0];
    for worker in workers {
        tops.push(tops[tops.len() - 1] + NAME_HEIGHT + lane * lanes(worker) + 2);
    }
    let (keys, height) = (keys(workers), tops[workers.len()] + 20);
    let paper = format!("{PAPER_WIDTH} {}", height + 18 * keys.len() + 10);
    html! {
        svg.chart height=(height) role="img" aria-label="The batches of each slot" font-family="sans-serif"
            font-size="11.5" data-paper=(paper) data-box=(paper)
        {
            g.paper {
                rect width="100%" height="100%" fill="white" {}
                @for (row, (colour, name)) in keys.iter().enumerate() {
                    rect y=(height + 18 * row + 6) width="10" height="10" fill=(colour) {}
                    text x="16" y=(height + 18 * row + 15) { (name) }
                }
            }
            @for (worker, top) in workers.iter().zip(tops) {
                g.lost[worker.lost] id={ "lanes-" (worker.id) } transform={ "translate(0 " (top) ")" } {
                    @let most_bars = MOST_BARS * lanes(worker) / all_lanes;
                    (rows(worker, joined(&worker.bars, grain), window, lane, most_bars))
                }
            }
            @for (quarter, anchor) in (0..).zip(["start", "middle", "middle", "middle", "end"]) {
                text x={ (25 * quarter) "%" } y=(height - 4) text-anchor=(anchor) fill=(MUTED) {
                    @if quarter == 4 { "now" }
                    @else { (window.seconds * f64::from(4 - quarter) / 4.0) " s ago" }
                }
            }
        }
        (legend(&keys, false))
    }
}

fn keys(workers: &[TimelineWorker]) -> Vec<LegendEntry> {
    let bars = workers.iter().flat_map(|worker| &worker.bars);
    let experiments: BTreeSet<_> = bars.map(|bar| bar.experiment).collect();
    // Colours repeat, and a key must not claim another experiment's bars.
    let mut sharing: Vec<(Colour, Vec<u64>)> = Vec::new();
    for id in experiments {
        match sharing.iter_mut().find(|(colour, _)| *colour == of_experiment(id)) {
            Some((_, ids)) => ids.push(id),
            None => sharing.push((of_experiment(id), vec![id])),
        }
    }
    let name = |ids: &[u64]| match ids {
        [only] => format!("experiment {only}"),
        [first, second] => format!("experiments {first} and {second}"),
        _ => format!("experiment {} and others", ids[ids.len() - 1]),
    };
    let others = [(WARNING, "failed or retried"), (LOST, "lost"), (IDLE, "idle")];
    (sharing.iter().map(|(colour, ids)| (*colour, name(ids))))
        .chain(others.map(|(colour, name)| (colour, name.to_owned())))
        .collect()
}

/// Joins the bars of a slot that are of one kind and start in the same `grain` of time.
fn joined(bars: &[Bar], grain: f64) -> Vec<Bar> {
    let mark = |bar: &Bar| (bar.slot, bar.kind, (bar.start / grain).floor());
    let join = |first: Bar, next: Bar| Bar {
        end: next.end,
        busy: first.busy + next.busy,
        batches: first.batches + next.batches,
        simulations: first.simulations + next.simulations,
        ..first
    };
    let groups = bars.chunk_by(|a, b| mark(a) == mark(b));
    groups.filter_map(|group| group.iter().copied().reduce(join)).collect()
}

fn rows(
    worker: &TimelineWorker,
    mut bars: Vec<Bar>,
    window: Window,
    lane: usize,
    most_bars: usize,
) -> Markup {
    let lanes = (worker.slots as usize).min(MOST_SLOTS);
    let (x, width) = window.span(worker.joined, worker.left.unwrap_or(window.now), 0.0);
    bars.retain(|bar| (bar.slot as usize) < lanes && bar.end > window.now - window.seconds);
    // Trouble is drawn last, and is the last to be left out.
    let is_trouble = |bar: &Bar| matches!(bar.kind, BarKind::Failed | BarKind::Lost);
    bars.sort_by(|a, b| is_trouble(a).cmp(&is_trouble(b)).then(a.end.total_cmp(&b.end)));
    let left_out = bars.len().saturating_sub(most_bars);
    html! {
        text y=(NAME_HEIGHT - 6) fill=(INK) {
            (text::line(&worker.name, 40))
            tspan fill=(MUTED) {
                " · " (text::counted(worker.slots.into(), "slot"))
                @if lanes < worker.slots as usize { ", the first " (lanes) " shown" }
                @if left_out > 0 { " · " (left_out) " older bars left out" }
                @if worker.left.is_some() && !worker.lost { " · left" }
            }
            @if worker.lost { tspan fill=(LOST) font-weight="bold" { " · lost" } }
        }
        rect x=(x) y=(NAME_HEIGHT) width=(width) height=(lane * lanes) fill=(IDLE) {}
        @for each in &bars[left_out..] { (bar(each, window, lane)) }
        @if let Some(left) = worker.left.filter(|_| worker.lost) {
            @let (x, width) = window.span(left, left, 0.3);
            rect x=(x) y=(NAME_HEIGHT - 3) width=(width) height=(lane * lanes + 5) fill=(LOST) {}
        }
    }
}

fn bar(bar: &Bar, window: Window, lane: usize) -> Markup {
    let seconds = (bar.end - bar.start).max(1e-9);
    let busy = (bar.busy / seconds).min(1.0);
    let (kind, colour, opacity, least) = match bar.kind {
        BarKind::Done => ("done", of_experiment(bar.experiment), 0.35 + 0.6 * busy, 0.08),
        BarKind::Running => ("running", of_experiment(bar.experiment), 0.55, 0.08),
        BarKind::Failed => ("failed", WARNING, 1.0, 0.3),
        BarKind::Lost => ("lost", LOST, 1.0, 0.3),
    };
    // A hairline is left between bars, so that one long batch looks unlike several.
    let (x, width) = window.span(bar.start, bar.end - window.seconds / 1200.0, least);
    let y = NAME_HEIGHT + lane * bar.slot as usize;
    html! {
        rect class=(kind) x=(x) y=(y) width=(width) height=(lane - 1 - lane / 12)
            fill=(colour) opacity=(format!("{opacity:.2}"))
        {
            title {
                "Experiment " (bar.experiment) ", " (kind) ": " (text::counted(bar.simulations, "simulation"))
                " in " (text::count(bar.batches.into()))
                @if bar.batches == 1 { " batch, " } @else { " batches, " }
                (text::duration(seconds))
                @if matches!(bar.kind, BarKind::Done) { ", " (text::percent(busy)) " simulating" }
            }
        }
    }
}
