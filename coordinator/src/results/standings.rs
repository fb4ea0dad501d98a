//! The few numbers of each run that statistics need, read in one pass.

use evoherd_search::{Best, Milestone};
use evoherd_shared::status::State;

use super::{Results, ResultsError};

pub(super) struct Standings {
    seeds: usize,
    /// One entry for each run in order, which is `None` until the run has finished.
    finishes: Vec<Option<Finish>>,
    /// How many runs of each variant have failed.
    pub(super) failed: Vec<u64>,
    /// The best run of the first problem, by its index.
    pub(super) champion: Option<(usize, Best)>,
}

#[derive(Clone, Copy)]
pub(super) struct Finish {
    /// The run's best fitness, with its sign chosen so that more is better.
    pub(super) merit: f64,
    pub(super) solved: bool,
    /// The generation and the evaluations at which the run found a solution, or else stopped.
    pub(super) generation: u64,
    pub(super) evaluations: u64,
}

impl Standings {
    pub(super) fn read(results: &Results) -> Result<Self, ResultsError> {
        let plan = &results.plan;
        let mut standings = Self {
            seeds: plan.seeds.len(),
            finishes: vec![None; plan.runs()],
            failed: vec![0; plan.variants.len()],
            champion: None,
        };
        results.reader.each_run(results.progress.id, |key, record| {
            let Some(index) = results.index_of(key) else { return };
            let variant = key.variant as usize;
            let (state, tally) = (results.state_of(variant, &record), record.tally);
            standings.failed[variant] += u64::from(record.state == State::Failed);
            let Some(best) = tally.best else { return };
            let merit = |best: &Best| plan.problem_of(variant).direction.merit(best.reported());
            if state == State::Finished {
                let generation = tally.generations.saturating_sub(1);
                let end = Milestone { generation, evaluations: tally.evaluations };
                let Milestone { generation, evaluations } = tally.solved_at.unwrap_or(end);
                let solved = tally.solved_at.is_some();
                standings.finishes[index] =
                    Some(Finish { merit: merit(&best), solved, generation, evaluations });
            }
            // A noisy score that has not been retested may be luck, so it ranks below any that has.
            let claim = |best: &Best| (best.retested.is_some(), merit(best));
            if plan.variants[variant].problem == 0
                && standings.champion.as_ref().is_none_or(|(_, held)| claim(&best) > claim(held))
            {
                standings.champion = Some((index, best));
            }
        })?;
        Ok(standings)
    }

    /// A variant's runs, in seed order.
    pub(super) fn of(&self, variant: usize) -> &[Option<Finish>] {
        &self.finishes[variant * self.seeds..][..self.seeds]
    }

    /// The merits of a variant's finished runs.
    pub(super) fn merits(&self, variant: usize) -> Vec<f64> {
        self.of(variant).iter().flatten().map(|finish| finish.merit).collect()
    }
}
