//! A track as it is given: a closed centre line with widths.

use std::fmt;

use serde::Serialize;

use super::geometry::Point;

/// The most points of a track, before and after long steps are split.
pub const MOST_POINTS: usize = 50_000;

/// A point of the centre line, and its distance to each edge as the driver sees them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Station {
    pub centre: Point,
    pub right: f64,
    pub left: f64,
}

impl Station {
    fn toward(self, other: Self, share: f64) -> Self {
        Self {
            centre: self.centre.toward(other.centre, share),
            right: self.right + (other.right - self.right) * share,
            left: self.left + (other.left - self.left) * share,
        }
    }
}

/// The upper median of the full widths.
pub(crate) fn median_width(stations: &[Station]) -> f64 {
    let mut widths: Vec<f64> = stations.iter().map(|at| at.right + at.left).collect();
    *widths.select_nth_unstable_by(stations.len() / 2, f64::total_cmp).1
}

/// The least and the greatest of the full widths.
pub(crate) fn width_range(stations: &[Station]) -> (f64, f64) {
    let widths = || stations.iter().map(|at| at.right + at.left);
    (widths().fold(f64::INFINITY, f64::min), widths().fold(0.0, f64::max))
}

/// The length of the closed line.
pub(crate) fn length(stations: &[Station]) -> f64 {
    let steps = stations.iter().zip(stations.iter().cycle().skip(1));
    steps.map(|(from, to)| (to.centre - from.centre).length()).sum()
}

/// What results say of a track, so that a user can see whether it was read as meant.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Survey {
    points: usize,
    lap_length: f64,
    least_width: f64,
    median_width: f64,
    greatest_width: f64,
}

impl Survey {
    pub(crate) fn of(stations: &[Station]) -> Self {
        let (least_width, greatest_width) = width_range(stations);
        let (lap_length, median_width) = (length(stations), median_width(stations));
        Self { points: stations.len(), lap_length, least_width, median_width, greatest_width }
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded = |value: f64, digits: i32| {
            let decimals = digits - 1 - libm::floor(libm::log10(value)) as i32;
            let text = format!("{value:.*}", decimals.max(0) as usize);
            text.parse().unwrap_or(value)
        };
        let (points, lap) = (self.points, rounded(self.lap_length, 4));
        let (least, greatest) = (rounded(self.least_width, 3), rounded(self.greatest_width, 3));
        write!(f, "a track of {points} points, with a lap of {lap} and a width of {least}")?;
        if least < greatest { write!(f, " to {greatest}") } else { Ok(()) }
    }
}

/// Splits each step that is longer than `width` into equal parts.
pub(crate) fn split(stations: &[Station], width: f64) -> Result<Vec<Station>, String> {
    let mut split = Vec::with_capacity(stations.len());
    for (&from, &to) in stations.iter().zip(stations.iter().cycle().skip(1)) {
        let parts = ((to.centre - from.centre).length() / width).ceil().max(1.0);
        if split.len() as f64 + parts > MOST_POINTS as f64 {
            return Err(format!(
                "the lap is too long for a road {width} wide: it needs over {MOST_POINTS} gates; \
                 are the points and the widths in the same unit?"
            ));
        }
        split.extend((0..parts as u32).map(|part| from.toward(to, f64::from(part) / parts)));
    }
    Ok(split)
}

/// The control points of the built-in loop, in driving order: x, y and the full width.
const BUILT_IN: [[f64; 3]; 16] = [
    [15.0, 0.0, 11.5],
    [34.0, 0.0, 11.5],
    [52.0, 0.0, 11.5],
    [71.0, 0.0, 11.5],
    [87.0, 9.0, 11.5],
    [89.0, 29.0, 11.5],
    [84.0, 49.0, 11.5],
    [65.0, 55.0, 9.0],
    [57.0, 38.0, 4.0],
    [44.0, 24.0, 4.0],
    [29.0, 34.0, 4.0],
    [24.0, 51.0, 9.0],
    [4.0, 55.0, 11.5],
    [-4.0, 38.0, 11.5],
    [-4.0, 21.0, 11.5],
    [-2.0, 3.0, 11.5],
];

/// The built-in loop: a closed cubic B-spline, by de Boor's rule. `width` replaces its widths.
pub(super) fn built_in(width: Option<f64>) -> Vec<Station> {
    const SAMPLES: usize = 6;
    let control = |index: usize| {
        let [x, y, own_width] = BUILT_IN[index % BUILT_IN.len()];
        let half = width.unwrap_or(own_width) / 2.0;
        Station { centre: Point::new(x, y), right: half, left: half }
    };
    let sample = |index: usize| {
        let share = (index % SAMPLES) as f64 / SAMPLES as f64;
        let [a, b, c, d] = std::array::from_fn(|place| control(index / SAMPLES + place));
        let middle = b.toward(c, (share + 1.0) / 3.0);
        let before = a.toward(b, (share + 2.0) / 3.0).toward(middle, (share + 1.0) / 2.0);
        before.toward(middle.toward(c.toward(d, share / 3.0), share / 2.0), share)
    };
    (0..BUILT_IN.len() * SAMPLES).map(sample).collect()
}
