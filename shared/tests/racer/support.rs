//! Drivers and tracks for the tests.

use std::f64::consts::TAU;
use std::sync::Arc;

use evoherd_shared::files::Files;
use evoherd_shared::problems::car::centre_line::Station;
use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::problems::racer::circuit::Circuit;
use evoherd_shared::problems::racer::drive::Rules;
use evoherd_shared::problems::{self, Problem};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::SettingError;
use serde_json::Value;

/// A racer with a file for each of these tracks, named `0.csv` and so on.
pub(crate) fn racer(mut table: Value, tracks: &[&str]) -> Result<Arc<dyn Problem>, SettingError> {
    let mut files = Files::default();
    let names = Vec::from_iter((0..tracks.len()).map(|index| format!("{index}.csv")));
    names.iter().zip(tracks).for_each(|(name, text)| files.insert(name, text.as_bytes()));
    table["kind"] = "racer".into();
    if table.get("tracks").is_none() {
        table["tracks"] = names.into();
    }
    problems::build(&table, &files)
}

pub(crate) fn pack(weights: &[f64]) -> Vec<u8> {
    weights.iter().flat_map(|weight| weight.to_le_bytes()).collect()
}

pub(crate) fn general_driver() -> Vec<f64> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/racer/champion.json");
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

pub(crate) fn varied(weights: &[f64], deviation: f64, generator: &mut Generator) -> Vec<f64> {
    weights
        .iter()
        .map(|weight| (weight + deviation * generator.normal()).clamp(-5.0, 5.0))
        .collect()
}

/// The general driver, bred on to be quick on this one lap and to graze an edge. It gains by any flaw
/// that it can reach.
pub(crate) fn specialist(rules: &Rules, circuit: &Circuit, seed: u64) -> Vec<f64> {
    let cost = |weights: &[f64]| {
        let lap = rules.driver(&pack(weights)).drive(circuit);
        lap.finished_in().unwrap_or(f64::INFINITY) + 5.0 * f64::from(lap.clearance)
    };
    let (mut best, generator) = (general_driver(), &mut Generator::new(seed));
    let mut record = cost(&best);
    for attempt in 0..600 {
        let child = varied(&best, [0.01, 0.03, 0.1][attempt % 3], generator);
        let own = cost(&child);
        if own < record {
            (best, record) = (child, own);
        }
    }
    best
}

pub(crate) fn stations(points: impl IntoIterator<Item = (f64, f64)>, width: f64) -> Vec<Station> {
    let half = width / 2.0;
    let station = |(x, y)| Station { centre: Point::new(x, y), right: half, left: half };
    points.into_iter().map(station).collect()
}

pub(crate) fn curve(count: u32, width: f64, at: impl Fn(f64) -> (f64, f64)) -> Vec<Station> {
    stations((0..count).map(|index| at(TAU * f64::from(index) / f64::from(count))), width)
}

pub(crate) fn ring(radius: f64, width: f64, count: u32) -> Vec<Station> {
    curve(count, width, |angle| (radius * angle.cos(), radius * angle.sin()))
}

/// It crosses itself, as on a bridge.
pub(crate) fn figure_of_eight() -> Vec<Station> {
    curve(400, 10.0, |angle| (300.0 * angle.cos(), 150.0 * (2.0 * angle).sin()))
}

/// Its corners have no radius, so their inner edges are cut.
pub(crate) fn rectangle() -> Vec<Station> {
    stations([(0.0, 0.0), (300.0, 0.0), (300.0, 200.0), (-300.0, 200.0), (-300.0, 0.0)], 14.0)
}

pub(crate) fn text_of(stations: &[Station]) -> String {
    let row = |at: &Station| format!("{},{},{},{}\n", at.centre.x, at.centre.y, at.right, at.left);
    stations.iter().map(row).collect()
}
