//! Replaces random stretches of a path with direct lines.

use crate::problems::grid::geometry::{Cell, Move};
use crate::problems::grid::map::Map;
use crate::random::Generator;

/// A stretch has up to 2 to this power of steps. Each power is as likely as the next.
const LONGEST_STRETCH_POWER: u32 = 8;

/// One pass along `path`. The result has the same ends, and neither more steps nor more length.
pub(super) fn straighten(
    map: &Map,
    path: &[Cell],
    result: &mut Vec<Cell>,
    generator: &mut Generator,
) {
    let powers = (path.len().ilog2() + 1).min(LONGEST_STRETCH_POWER) as usize;
    let (mut here, last) = (0, path.len() - 1);
    result.clear();
    result.push(path[0]);
    while here < last {
        let longest = 2 << generator.below(powers);
        let there = (here + 2 + generator.below(longest)).min(last);
        if push_line(map, path[here], path[there], result, generator) {
            here = there;
        } else {
            // Keeping a share of the stretch pays for the failed try, so a pass takes linear time.
            let kept = 1 + generator.below((there - here).div_ceil(2));
            result.extend_from_slice(&path[here + 1..=here + kept]);
            here += kept;
        }
    }
}

/// Tries one line, with its diagonal steps first, last or spread evenly. If a step is blocked,
/// nothing is pushed.
fn push_line(
    map: &Map,
    from: Cell,
    to: Cell,
    result: &mut Vec<Cell>,
    generator: &mut Generator,
) -> bool {
    let (east, south) = (to.x - from.x, to.y - from.y);
    let diagonal = Move::with_signs(east, south);
    let straight = if east.abs() > south.abs() {
        Move::with_signs(east, 0)
    } else {
        Move::with_signs(0, south)
    };
    let length = from.distance(to);
    let steps = length.straight + length.diagonal;
    let (shape, before) = (generator.below(3), result.len());
    let (mut cell, mut owed) = (from, steps / 2);
    for index in 0..steps {
        owed += length.diagonal;
        let is_due = owed >= steps;
        owed -= if is_due { steps } else { 0 };
        let is_diagonal = [index < length.diagonal, index >= length.straight, is_due][shape];
        let step = if is_diagonal { diagonal } else { straight };
        if !map.allows(cell, step) {
            result.truncate(before);
            return false;
        }
        cell = cell.after(step);
        result.push(cell);
    }
    true
}
