//! The feasible genomes that may belong to a run's front.
//!
//! Newcomers are only added to its end, so that a save writes little. When it has doubled, the
//! dominated ones go, and if too many are left it keeps a well-spread few and the newest.

use evoherd_shared::algorithm::Algorithm;
use evoherd_shared::declared::Declared;
use evoherd_shared::limits;
use evoherd_shared::problems::Problem;

use super::{FIRST_PART, Spread};
use crate::front::{Care, Points};
use crate::strategy::saving::{decode, encode};
use crate::{Best, Checkpoint, Parts, Population, Solutions};

/// It has room for this many times the solutions that are handed in, within these limits.
const CHOICE: usize = 20;
const ROOM: [usize; 2] = [2000, 5000];
const LEAST_BEFORE_TIDYING: usize = 500;
/// The first part has its lengths, and each of the others has this many entries.
const PAGE: usize = 32;

#[derive(Clone)]
pub(crate) struct Pool {
    declared: Declared,
    stride: usize,
    /// The most solutions that it hands in.
    keep: usize,
    room: usize,
    /// Then it holds the last generation alone, since the best of all time would be the luckiest.
    is_noisy: bool,
    /// The oldest is first.
    entries: Solutions,
    /// How many were left when it was last tidied.
    tidied: usize,
    /// How many, from the first on, are in the store as they are here.
    saved: Option<usize>,
    /// What the run has handed in, if it has not gone on since.
    pub(crate) handed_in: Option<Solutions>,
}

impl Pool {
    pub(super) fn new(algorithm: &Algorithm, problem: &dyn Problem) -> Self {
        let (declared, stride) = (problem.declared().clone(), problem.space().stride());
        let fitting = limits::SOLUTIONS_BYTES / (stride + 8 * declared.columns().width());
        let keep = algorithm.front_size().min(fitting).max(1);
        Self {
            entries: Solutions::new(declared.columns()),
            declared,
            stride,
            keep,
            room: (CHOICE * keep).clamp(ROOM[0], ROOM[1]).min(fitting).max(keep),
            is_noisy: problem.noise().is_some(),
            tidied: 0,
            saved: None,
            handed_in: None,
        }
    }

    pub(super) fn most_bytes(&self) -> usize {
        (2 * self.room + self.keep) * (self.stride + 8 * self.declared.columns().width() + 9)
    }

    pub(crate) fn note(&mut self, population: &Population, generation: u64) {
        let columns = population.scores.columns();
        self.handed_in = None;
        if self.is_noisy {
            self.entries = Solutions::new(columns);
        }
        for (index, genome) in population.genomes.chunks_exact(self.stride).enumerate() {
            let row = population.scores.row(index);
            if row.status.is_scored() && columns.violation(row.values) == 0.0 {
                self.entries.push(genome, row.values, generation);
            }
        }
        if self.entries.len() >= (2 * self.tidied).max(LEAST_BEFORE_TIDYING.min(2 * self.room)) {
            self.tidy();
        }
    }

    /// Among genomes with the champion's fitness, the other objectives decide, so that none dominates it.
    pub(crate) fn break_ties(&self, best: &mut Best, population: &Population, generation: u64) {
        let columns = population.scores.columns();
        for (index, genome) in population.genomes.chunks_exact(self.stride).enumerate() {
            let values = population.scores.row(index).values;
            if values[0] == best.values[0]
                && columns.violation(values) == 0.0
                && self.declared.costs(values).lt(self.declared.costs(&best.values))
            {
                *best = Best::new(genome.to_vec(), values.to_vec(), generation);
            }
        }
    }

    pub(crate) fn front(&self, care: Care) -> Solutions {
        self.front_of(&self.entries, care)
    }

    pub(crate) fn front_of(&self, feasible: &Solutions, care: Care) -> Solutions {
        let points = Points::of_scores(&feasible.scores, &self.declared);
        feasible.select(&choose(&points, &points.undominated(), self.keep, care))
    }

    /// The different genomes that are worth a retest. Luck may have put good ones behind the first
    /// front, so the later fronts fill the room.
    pub(crate) fn finalists(&self) -> Solutions {
        let points = Points::of_scores(&self.entries.scores, &self.declared);
        let mut taken = choose(&points, &points.undominated(), self.keep, Care::Full);
        let (ranks, mut rest) = (points.ranks(), Vec::from_iter(0..points.len()));
        rest.sort_by_key(|index| ranks[*index]);
        taken.extend(rest);
        let mut seen = std::collections::HashSet::new();
        taken.retain(|index| seen.insert(self.entries.genome(*index)));
        taken.truncate(self.keep);
        self.entries.select(&taken)
    }

    pub(crate) fn spread_of(&self, front: &Solutions) -> Spread {
        let objectives = |index| &front.values(index)[..self.declared.objectives.len()];
        Spread::Front((0..front.len()).flat_map(objectives).copied().collect())
    }

    pub(super) fn save(&mut self, changed: &mut Parts) {
        let length = self.entries.len();
        if self.is_noisy || self.saved == Some(length) {
            return;
        }
        changed.insert(FIRST_PART, encode(&(length, self.tidied)));
        for page in self.saved.unwrap_or(0) / PAGE..length.div_ceil(PAGE) {
            let entries = self.entries.encode(page * PAGE..length.min((page + 1) * PAGE));
            changed.insert(FIRST_PART + 1 + page as u32, entries);
        }
        self.saved = Some(length);
    }

    pub(crate) fn restore(&mut self, checkpoint: &Checkpoint, parts: &Parts) -> Result<(), String> {
        if self.is_noisy {
            self.note(&checkpoint.population, checkpoint.tally.generations.saturating_sub(1));
            return Ok(());
        }
        let Some(lengths) = parts.get(&FIRST_PART) else { return Ok(()) };
        let (length, tidied): (usize, usize) = decode(lengths)?;
        // The pages of a longer pool stay until they are overwritten.
        for (_, page) in parts.range(FIRST_PART + 1..).take(length.div_ceil(PAGE)) {
            self.entries.decode(page, self.stride)?;
        }
        (self.tidied, self.saved) = (tidied, Some(length));
        (self.entries.len() == length)
            .then_some(())
            .ok_or("the saved front is not whole".to_owned())
    }

    fn tidy(&mut self) {
        let points = Points::of_scores(&self.entries.scores, &self.declared);
        let mut kept = points.undominated();
        if kept.len() > self.room {
            // In two objectives a choice is cheap. In more, the newest have mostly come furthest.
            let count = if points.width() == 2 { self.room } else { self.room.min(3 * self.keep) };
            let mut chosen = choose(&points, &kept, count, Care::Quick);
            chosen.sort_unstable();
            kept.retain(|index| chosen.binary_search(index).is_err());
            kept.sort_unstable();
            kept.drain(..kept.len() - (self.room - count));
            kept.extend(chosen);
        }
        kept.sort_unstable();
        self.entries = self.entries.select(&kept);
        (self.tidied, self.saved) = (kept.len() * usize::from(!self.is_noisy), None);
    }
}

fn choose(points: &Points, front: &[usize], count: usize, care: Care) -> Vec<usize> {
    points.select(front).choose(count, care).into_iter().map(|place| front[place]).collect()
}
