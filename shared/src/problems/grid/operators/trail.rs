//! A path with its loops dropped.

use crate::problems::grid::geometry::Cell;
use crate::problems::grid::map::Map;

#[derive(Default)]
pub(super) struct Trail {
    cells: Vec<Cell>,
    /// For each cell of the map, its place in `cells`. An entry counts only if `cells` agrees, so
    /// nothing of the map's size is ever cleared.
    places: Vec<u32>,
}

impl Trail {
    /// Becomes `path`, less whatever lies between two visits to one cell.
    pub(super) fn follow(&mut self, map: &Map, path: &[Cell]) -> &[Cell] {
        self.cells.clear();
        self.places.resize(self.places.len().max((map.width() * map.height()) as usize), 0);
        for &cell in path {
            match self.place(map, cell) {
                Some(place) => self.cells.truncate(place + 1),
                None => {
                    self.places[map.index(cell)] = self.cells.len() as u32;
                    self.cells.push(cell);
                }
            }
        }
        &self.cells
    }

    #[inline]
    pub(super) fn place(&self, map: &Map, cell: Cell) -> Option<usize> {
        let place = self.places[map.index(cell)] as usize;
        (self.cells.get(place) == Some(&cell)).then_some(place)
    }
}
