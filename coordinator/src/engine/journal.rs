//! What a run has done since the store last heard of it.

use evoherd_shared::experiment::{Plan, Record};

use crate::evolution::{Descent, Generation, Run};
use crate::store::{Block, Change, FailureRecord, Individuals, RunKey};

const REPLAY_SEEDS: usize = 3;
/// In a large sweep, populations for replays would outweigh all else in the store.
const REPLAY_RUNS: usize = 300;
const REPLAY_INDIVIDUALS: usize = 64;
const REPLAY_GENERATIONS: u64 = 100;

#[derive(Default)]
pub(super) struct Journal {
    history: Vec<Generation>,
    lineage: Option<Vec<Individuals>>,
    replay: Option<Vec<Individuals>>,
    pub(super) failures: Vec<FailureRecord>,
}

impl Journal {
    pub(super) fn new(plan: &Plan, key: RunKey, can_replay: bool) -> Self {
        let seeds = (REPLAY_RUNS / plan.variants.len()).clamp(1, REPLAY_SEEDS);
        let replayed = can_replay
            && (key.variant as usize) < REPLAY_RUNS
            && plan.seeds.iter().take(seeds).any(|seed| *seed == key.seed);
        Self {
            lineage: (plan.record == Record::Lineage).then(Vec::new),
            replay: replayed.then(Vec::new),
            ..Self::default()
        }
    }

    /// Notes the generation that the run has just been told, and gives the bytes that this took.
    pub(super) fn note(&mut self, run: &Run, row: Generation) -> usize {
        self.history.push(row);
        let checkpoint = run.checkpoint();
        let (generation, mut individuals) = (checkpoint.tally.scored - 1, 0);
        if let Some(lineage) = &mut self.lineage {
            individuals += checkpoint.fitness.len();
            let (genomes, fitness, descent) =
                (checkpoint.genomes.clone(), checkpoint.fitness.clone(), run.descent().to_vec());
            lineage.push(Individuals { generation, genomes, fitness, descent });
        }
        if let Some(replay) = self.replay.as_mut().filter(|_| is_replayed(generation)) {
            individuals += checkpoint.fitness.len().min(REPLAY_INDIVIDUALS);
            replay.push(sample(run, generation));
        }
        size_of::<Generation>()
            + individuals * (run.recipe().stride + size_of::<f64>() + size_of::<Descent>())
    }

    /// `scored` is the run's number of generations.
    pub(super) fn drain(&mut self, run: RunKey, scored: u64, changes: &mut Vec<Change>) {
        if !self.history.is_empty() {
            changes.push(Change::block(
                run,
                Block::History,
                scored - self.history.len() as u64,
                &std::mem::take(&mut self.history),
            ));
        }
        for (kind, generations) in
            [(Block::Lineage, &mut self.lineage), (Block::Replay, &mut self.replay)]
        {
            let generations = generations.as_mut().map(std::mem::take).unwrap_or_default();
            changes.extend(
                generations
                    .first()
                    .map(|first| Change::block(run, kind, first.generation, &generations)),
            );
        }
        changes.extend(self.failures.drain(..).map(|failure| Change::Failure { run, failure }));
    }
}

/// Each of the first hundred, then every tenth to a thousand, every hundredth to ten thousand…
fn is_replayed(generation: u64) -> bool {
    generation < REPLAY_GENERATIONS
        || generation.is_multiple_of(10_u64.pow(generation.ilog10() - 1))
}

/// Individuals spread evenly through the ranking, from the best and the runner-up down.
fn sample(run: &Run, generation: u64) -> Individuals {
    let (checkpoint, recipe) = (run.checkpoint(), run.recipe());
    let direction = recipe.problem.direction();
    let merit = |index: usize| direction.merit(checkpoint.fitness[index]).max(f64::NEG_INFINITY);
    let mut ranking = Vec::from_iter(0..checkpoint.fitness.len());
    ranking.sort_by(|a, b| merit(*b).total_cmp(&merit(*a)));
    let count = ranking.len().min(REPLAY_INDIVIDUALS);
    let chosen = || {
        (0..count)
            .map(|place| ranking[if place < 2 { place } else { place * ranking.len() / count }])
    };
    Individuals {
        generation,
        genomes: chosen()
            .flat_map(|index| &checkpoint.genomes[index * recipe.stride..][..recipe.stride])
            .copied()
            .collect(),
        fitness: chosen().map(|index| checkpoint.fitness[index]).collect(),
        descent: chosen().map(|index| run.descent()[index]).collect(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn replays_thin_out_by_ninety_for_each_tenfold() {
        let kept = |generations| {
            (0..generations).filter(|generation| super::is_replayed(*generation)).count()
        };
        assert_eq!([kept(100), kept(1_000), kept(100_000)], [100, 190, 370]);
    }
}
