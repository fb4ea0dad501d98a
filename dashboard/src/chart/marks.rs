//! What the charts of solutions share: their marks, which `assets/solutions.js` lets a user choose.

use evoherd_shared::declared::Objective;
use evoherd_shared::problems::Direction;
use maud::{Markup, html};
use serde::Serialize;
use serde_json::{Value, json};

use super::palette::Colour;
use super::{Frame, LegendEntry};
use crate::text;

/// The letters of a name that a chart has room for.
pub(super) const NAME_LETTERS: usize = 32;

/// A solution, as a dot, a line or some tiles.
pub(crate) struct Mark {
    /// The end of its address.
    pub(crate) key: String,
    /// Its objectives, and then the measures that span an archive. All objectives are finite.
    pub(crate) values: Vec<f64>,
    /// Why it stands out. Most have nothing here.
    pub(crate) role: String,
    pub(crate) is_knee: bool,
}

/// The marks of one run.
pub(crate) struct Series {
    /// What the addresses of its solutions begin with.
    pub(crate) address: String,
    pub(crate) name: String,
    pub(crate) colour: Colour,
    pub(crate) marks: Vec<Mark>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Shape {
    Dots,
    Lines,
    Tiles,
}

/// A drawing whose marks can be chosen.
pub(super) struct Picture<'a> {
    pub(super) shape: Shape,
    pub(super) height: u32,
    pub(super) description: &'a str,
    pub(super) keys: &'a [LegendEntry],
    /// The names of a mark's values.
    pub(super) names: Vec<&'a str>,
    pub(super) series: &'a [Series],
}

impl Picture<'_> {
    /// `spots` says where the mark with an index lies: at each `[x, y]`, or for tiles at each
    /// `[x, y, width, height]` around that centre.
    pub(super) fn around(&self, drawing: &Markup, spots: impl Fn(usize, &Mark) -> Value) -> Markup {
        let entry = |(index, mark): (usize, &Mark)| {
            let values = Value::from_iter(mark.values.iter().map(|value| text::figure(*value)));
            json!([mark.key, spots(index, mark), values, mark.role])
        };
        let series = self.series.iter().map(|own| {
            let marks = Value::from_iter(own.marks.iter().enumerate().map(entry));
            let name = if self.series.len() > 1 { own.name.as_str() } else { "" };
            json!({ "address": own.address, "name": name, "marks": marks })
        });
        let marks =
            json!({ "shape": self.shape, "names": self.names, "series": Value::from_iter(series) });
        let Self { height, description, keys, .. } = *self;
        let frame = Frame { height, description, y_title: "", keys, readout: None };
        html! {
            div.marks tabindex="0" role="application" data-marks=(marks)
                aria-label={ (description) ". The arrow keys choose a solution." }
            { (frame.around(&drawing.0)) }
        }
    }
}

/// The script outlines the mark under the pointer and the chosen one with these.
pub(super) fn outlines() -> Markup {
    html! {
        path.aimed fill="none" {}
        path.chosen.halo fill="none" {}
        path.chosen fill="none" {}
    }
}

/// `cost (lower is better)`
pub(super) fn title(objective: &Objective) -> String {
    let better = if objective.direction == Direction::Minimize { "lower" } else { "higher" };
    format!("{} ({better} is better)", text::line(&objective.name, NAME_LETTERS))
}
