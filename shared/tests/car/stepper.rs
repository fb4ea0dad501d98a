//! The oracle: the model as a plain loop over every tick, and the checks against it.

use evoherd_shared::files::Files;
use evoherd_shared::problems::car::drive::{Lap, Outcome, drive, drive_on_baseline};
use evoherd_shared::problems::car::genes::Genes;
use evoherd_shared::problems::car::geometry::{Point, Segment};
use evoherd_shared::problems::car::world::World;
use evoherd_shared::random::Generator;
use evoherd_shared::settings::{self, SettingError};
use serde_json::Value;

/// A world whose `track`, if the table names one, has this text.
pub(crate) fn world(table: &Value, track: &str) -> Result<World, SettingError> {
    let mut files = Files::default();
    files.insert(table["track"].as_str().unwrap_or_default(), track.as_bytes());
    World::new(settings::read(table)?, &files)
}

pub(crate) fn genes(genome: u32) -> Genes {
    Genes::decode(&genome.to_be_bytes()[1..])
}

/// `watch` gets the place, the heading and what is sensed, at each tick but the last.
pub(crate) fn step(world: &World, genes: Genes, mut watch: impl FnMut(Point, usize, u8)) -> Lap {
    let (cells, count) = (&world.course.cells, world.course.cells.len() as i64);
    let cell = |gate: i64| &cells[gate.rem_euclid(count) as usize];
    let (mut origin, mut driven, mut heading) = (world.start(genes), 0_u32, 0);
    let (mut gate, mut furthest_gate, mut gained_at, mut ticks) = (-1, -1, 0, 0);
    let (mut here, mut walls) = (cell(gate), Vec::<&Segment>::new());
    loop {
        let at = origin + world.sensors[heading][1] * world.step * f64::from(driven);
        let before = gate;
        while gate < before + count && here.exit.is_passed(at) {
            (gate, here) = (gate + 1, cell(gate + 1));
        }
        while gate > before - count && !here.entry.is_passed(at) {
            (gate, here) = (gate - 1, cell(gate - 1));
        }
        if gate > furthest_gate {
            (furthest_gate, gained_at) = (gate, ticks);
        }

        let reach = 1.01 * world.sensor_length.max(world.radius);
        let nearby = world.course.walls[here.walls.clone()].iter();
        walls.clear();
        walls.extend(nearby.filter(|wall| wall.squared_distance(at) < reach * reach));
        let crashed =
            walls.iter().any(|wall| wall.squared_distance(at) < world.radius * world.radius)
                || here.obstacles.iter().any(|disc| disc.touches(at, world.radius))
                || ticks == 0 && !here.holds(at);
        let in_time = world.seconds(ticks) < world.time_limit;
        let ends = [
            (gate >= count && in_time, Outcome::Finished),
            (crashed, Outcome::Crashed),
            (!in_time, Outcome::OutOfTime),
            (ticks - gained_at >= world.settings.stall_ticks, Outcome::Stalled),
        ];
        if let Some(&(_, outcome)) = ends.iter().find(|end| end.0) {
            return Lap { outcome, ticks, furthest_gate };
        }

        let sensed = world.sensors[heading].iter().fold(0, |sensed, &ray| {
            let hit = walls.iter().any(|wall| wall.is_hit(at, ray, world.sensor_length))
                || here.obstacles.iter().any(|disc| disc.is_hit(at, ray, world.sensor_length));
            sensed << 1 | u8::from(hit)
        });
        watch(at, heading, sensed);
        match turn(genes, sensed) {
            Some(turn) => (origin, driven, heading) = (at, 0, (heading + turn) % 360),
            None => driven += 1,
        }
        ticks += 1;
    }
}

fn turn(genes: Genes, sensed: u8) -> Option<usize> {
    match sensed {
        0b000 => None,
        0b100 => Some(genes.sides.into()),
        0b001 => Some(360 - usize::from(genes.sides)),
        0b110 => Some(genes.sides_forward.into()),
        0b011 => Some(360 - usize::from(genes.sides_forward)),
        _ => Some(genes.forward.into()),
    }
}

/// Asserts that both vector paths end exactly as the stepper does.
pub(crate) fn check(world: &World, genome: u32) -> Lap {
    let (genes, settings) = (genes(genome), &world.settings);
    let lap = step(world, genes, |_, _, _| {});
    assert_eq!(drive(world, genes), lap, "{genome:#08X} with {settings:?}");
    assert_eq!(drive_on_baseline(world, genes), lap, "{genome:#08X} with {settings:?}");
    lap
}

pub(crate) fn check_random(world: &World, count: usize, seed: u64) -> Vec<Lap> {
    let mut generator = Generator::new(seed);
    (0..count).map(|_| check(world, generator.below(1 << 24) as u32)).collect()
}

/// Evolves against the fast simulation, which rewards any fault in it, and checks every genome
/// that was ever among the best. Gives the champion's lap.
pub(crate) fn check_evolved(world: &World, generations: usize, seed: u64) -> Lap {
    const PARENTS: usize = 10;
    const CHILDREN: usize = 100;
    let mut generator = Generator::new(seed);
    let scored = |genome: u32| (world.fitness(drive(world, genes(genome))), genome);
    let mut best: Vec<_> = (0..CHILDREN).map(|_| scored(generator.below(1 << 24) as u32)).collect();
    let mut checked = std::collections::BTreeSet::new();
    for _ in 0..generations {
        for child in 0..CHILDREN {
            let flips = (0..=child % 4).fold(0, |flips, _| flips | 1 << generator.below(24));
            best.push(scored(best[generator.below(PARENTS)].1 ^ flips));
        }
        best.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        best.dedup();
        best.truncate(PARENTS);
        for &(_, genome) in best.iter().filter(|(_, genome)| checked.insert(*genome)) {
            check(world, genome);
        }
    }
    check(world, best[0].1)
}
