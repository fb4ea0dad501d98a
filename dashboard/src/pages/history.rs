//! The charts of the cluster's throughput and slots.

use maud::{Markup, html};

use crate::chart::figure;
use crate::chart::lines::{self, Axes, Line};
use crate::chart::palette::SERIES;
use crate::parts::switch;
use crate::samples::{Period, Sample};

/// A rate is cut off at this many times what nine in ten of its values stay under.
const TALLEST_SPIKE: f64 = 3.0;
const WIDEST_SMOOTHING: usize = 60;

pub(super) fn charts(now: f64, samples: &[Sample], period: Period) -> Markup {
    let (unit, x) = match period {
        Period::Minutes => (1.0, "seconds from now"),
        Period::Hour => (60.0, "minutes from now"),
        Period::Day => (3600.0, "hours from now"),
    };
    let line = |name, colour: usize, values: Vec<f64>| {
        let times = samples.iter().map(|sample| (sample.seconds - now) / unit);
        Line::plain(name, SERIES[colour], times.zip(values))
    };
    let all = |of: fn(&Sample) -> f64| Vec::from_iter(samples.iter().map(of));
    let chart = |y, lines: &[Line]| {
        lines::chart(Axes { x, y, from_zero: true, height: 380 }, lines)
            .ok_or("The coordinator has only just started.")
    };
    let throughput = [
        line("simulations", 2, steadied(&all(|sample| sample.simulations))),
        line("evaluations", 0, steadied(&all(|sample| sample.evaluations))),
    ];
    let slots = [
        line("connected", 9, all(|sample| sample.slots)),
        line("in use", 0, all(|sample| sample.busy_slots)),
    ];
    let periods = switch(&[
        ("3 min", "/#history".to_owned(), period == Period::Minutes),
        ("Hour", "/?period=hour#history".to_owned(), period == Period::Hour),
        ("Day", "/?period=day#history".to_owned(), period == Period::Day),
    ]);
    let note = "Rates that come in bursts are averaged, and a rare spike is cut off.";
    html! {
        div.columns #history {
            (figure(("throughput", "Throughput"), periods, chart("each second", &throughput), note))
            (figure(("slots", "Slots"), "", chart("slots", &slots), ""))
        }
    }
}

/// Each rate becomes the mean over a few of the usual gaps between bursts.
fn steadied(rates: &[f64]) -> Vec<f64> {
    let bursts = Vec::from_iter((0..rates.len()).filter(|place| rates[*place] > 0.0));
    let mut gaps = Vec::from_iter(bursts.windows(2).map(|pair| pair[1] - pair[0]));
    gaps.sort_unstable();
    let gap = gaps.get(gaps.len() * 3 / 4).copied().unwrap_or(1);
    let width = if gap > 1 { (3 * gap).min(WIDEST_SMOOTHING) } else { 1 };
    let mut sizes = Vec::from_iter(bursts.iter().map(|place| rates[*place]));
    sizes.sort_by(f64::total_cmp);
    let ceiling = TALLEST_SPIKE * sizes.get(sizes.len() * 9 / 10).unwrap_or(&0.0);
    let mean = |end: usize| {
        let window = &rates[end.saturating_sub(width)..end];
        window.iter().map(|rate| rate.min(ceiling)).sum::<f64>() / window.len() as f64
    };
    (1..=rates.len()).map(mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_generations_draw_no_saw_and_one_spike_flattens_nothing() {
        let saw = Vec::from_iter((0..60).map(|second| if second % 5 == 0 { 50.0 } else { 0.0 }));
        assert!(steadied(&saw)[15..].iter().all(|rate| *rate == 10.0));
        let mut spiky = vec![10.0; 60];
        spiky[7] = 1e6;
        assert_eq!(steadied(&spiky)[6..9], [10.0, 30.0, 10.0]);
        assert_eq!((steadied(&[]), steadied(&[0.0])), (vec![], vec![0.0]));
    }
}
