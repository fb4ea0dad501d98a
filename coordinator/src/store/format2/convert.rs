//! The way between format 2's values and the types that the rest of the code uses.

use std::borrow::Cow;

use evoherd_search as search;
use evoherd_shared::scores::{Columns, NO_VALUE, Row, ScoreTable, Status};
use evoherd_shared::status::State;
use evoherd_shared::stop::StoppedBy;

use super::layout::{
    self, Best, Generation, Individuals, PartialScores, Population, Question, RunRecord, Scores,
    Solutions, Spread, Witness,
};
use crate::store::variants::same_variants;
use crate::store::{StoreError, records};

same_variants!(State, layout::State: Waiting, Running, Paused, Finished, Failed, Cancelled);
same_variants!(StoppedBy, layout::StoppedBy: Generations, Evaluations, Target, Stall, Solved, Time);
same_variants!(search::Origin, layout::Origin: Random, Initial, Elite, Survivor, Copy, Crossover, Sampled);
same_variants!(Status, layout::Status: Missing, Failed, Infeasible, Scored, Solved);

impl<'a> From<&'a records::RunRecord> for RunRecord<'a> {
    fn from(record: &'a records::RunRecord) -> Self {
        let (tally, timing) = (&record.tally, &record.timing);
        Self {
            state: record.state.into(),
            stopped_by: record.stopped_by.map(Into::into),
            overrun: record.overrun.map(|overrun| match overrun {
                records::Overrun::Evaluations(count) => layout::Overrun::Evaluations(count),
                records::Overrun::Time(clock) => layout::Overrun::Time(clock),
            }),
            message: record.message.as_deref(),
            retest_failure: record.retest_failure.as_deref(),
            generations: tally.generations,
            evaluations: tally.evaluations,
            failures: tally.failures,
            infeasible: tally.infeasible,
            digest: tally.digest,
            solved_at: tally.solved_at.map(|at| (at.generation, at.evaluations)),
            best: tally.best.as_ref().map(Into::into),
            solution: tally.solution.as_ref().map(Into::into),
            spread: tally.spread.as_deref().map(Into::into),
            best_ever: tally.best_ever.map(to_triple),
            last_gain: tally.last_gain.map(to_triple),
            failed_whole: tally.failed_whole,
            before_failure: tally.before_failure.map(|before| (before.digest, before.evaluations)),
            seconds: [timing.breeding, timing.queue, timing.wire, timing.simulation, timing.store],
        }
    }
}

impl From<RunRecord<'_>> for records::RunRecord {
    fn from(stored: RunRecord<'_>) -> Self {
        let [breeding, queue, wire, simulation, store] = stored.seconds;
        let tally = search::Tally {
            generations: stored.generations,
            evaluations: stored.evaluations,
            failures: stored.failures,
            infeasible: stored.infeasible,
            digest: stored.digest,
            solved_at: stored
                .solved_at
                .map(|(generation, evaluations)| search::Milestone { generation, evaluations }),
            best: stored.best.map(Into::into),
            solution: stored.solution.map(Into::into),
            spread: stored.spread.map(|spread| Box::new(spread.into())),
            best_ever: stored.best_ever.map(from_triple),
            last_gain: stored.last_gain.map(from_triple),
            failed_whole: stored.failed_whole,
            before_failure: stored
                .before_failure
                .map(|(digest, evaluations)| search::BeforeFailure { digest, evaluations }),
        };
        Self {
            state: stored.state.into(),
            stopped_by: stored.stopped_by.map(Into::into),
            overrun: stored.overrun.map(|overrun| match overrun {
                layout::Overrun::Evaluations(count) => records::Overrun::Evaluations(count),
                layout::Overrun::Time(clock) => records::Overrun::Time(clock),
            }),
            message: stored.message.map(str::to_owned),
            retest_failure: stored.retest_failure.map(str::to_owned),
            tally,
            timing: records::Timing { breeding, queue, wire, simulation, store },
        }
    }
}

impl<'a> From<&'a search::Best> for Best<'a> {
    fn from(best: &'a search::Best) -> Self {
        let search::Best { ref genome, ref values, generation, ref retested, unscored_samples } =
            *best;
        let (values, retested) = (values.into(), retested.as_ref().map(Into::into));
        Self { genome, values, generation, retested, unscored_samples }
    }
}

impl From<Best<'_>> for search::Best {
    fn from(Best { genome, values, generation, retested, unscored_samples }: Best<'_>) -> Self {
        let (values, retested) = (values.into_owned(), retested.map(Cow::into_owned));
        Self { genome: genome.to_vec(), values, generation, retested, unscored_samples }
    }
}

impl<'a> From<&'a search::Spread> for Spread<'a> {
    fn from(spread: &'a search::Spread) -> Self {
        match spread {
            search::Spread::Front(objectives) => Self::Front(objectives.into()),
            search::Spread::Archive(own) => Self::Archive {
                filled: own.filled,
                mean_merits: (&own.mean_merits).into(),
                figures: [own.worst_merit, own.best_merit, own.score],
                unplaced: own.unplaced,
                out_of_range: own.out_of_range,
            },
        }
    }
}

impl From<Spread<'_>> for search::Spread {
    fn from(stored: Spread<'_>) -> Self {
        match stored {
            Spread::Front(objectives) => Self::Front(objectives.into_owned()),
            Spread::Archive { filled, mean_merits, figures, unplaced, out_of_range } => {
                let [worst_merit, best_merit, score] = figures;
                Self::Archive(search::Coverage {
                    filled,
                    mean_merits: mean_merits.into_owned(),
                    worst_merit,
                    best_merit,
                    score,
                    unplaced,
                    out_of_range,
                })
            }
        }
    }
}

fn to_triple(record: search::Record) -> (f64, f64, u64) {
    (record.fitness, record.violation, record.generation)
}

fn from_triple((fitness, violation, generation): (f64, f64, u64)) -> search::Record {
    search::Record { fitness, violation, generation }
}

fn has_values(status: Status) -> bool {
    !matches!(status, Status::Missing | Status::Failed)
}

impl<'a> Scores<'a> {
    fn of_first_rows(table: &'a ScoreTable, rows: usize) -> Self {
        let Columns { objectives, constraints, measures } = table.columns();
        let (columns, width) = ([objectives, constraints, measures], table.columns().width());
        let (statuses, values) = (&table.statuses()[..rows], &table.values()[..rows * width]);
        if statuses.iter().all(|status| *status == Status::Scored) {
            return Self { columns, statuses: Vec::new(), values: Cow::Borrowed(values) };
        }
        let values = if statuses.iter().copied().all(has_values) {
            Cow::Borrowed(values)
        } else {
            let kept = values.chunks(width).zip(statuses).filter(|(_, own)| has_values(**own));
            kept.flat_map(|(row, _)| row).copied().collect()
        };
        Self { columns, statuses: statuses.iter().map(|status| (*status).into()).collect(), values }
    }
}

impl<'a> From<&'a ScoreTable> for Scores<'a> {
    fn from(table: &'a ScoreTable) -> Self {
        Self::of_first_rows(table, table.len())
    }
}

impl TryFrom<Scores<'_>> for ScoreTable {
    type Error = StoreError;

    fn try_from(Scores { columns, statuses, values }: Scores<'_>) -> Result<Self, StoreError> {
        let misshapen = || StoreError::Damaged("a table of scores has the wrong size".to_owned());
        let [objectives, constraints, measures] = columns;
        let columns = Columns { objectives, constraints, measures };
        if objectives == 0 || !values.len().is_multiple_of(columns.width()) {
            return Err(misshapen());
        }
        let (mut table, mut rows) = (Self::new(columns), values.chunks(columns.width()));
        if statuses.is_empty() {
            rows.for_each(|values| table.push(Row { status: Status::Scored, values }));
            return Ok(table);
        }
        let blank = vec![NO_VALUE; columns.width()];
        for status in statuses.into_iter().map(Status::from) {
            let values = if has_values(status) { rows.next() } else { Some(&blank[..]) };
            table.push(Row { status, values: values.ok_or_else(misshapen)? });
        }
        rows.next().map_or(Ok(table), |_| Err(misshapen()))
    }
}

impl<'a> From<&'a search::Population> for Population<'a> {
    fn from(population: &'a search::Population) -> Self {
        Self { genomes: &population.genomes, scores: (&population.scores).into() }
    }
}

impl TryFrom<Population<'_>> for search::Population {
    type Error = StoreError;

    fn try_from(stored: Population<'_>) -> Result<Self, StoreError> {
        Ok(Self { genomes: stored.genomes.to_vec().into(), scores: stored.scores.try_into()? })
    }
}

impl<'a> From<&'a search::Solutions> for Solutions<'a> {
    fn from(search::Solutions { genomes, scores, generations }: &'a search::Solutions) -> Self {
        Self { genomes, scores: scores.into(), generations: generations.into() }
    }
}

impl TryFrom<Solutions<'_>> for search::Solutions {
    type Error = StoreError;

    fn try_from(stored: Solutions<'_>) -> Result<Self, StoreError> {
        let (genomes, generations) = (stored.genomes.to_vec(), stored.generations.into_owned());
        Ok(Self { genomes, scores: stored.scores.try_into()?, generations })
    }
}

impl<'a> From<&'a records::PartialScores> for PartialScores<'a> {
    fn from(
        records::PartialScores { question, scores, failures }: &'a records::PartialScores,
    ) -> Self {
        let question = match *question {
            search::QuestionId::Generation(number) => Question::Generation(number),
            search::QuestionId::Retest(generations) => Question::Retest(generations),
        };
        let last = scores.statuses().iter().rposition(|status| *status != Status::Missing);
        Self {
            question,
            scores: Scores::of_first_rows(scores, last.map_or(0, |last| last + 1)),
            failures: failures.iter().map(|(index, message)| (*index, &**message)).collect(),
        }
    }
}

impl TryFrom<PartialScores<'_>> for records::PartialScores {
    type Error = StoreError;

    fn try_from(stored: PartialScores<'_>) -> Result<Self, StoreError> {
        let question = match stored.question {
            Question::Generation(number) => search::QuestionId::Generation(number),
            Question::Retest(generations) => search::QuestionId::Retest(generations),
        };
        let failures = stored.failures.into_iter().map(|(index, text)| (index, text.to_owned()));
        Ok(Self { question, scores: stored.scores.try_into()?, failures: failures.collect() })
    }
}

impl<'a> From<&'a crate::dispatch::Witness> for Witness<'a> {
    fn from(
        crate::dispatch::Witness { genome, seed, score, worker }: &'a crate::dispatch::Witness,
    ) -> Self {
        Self { genome, seed: *seed, score: score.into(), worker }
    }
}

impl TryFrom<Witness<'_>> for crate::dispatch::Witness {
    type Error = StoreError;

    fn try_from(Witness { genome, seed, score, worker }: Witness<'_>) -> Result<Self, StoreError> {
        let (genome, worker) = (genome.to_vec(), worker.to_owned());
        Ok(Self { genome, seed, score: score.try_into()?, worker })
    }
}

impl<'a> From<&'a search::Generation> for Generation<'a> {
    fn from(row: &'a search::Generation) -> Self {
        let figures = [row.best_so_far, row.best, row.mean, row.worst, row.spread, row.diversity];
        let leader = row
            .leader
            .as_ref()
            .map(|own| (Cow::from(&own.values), own.feasible, own.spread.as_ref().map(Into::into)));
        Self { evaluations: row.evaluations, failures: row.failures, figures, leader }
    }
}

impl From<Generation<'_>> for search::Generation {
    fn from(Generation { evaluations, failures, figures, leader }: Generation<'_>) -> Self {
        let leader = leader.map(|(values, feasible, spread)| {
            search::Leader { values: values.into(), feasible, spread: spread.map(Into::into) }
                .into()
        });
        let [best_so_far, best, mean, worst, spread, diversity] = figures;
        Self { evaluations, failures, best_so_far, best, mean, worst, spread, diversity, leader }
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
            figures: individuals.figures.clone(),
        }
    }
}

impl TryFrom<Individuals<'_>> for records::Individuals {
    type Error = StoreError;

    fn try_from(stored: Individuals<'_>) -> Result<Self, StoreError> {
        let descent = stored.descent.into_iter().map(|descent| search::Descent {
            origin: descent.origin.into(),
            pair: descent.parents,
            mutated: descent.mutated,
        });
        Ok(Self {
            generation: stored.generation,
            population: stored.population.try_into()?,
            descent: descent.collect(),
            figures: stored.figures,
        })
    }
}
