//! The gates across a road, whose ends are the corners of its walls.

use super::centre_line::Station;
use super::geometry::{Point, Segment};

/// The most gates, each way, that are searched for anything nearby.
pub(crate) const MOST_NEARBY: usize = 250;
/// A wall's loop closes within this many road widths, each way, of where it runs backward.
const LOOP_WIDTHS: f64 = 6.0;

#[derive(Clone, Copy, Debug)]
pub struct Gate {
    pub left: Point,
    pub right: Point,
    /// The direction of driving: square to the gate, with length 1.
    pub forward: Point,
    /// The point of the centre line that it was made from.
    pub centre: Point,
    /// The distance along the centre line from gate 0.
    pub distance: f64,
}

impl Gate {
    /// How far `point` is beyond the gate's line.
    #[inline]
    pub fn lead(&self, point: Point) -> f64 {
        (point - self.left).dot(self.forward)
    }

    #[inline]
    pub fn is_passed(&self, point: Point) -> bool {
        self.lead(point) >= 0.0
    }

    pub(super) fn span(&self) -> Segment {
        Segment::new(self.left, self.right)
    }
}

/// The gates of a lap, and its length.
pub(crate) fn gates(stations: &[Station], width: f64) -> Result<(Vec<Gate>, f64), String> {
    let count = stations.len();
    let (mut gates, mut lap) = (Vec::with_capacity(count), 0.0);
    for (index, &Station { centre, right, left }) in stations.iter().enumerate() {
        let next = stations[(index + 1) % count].centre;
        let chord = next - stations[(index + count - 1) % count].centre;
        let forward = chord.direction().ok_or("the centre line doubles back on itself")?;
        let (left, right) = (centre - forward.right() * left, centre + forward.right() * right);
        gates.push(Gate { left, right, forward, centre, distance: lap });
        lap += (next - centre).length();
    }
    let lefts = Wall::new(&gates, |gate| gate.left).without_loops(width)?;
    let rights = Wall::new(&gates, |gate| gate.right).without_loops(width)?;
    for ((gate, left), right) in gates.iter_mut().zip(lefts).zip(rights) {
        if (left, right) != (gate.left, gate.right) {
            // The gates of a cut loop fan out from the cut, so that no car can go round them.
            let forward = (left - right).right().direction().unwrap_or(gate.forward);
            *gate = Gate { left, right, forward, ..*gate };
        }
    }
    Ok((gates, lap))
}

/// For the cell after each gate, how many cells back and on lie within `reach` of it.
pub(crate) fn stretches(gates: &[Gate], reach: f64) -> Vec<(usize, usize)> {
    let (count, spans) = (gates.len(), Vec::from_iter(gates.iter().map(Gate::span)));
    let nearby = |cell: usize| {
        let ends = [spans[cell], spans[(cell + 1) % count]];
        stretch(cell, count, |gate| ends.iter().any(|end| are_near(end, &spans[gate], reach)))
    };
    (0..count).map(nearby).collect()
}

/// How many cells back and on from `cell` can be entered through gates that are near.
pub(super) fn stretch(
    cell: usize,
    count: usize,
    is_near: impl Fn(usize) -> bool,
) -> (usize, usize) {
    let steps = || 0..MOST_NEARBY.min(count / 2);
    let back = steps().take_while(|step| is_near((count + cell - step) % count)).count();
    (back, steps().take_while(|step| is_near((cell + 1 + step) % count)).count())
}

fn are_near(a: &Segment, b: &Segment, reach: f64) -> bool {
    let ends = [(a, b.from), (a, b.to), (b, a.from), (b, a.to)];
    ends.iter().any(|(span, end)| span.squared_distance(*end) <= reach * reach)
        || a.crossing(b).is_some()
}

/// One side of the road. Indexes go round the lap.
struct Wall<'a> {
    gates: &'a [Gate],
    corners: Vec<Point>,
}

impl<'a> Wall<'a> {
    fn new(gates: &'a [Gate], corner: fn(&Gate) -> Point) -> Self {
        Self { gates, corners: gates.iter().map(corner).collect() }
    }

    fn without_loops(mut self, width: f64) -> Result<Vec<Point>, String> {
        let count = self.corners.len();
        let first = (0..count).find(|&index| !self.runs_backward(index)).ok_or_else(|| {
            format!(
                "a road {width} wide does not fit inside this lap; \
                 are the points and the widths in the same unit?"
            )
        })?;
        let lap = count + first..2 * count + first;
        for index in lap.clone() {
            if self.runs_backward(index) && !self.runs_backward(index - 1) {
                self.cut_loop(index, width);
            }
        }
        // What folds back without crossing itself waits in place until the wall goes on.
        for index in lap {
            if self.runs_backward(index) {
                self.corners[(index + 1) % count] = self.corner(index);
            }
        }
        Ok(self.corners)
    }

    /// Moves the corners of the smallest loop around this piece to where that loop closes. A
    /// bridge also crosses walls, but no piece of it runs backward.
    fn cut_loop(&mut self, index: usize, width: f64) {
        let count = self.corners.len();
        let before = self.pieces((1..count).map(|back| index - back), width);
        let after = self.pieces(index + 1.., width);
        let pairs = before.iter().flat_map(|a| after.iter().map(move |b| (a, b)));
        let loops = pairs.filter_map(|((from, a), (to, b))| Some((*from, *to, a.crossing(b)?)));
        if let Some((from, to, crossing)) = loops.min_by_key(|(from, to, _)| to - from) {
            (from + 1..=to).for_each(|corner| self.corners[corner % count] = crossing);
        }
    }

    /// The first of these pieces, as far as a loop can reach.
    fn pieces(&self, indexes: impl Iterator<Item = usize>, width: f64) -> Vec<(usize, Segment)> {
        let mut travelled = 0.0;
        indexes
            .take(MOST_NEARBY.min((self.corners.len() - 2) / 2))
            .take_while(|&index| {
                travelled += self.centre_step(index).length();
                travelled <= LOOP_WIDTHS * width
            })
            .map(|index| (index, Segment::new(self.corner(index), self.corner(index + 1))))
            .collect()
    }

    fn runs_backward(&self, index: usize) -> bool {
        (self.corner(index + 1) - self.corner(index)).dot(self.centre_step(index)) < 0.0
    }

    fn corner(&self, index: usize) -> Point {
        self.corners[index % self.corners.len()]
    }

    fn centre_step(&self, index: usize) -> Point {
        let count = self.gates.len();
        self.gates[(index + 1) % count].centre - self.gates[index % count].centre
    }
}
