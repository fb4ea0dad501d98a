//! A walk and the shortest path, drawn on the map for a terminal.

use super::course::Course;
use super::geometry::{Cell, Move, cells};
use super::map::{Map, Terrain};

const COLUMNS: i32 = 78;
const ROWS: i32 = 40;
/// Cells shown around the paths when the map is cropped.
const MARGIN: i32 = 4;

/// The part of the map that is drawn.
struct View {
    first: Cell,
    last: Cell,
    /// A character stands for a square of this many cells a side.
    scale: i32,
}

pub(super) fn draw(course: &Course, walk: &[Move], shortest: &[Move]) -> String {
    let path = |steps| cells(course.start, steps);
    let view = View::around(&course.map, path(walk).chain(path(shortest)));
    let mut canvas = view.terrain(&course.map);
    let marks = path(shortest)
        .map(|cell| (cell, '+'))
        .chain(path(walk).map(|cell| (cell, '*')))
        .chain([(course.start, 'S'), (course.goal, 'G')]);
    for (cell, mark) in marks {
        let (column, row) = (cell.x - view.first.x, cell.y - view.first.y);
        canvas[(row / view.scale) as usize][(column / view.scale) as usize] = mark;
    }
    let mut lines: Vec<String> = canvas.into_iter().map(String::from_iter).collect();
    lines.push("S start  G goal  * walk  + shortest path  # blocked  ~ water".to_owned());
    lines.extend(view.caption(&course.map));
    lines.join("\n")
}

impl View {
    /// The whole map if it fits, and otherwise the part that holds `cells`.
    fn around(map: &Map, cells: impl Iterator<Item = Cell>) -> Self {
        let (origin, corner) = corners(map);
        if map.width() <= COLUMNS && map.height() <= ROWS {
            return Self { first: origin, last: corner, scale: 1 };
        }
        let (mut first, mut last) = (corner, origin);
        for Cell { x, y } in cells {
            first = Cell { x: first.x.min(x - MARGIN).max(0), y: first.y.min(y - MARGIN).max(0) };
            last.x = last.x.max(x + MARGIN).min(corner.x);
            last.y = last.y.max(y + MARGIN).min(corner.y);
        }
        let scale = ((last.x - first.x) / COLUMNS).max((last.y - first.y) / ROWS) + 1;
        Self { first, last, scale }
    }

    fn terrain(&self, map: &Map) -> Vec<Vec<char>> {
        let along = |first: i32, last: i32| (first..=last).step_by(self.scale as usize);
        let row =
            |y| along(self.first.x, self.last.x).map(move |x| self.symbol(map, Cell { x, y }));
        along(self.first.y, self.last.y).map(|y| row(y).collect()).collect()
    }

    /// A square shows as blocked if it could hold a wall from side to side, so thin walls stay.
    fn symbol(&self, map: &Map, corner: Cell) -> char {
        let rows = corner.y..(corner.y + self.scale).min(map.height());
        let columns = corner.x..(corner.x + self.scale).min(map.width());
        let square = rows.flat_map(|y| columns.clone().map(move |x| map.terrain(Cell { x, y })));
        let count = |terrain| square.clone().filter(|found| *found == Some(terrain)).count();
        if count(Terrain::Blocked) >= self.scale as usize {
            '#'
        } else if count(Terrain::Water) > count(Terrain::Land) {
            '~'
        } else {
            '.'
        }
    }

    fn caption(&self, map: &Map) -> Option<String> {
        let Self { first, last, scale } = *self;
        let shown = format!("cells {first} to {last} of {} x {}", map.width(), map.height());
        match scale {
            1 => ((first, last) != corners(map)).then_some(shown),
            _ => Some(format!("{shown}; a character is {scale} x {scale} cells")),
        }
    }
}

fn corners(map: &Map) -> (Cell, Cell) {
    (Cell { x: 0, y: 0 }, Cell { x: map.width() - 1, y: map.height() - 1 })
}
