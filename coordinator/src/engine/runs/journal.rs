//! What a run has done since the store last heard of it.

use std::cmp::Reverse;

use evoherd_search::{Generation, Grade, Population, Run, prefetch};
use evoherd_shared::experiment::{Plan, Record};
use evoherd_shared::scores::ScoreTable;

use crate::engine::built_problem::BuiltProblem;
use crate::store::{Change, FailureRecord, Individuals, Kept, RunKey};

/// In a large sweep, samples would outweigh all else in the store.
const SAMPLED_RUNS: usize = 300;
const SAMPLED_GENERATIONS: u64 = 100;
/// A sample that is only for the study of genes has at most this many individuals and bytes.
const STUDIED_INDIVIDUALS: usize = 32;
const STUDIED_BYTES: usize = 16 << 10;
/// It also has every generation within this many evaluations, since some methods ask for one at a time.
const STUDIED_EVALUATIONS: u64 = 1000;
/// A run that makes this many rows between two saves is quick, and gets room for the second number.
const FIRST_ROWS: usize = 8;
const LATER_ROWS: usize = 128;

#[derive(Default)]
pub(super) struct Journal {
    history: Vec<Generation>,
    lineage: Option<Vec<Individuals>>,
    replay: Option<Vec<Individuals>>,
    can_replay: bool,
    failures: Vec<FailureRecord>,
}

impl Journal {
    pub(super) fn new(plan: &Plan, key: RunKey, built: &BuiltProblem) -> Self {
        let seeds = (SAMPLED_RUNS / plan.variants.len()).clamp(1, Kept::SAMPLED_SEEDS);
        let is_sampled = (built.can_replay || built.problem.space().can_be_studied())
            && (key.variant as usize) < SAMPLED_RUNS
            && plan.seeds.iter().take(seeds).any(|seed| *seed == key.seed);
        Self {
            lineage: (plan.record == Record::Lineage).then(Vec::new),
            replay: is_sampled.then(Vec::new),
            can_replay: built.can_replay,
            ..Self::default()
        }
    }

    /// Asks for the memory that the next row will go to.
    #[inline]
    pub(super) fn prefetch(&mut self) {
        if let Some(next) = self.history.spare_capacity_mut().first() {
            prefetch(next);
        }
    }

    /// The memory that its next row will add. Room that is reserved counts when it is, and only then.
    #[inline]
    pub(super) fn bytes_for(&self, row: &Generation) -> usize {
        let places = match self.history.len() {
            FIRST_ROWS => LATER_ROWS - FIRST_ROWS,
            rows => usize::from(!(FIRST_ROWS..LATER_ROWS).contains(&rows)),
        };
        row.bytes() - size_of::<Generation>() + places * size_of::<Generation>()
    }

    pub(super) fn note_row(&mut self, row: Generation) {
        if self.history.len() == FIRST_ROWS {
            self.history.reserve_exact(LATER_ROWS - FIRST_ROWS);
        }
        self.history.push(row);
    }

    /// Notes those of the generation that the run has just been told, if they are kept, and gives the
    /// bytes that this took.
    pub(super) fn note_individuals(&mut self, run: &Run) -> usize {
        let mut bytes = 0;
        let generation = run.checkpoint().tally.generations - 1;
        let mut keep = |kept: &mut Vec<_>, individuals: Individuals| {
            bytes += individuals.bytes();
            kept.push(individuals);
        };
        if let Some(lineage) = &mut self.lineage {
            let (population, descent) = (run.last_told().clone(), run.descent().to_vec());
            keep(lineage, Individuals { generation, population, descent, figures: Vec::new() });
        }
        if let Some(samples) = &mut self.replay {
            let (setup, tally) = (&run.recipe().setup, &run.checkpoint().tally);
            let (most, is_early) = if self.can_replay {
                (setup.problem.cast().field, false)
            } else {
                let fitting = STUDIED_BYTES / setup.stride;
                (STUDIED_INDIVIDUALS.min(fitting), tally.evaluations <= STUDIED_EVALUATIONS)
            };
            if is_early || is_sampled(generation) {
                keep(samples, sample(run, generation, most));
            }
        }
        bytes
    }

    pub(super) fn note_failure(&mut self, failure: FailureRecord) {
        self.failures.push(failure);
    }

    /// `generations` is how many the run has scored. If the last has failed whole, it gets blocks of
    /// its own, so that the store can take it back.
    pub(super) fn drain(
        &mut self,
        run: RunKey,
        generations: u64,
        has_last_failed: bool,
        changes: &mut Vec<Change>,
    ) {
        let (sound, mut first) =
            (generations - u64::from(has_last_failed), generations - self.history.len() as u64);
        let failed =
            self.history.split_off(self.history.len().min(sound.saturating_sub(first) as usize));
        for rows in
            [std::mem::take(&mut self.history), failed].into_iter().filter(|rows| !rows.is_empty())
        {
            let next = first + rows.len() as u64;
            changes.push(Change::History { run, first, rows });
            first = next;
        }
        for (kept, noted) in [(Kept::Lineage, &mut self.lineage), (Kept::Replay, &mut self.replay)]
        {
            let Some(noted) = noted else { continue };
            let failed = noted.split_off(noted.partition_point(|each| each.generation < sound));
            let blocks =
                [std::mem::take(noted), failed].into_iter().filter(|block| !block.is_empty());
            changes.extend(blocks.map(|generations| Change::Individuals {
                run,
                kept,
                generations,
            }));
        }
        changes.extend(self.failures.drain(..).map(|failure| Change::Failure { run, failure }));
    }
}

/// Each of the first hundred, then every tenth to a thousand, every hundredth to ten thousand…
fn is_sampled(generation: u64) -> bool {
    generation < SAMPLED_GENERATIONS
        || generation.is_multiple_of(10_u64.pow(generation.ilog10() - 1))
}

/// Individuals spread evenly through the ranking, from the best and the runner-up to the worst.
fn sample(run: &Run, generation: u64, most: usize) -> Individuals {
    let (population, setup) = (run.last_told(), &run.recipe().setup);
    let mut ranking = Vec::from_iter(0..population.scores.len());
    let grade = |index| Grade::of_row(&population.scores, index, setup.direction);
    ranking.sort_by_cached_key(|index| Reverse(grade(*index)));
    let count = ranking.len().min(most);
    let (mut genomes, mut descent) = (Vec::new(), Vec::new());
    let mut scores = ScoreTable::new(population.scores.columns());
    for place in 0..count {
        let spread = || place * (ranking.len() - 1) / (count - 1);
        let index = ranking[if place < 2 { place } else { spread() }];
        genomes.extend_from_slice(population.genome(index, setup.stride));
        scores.push(population.scores.row(index));
        descent.push(run.descent()[index]);
    }
    let figures = run.figures().into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let population = Population { genomes: genomes.into(), scores };
    Individuals { generation, population, descent, figures }
}

#[cfg(test)]
mod tests {
    #[test]
    fn samples_thin_out_by_ninety_for_each_tenfold() {
        let kept = |generations| {
            (0..generations).filter(|generation| super::is_sampled(*generation)).count()
        };
        assert_eq!([kept(100), kept(1_000), kept(100_000)], [100, 190, 370]);
    }
}
