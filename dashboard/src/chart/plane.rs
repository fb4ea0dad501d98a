//! A rectangle with labelled axes, whose labels fit even in a phone's larger letters.

use maud::{Markup, html};

use super::axis::Axis;
use super::palette::{GRID, INK};

/// The width of a digit and the height of a line in the largest letters of `assets/figures.css`.
pub(super) const LETTER: i32 = 21;
pub(super) const LINE: i32 = 44;
/// The room for the title above a plane, and for the labels and the title below it.
pub(super) const ABOVE: i32 = LINE + 20;
pub(super) const BELOW: i32 = 2 * LINE + 14;
const TICKS: usize = 7;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) width: i32,
    pub(super) height: i32,
}

impl Plane {
    /// The room that the labels of an upright axis take.
    pub(super) fn margin(axis: &Axis) -> i32 {
        (longest(&axis.ticks(TICKS)) * LETTER + 16).clamp(56, 280)
    }

    pub(super) fn x(&self, share: f64) -> i32 {
        self.left + (share * f64::from(self.width)).round() as i32
    }

    pub(super) fn y(&self, share: f64) -> i32 {
        self.bottom() - (share * f64::from(self.height)).round() as i32
    }

    pub(super) fn bottom(&self) -> i32 {
        self.top + self.height
    }

    pub(super) fn across(&self, axis: &Axis, title: &str) -> Markup {
        self.across_ticks(&axis.ticks(TICKS), &format!("{title}{}", scale(axis)))
    }

    /// Each tick is a share of the width, and its label.
    pub(super) fn across_ticks(&self, ticks: &[(f64, String)], title: &str) -> Markup {
        let ticks = spaced(ticks, (longest(ticks) + 1) * LETTER, self.width);
        html! {
            @for (share, label) in ticks {
                @let x = self.x(*share);
                line x1=(x) x2=(x) y1=(self.top) y2=(self.bottom() + 8) stroke=(GRID) stroke-width="2" {}
                // A long label at the end would leave the chart.
                @let anchor = if *share > 0.95 && label.len() > 4 { "end" } else { "middle" };
                text x=(x) y=(self.bottom() + LINE - 4) text-anchor=(anchor) { (label) }
            }
            text x=(self.x(0.5)) y=(self.bottom() + 2 * LINE - 4) text-anchor="middle" fill=(INK) { (title) }
        }
    }

    /// The title starts `margin` to the left of the plane.
    pub(super) fn up(&self, axis: &Axis, title: &str, margin: i32) -> Markup {
        let ticks = axis.ticks(TICKS);
        html! {
            @for (share, label) in spaced(&ticks, LINE, self.height) {
                @let y = self.y(*share);
                line x1=(self.left - 8) x2=(self.x(1.0)) y1=(y) y2=(y) stroke=(GRID) stroke-width="2" {}
                text x=(self.left - 14) y=(y) dy="0.35em" text-anchor="end" { (label) }
            }
            text x=(self.left - margin + 8) y=(self.top - 28) fill=(INK) { (title) (scale(axis)) }
        }
    }
}

pub(super) fn scale(axis: &Axis) -> &'static str {
    if axis.is_logarithmic() { ", log" } else { "" }
}

fn longest(ticks: &[(f64, String)]) -> i32 {
    ticks.iter().map(|(_, label)| label.len() as i32).max().unwrap_or(0)
}

/// As many of the ticks as have `room` each on an axis of this length.
fn spaced(ticks: &[(f64, String)], room: i32, length: i32) -> impl Iterator<Item = &(f64, String)> {
    let gap = match ticks {
        [first, second, ..] => (second.0 - first.0) * f64::from(length),
        _ => f64::from(room),
    };
    ticks.iter().step_by(((f64::from(room) / gap).ceil() as usize).max(1))
}
