//! The tables that compare variants.

use std::collections::BTreeSet;

use evoherd_shared::experiment::plain;
use evoherd_shared::problems::Direction;
use serde_json::{Map, Value};

use super::front;
use super::table::Table;
use super::words::{count, hundredths, line, number, percent};
use crate::{Comparison, Outcome, Summary};

/// A table of up to this many rows is shown whole.
const MOST_ROWS_UNCUT: usize = 40;
/// A longer table is cut to this many rows.
const ROWS_WHEN_CUT: usize = 20;
const MOST_KEYS: usize = 8;
const VALUE_WIDTH: usize = 24;
const KIND: &str = "algorithm.kind";

pub(super) fn has_many_problems(outcome: &Outcome) -> bool {
    outcome.summary.iter().any(|each| !has_same_problem(each, &outcome.summary[0]))
}

fn has_same_problem(one: &Summary, other: &Summary) -> bool {
    let agrees = |one: &Summary, other: &Summary| {
        let mut swept = one.variant.iter().filter(|(key, _)| key.starts_with("problem."));
        swept.all(|(key, value)| other.variant.get(key) == Some(value))
    };
    agrees(one, other) && agrees(other, one)
}

/// `for_all` says how to see a table that is cut.
pub(super) fn variants(outcome: &Outcome, for_all: &str) -> String {
    let mut summaries = outcome.summary.clone();
    if sweeps_methods(outcome) {
        for (place, row) in summaries.iter_mut().enumerate() {
            name_method(&mut row.variant, place, &outcome.settings);
        }
    }
    let (mut rows, mut notes) = (Vec::from_iter(&summaries), Vec::new());
    if rows.iter().all(|row| row.runs == 0) {
        return String::new();
    }
    if rows.len() > MOST_ROWS_UNCUT {
        let comparable = !has_many_problems(outcome);
        if comparable {
            let is_minimised = outcome.settings["problem"]["direction"] == "minimize";
            let direction = if is_minimised { Direction::Minimize } else { Direction::Maximize };
            rows.sort_by(|a, b| a.best_first(b, direction));
        }
        notes.push(format!(
            "These are the {} {ROWS_WHEN_CUT} of {} variants. For all: {for_all}",
            if comparable { "best" } else { "first" },
            count(rows.len() as u64)
        ));
        rows.truncate(ROWS_WHEN_CUT);
    }
    let any_solved = rows.iter().any(|row| row.solved > 0);
    let many_runs = rows.iter().any(|row| row.runs > 1);
    let to_solve = |quartiles: [Option<f64>; 3]| match quartiles[1] {
        Some(median) => number(median),
        None => if any_solved { "-" } else { "" }.to_owned(),
    };
    if any_solved {
        notes.push("gens, evals: until half of the runs had a solution.".to_owned());
    }
    let any_reached = rows.iter().any(|row| row.reached > Some(0));
    if any_reached {
        notes.push("to target: evaluations until half of the runs had reached stop.target.".into());
        if rows.iter().any(|row| row.is_race()) {
            notes.push("verdict: on reaching the target sooner, and then on fitness.".to_owned());
        }
    }
    let any_infeasible = rows.iter().any(|row| row.infeasible > 0);
    if any_infeasible {
        notes.push("infeasible: unscored runs whose champion breaks a constraint.".to_owned());
    }
    if rows.iter().any(|row| row.unscored > 0) {
        notes.push("unscored: runs that rank last; a figure that falls on one is -.".to_owned());
    }
    if let Some(first) = rows.iter().find(|row| front::quality_name(row).is_some()) {
        let names = rows.iter().map(|row| front::quality_name(row).unwrap_or("fitness"));
        let names = Vec::from_iter(BTreeSet::from_iter(names)).join(" or the ");
        let from = if rows.iter().any(|row| row.reference != first.reference) {
            ", by each problem's own reference".to_owned()
        } else if first.reference.is_empty() {
            String::new()
        } else {
            format!(", counted from {}", front::reference(first))
        };
        notes.push(format!("median: of the {names}{from}."));
    }
    let missing = |row: &Summary| if row.unscored > 0 { "-" } else { "" }.to_owned();
    let table = with_keys(&rows, |row| &row.variant)
        .right("runs", |row| count(row.runs))
        .right("failed", |row| if row.failed > 0 { count(row.failed) } else { String::new() })
        .right("unscored", |row| if row.unscored > 0 { count(row.unscored) } else { String::new() })
        .right(
            "infeasible",
            |row| if any_infeasible { count(row.infeasible) } else { String::new() },
        )
        .right("median", |row| row.median.map_or_else(|| missing(row), number))
        .left("quartiles", |row| match row.quartiles {
            Some([lower, upper]) if many_runs => format!("{} to {}", number(lower), number(upper)),
            None if many_runs => missing(row),
            _ => String::new(),
        })
        .right("coverage", |row| row.coverage.map(percent).unwrap_or_default())
        .right("violation", |row| match row.median_violation {
            Some(median) if any_infeasible => number(median),
            _ => String::new(),
        })
        .right("reached (95% CI)", |row| share(row.reached_share.zip(row.reached_interval)))
        .right("to target", |row| match row.evaluations_to_target[1] {
            Some(median) => number(median),
            None => if any_reached && row.target.is_some() { "-" } else { "" }.to_owned(),
        })
        .right("solved (95% CI)", |row| {
            share(row.solved_share.zip(row.solved_interval).filter(|_| row.solvable || any_solved))
        })
        .right("gens", |row| to_solve(row.generations_to_solve))
        .right("evals", |row| to_solve(row.evaluations_to_solve))
        .right("gap", |row| row.gap.map(number).unwrap_or_default())
        .left("verdict", |row| row.comparison.as_ref().map(verdict).unwrap_or_default());
    notes.insert(0, table.render());
    notes.join("\n")
}

pub(super) fn overall(outcome: &Outcome) -> String {
    let Some(first) = outcome.overall.first() else { return String::new() };
    let mut rows = outcome.overall.clone();
    if sweeps_methods(outcome) {
        // The rows are the variants of the first problem, in their order.
        let first = &outcome.summary[0];
        let places = (0..).zip(&outcome.summary).filter(|(_, own)| has_same_problem(own, first));
        for (row, (place, _)) in rows.iter_mut().zip(places) {
            name_method(&mut row.variant, place, &outcome.settings);
        }
    }
    rows.sort_by(|a, b| a.mean_rank.total_cmp(&b.mean_rank));
    let mut title = format!("Over all {} problems", count(first.problems));
    if rows.len() > MOST_ROWS_UNCUT {
        title += &format!(", the best {ROWS_WHEN_CUT} of {}", count(rows.len() as u64));
        rows.truncate(ROWS_WHEN_CUT);
    }
    let table = with_keys(&rows, |row| &row.variant)
        .right("mean rank", |row| format!("{:.2}", row.mean_rank))
        .left("verdict", |row| verdict(&row.comparison));
    format!("{title}:\n{}", table.render())
}

/// In a sweep of tables, one may name its method and another leave it to the default. This adds
/// `kind` to the swept values of the variant at `place`, if it is such another.
fn name_method(values: &mut Map<String, Value>, place: usize, settings: &Value) {
    let kind = settings["variants"][place].get(KIND).or(settings["algorithm"].get("kind"));
    if let Some(kind) = kind.filter(|_| !values.contains_key(KIND)) {
        values.shift_insert(0, KIND.to_owned(), kind.clone());
    }
}

fn sweeps_methods(outcome: &Outcome) -> bool {
    outcome.summary.iter().any(|row| row.variant.contains_key(KIND))
}

/// A table that starts with a column for each swept key.
fn with_keys<T>(rows: &[T], variant: impl Fn(&T) -> &Map<String, Value>) -> Table<'_, T> {
    let mut keys: Vec<&str> = Vec::new();
    for key in rows.iter().flat_map(|row| variant(row).keys()) {
        if keys.len() < MOST_KEYS && !keys.contains(&key.as_str()) {
            keys.push(key);
        }
    }
    let short = |key: &'_ str| key.split_once('.').map_or(key, |(_, rest)| rest).to_owned();
    keys.iter().fold(Table::new(rows), |table, key| {
        let ambiguous = keys.iter().any(|other| other != key && short(other) == short(key));
        let title = if ambiguous { (*key).to_owned() } else { short(key) };
        let value = |row: &T| variant(row).get(*key).map(|value| line(&plain(value), VALUE_WIDTH));
        table.left(&title, |row| value(row).unwrap_or_default())
    })
}

/// A share with its interval.
fn share(figures: Option<(f64, [f64; 2])>) -> String {
    let Some((share, [low, high])) = figures else { return String::new() };
    format!("{}% ({}-{})", hundredths(share), hundredths(low), hundredths(high))
}

fn verdict(comparison: &Comparison) -> String {
    match (comparison.verdict.strip_suffix(" than the leader"), comparison.p_value) {
        (Some(way), Some(..0.001)) => format!("{way} (p < 0.001)"),
        (Some(way), Some(p)) => format!("{way} (p = {p:.3})"),
        _ => comparison.verdict.clone(),
    }
}
