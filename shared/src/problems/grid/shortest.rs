//! A shortest path, by A* over jump points.
//!
//! Of the many equal paths across open ground, only those that take their diagonals first are
//! followed, and only the cells where such a path can turn enter the search. A sweep searches once
//! for each case, and on a large map this is quicker than going cell by cell.

use super::geometry::{Cell, Length, Move};
use super::map::Map;

// The search wants ordered costs. At this scale the longest path still fits in 64 bits.
const STRAIGHT: u64 = 1 << 40;
const DIAGONAL: u64 = (STRAIGHT as f64 * std::f64::consts::SQRT_2) as u64;

impl Map {
    pub(super) fn shortest_path(&self, start: Cell, goal: Cell) -> Option<Vec<Move>> {
        let search = Search { map: self, goal: self.index(goal) };
        // A node is a cell and the heading that it was reached with.
        let successors = |&(cell, heading): &(Cell, Option<Move>)| {
            let index = self.index(cell);
            let steps =
                Move::ALL.into_iter().filter(move |step| search.may_turn(index, heading, *step));
            steps.filter_map(move |step| {
                let (count, [east, south]) = (search.jump(index, step)?, step.offset());
                let next = Cell { x: cell.x + east * count, y: cell.y + south * count };
                Some(((next, Some(step)), cost(cell.distance(next))))
            })
        };
        let (nodes, _) = pathfinding::directed::astar::astar(
            &(start, None),
            successors,
            |(cell, _)| cost(cell.distance(goal)),
            |(cell, _)| *cell == goal,
        )?;
        let leg = |&[(from, _), (to, _)]: &[(Cell, _); 2]| {
            let Length { straight, diagonal } = from.distance(to);
            std::iter::repeat_n(Move::between(from, to), (straight + diagonal) as usize)
        };
        Some(nodes.array_windows().flat_map(leg).collect())
    }
}

fn cost(length: Length) -> u64 {
    u64::from(length.straight) * STRAIGHT + u64::from(length.diagonal) * DIAGONAL
}

/// The search for jump points. It names cells by their index in the map.
#[derive(Clone, Copy)]
struct Search<'a> {
    map: &'a Map,
    goal: usize,
}

impl Search<'_> {
    /// Whether a path that came to `cell` with this heading has a reason to go on by `step`.
    fn may_turn(self, cell: usize, heading: Option<Move>, step: Move) -> bool {
        let Some(heading) = heading.filter(|heading| *heading != step) else { return true };
        if heading.is_diagonal() {
            return parts(heading).contains(&step);
        }
        let before = cell.wrapping_add_signed(-self.map.stride(heading));
        sides(heading).into_iter().filter(|side| self.opens(before, cell, *side)).any(|side| {
            let ([east, south], [aside_east, aside_south]) = (heading.offset(), side.offset());
            step == side || step == Move::with_signs(east + aside_east, south + aside_south)
        })
    }

    /// The steps from `cell` to the next place where the path may turn or end, if there is one.
    fn jump(self, mut cell: usize, step: Move) -> Option<i32> {
        let (stride, mut count) = (self.map.stride(step), 0);
        let (parts, sides) = (parts(step), sides(step));
        while self.map.allows_at(cell, step) {
            let before = cell;
            (cell, count) = (cell.wrapping_add_signed(stride), count + 1);
            let may_turn = if step.is_diagonal() {
                parts.iter().any(|part| self.jump(cell, *part).is_some())
            } else {
                sides.iter().any(|side| self.opens(before, cell, *side))
            };
            if may_turn || cell == self.goal {
                return Some(count);
            }
        }
        None
    }

    /// Whether a wall on this side ends between the two cells.
    fn opens(self, before: usize, cell: usize, side: Move) -> bool {
        self.map.allows_at(cell, side) && !self.map.allows_at(before, side)
    }
}

/// The two straight moves that make up a diagonal one.
fn parts(step: Move) -> [Move; 2] {
    let [east, south] = step.offset();
    [Move::with_signs(east, 0), Move::with_signs(0, south)]
}

/// The two moves square to a straight one.
fn sides(step: Move) -> [Move; 2] {
    let [east, south] = step.offset();
    [Move::with_signs(south, east), Move::with_signs(-south, -east)]
}

#[cfg(test)]
mod tests {
    use super::super::geometry::cells;
    use super::super::map::Terrain;
    use super::*;
    use crate::random::Generator;

    #[test]
    fn jumping_finds_a_legal_path_as_short_as_any_that_goes_cell_by_cell() {
        let mut found = 0;
        for seed in 0..3000 {
            let mut generator = Generator::new(seed);
            let [width, height] = [(); 2].map(|()| 1 + generator.below(24));
            let clutter = generator.unit() * 0.4;
            let terrain = (0..width * height).map(|_| {
                if generator.chance(clutter) {
                    [Terrain::Blocked, Terrain::Water][generator.below(2)]
                } else {
                    Terrain::Land
                }
            });
            let map = &Map::new(width, terrain.collect());
            let [start, goal] = [(); 2].map(|()| Cell {
                x: generator.below(width) as i32,
                y: generator.below(height) as i32,
            });
            let neighbours = |&cell: &Cell| {
                let open = Move::ALL.into_iter().filter(move |step| map.allows(cell, *step));
                open.map(move |step| (cell.after(step), cost(Length::of(&[step]))))
            };
            let plain = pathfinding::prelude::dijkstra(&start, neighbours, |cell| *cell == goal);
            let path = map.shortest_path(start, goal);
            let length = path.as_ref().map(|path| cost(Length::of(path)));
            assert_eq!(length, plain.map(|(_, length)| length), "seed {seed}");
            if let Some(path) = path {
                assert!(cells(start, &path).zip(&path).all(|(cell, step)| map.allows(cell, *step)));
                assert_eq!(cells(start, &path).last(), Some(goal));
                found += 1;
            }
        }
        assert!((1000..2900).contains(&found), "{found} had a path");
    }
}
