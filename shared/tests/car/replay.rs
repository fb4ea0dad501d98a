//! A replay holds every tick.

use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::random::Generator;
use serde_json::{Value, json};

use crate::car;
use crate::stepper::{genes, step, world};

/// The place, the heading and what is sensed at each tick, as a page would work them out.
fn play(replay: &Value, car: &Value) -> Vec<(Point, usize, u8)> {
    let number = |value: &Value| value.as_f64().unwrap();
    let frames = car["frames"].as_array().unwrap();
    let ends = frames[1..].iter().map(|frame| &frame[0]).chain([&car["shown_ticks"]]);
    let mut ticks = Vec::new();
    for (frame, end) in frames.iter().zip(ends) {
        let mut at = Point::new(number(&frame[1]), number(&frame[2]));
        let mut heading = number(&frame[3]) as usize;
        for sensed in frame[4].as_str().unwrap().bytes().map(|digit| digit - b'0') {
            ticks.push((at, heading, sensed));
            heading = (heading + number(&car["turns"][usize::from(sensed)]) as usize) % 360;
        }
        let (y, x) = (number(&replay["start_angle"]) - heading as f64).to_radians().sin_cos();
        while ticks.len() < number(end) as usize {
            ticks.push((at, heading, 0));
            at = at + Point::new(x, y) * number(&replay["step"]);
        }
    }
    ticks
}

#[test]
fn frames_give_each_tick_of_the_stepper() {
    let table = json!({ "obstacles": [{ "at": 0.1, "offset": 0.3, "radius": 0.1 }] });
    let (world, mut generator) = (world(&table, "").unwrap(), Generator::new(1));
    let genomes: Vec<_> = (0..64).map(|_| generator.below(1 << 24) as u32).collect();
    let packed: Vec<_> = genomes.iter().map(|genome| genome.to_be_bytes()).collect();
    let replay =
        car(table).replay(&Vec::from_iter(packed.iter().map(|bytes| &bytes[1..]))).unwrap();
    assert_eq!(replay["left"].as_array().unwrap().len(), world.course.cells.len());
    assert_eq!(replay["obstacles"][0][2], world.course.obstacles[0].radius);
    for (index, &genome) in genomes.iter().enumerate() {
        let car = &replay["cars"][index];
        let mut played = play(&replay, car).into_iter();
        let lap = step(&world, genes(genome), |at, heading, sensed| {
            let drawn = played.next().unwrap();
            assert!((drawn.0 - at).length() < 0.1 * world.unit);
            assert_eq!((drawn.1, drawn.2), (heading, sensed));
        });
        assert_eq!(played.next(), None);
        assert_eq!(
            (&car["ticks"], &car["fitness"]),
            (&json!(lap.ticks), &json!(world.fitness(lap)))
        );
    }
}

#[test]
fn cars_that_spin_for_very_long_are_shown_in_part() {
    let car = car(json!({ "stall_ticks": 60_000, "time_limit": 2000, "start_spacing_x": 5 }));
    let mut genomes = [&[0_u8; 3][..]; 64];
    genomes[0] = &[0x40, 0, 0];
    let replay = car.replay(&genomes).unwrap();
    let shown = replay["cars"][0]["shown_ticks"].as_u64().unwrap();
    assert!((50_000..replay["cars"][0]["ticks"].as_u64().unwrap()).contains(&shown));
    assert_eq!(play(&replay, &replay["cars"][0]).len() as u64, shown);
}
