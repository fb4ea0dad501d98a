//! Judges paths from their points and the centre line alone, with nothing of the simulator's.

use evoherd_shared::problems::car::centre_line::Station;
use evoherd_shared::problems::car::geometry::{Point, Segment};
use evoherd_shared::problems::racer::circuit::Circuit;
use evoherd_shared::problems::racer::drive::Rules;
use evoherd_shared::problems::racer::generator;
use evoherd_shared::problems::racer::settings::Settings;
use evoherd_shared::random::Generator;
use serde_json::json;

use crate::support::{general_driver, pack, racer, specialist, stations, text_of, varied};

const TICK: f64 = 0.1;

/// The most that a path asks of the car.
#[derive(Debug, Default)]
struct Demands {
    grip: f64,
    power: f64,
    speed: f64,
    curvature: f64,
}

fn demands(path: &[Point]) -> Demands {
    // Half a tick after a standing start, the car has half a tick's speed.
    let mut most =
        Demands { power: 2.0 * (path[1] - path[0]).length() / TICK / TICK, ..Demands::default() };
    for three in path.windows(3) {
        let (into, out) = (three[1] - three[0], three[2] - three[1]);
        let sides = into.length() * out.length() * (into + out).length();
        most.grip = most.grip.max((out - into).length() / TICK / TICK);
        most.power = most.power.max((out.length() - into.length()) / TICK / TICK);
        most.speed = most.speed.max(out.length() / TICK);
        most.curvature = most.curvature.max(2.0 * into.cross(out).abs() / sides);
    }
    most
}

/// The least distance from a path to any edge of a circuit that has no bridge.
fn clearance(path: &[Point], stations: &[Station]) -> f64 {
    let at = |index: usize| stations[index % stations.len()];
    let ends = |index: usize| {
        let across = (at(index + 1).centre - at(index - 1).centre).direction().unwrap().right();
        [at(index).centre - across * at(index).left, at(index).centre + across * at(index).right]
    };
    let walls = (1..=stations.len()).flat_map(|index| {
        [0, 1].map(|side| Segment::new(ends(index)[side], ends(index + 1)[side]))
    });
    let walls = Vec::from_iter(walls);
    let mut least = f64::INFINITY;
    for step in path.windows(2).map(|ends| Segment::new(ends[0], ends[1])) {
        for wall in walls.iter().filter(|wall| wall.squared_distance(step.to) < 400.0) {
            let gap = wall.squared_distance(step.to).min(step.squared_distance(wall.from));
            least = least.min(if step.crossing(wall).is_some() { 0.0 } else { gap });
        }
    }
    least.sqrt()
}

fn is_within_limits(most: &Demands) -> bool {
    let shares = [most.grip / 12.0, most.power / 5.0, most.speed / 70.0, most.curvature * 5.0];
    shares.iter().all(|share| *share <= 1.0 + 1e-6)
}

#[test]
fn champions_stay_on_the_road_and_use_all_that_the_car_has_but_no_more() {
    let rules = Rules::new(&Settings::default());
    for number in 0..3 {
        let stations = generator::circuit(79, number);
        let circuit = Circuit::new(&stations, 0.0).unwrap();
        let (lap, trace) =
            rules.driver(&pack(&specialist(&rules, &circuit, number))).trace(&circuit);
        let (most, least) = (demands(&trace.path), clearance(&trace.path, &stations));
        assert!(is_within_limits(&most) && most.grip > 11.99 && most.power > 4.99, "{most:?}");
        assert!((1.0..1.2).contains(&least), "{least}");
        assert!((least - f64::from(lap.clearance)).abs() < 1e-3, "{least} in {lap:?}");

        // The lap ends within its last tick, where the path meets the line.
        let forward =
            (stations[1].centre - stations[stations.len() - 1].centre).direction().unwrap();
        let [before, after] =
            [2, 1].map(|back| trace.path[trace.path.len() - back] - stations[0].centre);
        let share = before.dot(forward) / (before - after).dot(forward);
        assert!(trace.path[0] == stations[0].centre && after.length() < 20.0);
        assert!((0.0..=1.0).contains(&share));
        let time = (trace.path.len() as f64 - 2.0 + share) * TICK;
        assert!((lap.finished_in().unwrap() - time).abs() < 1e-9);
    }
}

#[test]
fn a_car_crashes_in_the_tick_that_takes_it_near_an_edge_and_in_no_other() {
    let (rules, generator) = (Rules::new(&Settings::default()), &mut Generator::new(2));
    let stations = generator::circuit(79, 3);
    let (circuit, mut crashes) = (Circuit::new(&stations, 0.0).unwrap(), 0);
    for attempt in 0..120 {
        let weights = varied(&general_driver(), [0.3, 1.0, 3.0][attempt % 3], generator);
        let (lap, trace) = rules.driver(&pack(&weights)).trace(&circuit);
        let (path, has_crashed) = (&trace.path[..], lap.clearance < 1.005);
        assert!(is_within_limits(&demands(path)), "{:?}", demands(path));
        assert!(clearance(&path[..path.len() - 1], &stations) > 1.004);
        assert_eq!(clearance(&path[path.len() - 2..], &stations) < 1.005, has_crashed);
        crashes += usize::from(has_crashed);
    }
    assert!(crashes > 30, "{crashes}");
}

#[test]
fn no_car_crosses_the_infield_of_a_lap_that_is_small_for_its_width() {
    let (generator, genome) = (&mut Generator::new(3), pack(&general_driver()));
    let (mut driven, mut refused) = (0, 0);
    for _ in 0..1500 {
        let (corners, width) = (3 + generator.below(6), 6.0 + 24.0 * generator.unit());
        let point = |corner| {
            let angle = std::f64::consts::TAU * corner as f64 / corners as f64;
            let radius = 10.0 + 30.0 * generator.unit();
            (radius * angle.cos(), radius * angle.sin())
        };
        let track = stations(Vec::from_iter((0..corners).map(point)), width);
        let problem = match racer(json!({}), &[&text_of(&track)]) {
            Ok(problem) => problem,
            Err(error) => {
                refused += usize::from(error.cause.contains("its inner edge is lost"));
                continue;
            }
        };
        let ends = track.iter().zip(track.iter().cycle().skip(1));
        let centre_line =
            Vec::from_iter(ends.map(|(from, to)| Segment::new(from.centre, to.centre)));
        let path = problem.details(&genome, 0)["laps"][0]["path"].take();
        let path: Vec<[f64; 2]> = serde_json::from_value(path).unwrap();
        // The last point may be that of a crash.
        for &[x, y] in &path[..path.len() - 1] {
            let gaps = centre_line.iter().map(|step| step.squared_distance(Point::new(x, y)));
            let gap = gaps.fold(f64::INFINITY, f64::min).sqrt();
            assert!(gap <= width / 2.0, "{gap} m from the middle of {}", text_of(&track));
        }
        driven += 1;
    }
    assert!(driven > 300 && refused > 0, "{driven} driven, {refused} refused");
}
