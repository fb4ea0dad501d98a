//! What a sweep's page has of its own: a choice of problem, and a heat map.

use evoherd_shared::declared::Objective;
use evoherd_shared::experiment::Plan;
use evoherd_shared::outcome::Outcome;
use evoherd_shared::problems::Direction;
use maud::{Markup, html};
use serde_json::Value;

use crate::chart::figure;
use crate::chart::grid::{self, Side};
use crate::text;

/// A key with more values than this is no side of a heat map.
const MOST_VALUES: usize = 24;

/// Each problem's name: its swept values.
pub(super) fn problem_names(plan: &Plan) -> Vec<String> {
    let mut names = vec![String::new(); plan.problems.len()];
    for variant in &plan.variants {
        if names[variant.problem].is_empty() {
            let mut values = variant.values.clone();
            values.retain(|key, _| key.starts_with("problem."));
            names[variant.problem] = text::variant(&values);
        }
    }
    names
}

/// The medians of these variants by the last two keys in which they differ, if there are two.
pub(super) fn heat_map(plan: &Plan, outcome: &Outcome, variants: &[usize]) -> Markup {
    let value_of = |variant: usize, key: &str| plan.variants[variant].values.get(key);
    let side = |key: &'_ String| {
        let mut values = Vec::<&Value>::new();
        for variant in variants {
            let value = value_of(*variant, key).filter(|_| values.len() <= MOST_VALUES)?;
            values.extend((!values.contains(&value)).then_some(value));
        }
        (2..=MOST_VALUES).contains(&values.len()).then(|| (key.clone(), values))
    };
    let sides = Vec::from_iter(plan.variants[variants[0]].values.keys().filter_map(side));
    let Some([down, across]) = sides.last_chunk() else { return html! {} };
    let first = &outcome.summary[variants[0]];
    let direction =
        if first.lower_is_better == Some(true) { Direction::Minimize } else { Direction::Maximize };
    let mut cells = vec![vec![None; across.1.len()]; down.1.len()];
    for &variant in variants {
        let summary = &outcome.summary[variant];
        if (&summary.quality, summary.lower_is_better) != (&first.quality, first.lower_is_better) {
            return html! {};
        }
        let place = |(key, values): &(String, Vec<&Value>)| {
            values.iter().position(|own| Some(*own) == value_of(variant, key)).unwrap_or(0)
        };
        let cell: &mut Option<f64> = &mut cells[place(down)][place(across)];
        if summary.median.map(|own| direction.merit(own)) > cell.map(|own| direction.merit(own)) {
            *cell = summary.median;
        }
    }
    let has_more = variants.len() > down.1.len() * across.1.len();
    let note =
        if has_more { "Each cell has the best median over the other swept keys." } else { "" };
    let shown = [down, across].map(|(key, values)| Side {
        name: key.split_once('.').map_or(&key[..], |(_, name)| name).to_owned(),
        labels: values.iter().map(|value| text::value(value, 60)).collect(),
    });
    let objective = Objective { name: "median".to_owned(), direction };
    let has_any = cells.iter().flatten().any(Option::is_some);
    let chart =
        has_any.then(|| grid::chart(&objective, &shown, &cells)).ok_or("No run has finished yet.");
    figure(("heat", "Medians of the sweep"), "", chart, note)
}
