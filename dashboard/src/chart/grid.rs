//! A figure for each pair of two swept keys' values, as a heat map.

use evoherd_shared::declared::Objective;
use maud::{Markup, html};

use super::palette::{IDLE, INK};
use super::plane::{ABOVE, BELOW, LETTER, Plane};
use super::ramp::{self, Ramp, SHADES};
use super::{Frame, WIDTH};
use crate::text;

const LABEL_LETTERS: usize = 14;

/// A swept key, and its values as they are shown.
pub(crate) struct Side {
    pub(crate) name: String,
    pub(crate) labels: Vec<String>,
}

/// `cells` has a row for each label of `down`.
pub(crate) fn chart(
    objective: &Objective,
    [down, across]: &[Side; 2],
    cells: &[Vec<Option<f64>>],
) -> Markup {
    let ramp = Ramp::new(objective, cells.iter().flatten().flatten().copied());
    let short = |label: &String| text::line(label, LABEL_LETTERS);
    let longest = down.labels.iter().map(|label| short(label).chars().count()).max().unwrap_or(0);
    let (left, rows, columns) =
        (longest as i32 * LETTER + 30, cells.len() as i32, across.labels.len() as i32);
    let (width, height) = ((WIDTH as i32 - left - 20) / columns, (520 / rows).clamp(44, 110));
    let plane = Plane { left, top: ABOVE, width: width * columns, height: height * rows };
    let middle = |place: usize| (place as f64 + 0.5) / f64::from(columns);
    let ticks =
        across.labels.iter().enumerate().map(|(place, label)| (middle(place), short(label)));
    let drawing = html! {
        (plane.across_ticks(&Vec::from_iter(ticks), &text::line(&across.name, 40)))
        text x="8" y=(plane.top - 28) fill=(INK) { (text::line(&down.name, 40)) }
        @for ((row, label), y) in cells.iter().zip(&down.labels).zip((plane.top..).step_by(height as usize)) {
            text x=(left - 14) y=(y + height / 2) dy="0.35em" text-anchor="end" fill=(INK) { (short(label)) }
            @for (cell, x) in row.iter().zip((left..).step_by(width as usize)) {
                @let shade = cell.map(|value| ramp.shade(value));
                rect x=(x + 1) y=(y + 1) width=(width - 2) height=(height - 2)
                    fill=(shade.map_or(IDLE.to_string(), ramp::colour)) { title { (text::figure(*cell)) } }
                @if let Some((value, shade)) = cell.zip(shade).filter(|_| width > 7 * LETTER) {
                    text x=(x + width / 2) y=(y + height / 2) dy="0.35em" text-anchor="middle"
                        fill=(if 2 * shade < SHADES { "white" } else { "black" }) { (text::significant(value, 4)) }
                }
            }
        }
        (ramp.legend(plane.bottom() + BELOW))
    };
    let height = (plane.bottom() + BELOW + ramp::LEGEND) as u32;
    let description = &format!("{} by {} and {}", objective.name, down.name, across.name);
    Frame { height, description, y_title: "", keys: &[], readout: None }.around(&drawing.0)
}
