//! Format 1's blobs, and the way between them and the types that the rest of the code uses.

mod layout;

use std::borrow::Cow;

use evoherd_search as search;
use evoherd_shared::limits;
use evoherd_shared::scores::{Columns, Row, ScoreTable, Status};
use evoherd_shared::status::State;
use evoherd_shared::stop::StoppedBy;

pub(super) use layout::{Generation, Individuals, PartialScores, Population, RunRecord};

use super::{StoreError, records};

/// Converts both ways between two enums whose variants have the same names.
macro_rules! same_variants {
    ($own:ty, $stored:ty: $($variant:ident),*) => {
        impl From<$own> for $stored {
            fn from(own: $own) -> Self {
                #[allow(unreachable_patterns, reason = "only some of these enums may grow")]
                match own {
                    $(<$own>::$variant => Self::$variant,)*
                    later => panic!("format 1 cannot hold {later:?}"),
                }
            }
        }

        impl From<$stored> for $own {
            fn from(stored: $stored) -> Self {
                match stored {
                    $(<$stored>::$variant => Self::$variant,)*
                }
            }
        }
    };
}

same_variants!(State, layout::State: Waiting, Running, Paused, Finished, Failed, Cancelled);
same_variants!(StoppedBy, layout::StoppedBy: Generations, Evaluations, Target, Stall, Solved);
same_variants!(search::Origin, layout::Origin: Random, Initial, Elite, Survivor, Copy, Crossover);

impl From<&records::RunRecord> for RunRecord {
    fn from(record: &records::RunRecord) -> Self {
        let (tally, timing) = (&record.tally, &record.timing);
        Self {
            state: record.state.into(),
            stopped_by: record.stopped_by.map(Into::into),
            message: record.message.clone(),
            generations: tally.generations,
            evaluations: tally.evaluations,
            failures: tally.failures,
            digest: tally.digest,
            solved_at: tally.solved_at.map(|at| (at.generation, at.evaluations)),
            best: tally.best.clone().map(|best| layout::Best {
                genome: best.genome,
                fitness: best.fitness,
                generation: best.generation,
                retested: best.retested,
            }),
            best_ever: tally.best_ever.map(|record| (record.fitness, record.generation)),
            failed_whole: tally.failed_whole,
            seconds: [timing.breeding, timing.queue, timing.wire, timing.simulation, timing.store],
        }
    }
}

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
                fitness: best.fitness,
                generation: best.generation,
                retested: best.retested,
                unscored_samples: 0,
            }),
            solution: None,
            infeasible: 0,
            before_failure: None,
            best_ever: stored
                .best_ever
                .map(|(fitness, generation)| search::Record { fitness, generation }),
            failed_whole: stored.failed_whole,
        };
        Self {
            state: stored.state.into(),
            stopped_by: stored.stopped_by.map(Into::into),
            message: stored.message,
            retest_failure: None,
            tally,
            timing: records::Timing { breeding, queue, wire, simulation, store },
        }
    }
}

impl<'a> From<&'a search::Population> for Population<'a> {
    fn from(population: &'a search::Population) -> Self {
        let fitness = Cow::Borrowed(fitness_alone(&population.scores));
        Self { genomes: Cow::Borrowed(&population.genomes), fitness }
    }
}

impl From<Population<'_>> for search::Population {
    fn from(stored: Population<'_>) -> Self {
        let scores = ScoreTable::of_fitness(stored.fitness.into_owned());
        Self { genomes: stored.genomes.into_owned().into(), scores }
    }
}

impl From<&records::PartialScores> for PartialScores {
    fn from(records::PartialScores { question, scores, .. }: &records::PartialScores) -> Self {
        let question = match *question {
            search::QuestionId::Generation(number) => number,
            search::QuestionId::Retest(generations) => u64::MAX - generations,
        };
        let rows = (0..).zip(fitness_alone(scores).iter().zip(scores.statuses()));
        let scored = rows.filter(|(_, (_, status))| status.is_scored());
        let scores =
            scored.map(|(index, (fitness, status))| (index, *fitness, *status == Status::Solved));
        Self { question, scores: scores.collect() }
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

impl From<&search::Generation> for Generation {
    fn from(row: &search::Generation) -> Self {
        let figures = [row.best_so_far, row.best, row.mean, row.worst, row.spread, row.diversity];
        Self { evaluations: row.evaluations, failures: row.failures, figures }
    }
}

impl From<Generation> for search::Generation {
    fn from(Generation { evaluations, failures, figures }: Generation) -> Self {
        let [best_so_far, best, mean, worst, spread, diversity] = figures;
        Self { evaluations, failures, best_so_far, best, mean, worst, spread, diversity }
    }
}

impl<'a> From<&'a records::Individuals> for Individuals<'a> {
    fn from(individuals: &'a records::Individuals) -> Self {
        let descent = individuals.descent.iter().map(|descent| layout::Descent {
            origin: descent.origin.into(),
            parents: descent.pair,
            mutated: descent.mutated,
        });
        Self {
            generation: individuals.generation,
            population: (&individuals.population).into(),
            descent: descent.collect(),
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
        }
    }
}

fn fitness_alone(scores: &ScoreTable) -> &[f64] {
    assert_eq!(scores.columns(), Columns::FITNESS_ALONE, "format 1 cannot hold a wider score");
    scores.values()
}
