//! The best genome in each cell of some measures.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use evoherd_shared::archive::Axes;
use evoherd_shared::limits::ARCHIVE_AXES;
use evoherd_shared::problems::{Direction, Problem};

use super::FIRST_PART;
use crate::strategy::saving::{decode, encode};
use crate::{Grade, Parts, Population, Solutions};

const EMPTY: u32 = u32::MAX;
/// A coverage sums up the merits in at most this many parts.
const PARTS: usize = 32;

/// A genome that breaks constraints holds a cell until a better one comes, but is never handed in.
#[derive(Clone)]
pub struct Archive {
    axes: Axes,
    stride: usize,
    direction: Direction,
    /// The merit of the user's reference, if there is one.
    reference: Option<f64>,
    most_bytes: usize,
    /// The elite of each cell. It is made with the first one.
    cells: Vec<u32>,
    /// In the order in which their cells were first filled. Each is a part, after the counts.
    elites: Solutions,
    unsaved: BTreeSet<u32>,
    /// The first counts those with no cell, and the others those beyond each axis.
    misfits: [u64; 1 + ARCHIVE_AXES],
}

/// An archive in a few numbers. A merit is a fitness, turned so that more is better.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// The cells with a feasible elite. The merits are theirs.
    pub filled: u32,
    /// The means of equal parts of them, from the worst up.
    pub mean_merits: Vec<f64>,
    pub worst_merit: f64,
    pub best_merit: f64,
    /// The sum of what they have above the user's reference, or above 0 if there is none.
    pub score: f64,
    /// The feasible evaluations that had no value for one of the archive's measures.
    pub unplaced: u64,
    /// For each axis, the feasible evaluations that were beyond its range.
    pub out_of_range: [u64; ARCHIVE_AXES],
}

/// What became of one genome.
#[derive(Clone, Copy)]
pub struct Placing {
    pub(crate) grade: Grade,
    pub(crate) cell: Option<usize>,
    /// The grade of the elite that it met there.
    pub(crate) rival: Option<Grade>,
}

impl Coverage {
    /// The sum of what the merits have above any floor. It is a little low if some are below that.
    pub fn score_above(&self, floor: f64) -> f64 {
        let parts = parts(self.filled as usize).zip(&self.mean_merits);
        let above = parts.map(|(part, mean)| part.len() as f64 * (mean - floor).max(0.0));
        above.fold(0.0, |sum, own| sum + own).min(f64::MAX)
    }
}

fn parts(merits: usize) -> impl Iterator<Item = Range<usize>> {
    let count = merits.min(PARTS);
    (0..count).map(move |part| part * merits / count..(part + 1) * merits / count)
}

impl Placing {
    pub(crate) fn has_won(&self) -> bool {
        self.cell.is_some() && self.rival.is_none_or(|rival| self.grade > rival)
    }
}

impl Archive {
    pub(super) fn new(axes: Axes, problem: &dyn Problem) -> Self {
        let (declared, direction) = (problem.declared(), problem.direction());
        Self {
            most_bytes: axes.most_bytes(problem),
            axes,
            stride: problem.space().stride(),
            direction,
            reference: declared.reference.first().map(|fitness| direction.merit(*fitness)),
            cells: Vec::new(),
            elites: Solutions::new(declared.columns()),
            unsaved: BTreeSet::new(),
            misfits: Default::default(),
        }
    }

    pub(super) fn most_bytes(&self) -> usize {
        self.most_bytes
    }

    pub(crate) fn axes(&self) -> &Axes {
        &self.axes
    }

    pub(crate) fn reference(&self) -> Option<f64> {
        self.reference
    }

    pub(crate) fn elites(&self) -> &Solutions {
        &self.elites
    }

    pub(crate) fn elite_in(&self, cell: usize) -> Option<usize> {
        self.cells.get(cell).filter(|elite| **elite != EMPTY).map(|elite| *elite as usize)
    }

    pub(crate) fn grade(&self, elite: usize) -> Grade {
        Grade::of_row(&self.elites.scores, elite, self.direction)
    }

    /// Takes in a generation, a genome at a time. Among equals the earliest stays.
    pub(crate) fn note(&mut self, population: &Population, generation: u64) -> Vec<Placing> {
        let genomes = population.genomes.chunks_exact(self.stride);
        let place = |(index, genome)| {
            let grade = Grade::of_row(&population.scores, index, self.direction);
            let values = population.scores.row(index).values;
            let cell = self.axes.cell_of(values);
            if grade.is_feasible() {
                self.misfits[0] += u64::from(cell.is_none());
                for (count, axis) in self.misfits[1..].iter_mut().zip(self.axes.each()) {
                    *count += u64::from(axis.is_out_of_range(values));
                }
            }
            let held = cell.and_then(|cell| self.elite_in(cell));
            let placing = Placing { grade, cell, rival: held.map(|elite| self.grade(elite)) };
            if let Some(cell) = cell.filter(|_| placing.has_won()) {
                let elite = held.unwrap_or(self.elites.len());
                match held {
                    Some(_) => self.elites.set(elite, genome, values, generation),
                    None => self.elites.push(genome, values, generation),
                }
                self.assign(cell, elite);
                self.unsaved.insert(elite as u32);
            }
            placing
        };
        genomes.enumerate().map(place).collect()
    }

    /// Its feasible elites from the best down: all, or the first `keep`.
    pub(super) fn solutions(&self, keep: Option<u32>) -> Solutions {
        let mut order = Vec::from_iter(0..self.elites.len());
        order.retain(|elite| self.grade(*elite).is_feasible());
        order.sort_by_cached_key(|own| (Reverse(self.grade(*own)), self.elites.generations[*own]));
        order.truncate(keep.map_or(usize::MAX, |keep| keep as usize));
        self.elites.select(&order)
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut merits =
            Vec::from_iter((0..self.elites.len()).filter_map(|own| self.grade(own).merit()));
        merits.sort_unstable_by(f64::total_cmp);
        let mean = |part: Range<usize>| crate::history::mean(merits[part].iter().copied());
        let (each, floor) = (|| merits.iter().copied(), self.reference.unwrap_or(0.0));
        let [unplaced, out_of_range @ ..] = self.misfits;
        Coverage {
            filled: merits.len() as u32,
            mean_merits: parts(merits.len()).filter_map(mean).collect(),
            worst_merit: each().next().unwrap_or(0.0),
            best_merit: each().next_back().unwrap_or(0.0),
            score: each().fold(0.0, |sum, merit| sum + (merit - floor).max(0.0)).min(f64::MAX),
            unplaced,
            out_of_range,
        }
    }

    pub(super) fn save(&mut self, changed: &mut Parts) {
        changed.insert(FIRST_PART, encode(&self.misfits));
        for elite in std::mem::take(&mut self.unsaved) {
            let index = elite as usize;
            changed.insert(FIRST_PART + 1 + elite, self.elites.encode(index..index + 1));
        }
    }

    pub(crate) fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        self.misfits = parts.get(&FIRST_PART).map_or(Ok(self.misfits), |counts| decode(counts))?;
        for (elite, (number, part)) in parts.range(FIRST_PART + 1..).enumerate() {
            self.elites.decode(part, self.stride)?;
            let is_next =
                (number - FIRST_PART) as usize == elite + 1 && self.elites.len() == elite + 1;
            let cell = is_next.then(|| self.axes.cell_of(self.elites.values(elite))).flatten();
            self.assign(cell.ok_or("the saved archive is not whole")?, elite);
        }
        Ok(())
    }

    fn assign(&mut self, cell: usize, elite: usize) {
        self.cells.resize(self.axes.cells(), EMPTY);
        self.cells[cell] = elite as u32;
    }
}
