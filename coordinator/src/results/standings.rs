//! The few numbers of each run that statistics need, read in one pass.

use evoherd_search::{Best, Milestone};
use evoherd_shared::declared::FITNESS;
use evoherd_shared::experiment::Plan;
use evoherd_shared::status::State;

use super::quality::Quality;
use super::warnings::Doubts;
use super::yardstick::Yardstick;
use super::{Results, ResultsError, variants_by_problem};
use crate::statistics::censored_quartiles;

pub(super) struct Standings<'a> {
    seeds: usize,
    /// One entry for each run in order, which is `None` until the run has finished.
    finishes: Vec<Option<Finish>>,
    /// How many runs of each variant have failed.
    pub(super) failed: Vec<u64>,
    /// The best run of the first problem, by its index.
    pub(super) champion: Option<(usize, Best)>,
    /// The best run of each problem, by its index, and its quality.
    pub(super) leaders: Vec<Option<(usize, Quality)>>,
    pub(super) doubts: Doubts,
    /// For each problem, whether all its variants have one target, and so race to it.
    pub(super) races: Vec<bool>,
    /// For each problem, whether any of its runs has found a solution.
    pub(super) has_solution: Vec<bool>,
    /// For each problem, how its fronts or archives are measured, if it has any.
    pub(super) yardsticks: &'a [Option<Yardstick>],
}

#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) quality: Quality,
    pub(super) solved: bool,
    /// The generation and the evaluations at which the run found a solution, or else stopped.
    pub(super) generation: u64,
    pub(super) evaluations: u64,
    pub(super) evaluations_to_target: Option<u64>,
    pub(super) coverage: Option<f64>,
}

impl<'a> Standings<'a> {
    /// Those of a plan in which no run has begun.
    pub(super) fn empty(plan: &Plan, yardsticks: &'a [Option<Yardstick>]) -> Self {
        Self {
            seeds: plan.seeds.len(),
            finishes: vec![None; plan.runs()],
            failed: vec![0; plan.variants.len()],
            champion: None,
            leaders: vec![None; plan.problems.len()],
            doubts: Doubts::default(),
            races: variants_by_problem(plan).iter().map(|own| share_a_target(plan, own)).collect(),
            has_solution: vec![false; plan.problems.len()],
            yardsticks,
        }
    }

    pub(super) fn read(results: &'a Results) -> Result<Self, ResultsError> {
        let plan = &results.plan;
        let mut standings = Self::empty(plan, results.yardsticks()?);
        let mut claims = vec![None; plan.problems.len()];
        results.reader.each_run(results.progress.id, |key, record| {
            let Some(index) = results.index_of(key) else { return };
            let variant = key.variant as usize;
            standings.doubts.note(results, key, &record);
            standings.failed[variant] += u64::from(record.state == State::Failed);
            let problem = plan.variants[variant].problem;
            let evaluations_to_target = results.evaluations_to_target(variant, &record);
            standings.has_solution[problem] |= record.tally.solved_at.is_some();
            let (state, tally) = (results.state_of(variant, &record), record.tally);
            let yardstick = standings.yardsticks[problem].as_ref();
            let quality = Quality::of_tally(&tally, plan.problem_of(variant), yardstick);
            // A run that the time left no turn says nothing of its variant.
            if state == State::Finished && tally.generations > 0 {
                let generation = tally.generations.saturating_sub(1);
                let end = Milestone { generation, evaluations: tally.evaluations };
                let Milestone { generation, evaluations } = tally.solved_at.unwrap_or(end);
                let race = evaluations_to_target.filter(|_| standings.races[problem]);
                let quality = Quality { race, ..quality };
                let solved = tally.solved_at.is_some();
                standings.finishes[index] = Some(Finish {
                    quality,
                    solved,
                    generation,
                    evaluations,
                    evaluations_to_target,
                    coverage: results.coverage(variant, &tally),
                });
            }
            // A noisy score that has not been retested may be luck, so it ranks below any that has
            // passed its retest.
            let Some(best) = tally.best else { return };
            let Quality { shortfall, merit, violation, .. } = quality;
            let claim = Some((-shortfall, -violation, best.retested.is_some(), merit));
            if claim > claims[problem] {
                (claims[problem], standings.leaders[problem]) = (claim, Some((index, quality)));
                if problem == 0 {
                    standings.champion = Some((index, best));
                }
            }
        })?;
        Ok(standings)
    }

    /// Takes in the runs of another plan of one problem, whose variants this has from `first` on.
    pub(super) fn adopt(
        &mut self,
        (other, theirs): (&Standings<'_>, &Plan),
        (ours, first): (&Plan, usize),
    ) {
        self.has_solution[0] |= other.has_solution[0];
        for variant in 0..theirs.variants.len() {
            self.failed[first + variant] = other.failed[variant];
            for (seed, finish) in theirs.seeds.iter().zip(other.of(variant)) {
                // The experiment may have been given more seeds since they were counted.
                let (Ok(place), Some(mut finish)) = (ours.seeds.binary_search(seed), *finish)
                else {
                    continue;
                };
                finish.quality.race = finish.evaluations_to_target.filter(|_| self.races[0]);
                self.finishes[(first + variant) * self.seeds + place] = Some(finish);
            }
        }
    }

    /// What the runs of a problem are compared by.
    pub(super) fn quality_name(&self, problem: usize) -> &'static str {
        self.yardsticks[problem].as_ref().map_or(FITNESS, Yardstick::name)
    }

    /// A variant's runs, in seed order.
    pub(super) fn of(&self, variant: usize) -> &[Option<Finish>] {
        &self.finishes[variant * self.seeds..][..self.seeds]
    }

    /// The evaluations by which a quarter, half and three quarters of a variant's finished runs had
    /// reached its target. A run that stopped short of it never does.
    pub(super) fn evaluations_to_target(&self, variant: usize) -> [Option<f64>; 3] {
        let time = |finish: &Finish| match finish.evaluations_to_target {
            Some(evaluations) => (evaluations as f64, true),
            None => (f64::INFINITY, false),
        };
        censored_quartiles(&Vec::from_iter(self.of(variant).iter().flatten().map(time)))
    }

    /// The qualities of a variant's finished runs.
    pub(super) fn qualities(&self, variant: usize) -> Vec<Quality> {
        self.of(variant).iter().flatten().map(|finish| finish.quality).collect()
    }
}

/// To reach an easier target sooner shows nothing, so only variants with one target race.
fn share_a_target(plan: &Plan, variants: &[usize]) -> bool {
    let mut targets = variants.iter().map(|variant| plan.variants[*variant].stop.target);
    targets.next().flatten().is_some_and(|first| targets.all(|target| target == Some(first)))
}
