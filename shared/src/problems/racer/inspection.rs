//! What is refused, or doubted, in a track of the user's own.

use std::ops::RangeInclusive;

use super::circuit::{self, Circuit};
use super::drive::CRASH;
use crate::problems::car::centre_line::{self, Station};
use crate::problems::car::geometry::{Point, Segment};
use crate::problems::car::road::{Gate, MOST_NEARBY};

/// The lengths of a lap, in metres. They bound a simulation and its paths.
const LAPS: RangeInclusive<f64> = 50.0..=100_000.0;
/// The median widths of a road that is probably in metres.
const USUAL_WIDTHS: RangeInclusive<f64> = 4.0..=30.0;
/// How far the start line may pass from the first point, in metres.
const START_SLACK: f64 = 0.01;
/// How far a gate may reach beyond the road, in metres. The car's middle still stays on it.
const EDGE_SLACK: f64 = 0.5;
const SAMPLES_OF_GATE: u32 = 16;

/// Refuses a track on which no lap can be driven, and doubts one that may not be in metres.
pub(super) fn check_size(stations: &[Station]) -> Result<Option<String>, String> {
    const UNITS: &str = "the racer is 2 m wide, and takes a track of full size, in metres";
    let (lap, (narrowest, _)) = (centre_line::length(stations), centre_line::width_range(stations));
    let (start, median) =
        (stations[0].left.min(stations[0].right), centre_line::median_width(stations));
    if !LAPS.contains(&lap) {
        Err(format!(
            "the lap must be {} to {} long, not {lap:.1}; {UNITS}",
            LAPS.start(),
            LAPS.end()
        ))
    } else if narrowest <= 2.0 * f64::from(CRASH) {
        Err(format!("the road narrows to {narrowest:.2}; {UNITS}"))
    } else if start <= f64::from(CRASH) {
        Err(format!(
            "the first point is {start:.2} from an edge, so the car would start in a crash"
        ))
    } else {
        Ok((!USUAL_WIDTHS.contains(&median))
            .then(|| format!("the road is {median:.1} wide; {UNITS}")))
    }
}

/// Where a corner is tighter than the road is wide, its inner edge is cut short and the gates there
/// are moved. This refuses a track on which that would change what a lap is.
pub(super) fn check_gates(circuit: &Circuit, stations: &[Station]) -> Result<(), String> {
    let start = circuit.gates[0];
    if start.lead(start.centre).abs() > START_SLACK {
        return Err("the first point is in a corner that is too sharp for a start line; \
                    begin the track on a straight"
            .to_owned());
    }
    let stations = circuit::laid_out(stations)?;
    let leaves_road = |&(index, gate): &(usize, &Gate)| {
        let shares = (0..=SAMPLES_OF_GATE).map(|step| f64::from(step) / f64::from(SAMPLES_OF_GATE));
        let mut points = shares.map(|share| gate.left.toward(gate.right, share));
        points.any(|point| !is_on_road(point, &stations, index))
    };
    match circuit.gates[..circuit.cells()].iter().enumerate().find(leaves_road) {
        None => Ok(()),
        Some((_, gate)) => Err(format!(
            "the road is too wide for its corner {:.0} m into the lap, so that its inner edge \
             is lost; narrow it, or round the corner",
            gate.distance
        )),
    }
}

/// Looks outward from the station at `index`, since the nearest are the likeliest.
fn is_on_road(point: Point, stations: &[Station], index: usize) -> bool {
    let count = stations.len();
    let steps = 0..MOST_NEARBY.min(count / 2 + 1);
    steps.flat_map(|step| [index + step, index + count - step]).any(|first| {
        let (from, to) = (stations[first % count], stations[(first + 1) % count]);
        let reach = from.left.max(from.right).max(to.left).max(to.right) + EDGE_SLACK;
        Segment::new(from.centre, to.centre).squared_distance(point) <= reach * reach
    })
}
