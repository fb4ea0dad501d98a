//! What the driver senses: its speed, the lengths of straight rays, and the arcs that clear the edges.
//!
//! Every sensor has a twin on the other side. The network gets each pair's sum and difference, since
//! in a mirror the one stays and the other changes its sign.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};

use super::circuit::{Circuit, Edge};
use super::motion::{GRIP, HALF_WIDTH, TOP_SPEED};
use super::settings::{LONGEST_LOOK, MOST_ARC_PAIRS, MOST_RAY_PAIRS, Settings};
use super::view::{Corners, LANES, Lanes, View};

/// A look of one second reaches as far as the car would drive at this much more than its speed.
pub(super) const EXTRA_SPEED: f32 = 12.0;
/// Rays reach this many seconds, or as far as the longest arc.
const SHORTEST_SIGHT: f32 = 3.2;
/// Corners are noticed this many metres before they are in reach, so that none appears at once.
const EARLY_NOTICE: f32 = 10.0;
pub(super) const FURTHEST_SIGHT: f64 =
    LONGEST_LOOK * (TOP_SPEED + EXTRA_SPEED as f64) + 2.0 * EARLY_NOTICE as f64;
/// The share of the grip by which a corner counts less for each metre beyond an arc's reach.
const FAR_FADING: f32 = 0.2;
/// The same for each metre that it is nearer than `BESIDE`, where no steering would matter.
const NEAR_FADING: f32 = 3.0;
const BESIDE: f32 = 3.0;
/// These square metres keep the arc to a very near corner finite.
const SOFTNESS: f32 = 16.0;
const PAIRS_IN_FAN: usize = LANES / 2;

/// The sensors that the settings ask for.
pub(super) struct Sensors {
    fans: Vec<Fan>,
    looks: Vec<Lanes>,
    sight: f32,
    pub(super) ray_pairs: usize,
    pub(super) arc_pairs: usize,
}

/// Four rays to the left, and then their twins from the last to the first.
struct Fan {
    sine: Lanes,
    cosine: Lanes,
    slope: Lanes,
}

/// What the sensors last read.
#[derive(Clone, Default)]
pub(super) struct Senses {
    /// The speed, from -1 to 1.
    pub(super) pace: f32,
    pub(super) rays: [Pairs; MOST_RAY_PAIRS / PAIRS_IN_FAN],
    pub(super) arcs: [Pairs; MOST_ARC_PAIRS / LANES],
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Pairs {
    /// As they were measured: a ray in metres, and an arc in shares of the grip, toward its own side.
    pub(super) left: Lanes,
    pub(super) right: Lanes,
    /// As the network gets them.
    pub(super) sums: Lanes,
    pub(super) differences: Lanes,
}

/// Eight gates ahead. What is beyond sight is infinitely far out of the way.
#[repr(align(32))]
pub(super) struct Sighting {
    /// The distances along the lap, times the far fading.
    fading: Lanes,
    /// The turn to the left that just clears each left end, and likewise to the right.
    turns: [Lanes; 2],
    /// The slopes of the lines to those ends.
    slopes: [Lanes; 2],
}

/// Where a car is on its circuit.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) circuit: &'a Circuit,
    /// The next gate, as its edges count them.
    pub(super) ahead: usize,
    pub(super) distance: f32,
}

impl Sensors {
    pub(super) fn new(Settings { rays, arcs, .. }: &Settings) -> Self {
        let fan = |degrees: &[f64]| {
            let angle = |lane: usize| {
                let degrees = degrees[lane.min(LANES - 1 - lane).min(degrees.len() - 1)];
                if lane < PAIRS_IN_FAN { degrees.to_radians() } else { -degrees.to_radians() }
            };
            let lanes = |of: fn(f64) -> f64| std::array::from_fn(|lane| of(angle(lane)) as f32);
            Fan { sine: lanes(libm::sin), cosine: lanes(libm::cos), slope: lanes(libm::tan) }
        };
        let looks = |own: &[f64]| std::array::from_fn(|lane| own[lane.min(own.len() - 1)] as f32);
        Self {
            fans: rays.chunks(PAIRS_IN_FAN).map(fan).collect(),
            looks: arcs.chunks(LANES).map(looks).collect(),
            sight: arcs.iter().fold(SHORTEST_SIGHT, |most, look| most.max(*look as f32)),
            ray_pairs: rays.len(),
            arc_pairs: arcs.len(),
        }
    }

    /// Each pair's readings, and its lane in them: first the rays, then the arcs.
    #[inline(always)]
    pub(super) fn each_pair<'a>(
        &self,
        senses: &'a Senses,
    ) -> impl Iterator<Item = (&'a Pairs, usize)> + use<'a> {
        let ray = |pair| (&senses.rays[pair / PAIRS_IN_FAN], pair % PAIRS_IN_FAN);
        let arc = |pair| (&senses.arcs[pair / LANES], pair % LANES);
        (0..self.ray_pairs).map(ray).chain((0..self.arc_pairs).map(arc))
    }

    /// `ahead` is only room to work in.
    #[inline(always)]
    pub(super) fn read<S: Simd>(
        &self,
        view: View<S>,
        place: Place<'_>,
        ahead: &mut Vec<Sighting>,
        senses: &mut Senses,
    ) {
        let sight = self.sight * (view.speed + EXTRA_SPEED);
        look_ahead(view, place, sight, ahead);
        senses.pace = view.speed * (2.0 / TOP_SPEED as f32) - 1.0;
        for (fan, pairs) in self.fans.iter().zip(&mut senses.rays) {
            let lengths = fan.cast(view, place, sight, ahead);
            // A length matters by how it compares with the distance that it takes to stop.
            let stopping = view.speed * view.speed * (0.5 / GRIP as f32) + 10.0;
            let felt = lengths / (lengths + stopping) - 0.4;
            *pairs = Pairs::new([lengths, lengths.reverse()], [felt, felt.reverse()]);
        }
        for (looks, pairs) in self.looks.iter().zip(&mut senses.arcs) {
            let [left, right] = arcs(view, place, looks, ahead);
            *pairs = Pairs::new([left, right], [squashed(left), squashed(right)]);
        }
    }
}

impl Pairs {
    #[inline(always)]
    fn new<S: Simd>([left, right]: [f32x8<S>; 2], felt: [f32x8<S>; 2]) -> Self {
        Self {
            left: left.to_array(),
            right: right.to_array(),
            sums: (felt[0] + felt[1]).to_array(),
            differences: (felt[0] - felt[1]).to_array(),
        }
    }
}

/// The share of the grip that it takes to follow a circle, for each 1 of its curvature. It never
/// falls to nothing, so that a slow car still senses the road.
#[inline(always)]
pub(super) fn grip_for_curvature(speed: f32) -> f32 {
    speed * speed * (1.0 / GRIP as f32) + 1.0
}

#[inline(always)]
fn look_ahead<S: Simd>(view: View<S>, place: Place<'_>, sight: f32, ahead: &mut Vec<Sighting>) {
    let (circuit, last) = (place.circuit, place.distance + sight + EARLY_NOTICE);
    let (nothing, endless) = (f32x8::splat(view.simd, 0.0), f32x8::splat(view.simd, f32::INFINITY));
    let scale = 2.0 * grip_for_curvature(view.speed);
    ahead.clear();
    let mut first = place.ahead;
    // Sight is always longer than a cell, so there is at least one gate.
    while circuit.distances[first] <= last {
        let distances = view.load(&circuit.distances, first);
        let unseen = distances.simd_le(last).select(nothing, endless);
        let faded = (-distances + (place.distance + BESIDE)).max(0.0) * NEAR_FADING + unseen;
        let (left, right) =
            (view.corners(&circuit.left, first), view.corners(&circuit.right, first));
        let to_left = (left.y - HALF_WIDTH as f32) / softened_square(left) * scale + faded;
        let to_right = (-right.y - HALF_WIDTH as f32) / softened_square(right) * scale + faded;
        ahead.push(Sighting {
            fading: (distances * FAR_FADING).to_array(),
            turns: [to_left.to_array(), to_right.to_array()],
            slopes: [(slope(left) + unseen).to_array(), (slope(right) - unseen).to_array()],
        });
        first += LANES;
    }
}

#[inline(always)]
fn softened_square<S: Simd>(corners: Corners<S>) -> f32x8<S> {
    corners.x * corners.x + corners.y * corners.y + SOFTNESS
}

/// A corner that is behind the car counts as straight beside it.
#[inline(always)]
fn slope<S: Simd>(corners: Corners<S>) -> f32x8<S> {
    corners.y / corners.x.max(1e-3)
}

/// For each look, the hardest turn to the left that clears all left corners in reach, and the same
/// to the right. One is negative if the car must turn away from that edge.
#[inline(always)]
fn arcs<S: Simd>(
    view: View<S>,
    place: Place<'_>,
    looks: &Lanes,
    ahead: &[Sighting],
) -> [f32x8<S>; 2] {
    let reach = (view.load(looks, 0) * (view.speed + EXTRA_SPEED) + place.distance) * FAR_FADING;
    let [mut left, mut right] = [f32x8::splat(view.simd, 100.0); 2];
    for Sighting { fading, turns, .. } in ahead {
        for gate in 0..LANES {
            let allowance = (f32x8::splat(view.simd, fading[gate]) - reach).max(0.0);
            left = left.min(allowance + turns[0][gate]);
            right = right.min(allowance + turns[1][gate]);
        }
    }
    [left, right]
}

/// It stays between -2 and 2.
#[inline(always)]
fn squashed<S: Simd>(turns: f32x8<S>) -> f32x8<S> {
    turns / (turns.abs() * 0.5 + 1.0)
}

impl Fan {
    /// A ray goes from gate to gate until it misses one, and ends on the wall before that gate.
    #[inline(always)]
    fn cast<S: Simd>(
        &self,
        view: View<S>,
        place: Place<'_>,
        sight: f32,
        ahead: &[Sighting],
    ) -> f32x8<S> {
        let (simd, slope) = (view.simd, view.load(&self.slope, 0));
        let (mut is_open, mut passed) = (mask32x8::splat(simd, true), i32x8::splat(simd, 0));
        let mut gates = 0;
        for Sighting { slopes: [left, right], .. } in ahead {
            for gate in 0..LANES {
                is_open &= slope.simd_lt(left[gate]) & slope.simd_gt(right[gate]);
                passed -= is_open.to_vector();
            }
            gates += LANES;
            if is_open.all_false() {
                break;
            }
        }
        let mut ends = [[0.0; LANES]; 4];
        for ray in 0..LANES {
            let gate = (passed[ray] as usize).min(gates - 1);
            let is_left = self.slope[ray] >= ahead[gate / LANES].slopes[0][gate % LANES];
            let Edge { x, y } = if is_left { &place.circuit.left } else { &place.circuit.right };
            let to = place.ahead + gate;
            [ends[0][ray], ends[1][ray]] = [x[to - 1], y[to - 1]];
            [ends[2][ray], ends[3][ray]] = [x[to], y[to]];
        }
        let from = view.place(view.load(&ends[0], 0), view.load(&ends[1], 0));
        let to = view.place(view.load(&ends[2], 0), view.load(&ends[3], 0));
        let (sine, cosine) = (view.load(&self.sine, 0), view.load(&self.cosine, 0));
        let closing = (cosine * (to.y - from.y) - sine * (to.x - from.x)).abs() + 1e-6;
        let lengths = (from.x * to.y - from.y * to.x).abs() / closing;
        is_open.select(f32x8::splat(simd, sight), lengths.min(sight))
    }
}
