//! The way from format 1's blobs to the types that the rest of the code uses.

use evoherd_search as search;
use evoherd_shared::limits;
use evoherd_shared::scores::{Row, ScoreTable, Status};
use evoherd_shared::status::State;
use evoherd_shared::stop::StoppedBy;

use super::layout::{self, Generation, Individuals, PartialScores, Population, RunRecord};
use crate::store::variants::same_variants;
use crate::store::{StoreError, records};

same_variants!(layout::State => State: Waiting, Running, Paused, Finished, Failed, Cancelled);
same_variants!(layout::StoppedBy => StoppedBy: Generations, Evaluations, Target, Stall, Solved);
same_variants!(layout::Origin => search::Origin: Random, Initial, Elite, Survivor, Copy, Crossover);

impl From<RunRecord> for records::RunRecord {
    fn from(stored: RunRecord) -> Self {
        let [breeding, queue, wire, simulation, store] = stored.seconds;
        let tally = search::Tally {
            generations: stored.generations,
            evaluations: stored.evaluations,
            failures: stored.failures,
            digest: stored.digest,
            solved_at: stored
                .solved_at
                .map(|(generation, evaluations)| search::Milestone { generation, evaluations }),
            best: stored.best.map(|best| search::Best {
                genome: best.genome,
                values: vec![best.fitness],
                generation: best.generation,
                retested: best.retested.map(|fitness| vec![fitness]),
                unscored_samples: 0,
            }),
            solution: None,
            spread: None,
            infeasible: 0,
            before_failure: None,
            last_gain: None,
            best_ever: stored.best_ever.map(|(fitness, generation)| search::Record {
                fitness,
                violation: 0.0,
                generation,
            }),
            failed_whole: stored.failed_whole,
        };
        Self {
            state: stored.state.into(),
            stopped_by: stored.stopped_by.map(Into::into),
            overrun: None,
            message: stored.message,
            retest_failure: None,
            tally,
            timing: records::Timing { breeding, queue, wire, simulation, store },
        }
    }
}

impl From<Population<'_>> for search::Population {
    fn from(stored: Population<'_>) -> Self {
        let scores = ScoreTable::of_fitness(stored.fitness.into_owned());
        Self { genomes: stored.genomes.into_owned().into(), scores }
    }
}

impl TryFrom<PartialScores> for records::PartialScores {
    type Error = StoreError;

    fn try_from(stored: PartialScores) -> Result<Self, StoreError> {
        let question = match stored.question {
            number if number <= u64::MAX / 2 => search::QuestionId::Generation(number),
            complement => search::QuestionId::Retest(u64::MAX - complement),
        };
        let rows = stored.scores.iter().map(|(index, ..)| u64::from(*index) + 1).max().unwrap_or(0);
        if rows > limits::SIMULATIONS_IN_GENERATION {
            return Err(StoreError::Damaged(format!("a generation has {rows} scores")));
        }
        let mut scores = ScoreTable::default();
        scores.reset(rows as usize);
        for (index, fitness, solved) in stored.scores {
            let status = if solved { Status::Solved } else { Status::Scored };
            scores.set(index as usize, Row { status, values: &[fitness] });
        }
        Ok(Self { question, scores, failures: Default::default() })
    }
}

impl From<Generation> for search::Generation {
    fn from(Generation { evaluations, failures, figures }: Generation) -> Self {
        let [best_so_far, best, mean, worst, spread, diversity] = figures;
        Self {
            evaluations,
            failures,
            best_so_far,
            best,
            mean,
            worst,
            spread,
            diversity,
            leader: None,
        }
    }
}

impl From<Individuals<'_>> for records::Individuals {
    fn from(stored: Individuals<'_>) -> Self {
        let descent = stored.descent.into_iter().map(|descent| search::Descent {
            origin: descent.origin.into(),
            pair: descent.parents,
            mutated: descent.mutated,
        });
        Self {
            generation: stored.generation,
            population: stored.population.into(),
            descent: descent.collect(),
            figures: Vec::new(),
        }
    }
}
