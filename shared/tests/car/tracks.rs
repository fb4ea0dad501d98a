//! Generated tracks, as the text of a file.

use std::f64::consts::TAU;

use evoherd_shared::random::Generator;
use serde_json::{Value, json};

pub(crate) fn text(rows: impl IntoIterator<Item = [f64; 4]>) -> String {
    rows.into_iter().map(|[x, y, right, left]| format!("{x},{y},{right},{left}\n")).collect()
}

fn curve(points: u32, row: impl FnMut(f64) -> [f64; 4]) -> String {
    text((0..points).map(|point| TAU * f64::from(point) / f64::from(points)).map(row))
}

/// 200 by 100, anticlockwise and 11.5 wide, so that a unit is 1. Straights along the axes make
/// exact ties.
pub(crate) fn rectangle() -> String {
    let corners = [[100.0, 0.0], [200.0, 0.0], [200.0, 100.0], [0.0, 100.0], [0.0, 0.0]];
    text(corners.map(|[x, y]| [x, y, 5.75, 5.75]))
}

/// A square of side 100 and width 11.5, whose corners have radius 2: its inner wall loops.
pub(crate) fn tight_square() -> String {
    let straight = (0..96).map(|x| (f64::from(x) - 48.0, -50.0));
    let bend = (0..8).map(|part| (TAU * f64::from(part) / 32.0).sin_cos());
    let side: Vec<_> =
        straight.chain(bend.map(|(s, c)| (48.0 + 2.0 * s, -48.0 - 2.0 * c))).collect();
    let turned =
        |quarters| move |&point| (0..quarters).fold(point, |(x, y): (f64, f64), _| (-y, x));
    let mut points: Vec<_> =
        (0..4).flat_map(|quarters| side.iter().map(turned(quarters))).collect();
    points.rotate_left(48);
    text(points.into_iter().map(|(x, y)| [x, y, 5.75, 5.75]))
}

pub(crate) fn figure_of_eight() -> String {
    curve(120, |angle| [120.0 * angle.cos(), 50.0 * (2.0 * angle).sin(), 5.75, 5.75])
}

/// A wavy loop of any size and place, with uneven widths and sometimes bends too tight for them.
pub(crate) fn awkward(generator: &mut Generator) -> String {
    let (lobes, depth) = (generator.between(2, 7) as f64, 0.45 * generator.unit());
    let (size, mirror) = (30.0 + 50.0 * generator.unit(), [1.0, -1.0][generator.below(2)]);
    let (scale, shift) = [(1.0, 0.0), (0.01, 0.0), (1.0, 5e6), (300.0, -1e5)][generator.below(4)];
    let noise = [0.0, 0.0, 0.3, 3.0][generator.below(4)];
    curve([7, 30, 100, 400][generator.below(4)], |angle| {
        let radius = size * (1.0 + depth * (lobes * angle).cos()) + 0.1 * noise * generator.unit();
        let (x, y) = (radius * angle.cos(), mirror * radius * angle.sin());
        let (right, left) = (5.0 + 2.0 * (3.0 * angle).sin(), 5.0 + noise * generator.unit());
        [x * scale + shift, y * scale + shift, right * scale, left * scale]
    })
}

/// A table in which each setting may be far from its default.
pub(crate) fn odd_settings(generator: &mut Generator) -> Value {
    let mut table = json!({ "track": "track.csv" });
    let choices = json!({
        "units_per_width": [6, 30],
        "radius": [0.3, 2.0],
        "sensor_length": [0.5, 6, 15],
        "sensor_angle": [0, 1, 45, 60, 90, 150, 180],
        "step": [0.11, 0.6, 1.5, 3.2],
        "ticks_per_second": [7, 100],
        "start_spacing_x": [0, 5],
        "start_spacing_y": [0, 20],
        "start_gap": [0, 0.5],
        "stall_ticks": [1, 9, 25, 2000],
        "time_limit": [0.1, 3.3, 12],
    });
    for (key, values) in choices.as_object().unwrap() {
        if generator.chance(0.25) {
            table[key] = values[generator.below(values.as_array().unwrap().len())].clone();
        }
    }
    let obstacles = (0..[0, 3, 20][generator.below(3)]).map(|_| {
        let [at, offset, radius] = [(); 3].map(|()| generator.unit());
        json!({ "at": at, "offset": 1.4 * offset - 0.7, "radius": 0.001 + 0.2 * radius })
    });
    table["obstacles"] = obstacles.collect();
    table
}
