//! What results say of a driver: a lap on each circuit.

use serde_json::{Value, json};

use super::circuits::Circuits;
use super::drive::{Driver, Lap, Outcome};
use super::motion::TICK;
use crate::limits::{NAME_BYTES, clip};

pub(super) fn details(circuits: &Circuits, driver: &Driver<'_>) -> Value {
    let entry = |index| {
        let circuit = circuits.circuit(index);
        let (lap, trace) = driver.trace(circuit);
        let mut entry = json!({
            "track": circuits.name(index),
            "length": circuit.lap,
            "finished": lap.outcome == Outcome::Finished,
            "outcome": lap.outcome,
            "time": lap.time,
            "distance": lap.distance,
            "clearance": lap.clearance,
            "top_speed": lap.top_speed,
            "tick": TICK,
        });
        entry["path"] = trace.path.iter().map(|at| [at.x, at.y]).collect();
        entry
    };
    let mut details = json!({});
    details["laps"] = (0..circuits.reported()).map(entry).collect();
    details
}

pub(super) fn describe(circuits: &Circuits, driver: &Driver<'_>) -> String {
    let line = |index| {
        let (circuit, name) = (circuits.circuit(index), circuits.name(index));
        let name = clip(&name, NAME_BYTES).replace(char::is_control, " ");
        format!("{name}: {}", ending(&driver.drive(circuit), circuit.lap))
    };
    let unreported = circuits.len() - circuits.reported();
    let rest = (unreported > 0).then(|| format!("and {unreported} more circuits"));
    Vec::from_iter((0..circuits.reported()).map(line).chain(rest)).join("\n")
}

fn ending(lap: &Lap, length: f64) -> String {
    let Lap { time, distance, clearance, top_speed, .. } = lap;
    let mishap = match lap.outcome {
        Outcome::Finished => {
            return format!(
                "lap time {time:.2} s, at up to {top_speed:.1} m/s, {clearance:.2} m from an edge \
                 at the closest"
            );
        }
        Outcome::Crashed => "crashed",
        Outcome::Stopped => "stopped",
        Outcome::TurnedBack => "turned back",
        Outcome::OutOfTime => "ran out of time",
    };
    format!("{mishap} after {time:.1} s, at {distance:.0} of {length:.0} m")
}
