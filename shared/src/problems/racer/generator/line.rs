//! From corners to a smooth centre line with evenly spaced points.

use super::SPACING;
use super::layout::Corner;
use crate::problems::car::geometry::{Point, Segment};

/// The distance between points while the line is smoothed, and how often that is done. It eases
/// each straight into its corner over some ten metres.
const FINE_SPACING: f64 = 1.25;
const SMOOTHINGS: usize = 8;

/// The line starts in the middle of the straight between the first two corners.
pub(super) fn through(corners: &[Corner]) -> Vec<Point> {
    let count = corners.len();
    let side =
        |index: usize| Segment::new(corners[index % count].at, corners[(index + 1) % count].at);
    // An arc takes its radius times the tangent of half its turn from each of its sides.
    let wanted = |index: usize| {
        let turn = angle(side(index + count - 1).direction, side(index).direction);
        corners[index % count].radius * libm::tan(turn.abs() / 2.0)
    };
    let mut points = Vec::new();
    for index in 1..=count {
        let (into, out) = (side(index - 1), side(index));
        let left_by = |side: Segment, other| (side.length - wanted(other)).max(side.length / 2.0);
        let taken = wanted(index).min(left_by(into, index - 1)).min(left_by(out, index + 1));
        points.extend(arc(into, out, taken));
    }
    points.insert(0, points[points.len() - 1].toward(points[0], 0.5));
    let smooth = (0..SMOOTHINGS).fold(evenly(&points, FINE_SPACING), |line, _| smoothed(&line));
    evenly(&smooth, SPACING)
}

/// That of the circle through three points, positive to the left.
pub(super) fn curvature(before: Point, at: Point, after: Point) -> f64 {
    let (into, out) = (at - before, after - at);
    2.0 * into.cross(out) / (into.length() * out.length() * (into + out).length())
}

fn angle(from: Point, to: Point) -> f64 {
    libm::atan2(from.cross(to), from.dot(to))
}

/// The arc that leaves one side and joins the next, both at `taken` from their corner.
fn arc(into: Segment, out: Segment, taken: f64) -> impl Iterator<Item = Point> {
    let turn = angle(into.direction, out.direction);
    let radius = taken / libm::tan(turn / 2.0);
    let (start, left) = (into.to - into.direction * taken, into.direction.right() * -1.0);
    let steps = if taken > 0.0 { (radius * turn / FINE_SPACING).ceil() as usize } else { 0 };
    let on_arc = move |step: usize| {
        let (sine, cosine) = libm::sincos(turn * step as f64 / steps as f64);
        start + into.direction * (radius * sine) + left * (radius * (1.0 - cosine))
    };
    [start].into_iter().chain((1..=steps).map(on_arc))
}

/// Points of a closed line, at equal distances of about `spacing`.
fn evenly(line: &[Point], spacing: f64) -> Vec<Point> {
    let pieces = line.iter().zip(line.iter().cycle().skip(1));
    let pieces = Vec::from_iter(pieces.map(|(from, to)| Segment::new(*from, *to)));
    let length: f64 = pieces.iter().map(|piece| piece.length).sum();
    let count = (length / spacing).round();
    let (mut points, mut next) = (Vec::new(), 0.0);
    for piece in pieces {
        while next < piece.length {
            points.push(piece.from + piece.direction * next);
            next += length / count;
        }
        next -= piece.length;
    }
    points.truncate(count as usize);
    points
}

fn smoothed(line: &[Point]) -> Vec<Point> {
    let at = |index: usize| line[index % line.len()];
    let mean = |index| at(index).toward(at(index - 1).toward(at(index + 1), 0.5), 0.5);
    (line.len()..2 * line.len()).map(mean).collect()
}
