//! The grid's own seeding and mutation.
//!
//! They see what a walker sees: the cells that it has been on, whether a move that it tries is
//! blocked, and whether it has arrived. They never read where the goal is or how far, and never
//! choose between two results: only selection tells a better child from a worse one.

mod straighten;
mod trail;
mod wander;

use std::cell::RefCell;

use self::straighten::straighten;
use self::trail::Trail;
use self::wander::wander;
use super::course::Course;
use super::geometry::{Cell, Move, pack};
use super::map::Map;
use crate::random::Generator;

const LONGEST_SEEDED_RUN: usize = 16;
/// How often a walk that arrives gets a detour, and not a plain straightening.
const DETOUR_CHANCE: f64 = 0.7;
/// A detour starts out crooked, and has to be taut to compete with its parent.
const DETOUR_PASSES: usize = 6;
/// How often a walk that fails loses its end. Otherwise it can only press on.
const CUT_CHANCE: f64 = 0.5;
const REGROW_PASSES: usize = 2;

thread_local! {
    /// Only saves allocating for each individual. No result depends on what it held before.
    static DRAFT: RefCell<Draft> = RefCell::default();
}

/// Fills a genome of `moves` moves with straight runs, blind to the map.
pub(super) fn draw_straight_runs(genome: &mut [u8], moves: usize, generator: &mut Generator) {
    let run =
        || std::iter::repeat_n(Move::random(generator), 1 + generator.below(LONGEST_SEEDED_RUN));
    genome.fill(0);
    pack(genome, std::iter::repeat_with(run).flatten().take(moves));
}

/// Makes one random change to a genome's walk, in time proportional to its moves.
pub(super) fn mutate_path(course: &Course, genome: &mut [u8], generator: &mut Generator) {
    DRAFT.with_borrow_mut(|draft| {
        let (map, mut cell) = (&course.map, course.start);
        draft.path.clear();
        draft.path.push(cell);
        let walk = course.walk(genome, |step| {
            cell = cell.after(step);
            draft.path.push(cell);
        });
        if walk.has_arrived() {
            draft.reroute(map, course.moves, generator);
        } else {
            draft.regrow(map, course.moves, generator);
        }
        let steps = draft.path.windows(2).map(|pair| Move::between(pair[0], pair[1]));
        pack(genome, steps.take(course.moves));
    });
}

/// A walk being changed.
#[derive(Default)]
struct Draft {
    /// Its cells from the start on, so with no blocked move.
    path: Vec<Cell>,
    trail: Trail,
    spare: Vec<Cell>,
}

impl Draft {
    /// May cut the walk, then tidies its last stretch and spends the freed moves at random.
    fn regrow(&mut self, map: &Map, moves: usize, generator: &mut Generator) {
        if generator.chance(CUT_CHANCE) {
            // The later of two places, so that most children keep what their parent was chosen for.
            let cut = generator.below(self.path.len()).max(generator.below(self.path.len()));
            self.path.truncate(cut + 1);
        }
        let (first, last) = (generator.below(self.path.len()), self.path.len() - 1);
        let last = self.drop_loops(map, first, last);
        self.straighten(map, first, last, REGROW_PASSES, generator);
        let steps = self.path.len() - 1;
        wander(map, self.path[steps], moves - steps, generator, |cell| {
            self.path.push(cell);
            true
        });
    }

    /// Changes a walk and keeps its ends.
    fn reroute(&mut self, map: &Map, moves: usize, generator: &mut Generator) {
        let last = self.drop_loops(map, 0, self.path.len() - 1);
        if !(generator.chance(DETOUR_CHANCE) && self.detour(map, moves, generator)) {
            self.straighten(map, 0, last, 1, generator);
        }
    }

    /// Wanders off the path, and takes that way if it happens on a later part of the path. This is
    /// how a walk gets to the other side of an obstacle. `trail` holds the whole path.
    fn detour(&mut self, map: &Map, moves: usize, generator: &mut Generator) -> bool {
        let (mut left_at, mut rejoined_at) = (generator.below(self.path.len()), None);
        self.spare.clear();
        wander(map, self.path[left_at], moves, generator, |cell| {
            self.spare.push(cell);
            match self.trail.place(map, cell) {
                Some(place) if place > left_at => rejoined_at = Some(place),
                Some(place) => {
                    left_at = place;
                    self.spare.clear();
                }
                None => {}
            }
            rejoined_at.is_none()
        });
        let Some(rejoined_at) = rejoined_at else { return false };
        let steps = self.spare.len();
        self.path.splice(left_at + 1..=rejoined_at, self.spare.drain(..));
        // The margin takes in the corners where the detour meets the old path.
        let margin = steps / 4 + 2;
        let last = (left_at + steps + margin).min(self.path.len() - 1);
        self.straighten(map, left_at.saturating_sub(margin), last, DETOUR_PASSES, generator);
        true
    }

    /// Returns the new place of the cell that was at `last`.
    fn drop_loops(&mut self, map: &Map, first: usize, last: usize) -> usize {
        let cells = self.trail.follow(map, &self.path[first..=last]);
        self.path.splice(first..=last, cells.iter().copied());
        first + cells.len() - 1
    }

    fn straighten(
        &mut self,
        map: &Map,
        first: usize,
        mut last: usize,
        passes: usize,
        generator: &mut Generator,
    ) {
        for _ in 0..passes {
            straighten(map, &self.path[first..=last], &mut self.spare, generator);
            self.path.splice(first..=last, self.spare.iter().copied());
            last = first + self.spare.len() - 1;
        }
    }
}
