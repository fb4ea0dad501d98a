//! A map, and which moves it allows.

use super::geometry::{Cell, Move};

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
        let exits = find_exits(width, &terrain);
        Self { width: width as i32, height: (terrain.len() / width) as i32, terrain, exits }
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

    /// The terrain of a cell, or `None` outside the map.
    #[inline]
    pub(super) fn terrain(&self, cell: Cell) -> Option<Terrain> {
        let inside = (0..self.width).contains(&cell.x) && (0..self.height).contains(&cell.y);
        inside.then(|| self.terrain[self.index(cell)])
    }

    /// Whether `step` can be taken from `cell`, which is on the map.
    #[inline]
    pub(super) fn allows(&self, cell: Cell, step: Move) -> bool {
        self.allows_at(self.index(cell), step)
    }

    #[inline]
    pub(super) fn allows_at(&self, index: usize, step: Move) -> bool {
        self.exits[index] >> step.code() & 1 != 0
    }

    /// What `step` adds to a cell's index.
    #[inline]
    pub(super) fn stride(&self, step: Move) -> isize {
        let [east, south] = step.offset();
        (south * self.width + east) as isize
    }

    /// The cell's place when the rows are laid end to end.
    #[inline]
    pub(super) fn index(&self, cell: Cell) -> usize {
        (cell.y * self.width + cell.x) as usize
    }
}

/// Works a row at a time, since a sweep over cases makes the map again for each.
fn find_exits(width: usize, terrain: &[Terrain]) -> Vec<u8> {
    // With a blocked frame round the map, every cell has eight neighbours.
    let mut framed = vec![Terrain::Blocked; (width + 2) * (terrain.len() / width + 2)];
    for (framed, row) in framed.chunks_mut(width + 2).skip(1).zip(terrain.chunks(width)) {
        framed[1..=width].copy_from_slice(row);
    }
    let mut exits = vec![0; terrain.len()];
    for (y, exits) in exits.chunks_mut(width).enumerate() {
        let shifted = |east: i32, south: i32| {
            &framed[(y + (1 + south) as usize) * (width + 2) + (1 + east) as usize..][..width]
        };
        for step in Move::ALL {
            let [east, south] = step.offset();
            let (own, next) = (shifted(0, 0), shifted(east, south));
            // A diagonal cuts no corner. For a straight move, these are its two ends.
            let (beside, other_side) = (shifted(east, 0), shifted(0, south));
            for x in 0..width {
                let is_alike =
                    (next[x] == own[x]) & (beside[x] == own[x]) & (other_side[x] == own[x]);
                exits[x] |= u8::from(is_alike & (own[x] != Terrain::Blocked)) << step.code();
            }
        }
    }
    exits
}
