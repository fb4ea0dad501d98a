//! A circuit as a polygon with a radius at each corner. All lengths are in metres.

use std::f64::consts::TAU;

use super::{between, either_side, of_any_size};
use crate::problems::car::geometry::{Point, Segment};
use crate::random::Generator;

/// The least distance from a corner of the outline to a side that does not end in it.
const ROOM: f64 = 55.0;
/// A radius that is cut down to the largest for which the corner has room.
const SWEEPING: f64 = 5000.0;

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub(super) at: Point,
    pub(super) radius: f64,
}

/// The first two corners are the ends of the main straight.
pub(super) fn draw(generator: &mut Generator) -> Vec<Corner> {
    let outline = outline(generator);
    let around = |index: usize| outline[index % outline.len()];
    // Some circuits flow, and others stop and go.
    let tightness = between(generator, 0.15, 0.65);
    let mut corners = Vec::new();
    for index in outline.len()..2 * outline.len() {
        let [before, at, after] = [index - 1, index, index + 1].map(around);
        corners.extend(turn([before, at, after], tightness, generator));
        if index > outline.len() {
            corners.extend(feature(Segment::new(at, after), generator));
        }
    }
    corners.dedup_by(|later, earlier| (later.at - earlier.at).length() < 1.0);
    let straight = |index: &usize| (corners[index + 1].at - corners[*index].at).length() as u64;
    let main = (0..2).max_by_key(straight).unwrap_or(0);
    corners.rotate_left(main);
    corners
}

pub(super) fn oval() -> Vec<Corner> {
    let places = [(0.0, 0.0), (1000.0, 0.0), (1000.0, 400.0), (0.0, 400.0)];
    places.map(|(x, y)| Corner { at: Point::new(x, y), radius: 150.0 }).into()
}

/// A ring whose sides are folded in and out, again and again. Its longest side is the first.
fn outline(generator: &mut Generator) -> Vec<Point> {
    let (lap, flatness) = (between(generator, 3500.0, 7500.0), between(generator, 0.25, 0.9));
    let count = generator.between(3, 5);
    let place = |index: i64| {
        let angle = (index as f64 + between(generator, -0.2, 0.2)) / count as f64 * TAU;
        Point::new(libm::cos(angle), libm::sin(angle) * flatness)
    };
    let mut ring = scaled(Vec::from_iter((0..count).map(place)), lap);
    let wanted = generator.between(9, 19) as usize;
    for _ in 0..10 * wanted {
        let folded = scaled(fold(&ring, generator), lap);
        if folded.len() <= wanted && has_room(&folded) {
            ring = folded;
        }
    }
    if generator.chance(0.5) {
        ring.reverse();
    }
    let longest = (0..ring.len()).max_by_key(|index| side(&ring, *index).length as u64);
    ring.rotate_left(longest.unwrap_or(0));
    ring
}

fn side(ring: &[Point], index: usize) -> Segment {
    Segment::new(ring[index], ring[(index + 1) % ring.len()])
}

fn scaled(ring: Vec<Point>, lap: f64) -> Vec<Point> {
    let length: f64 = (0..ring.len()).map(|index| side(&ring, index).length).sum();
    ring.into_iter().map(|point| point * (lap / length)).collect()
}

/// An anticlockwise ring with one more corner in a side, or two that make a finger. Most folds
/// are in a long side and reach into the infield, since real circuits use their ground well.
fn fold(ring: &[Point], generator: &mut Generator) -> Vec<Point> {
    let (one, other) = generator.two_below(ring.len());
    let index = if side(ring, one).length > side(ring, other).length { one } else { other };
    let own = side(ring, index);
    let tip = if generator.chance(0.75) {
        let (one, other) = generator.two_below(ring.len());
        let across = ring[one].toward(ring[other], generator.unit());
        own.from.toward(own.to, 0.5).toward(across, between(generator, 0.5, 0.95))
    } else {
        let along = own.length * between(generator, -0.2, 1.2);
        beside(own, along, own.length * between(generator, 0.15, 0.7))
    };
    let second = tip + own.direction * of_any_size(generator, ROOM, 300.0);
    let added = if generator.chance(0.5) { &[tip, second][..] } else { &[tip] };
    [&ring[..=index], added, &ring[index + 1..]].concat()
}

fn has_room(ring: &[Point]) -> bool {
    (0..ring.len()).all(|index| {
        let own = side(ring, index);
        let others = (2..ring.len()).map(|step| side(ring, (index + step) % ring.len()));
        let crosses = |other: Segment| other.to != own.from && own.crossing(&other).is_some();
        own.length >= ROOM
            && others.clone().all(|other| own.squared_distance(other.from) >= ROOM * ROOM)
            && !others.into_iter().any(crosses)
    })
}

fn beside(side: Segment, along: f64, aside: f64) -> Point {
    side.from + side.direction * along + side.direction.right() * aside
}

/// One corner, or two in its place: a double apex, a hairpin, or a bend that tightens or opens.
fn turn([before, at, after]: [Point; 3], tightness: f64, generator: &mut Generator) -> Vec<Corner> {
    let (into, out) = (Segment::new(at, before), Segment::new(at, after));
    let is_gentle = into.direction.dot(out.direction) < -0.7;
    let radius = |generator: &mut Generator| {
        if generator.chance(if is_gentle { tightness / 3.0 } else { tightness }) {
            of_any_size(generator, 7.0, 25.0)
        } else {
            of_any_size(generator, 25.0, if is_gentle { 600.0 } else { 220.0 })
        }
    };
    if generator.chance(0.5) {
        return vec![Corner { at, radius: radius(generator) }];
    }
    let mut cut = |side: Segment| {
        let at = beside(side, of_any_size(generator, 25.0, 200.0).min(0.25 * side.length), 0.0);
        Corner { at, radius: if generator.chance(0.6) { SWEEPING } else { radius(generator) } }
    };
    vec![cut(into), cut(out)]
}

/// What lies in the middle half of a side: nothing, a chicane, esses or a long sweep.
fn feature(side: Segment, generator: &mut Generator) -> Vec<Corner> {
    let (first, room) = (0.27 * side.length, 0.46 * side.length);
    let (kind, sense) = (generator.unit(), either_side(generator));
    let corner = |along, aside: f64, radius| Corner {
        at: beside(side, first + along, sense * aside),
        radius,
    };
    if kind < 0.22 && room > 130.0 {
        let (start, jog) = (between(generator, 0.0, room - 130.0), between(generator, 12.0, 50.0));
        let (run, radius) = (between(generator, 5.0, 50.0), of_any_size(generator, 8.0, 45.0));
        let second = radius * between(generator, 0.8, 1.6);
        let mut chicane = vec![corner(start, 0.0, radius), corner(start + run, jog, second)];
        if generator.chance(0.4) {
            let back = start + run + between(generator, 30.0, 80.0);
            chicane.push(corner(back, 0.0, of_any_size(generator, 15.0, 150.0)));
        }
        chicane
    } else if kind < 0.32 && room > 120.0 {
        let step = between(generator, 60.0, room.min(150.0));
        let (swing, radius) =
            (step * between(generator, 0.1, 0.4), between(generator, 30.0, 200.0));
        let bend = |index: usize| {
            let aside = if index.is_multiple_of(2) { swing } else { -swing };
            corner(index as f64 * step, aside, radius)
        };
        (0..=(room / step) as usize).map(bend).collect()
    } else if kind < 0.75 && room > 60.0 {
        let (along, bow) = (between(generator, 0.0, room), between(generator, 0.02, 0.18));
        vec![corner(along, bow * side.length, of_any_size(generator, 120.0, 2000.0))]
    } else {
        Vec::new()
    }
}
