//! The quality of fronts and archives. It is counted from one reference for all runs of a problem,
//! so that they can be compared.

use std::collections::BTreeMap;
use std::io;

use evoherd_search::{Coverage, Points, Spread};
use evoherd_shared::experiment::{Plan, PlannedProblem};
use evoherd_shared::method::Aim;
use evoherd_shared::outcome::Summary;
use evoherd_shared::problems::Direction;
use evoherd_shared::status::State;
use serde_json::{Map, Value};

use super::{Results, ResultsError, RunId};

/// A reference of our own lies this share of the runs' range beyond their worst.
const MARGIN: f64 = 0.1;

/// How the runs of one problem are measured, if they hand in a front or an archive.
#[derive(Clone)]
pub(super) struct Yardstick {
    aim: Aim,
    /// For each objective, turned so that less is better. It is empty until a run has a solution.
    reference: Vec<f64>,
}

/// A run's front or archive at one moment.
#[derive(Clone, Copy, Debug)]
pub struct QualityPoint {
    pub generation: u64,
    pub evaluations: u64,
    pub quality: f64,
    /// The size of the front, or the filled cells.
    pub solutions: u64,
}

/// The best and the worst cost that some runs have in each objective.
#[derive(Clone, Default)]
struct Extent(Vec<[f64; 2]>);

/// For each problem, that of its finished runs and that of the others.
#[derive(Default)]
pub(super) struct Extents(BTreeMap<(usize, bool), Extent>);

impl Extents {
    pub(super) fn merge(&mut self, other: Self) {
        for (key, extent) in other.0 {
            self.0.entry(key).or_default().widen(extent.0);
        }
    }
}

impl Yardstick {
    pub(super) fn of_each_problem(plan: &Plan, extents: &Extents) -> Vec<Option<Self>> {
        let yardstick = |(index, (aim, problem)): (usize, (Aim, &PlannedProblem))| {
            let given = directions(problem).zip(&problem.declared.reference);
            let given = Vec::from_iter(given.map(|(own, value)| -own.merit(*value)));
            // Runs that are under way give the reference only until one has finished.
            let found = [true, false].map(|is_finished| extents.0.get(&(index, is_finished)));
            let found =
                found.into_iter().flatten().map(|own| own.reference(aim, problem.direction));
            let reference = [given].into_iter().chain(found).find(|own| !own.is_empty());
            (aim != Aim::Best).then(|| Self { aim, reference: reference.unwrap_or_default() })
        };
        aims(plan).into_iter().zip(&plan.problems).enumerate().map(yardstick).collect()
    }

    pub(super) fn name(&self) -> &'static str {
        if self.aim == Aim::Front { Summary::HYPERVOLUME } else { Summary::QD_SCORE }
    }

    /// The reference by the objectives' names, in their own directions.
    pub(super) fn reference(&self, problem: &PlannedProblem) -> Map<String, Value> {
        let values =
            directions(problem).zip(&self.reference).map(|(own, cost)| own.merit(-cost) + 0.0);
        problem.declared.objective_names().map(str::to_owned).zip(values.map(Value::from)).collect()
    }

    pub(super) fn measure(&self, spread: &Spread, problem: &PlannedProblem) -> f64 {
        let Some(first) = self.reference.first() else { return 0.0 };
        match spread {
            Spread::Front(objectives) => {
                Points::of_objectives(objectives, &problem.declared).hypervolume(&self.reference)
            }
            Spread::Archive(own) if *first == 0.0 || !problem.declared.reference.is_empty() => {
                own.score
            }
            Spread::Archive(own) => own.score_above(-first),
        }
    }
}

impl Extent {
    fn add(&mut self, spread: &Spread, problem: &PlannedProblem) {
        let own = match spread {
            Spread::Front(objectives) if objectives.is_empty() => return,
            Spread::Front(objectives) => {
                Points::of_objectives(objectives, &problem.declared).extent()
            }
            Spread::Archive(Coverage { filled: 0, .. }) => return,
            Spread::Archive(own) => vec![[-own.best_merit, -own.worst_merit]],
        };
        self.widen(own);
    }

    fn widen(&mut self, own: Vec<[f64; 2]>) {
        self.0.resize(own.len().max(self.0.len()), [f64::MAX, f64::MIN]);
        for ([best, worst], [own_best, own_worst]) in self.0.iter_mut().zip(own) {
            (*best, *worst) = (best.min(own_best), worst.max(own_worst));
        }
    }

    fn reference(&self, aim: Aim, direction: Direction) -> Vec<f64> {
        let beyond = |&[best, worst]: &[f64; 2]| {
            // Scores that are maximised from 0 up are the custom for archives.
            if aim == Aim::Archive && direction == Direction::Maximize && best < 0.0 {
                return 0.0;
            }
            let ranges = [MARGIN * worst - MARGIN * best, MARGIN * worst.abs(), 1.0];
            ranges
                .map(|range| (worst + range).min(f64::MAX))
                .into_iter()
                .find(|own| *own > worst)
                .unwrap_or(worst)
        };
        self.0.iter().map(beyond).collect()
    }
}

impl Results {
    /// The quality of a run's front or archive as it grew. It is empty for a run that has neither.
    pub fn quality_curve(&self, run: RunId) -> Result<Vec<QualityPoint>, ResultsError> {
        let index = self.variant_of(run)?.problem;
        let Some(yardstick) = self.yardstick(index)? else { return Ok(Vec::new()) };
        let problem = &self.plan.problems[index];
        let point = |generation, evaluations, spread: &Spread| QualityPoint {
            generation,
            evaluations,
            quality: yardstick.measure(spread, problem),
            solutions: size(spread, problem),
        };
        let (record, mut curve) = (self.reader.run(self.progress.id, run.into())?, Vec::new());
        let is_current = self.is_spread_current(run.variant as usize, &record);
        let (tally, last) = (&record.tally, record.tally.generations.saturating_sub(1));
        let latest = tally.spread.as_deref().filter(|_| is_current);
        self.each_generation(run, |generation, row| {
            let spread = row.leader.and_then(|leader| leader.spread);
            let spread = spread.filter(|_| generation < last || latest.is_none());
            curve.extend(spread.map(|spread| point(generation, row.evaluations, &spread)));
            io::Result::Ok(())
        })?;
        curve.extend(latest.map(|spread| point(last, tally.evaluations, spread)));
        Ok(curve)
    }

    /// What a run's quality is counted from, as in [`Summary::reference`].
    pub fn reference(&self, run: RunId) -> Result<Map<String, Value>, ResultsError> {
        let index = self.variant_of(run)?.problem;
        let yardstick = self.yardstick(index)?;
        Ok(yardstick.map(|own| own.reference(&self.plan.problems[index])).unwrap_or_default())
    }

    /// Whether a record has its run's front or archive as it is now. Choosing a front takes too long
    /// to be done at every save.
    pub(super) fn is_spread_current(
        &self,
        variant: usize,
        record: &crate::store::RunRecord,
    ) -> bool {
        matches!(record.tally.spread.as_deref(), Some(Spread::Archive(_)))
            || self.state_of(variant, record) == State::Finished
    }

    pub(super) fn yardstick(&self, problem: usize) -> Result<Option<&Yardstick>, ResultsError> {
        Ok(self.yardsticks()?[problem].as_ref())
    }

    /// One for each of the plan's problems.
    pub(super) fn yardsticks(&self) -> Result<&[Option<Yardstick>], ResultsError> {
        if let Some(all) = self.yardsticks.get() {
            return Ok(all);
        }
        let all = Yardstick::of_each_problem(&self.plan, &self.extents()?);
        Ok(self.yardsticks.get_or_init(|| all))
    }

    pub(super) fn extents(&self) -> Result<Extents, ResultsError> {
        let mut extents = Extents::default();
        if aims(&self.plan).iter().any(|aim| *aim != Aim::Best) {
            self.reader.each_run(self.progress.id, |key, record| {
                let (Some(_), Some(spread)) = (self.index_of(key), &record.tally.spread) else {
                    return;
                };
                let variant = key.variant as usize;
                let (problem, state) =
                    (self.plan.variants[variant].problem, self.state_of(variant, &record));
                let extent = extents.0.entry((problem, state == State::Finished)).or_default();
                extent.add(spread, &self.plan.problems[problem]);
            })?;
        }
        Ok(extents)
    }
}

fn aims(plan: &Plan) -> Vec<Aim> {
    let mut aims = vec![Aim::Best; plan.problems.len()];
    for variant in &plan.variants {
        aims[variant.problem] = variant.algorithm.aim(&plan.problems[variant.problem].declared);
    }
    aims
}

/// Says where hypervolumes are not exact.
pub(super) fn estimate_note(plan: &Plan) -> Option<String> {
    plan.variants.iter().find_map(|variant| {
        let objectives = plan.problems[variant.problem].declared.objectives.len();
        let most = Points::most_for_exact_volume(objectives);
        (variant.algorithm.front_size() > most).then(|| {
            format!(
                "With {objectives} objectives, the hypervolume of more than {most} solutions is an \
                 estimate. It is made in the same way for every run."
            )
        })
    })
}

/// How many solutions a front has, or how many cells of an archive are filled.
pub(super) fn size(spread: &Spread, problem: &PlannedProblem) -> u64 {
    match spread {
        Spread::Front(objectives) => (objectives.len() / problem.declared.objectives.len()) as u64,
        Spread::Archive(coverage) => coverage.filled.into(),
    }
}

fn directions(problem: &PlannedProblem) -> impl Iterator<Item = Direction> {
    let others = problem.declared.objectives.iter().skip(1).map(|own| own.direction);
    std::iter::once(problem.direction).chain(others)
}
