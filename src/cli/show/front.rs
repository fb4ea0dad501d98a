//! A run's front as a short table, or its archive by its coverage.

use evoherd_shared::experiment::plain;
use serde_json::Value;

use super::table::Table;
use super::words::{counted, line, number, percent};
use crate::{Highlight, RunOutcome, Summary};

/// With more objectives, a row shows only the one in which it is best.
const MOST_COLUMNS: usize = 6;
const REFERENCE_WIDTH: usize = 400;

/// It is `None` for a run that hands in neither.
pub(super) fn describe(
    (run, name): (&RunOutcome, &str),
    highlights: &[Highlight],
    summary: Option<&Summary>,
) -> Option<String> {
    let summary = summary.filter(|summary| !summary.reference.is_empty());
    let quality = summary.zip(run.quality).and_then(|(summary, quality)| {
        let (name, reference) = (quality_name(summary)?, reference(summary));
        Some(format!(", with a {name} of {}, counted from {reference}", number(quality)))
    });
    let quality = quality.unwrap_or_default();
    if let Some((coverage, filled)) = run.coverage.zip(run.solutions) {
        let (cells, share) = (counted(filled, "cell"), percent(coverage));
        return Some(format!("The archive of {name} fills {cells} ({share}){quality}."));
    }
    let size = run
        .solutions
        .map_or("so far".to_owned(), |size| format!("has {}", counted(size, "solution")));
    (!highlights.is_empty())
        .then(|| format!("The front of {name} {size}{quality}:\n{}", table(highlights)))
}

/// What a summary's figures are of, if that is not fitness.
pub(super) fn quality_name(summary: &Summary) -> Option<&'static str> {
    match summary.quality.as_str() {
        Summary::HYPERVOLUME => Some("hypervolume"),
        Summary::QD_SCORE => Some("QD score"),
        _ => None,
    }
}

pub(super) fn reference(summary: &Summary) -> String {
    let each = summary
        .reference
        .iter()
        .map(|(name, value)| format!("{name} {}", value.as_f64().map(number).unwrap_or_default()));
    line(&Vec::from_iter(each).join(", "), REFERENCE_WIDTH)
}

fn table(highlights: &[Highlight]) -> String {
    let role = |own: &Highlight| {
        own.best_in.as_ref().map_or("knee".to_owned(), |name| format!("best {name}"))
    };
    let is_alone = highlights.iter().all(|own| own.rank == highlights[0].rank);
    let objectives = Vec::from_iter(highlights.iter().filter_map(|own| own.best_in.as_deref()));
    let table = if is_alone && objectives.len() <= MOST_COLUMNS {
        // One solution has every role.
        Table::new(&highlights[..1])
    } else {
        Table::new(highlights).left("", role).right("rank", |own| own.rank.to_string())
    };
    let value = |own: &Highlight, name: &str| {
        own.solution.values.get(name).and_then(Value::as_f64).map(number).unwrap_or_default()
    };
    let table = if objectives.len() > MOST_COLUMNS {
        table.right("value", |own| value(own, own.best_in.as_deref().unwrap_or_default()))
    } else {
        objectives.iter().fold(table, |table, name| table.right(name, |own| value(own, name)))
    };
    table.left("genome", |own| plain(&own.solution.genome)).render()
}
