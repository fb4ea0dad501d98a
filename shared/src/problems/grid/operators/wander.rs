//! A random walk in straight runs. It has no aim, and remembers only its last heading.

use crate::problems::grid::geometry::{Cell, Move};
use crate::problems::grid::map::Map;
use crate::random::Generator;

/// Short runs suit corridors, and long ones open ground. One wander keeps to one of these.
const LONGEST_RUNS: [usize; 5] = [8, 16, 32, 64, 128];
/// How often a heading that turns back is drawn again.
const PERSISTENCE: f64 = 0.9;
/// How often a run slides along a wall that it meets, which is how it falls into doorways.
const SLIDE_CHANCE: f64 = 0.75;
const SPARE_RUNS: usize = 16;

/// Takes up to `steps` steps from `cell`, for as long as `visit` returns true.
pub(super) fn wander(
    map: &Map,
    mut cell: Cell,
    mut steps: usize,
    generator: &mut Generator,
    mut visit: impl FnMut(Cell) -> bool,
) {
    let longest = LONGEST_RUNS[generator.below(LONGEST_RUNS.len())];
    let mut last_offset = [0, 0];
    // A run may go nowhere, so runs are counted too.
    for _ in 0..steps + SPARE_RUNS {
        if steps == 0 {
            return;
        }
        let heading = Move::random(generator);
        let [east, south] = heading.offset();
        let turns_back = east * last_offset[0] + south * last_offset[1] < 0;
        if turns_back && generator.chance(PERSISTENCE) {
            continue;
        }
        let choices = choices(heading, generator);
        for _ in 0..(1 + generator.below(longest)).min(steps) {
            let Some(step) = choices.into_iter().find(|step| map.allows(cell, *step)) else {
                break;
            };
            (cell, steps, last_offset) = (cell.after(step), steps - 1, [east, south]);
            if !visit(cell) {
                return;
            }
        }
    }
}

/// The moves that a run tries at each step, in order.
fn choices(heading: Move, generator: &mut Generator) -> [Move; 3] {
    let [east, south] = heading.offset();
    if !generator.chance(SLIDE_CHANCE) {
        [heading; 3]
    } else if heading.is_diagonal() {
        [heading, Move::with_signs(east, 0), Move::with_signs(0, south)]
    } else {
        let hand = if generator.chance(0.5) { 1 } else { -1 };
        let aside = Move::with_signs(hand * south, hand * east);
        [heading, aside, aside]
    }
}
