//! What a genome must beat to count as a gain in each cell. It trails the cell's scores, so an
//! emitter climbs for a while before it is driven on to other cells.

use std::collections::{BTreeMap, BTreeSet};

use crate::Parts;
use crate::strategy::saving::{decode, encode};

/// Each part has this many cells. The parts are numbered from here on.
const PAGE: usize = 32;
const FIRST_PART: u32 = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Thresholds {
    pages: BTreeMap<u32, [f64; PAGE]>,
    unsaved: BTreeSet<u32>,
}

impl Thresholds {
    /// None is below `floor`.
    pub(super) fn of(&self, cell: usize, floor: f64) -> f64 {
        self.pages.get(&page_of(cell)).map_or(floor, |page| page[cell % PAGE].max(floor))
    }

    /// Moves a threshold this share of the way up to `merit`.
    pub(super) fn raise(&mut self, (cell, floor): (usize, f64), merit: f64, rate: f64) {
        let own = self.of(cell, floor);
        if merit > own {
            let page = self.pages.entry(page_of(cell)).or_insert([f64::MIN; PAGE]);
            page[cell % PAGE] = ((1.0 - rate) * own + rate * merit).min(merit);
            self.unsaved.insert(page_of(cell));
        }
    }

    pub(super) fn save(&mut self, changed: &mut Parts) {
        let unsaved = std::mem::take(&mut self.unsaved);
        changed.extend(unsaved.into_iter().map(|number| (number, encode(&self.pages[&number]))));
    }

    pub(super) fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        for (number, page) in parts.range(FIRST_PART..) {
            self.pages.insert(*number, decode(page)?);
        }
        Ok(())
    }

    pub(super) fn bytes(&self) -> usize {
        self.pages.len() * (size_of::<[f64; PAGE]>() + 16)
    }
}

fn page_of(cell: usize) -> u32 {
    FIRST_PART + (cell / PAGE) as u32
}
