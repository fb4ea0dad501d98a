//! An experiment's results, as `--json` prints them. `docs/results.md` describes each field.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::problems::Direction;
use crate::status::{State, Usage};
use crate::stop::StoppedBy;

/// An experiment's results. Once it has finished, `runs` and `summary` are the same in every
/// execution.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Outcome {
    /// Its number on its coordinator.
    pub id: u64,
    /// Its `name`.
    pub name: String,
    /// Where it stands.
    pub state: State,
    /// Why it waits, is paused or has failed. Otherwise empty.
    pub message: String,
    /// What may make these results less than they seem.
    pub warnings: Vec<String>,
    /// What `auto` chose, and which settings might do better.
    pub notes: Vec<String>,
    /// The coordinator's release.
    pub version: String,
    /// The experiment with every value resolved.
    pub settings: Value,
    /// What was read from the input files of each problem that has any.
    pub inputs: Vec<String>,
    /// A summary of each variant, in order.
    pub summary: Vec<Summary>,
    /// Algorithms compared over all problems, if the sweep changes both.
    pub overall: Vec<Overall>,
    /// The best run of the first problem.
    pub champion: Option<Champion>,
    /// The first evaluations that failed.
    pub failures: Vec<Failure>,
    /// What it cost.
    pub usage: Usage,
    /// Every run, in variant order and then seed order.
    pub runs: Vec<RunOutcome>,
}

/// Serialises as `outcome` would if it held `runs`, which can therefore be streamed.
pub fn with_runs(outcome: &Outcome, runs: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Borrowed<'a, Runs> {
        id: &'a u64,
        name: &'a str,
        state: &'a State,
        message: &'a str,
        warnings: &'a [String],
        notes: &'a [String],
        version: &'a str,
        settings: &'a Value,
        inputs: &'a [String],
        summary: &'a [Summary],
        overall: &'a [Overall],
        champion: &'a Option<Champion>,
        failures: &'a [Failure],
        usage: &'a Usage,
        runs: Runs,
    }
    // Every field is named, so that a new one cannot be forgotten here.
    let Outcome {
        id,
        name,
        state,
        message,
        warnings,
        notes,
        version,
        settings,
        inputs,
        summary,
        overall,
        champion,
        failures,
        usage,
        runs: _,
    } = outcome;
    Borrowed {
        id,
        name,
        state,
        message,
        warnings,
        notes,
        version,
        settings,
        inputs,
        summary,
        overall,
        champion,
        failures,
        usage,
        runs,
    }
}

/// One variant with one seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunOutcome {
    /// The swept values, by dotted key.
    pub variant: Map<String, Value>,
    /// The run's seed.
    pub seed: u64,
    /// Where it stands.
    pub state: State,
    /// The rule that ended it.
    pub stopped_by: Option<StoppedBy>,
    /// Its last scored generation. The first population is generation 0.
    pub generations: u64,
    /// Individuals that were given a fitness.
    pub evaluations: u64,
    /// Evaluations that failed.
    pub failures: u64,
    /// Evaluations whose genome the simulator called no good, or that broke a constraint. They are
    /// not failures.
    pub infeasible: u64,
    /// The first generation that held a solution.
    pub solved_at: Option<u64>,
    /// The evaluations that it took to reach `stop.target`, if it has finished and did.
    pub evaluations_to_target: Option<u64>,
    /// A hash of every generation's genomes, fitness and constraints, as 32 hexadecimal digits. It
    /// is empty until generation 0 has been scored.
    pub digest: String,
    /// Its best individual, once one has been scored. See whether it is [`Best::feasible`].
    pub best: Option<Best>,
    /// What summaries and verdicts compare: the fitness of a feasible champion, the QD score of an
    /// archive, or the hypervolume of a front once the run has finished. See [`Summary::quality`].
    pub quality: Option<f64>,
    /// The size of that front, or the filled cells of that archive.
    pub solutions: Option<u64>,
    /// The share of an archive's cells that are filled.
    pub coverage: Option<f64>,
    /// The fittest solving individual of generation `solved_at`, which need not be `best`.
    pub solution: Option<Best>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A run's best individual, or its solution.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Best {
    /// The genome, as `algorithm.initial` and `evoherd eval` take it.
    pub genome: Value,
    /// Its fitness, which is its first objective.
    pub fitness: f64,
    /// Its `fitness` or its objectives, and each declared constraint and measure. A measure without a number is null.
    pub values: Map<String, Value>,
    /// Whether it meets every constraint.
    #[serde(default = "has_no_constraints")]
    pub feasible: bool,
    /// The sum of its constraints that are above 0.
    pub violation: f64,
    /// The names of those constraints.
    pub broken: Vec<String>,
    /// The generation that it was found in.
    pub generation: u64,
    /// For a noisy problem, whether `fitness` is a mean on fresh seeds. If not, it is the score
    /// that got it chosen, and may be luck.
    pub retested: Option<bool>,
    /// On how many of those fresh seeds it failed or was infeasible. `fitness` leaves them out.
    pub unscored_samples: u32,
}

/// A release that does not say whether a genome is feasible knows no constraints.
fn has_no_constraints() -> bool {
    true
}

impl Best {
    /// Its declared objectives, constraints and measures.
    #[doc(hidden)]
    pub fn declared_values(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        let declared = self.values.iter().filter(|(name, _)| *name != crate::declared::FITNESS);
        declared.map(|(name, value)| (name.as_str(), value.as_f64()))
    }

    /// What a reader must know of `fitness`, in words that can follow the number.
    #[doc(hidden)]
    pub fn qualification(&self) -> Option<String> {
        Some(match (self.retested?, self.unscored_samples) {
            (true, 0) => "on fresh seeds".to_owned(),
            (true, unscored) => format!("on fresh seeds, but no score on {unscored} of them"),
            (false, 0) => "not retested, so it may be luck".to_owned(),
            (false, _) => "as drawn, but no score on any fresh seed".to_owned(),
        })
    }

    /// Whether `fitness` may flatter it.
    #[doc(hidden)]
    pub fn is_doubtful(&self) -> bool {
        self.retested == Some(false) || self.unscored_samples > 0
    }
}

/// The first release does not say, and shows the figures on solutions for every problem.
fn may_be_solvable() -> bool {
    true
}

/// The finished runs of one variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// The swept values, by dotted key.
    pub variant: Map<String, Value>,
    /// How many have finished. Every figure below is of these.
    pub runs: u64,
    /// How many found a solution.
    pub solved: u64,
    /// What the next three figures and the verdict are of: `fitness`, `hypervolume` or `qd_score`.
    pub quality: String,
    /// Whether less is better in that.
    pub lower_is_better: Option<bool>,
    /// The value of each objective from which a hypervolume or a QD score is counted.
    pub reference: Map<String, Value>,
    /// The median share of their archives' cells that is filled.
    pub coverage: Option<f64>,
    /// The median of their quality, unless it falls on an `unscored` run.
    pub median: Option<f64>,
    /// The lower and upper quartiles of their quality, unless one falls on such a run.
    pub quartiles: Option<[f64; 2]>,
    /// The best of their qualities.
    pub best: Option<f64>,
    /// The share that found a solution.
    pub solved_share: Option<f64>,
    /// Its 95 % Wilson interval.
    pub solved_interval: Option<[f64; 2]>,
    /// The generation by which a quarter, half and three quarters had a solution, if they did.
    pub generations_to_solve: [Option<f64>; 3],
    /// The evaluations by which a quarter, half and three quarters had a solution, if they did.
    pub evaluations_to_solve: [Option<f64>; 3],
    /// The best possible fitness, where it is known.
    pub optimum: Option<f64>,
    /// How far the median is from the optimum.
    pub gap: Option<f64>,
    /// How it compares with the leader of the same problem, if that has other variants.
    pub comparison: Option<Comparison>,
    /// Runs that failed, and are in no figure.
    pub failed: u64,
    /// Finished runs that rank last: they found nothing feasible, or their noisy champion has no
    /// score on some of its fresh seeds.
    pub unscored: u64,
    /// Those of the unscored runs whose champion breaks a constraint.
    pub infeasible: u64,
    /// The median of the champions' violations, if the problem has constraints.
    pub median_violation: Option<f64>,
    /// Whether the problem has a notion of solved. If not, the figures on solutions mean nothing.
    #[serde(default = "may_be_solvable")]
    pub solvable: bool,
    /// Its `stop.target`.
    pub target: Option<f64>,
    /// How many reached the target, if it has one.
    pub reached: Option<u64>,
    /// The share that reached the target.
    pub reached_share: Option<f64>,
    /// Its 95 % Wilson interval.
    pub reached_interval: Option<[f64; 2]>,
    /// The evaluations by which a quarter, half and three quarters had reached it, if they did.
    pub evaluations_to_target: [Option<f64>; 3],
}

impl Summary {
    #[doc(hidden)]
    pub const HYPERVOLUME: &str = "hypervolume";
    #[doc(hidden)]
    pub const QD_SCORE: &str = "qd_score";

    /// Whether it was compared with its rivals by how quickly it reached their common target.
    #[doc(hidden)]
    pub fn is_race(&self) -> bool {
        self.comparison.as_ref().is_some_and(|comparison| comparison.by == Comparison::BY_TARGET)
    }

    /// Orders the variants of one problem from the best, by the figures that choose the leader.
    /// `direction` is the problem's, for a summary of the first release, which does not say.
    #[doc(hidden)]
    pub fn best_first(&self, other: &Self, direction: Direction) -> std::cmp::Ordering {
        let direction = match self.lower_is_better {
            Some(true) => Direction::Minimize,
            Some(false) => Direction::Maximize,
            None => direction,
        };
        let key = |own: &Self| {
            let worst = |figure: Option<f64>| figure.unwrap_or(f64::INFINITY);
            let is_led = own.comparison.as_ref().is_none_or(|own| own.verdict != "leader");
            let race = [own.evaluations_to_target[1], own.reached_share.map(|share| -share)];
            let race = race.map(|figure| worst(figure.filter(|_| own.is_race())));
            let median = own.median.map(|median| -direction.merit(median));
            let unsolved = own.solved_share.map(|share| -share);
            (is_led, race, worst(median), worst(unsolved), worst(own.median_violation))
        };
        key(self).partial_cmp(&key(other)).unwrap_or(std::cmp::Ordering::Equal)
    }
}

/// A paired rank test against the leader.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Comparison {
    /// `leader`, `worse than the leader`, `better than the leader`, `no clear difference` or
    /// `no common seeds`.
    pub verdict: String,
    /// The leader's index in the same list.
    pub leader: usize,
    /// The seeds, or problems, that both have.
    pub pairs: u64,
    /// The p-value, after Holm's correction.
    pub p_value: Option<f64>,
    /// The rank-biserial correlation: -1 if the leader always wins, 1 if it always loses.
    pub effect: Option<f64>,
    /// `target` if reaching a common `stop.target` sooner counted first, and otherwise the summaries'
    /// `quality`.
    pub by: String,
}

impl Comparison {
    #[doc(hidden)]
    pub const BY_TARGET: &str = "target";
}

/// One algorithm over all the problems of a sweep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Overall {
    /// The swept values outside `[problem]`.
    pub variant: Map<String, Value>,
    /// The problems on which every algorithm has a finished run.
    pub problems: u64,
    /// `problem` or `seed`, whichever there are more of: what a pair of the comparison is.
    pub paired_by: String,
    /// Its mean rank among the algorithms on one problem and seed, from 1 for the best.
    pub mean_rank: f64,
    /// How it compares with the algorithm that has the best mean rank.
    pub comparison: Comparison,
}

/// The best individual of an experiment's first problem, decoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Champion {
    /// Its run's index in `runs`.
    pub run: usize,
    /// What the genes mean and what happened.
    pub details: Value,
    /// The details as text for a person.
    pub description: String,
    /// Of a front, its best solution in each objective, and then its knee.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub highlights: Vec<Highlight>,
}

/// A solution that stands out in its front.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Highlight {
    /// The objective in which it is best. The knee has none.
    pub best_in: Option<String>,
    /// Its `rank` in the table of solutions.
    pub rank: u64,
    /// Its genome and its values.
    pub solution: Best,
}

/// An evaluation that failed three times on workers that were well.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Failure {
    /// Its run's index in `runs`.
    pub run: usize,
    /// Its generation.
    pub generation: u64,
    /// The genome.
    pub genome: Value,
    /// The cause, with the last lines that an outside evaluator wrote.
    pub message: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_solvable_unless_it_says_otherwise() {
        let solvable = |text| serde_json::from_str::<Summary>(text).unwrap().solvable;
        assert!(solvable(r#"{"runs": 3, "solved": 0}"#));
        assert!(!solvable(r#"{"runs": 3, "solved": 0, "solvable": false}"#));
    }
}
