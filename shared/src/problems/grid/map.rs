//! A map, and which moves it allows.

use super::geometry::{Cell, Length, Move};

/// A walker stays on the terrain that it starts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Terrain {
    Land,
    Water,
    Blocked,
}

pub(super) struct Map {
    width: i32,
    height: i32,
    terrain: Vec<Terrain>,
    /// For each cell, a bit for each move that leaves it. A step of a walk is one look-up here.
    exits: Vec<u8>,
}

impl Map {
    /// `terrain` holds whole rows, from the top.
    pub(super) fn new(width: usize, terrain: Vec<Terrain>) -> Self {
        let (width, height) = (width as i32, (terrain.len() / width) as i32);
        let mut map = Self { width, height, terrain, exits: Vec::new() };
        let cells = (0..height).flat_map(|y| (0..width).map(move |x| Cell { x, y }));
        map.exits = cells.map(|cell| map.find_exits(cell)).collect();
        map
    }

    pub(super) fn width(&self) -> i32 {
        self.width
    }

    pub(super) fn height(&self) -> i32 {
        self.height
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &[Terrain]> {
        self.terrain.chunks(self.width as usize)
    }

    /// `None` outside the map.
    #[inline]
    pub(super) fn terrain(&self, cell: Cell) -> Option<Terrain> {
        let inside = (0..self.width).contains(&cell.x) && (0..self.height).contains(&cell.y);
        inside.then(|| self.terrain[self.index(cell)])
    }

    /// Whether `step` can be taken from `cell`, which is on the map.
    #[inline]
    pub(super) fn allows(&self, cell: Cell, step: Move) -> bool {
        self.exits[self.index(cell)] >> step.code() & 1 != 0
    }

    /// A shortest path, by A*.
    pub(super) fn shortest_path(&self, start: Cell, goal: Cell) -> Option<Vec<Move>> {
        // The search wants ordered costs. At this scale the longest path still fits in 64 bits.
        const STRAIGHT: u64 = 1 << 40;
        const DIAGONAL: u64 = (STRAIGHT as f64 * std::f64::consts::SQRT_2) as u64;
        let cost = |length: Length| {
            u64::from(length.straight) * STRAIGHT + u64::from(length.diagonal) * DIAGONAL
        };
        let neighbours = |&cell: &Cell| {
            let open = Move::ALL.into_iter().filter(move |step| self.allows(cell, *step));
            open.map(move |step| (cell.after(step), cost(Length::of(&[step]))))
        };
        let (cells, _) = pathfinding::directed::astar::astar(
            &start,
            neighbours,
            |cell| cost(cell.distance(goal)),
            |cell| *cell == goal,
        )?;
        Some(cells.windows(2).map(|pair| Move::between(pair[0], pair[1])).collect())
    }

    /// The cell's place when the rows are laid end to end.
    #[inline]
    pub(super) fn index(&self, cell: Cell) -> usize {
        (cell.y * self.width + cell.x) as usize
    }

    fn find_exits(&self, cell: Cell) -> u8 {
        let own = self.terrain(cell);
        if own == Some(Terrain::Blocked) {
            return 0;
        }
        Move::ALL.into_iter().fold(0, |exits, step| {
            let next = cell.after(step);
            // A diagonal cuts no corner. For a straight move, these are its two ends.
            let touched = [next, Cell { x: next.x, ..cell }, Cell { y: next.y, ..cell }];
            exits | u8::from(touched.iter().all(|cell| self.terrain(*cell) == own)) << step.code()
        })
    }
}
