//! The experiments of a schedule, how their genomes score, and what they must come to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use evoherd_search::{
    Checkpoint, End, Generation, Method, Parts, QuestionId, Recipe, Run, Solutions, Tally,
};
use evoherd_shared::evaluator::Score;
use evoherd_shared::experiment::{Plan, Record, Requirement, Source};
use evoherd_shared::problems::Problem;
use evoherd_shared::random::{Generator, derive_seed};
use evoherd_shared::scores::{Columns, Row, ScoreTable, Status};
use evoherd_shared::status::State;
use xxhash_rust::xxh3::xxh3_64;

use super::templates::{GENERATIONS, NOISY, Templates};
use super::world::Weather;
use crate::store::{Kept, Reader, RunKey, Submitted};

/// What a genome does to whoever scores it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nature {
    Sound,
    Fails,
    Infeasible,
    /// The worker dies.
    Poison,
}

/// One genome with one seed, of one problem of a study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Simulation {
    pub(super) study: usize,
    problem: usize,
    genome: u64,
    seed: u32,
}

pub(super) struct Study {
    index: usize,
    pub(super) plan: Plan,
    /// The seconds that one simulation takes.
    pub(super) cost: f64,
    /// The natures that some of its genomes have.
    hazards: Vec<Nature>,
    /// Whether some simulations fail once or twice for no reason.
    is_flaky: bool,
    /// The first generations, if flukes come only later, when runs have begun to look ahead.
    without_flukes: Option<BTreeSet<Simulation>>,
    /// No cohort forms after a failure, so a study that suits them has sound first generations.
    always_sound: BTreeSet<u64>,
    pub(super) suits_cohorts: bool,
    salt: u64,
    expected: BTreeMap<RunKey, Expected>,
    /// Every simulation that its runs ask for, as often as they do.
    pub(super) asked: Vec<Simulation>,
    /// Those of a wider first generation, which an outage may bring about.
    pub(super) asked_in_outage: Vec<Simulation>,
    /// Those that one generation asks for twice. Its genomes may share their seeds, and be equal.
    pub(super) twins: BTreeSet<Simulation>,
}

struct Expected {
    end: End,
    tally: Tally,
    solutions: Solutions,
    /// What its parts hold of a front or an archive.
    gathered: Solutions,
    recipe: Arc<Recipe>,
    history: Vec<Generation>,
    /// The generation and the position of each failure that is listed.
    failures: Vec<(u64, u32)>,
}

impl Simulation {
    pub(super) fn new((study, problem): (usize, usize), genome: &[u8], seed: u32) -> Self {
        Self { study, problem, genome: xxh3_64(genome), seed }
    }
}

impl Study {
    pub(super) fn new(
        index: usize,
        templates: &Templates,
        weather: Weather,
        random: &mut Generator,
    ) -> Self {
        let calm = weather.is_harmless();
        let template =
            if weather == Weather::Cuts { NOISY } else { random.below(templates.plans.len()) };
        let (plan, problems) = &templates.plans[template];
        let (mut plan, first_seed) = (plan.clone(), random.word() >> 1);
        plan.seeds = (first_seed..).take(1 + random.below(3)).collect();
        // Cohorts need several runs with cheap simulations and no cache.
        let suits_cohorts = weather != Weather::Cuts && first_seed % 5 == 0;
        if suits_cohorts {
            plan.seeds = (first_seed..).take(4).collect();
            plan.variants.iter_mut().for_each(|variant| variant.algorithm.cache = false);
        }
        let mut hazards = vec![Nature::Fails, Nature::Fails];
        if matches!(plan.problems[0].requirement, Requirement::Evaluator(_)) {
            hazards.extend([Nature::Infeasible, Nature::Infeasible, Nature::Poison]);
            // Workers tell a study's problems from those of others by this.
            plan.problems.iter_mut().for_each(|each| each.table["params"]["study"] = index.into());
            if weather == Weather::Cuts || random.chance(0.2) {
                plan.problems.iter_mut().for_each(|each| each.table["copies"] = false.into());
            }
        } else {
            plan.problems.iter_mut().for_each(|each| each.table["delay_ms"] = index.into());
        }
        hazards.retain(|_| !calm && random.chance(0.3));
        if suits_cohorts && !calm && first_seed % 2 == 0 {
            hazards.extend([Nature::Fails; 2]);
        }
        if !calm && !plan.variants[0].algorithm.asynchronous && random.chance(0.1) {
            hazards = vec![[Nature::Fails, Nature::Infeasible][random.below(2)]; 11];
        }
        let has_late_flukes = weather == Weather::Flukes && random.chance(0.3);
        if has_late_flukes && hazards.len() < 5 {
            hazards.resize(5, Nature::Fails);
        }
        let mut study = Self {
            index,
            plan,
            cost: if weather == Weather::Cuts {
                1.0
            } else if suits_cohorts {
                1e-6
            } else {
                [1e-6, 1e-3, 0.05, 1.0][random.below(4)]
            },
            hazards,
            is_flaky: weather == Weather::Flukes,
            without_flukes: has_late_flukes.then(BTreeSet::new),
            always_sound: BTreeSet::new(),
            suits_cohorts,
            salt: random.word(),
            expected: BTreeMap::new(),
            asked: Vec::new(),
            asked_in_outage: Vec::new(),
            twins: BTreeSet::new(),
        };
        if study.is_asynchronous() {
            return study;
        }
        if suits_cohorts {
            study.always_sound = study.first_genomes(problems, &templates.methods);
        }
        // Before a study is extended, its shorter runs retest champions of their own.
        let shortest = if !calm && study.is_noisy() { 0 } else { GENERATIONS };
        let lengths = (shortest..=GENERATIONS)
            .flat_map(|last| (0..).zip(&study.plan.variants).map(move |each| (last, each)));
        let lengths = Vec::from_iter(
            lengths.map(|(last, (variant, settings))| (last, variant, settings.clone())),
        );
        for (last, variant, mut settings) in lengths {
            settings.stop.generations = Some(last);
            let problem = problems[settings.problem].clone();
            let recipe = Arc::new(Recipe::new(problem, &settings, &templates.methods).unwrap());
            for seed in study.plan.seeds.clone() {
                study.note_wider_start(Run::new(recipe.clone(), seed), settings.problem);
                let expected = study.run_alone(recipe.clone(), seed, settings.problem);
                study.expected.insert(RunKey { variant, seed }, expected);
            }
        }
        study
    }

    pub(super) fn submitted(&self, generations: u32, time: Option<f64>) -> Submitted {
        let mut plan = self.plan.clone();
        for variant in &mut plan.variants {
            (variant.stop.generations, variant.stop.time) = (Some(generations), time);
        }
        Submitted::new(Source::default(), &plan)
    }

    pub(super) fn is_cached(&self) -> bool {
        self.plan.variants[0].algorithm.cache
    }

    /// What it must come to is then known only in outline.
    pub(super) fn is_asynchronous(&self) -> bool {
        self.plan.variants[0].algorithm.asynchronous
    }

    pub(super) fn allows_copies(&self) -> bool {
        self.plan.problems[0].table["copies"] != false
    }

    pub(super) fn is_noisy(&self) -> bool {
        self.plan.problems[0].table["noisy"] == true
    }

    pub(super) fn nature(&self, simulation: Simulation) -> Nature {
        let draw = derive_seed([self.salt, simulation.genome]) % 16;
        let hazard = self.hazards.get(draw as usize).copied();
        hazard.filter(|_| !self.always_sound.contains(&simulation.genome)).unwrap_or(Nature::Sound)
    }

    /// The score of a sound genome.
    pub(super) fn score(&self, Simulation { problem, genome, seed, .. }: Simulation) -> Score {
        let hash = derive_seed([self.salt, problem as u64, genome, seed.into()]);
        Score::new((hash >> 40) as f64).solved(hash % 16 == 0)
    }

    pub(super) fn columns(&self) -> Columns {
        self.plan.problems[0].declared.columns()
    }

    /// The constraints and measures of a sound genome. A third of the constraints are broken.
    pub(super) fn values(&self, Simulation { genome, seed, .. }: Simulation) -> Vec<f64> {
        let value =
            |column| (derive_seed([self.salt, genome, seed.into(), column]) % 9) as f64 - 5.0;
        (1..self.columns().width() as u64).map(value).collect()
    }

    /// How often it fails for no reason before it gives its score.
    pub(super) fn flukes(&self, simulation: Simulation) -> u64 {
        let hash = derive_seed([simulation.genome, simulation.seed.into()]);
        match &self.without_flukes {
            Some(first) if first.contains(&simulation) => 0,
            Some(_) => 2 * (hash % 2),
            None if self.is_flaky => (hash % 8).saturating_sub(5),
            None => 0,
        }
    }

    pub(super) fn expected_state(&self) -> State {
        let has_failed = self.expected.values().any(|run| run.end == End::Failed);
        if has_failed { State::Failed } else { State::Finished }
    }

    /// Compares all that the store holds of the study with the runs that had no engine.
    pub(super) fn check_store(&self, id: u64, reader: &Reader) {
        if self.is_asynchronous() {
            return self.check_outline(id, reader);
        }
        let (mut stored, listed) = (BTreeSet::new(), reader.failures(id, 1000).unwrap());
        let check_run = |key, record: crate::store::RunRecord| {
            let Expected { end, tally, solutions, gathered, recipe, history, failures } =
                &self.expected[&key];
            assert_eq!(record.tally, *tally, "the tally of {key:?}");
            assert_eq!(reader.solutions(id, key).unwrap(), *solutions, "the solutions of {key:?}");
            let checkpoint = Checkpoint {
                tally: tally.clone(),
                population: reader.population(id, key).unwrap(),
            };
            let parts = reader.parts(id, key).unwrap();
            assert_eq!(gather(&parts, &checkpoint, recipe), *gathered, "the parts of {key:?}");
            assert_eq!(record.stopped_by.map_or(End::Failed, End::Stopped), *end);
            let mut rows = Vec::new();
            let read = reader.each_history_block(id, key, 0, |first, block| {
                assert_eq!(first, rows.len() as u64, "the history has a gap");
                rows.extend(block);
                ControlFlow::Continue(())
            });
            read.unwrap();
            // A generation that failed whole has figures that equal nothing.
            assert_eq!(format!("{rows:?}"), format!("{history:?}"), "the history of {key:?}");
            if self.plan.record == Record::Lineage {
                let mut kept = Vec::new();
                let read = reader.each_kept((id, key, Kept::Lineage), 0, |individuals| {
                    kept.push(individuals.generation);
                    ControlFlow::Continue(())
                });
                read.unwrap();
                assert!(kept.into_iter().eq(0..tally.generations), "the lineage of {key:?}");
            }
            let listed = listed.iter().filter(|(run, _)| *run == key).map(|(_, failure)| failure);
            assert!(listed.clone().all(|failure| !failure.message.is_empty()));
            let listed =
                Vec::from_iter(listed.map(|failure| (failure.generation, failure.position)));
            assert_eq!(listed, *failures, "the failures of {key:?}");
            assert!(reader.partial_scores(id, key).unwrap().is_none(), "scores were left behind");
            stored.insert(key);
        };
        reader.each_run(id, check_run).unwrap();
        assert!(stored.iter().eq(self.expected.keys()), "a run is missing");
        let progress =
            reader.experiments().unwrap().into_iter().find(|each| each.id == id).unwrap();
        let sum =
            |count: fn(&Tally) -> u64| self.expected.values().map(|run| count(&run.tally)).sum();
        assert_eq!(
            (progress.state, progress.runs_ended, progress.done),
            (self.expected_state(), stored.len() as u64, 1.0)
        );
        assert_eq!(
            (progress.evaluations, progress.failures),
            (sum(|tally| tally.evaluations), sum(|tally| tally.failures))
        );
    }

    /// Every run has spent its budget, and has a whole history of true scores.
    fn check_outline(&self, id: u64, reader: &Reader) {
        let population = u64::from(self.plan.variants[0].algorithm.population);
        let (mut runs, mut evaluations) = (0, 0);
        let check_run = |key, record: crate::store::RunRecord| {
            assert_eq!(record.state, State::Finished, "{record:?}");
            assert_eq!(record.tally.generations, u64::from(GENERATIONS) + 1);
            let mut ends = vec![0];
            let read = reader.each_history_block(id, key, 0, |first, block| {
                assert_eq!(first, ends.len() as u64 - 1, "the history has a gap");
                ends.extend(block.iter().map(|row| row.evaluations));
                ControlFlow::Continue(())
            });
            read.unwrap();
            assert_eq!(ends.len() as u64 - 1, record.tally.generations);
            // Only an extension of `stop.time` leaves a short generation behind.
            assert!(ends.windows(2).all(|two| (1..=population).contains(&(two[1] - two[0]))));
            let last = reader.population(id, key).unwrap();
            let stride = last.genomes.len() / last.scores.len();
            for index in (0..last.scores.len()).filter(|_| !self.is_noisy()) {
                let simulation = Simulation::new((self.index, 0), last.genome(index, stride), 0);
                let row = last.scores.row(index);
                match self.nature(simulation) {
                    Nature::Sound => assert_eq!(row.values[0], self.score(simulation).fitness()),
                    Nature::Infeasible => assert_eq!(row.status, Status::Infeasible),
                    Nature::Fails | Nature::Poison => assert_eq!(row.status, Status::Failed),
                }
            }
            (runs, evaluations) = (runs + 1, evaluations + record.tally.evaluations);
        };
        reader.each_run(id, check_run).unwrap();
        let progress =
            reader.experiments().unwrap().into_iter().find(|each| each.id == id).unwrap();
        assert_eq!((runs, evaluations), (self.plan.seeds.len(), progress.evaluations));
    }

    /// Whether a run has failed that should not have. Only a first generation, which had no witness,
    /// may do that.
    pub(super) fn has_failed_in_vain(&self, id: u64, reader: &Reader) -> bool {
        let mut in_vain = false;
        let visit = |key, record: crate::store::RunRecord| {
            let is_due = self.expected.get(&key).is_some_and(|own| record.tally == own.tally);
            if record.state == State::Failed && !is_due {
                assert_eq!(
                    record.tally.generations, 1,
                    "{key:?} has failed in mid-run: {record:?}"
                );
                in_vain = true;
            }
        };
        reader.each_run(id, visit).unwrap();
        in_vain
    }

    pub(super) fn has_infeasible(&self) -> bool {
        self.expected.values().any(|run| run.tally.infeasible > 0)
    }

    pub(super) fn has_failures(&self) -> bool {
        self.expected.values().any(|run| run.tally.failures > 0)
    }

    fn simulations(&self, run: &Run, problem: usize) -> Vec<Simulation> {
        let question = run.question();
        Vec::from_iter((0..question.simulations()).map(|index| {
            let (genome, seed) = (question.genome(index), question.seed(index).unwrap_or(0));
            Simulation::new((self.index, problem), genome, seed)
        }))
    }

    fn note_wider_start(&mut self, mut run: Run, problem: usize) {
        run.advance();
        let (mut scores, count) = (ScoreTable::new(self.columns()), run.question().simulations());
        scores.reset(count);
        (0..count).for_each(|index| scores.set_without_values(index, Status::Failed));
        run.tell(&mut scores);
        if run.advance().is_none() {
            self.asked_in_outage.extend(self.simulations(&run, problem));
        }
    }

    fn first_genomes(&self, problems: &[Arc<dyn Problem>], methods: &[Method]) -> BTreeSet<u64> {
        let mut genomes = BTreeSet::new();
        for variant in &self.plan.variants {
            let recipe = Recipe::new(problems[variant.problem].clone(), variant, methods);
            let recipe = Arc::new(recipe.unwrap());
            for seed in &self.plan.seeds {
                let mut run = Run::new(recipe.clone(), *seed);
                run.advance();
                genomes
                    .extend(self.simulations(&run, variant.problem).iter().map(|own| own.genome));
            }
        }
        genomes
    }

    fn run_alone(&mut self, recipe: Arc<Recipe>, seed: u64, problem: usize) -> Expected {
        let mut run = Run::new(recipe.clone(), seed);
        let (mut history, mut failures) = (Vec::new(), Vec::new());
        loop {
            if let Some(end) = run.advance() {
                let gathered = gather(&run.changed_parts(), run.checkpoint(), run.recipe());
                let (tally, solutions) = (run.checkpoint().tally.clone(), run.solutions());
                return Expected { end, tally, solutions, gathered, recipe, history, failures };
            }
            let question = run.question();
            let asked = self.simulations(&run, problem);
            let mut scores = ScoreTable::new(self.columns());
            for &simulation in &asked {
                let score = self.score(simulation);
                let values = [vec![score.fitness()], self.values(simulation)].concat();
                let is_solved = score.is_solved() && self.columns().violation(&values) == 0.0;
                let status = if is_solved { Status::Solved } else { Status::Scored };
                scores.push(Row { status, values: &values });
            }
            let mut failed = Vec::new();
            for (index, simulation) in asked.iter().enumerate() {
                match self.nature(*simulation) {
                    Nature::Sound => {}
                    Nature::Infeasible => scores.set_without_values(index, Status::Infeasible),
                    Nature::Fails | Nature::Poison => {
                        scores.set_without_values(index, Status::Failed);
                        let is_repeat = self.is_cached() && asked[..index].contains(simulation);
                        failed.extend((!is_repeat).then_some(index as u32));
                    }
                }
            }
            if let QuestionId::Generation(generation) = question.id {
                let room = 5_usize.saturating_sub(run.checkpoint().tally.failures as usize);
                failed.retain(|index| (*index as usize) < run.counted(&scores));
                failures.extend(failed.into_iter().take(room).map(|index| (generation, index)));
            }
            if let (QuestionId::Generation(0), Some(first)) =
                (question.id, &mut self.without_flukes)
            {
                first.extend(&asked);
            }
            let mut seen = BTreeSet::new();
            self.twins.extend(asked.iter().filter(|each| !seen.insert(**each)));
            self.asked.extend(asked);
            history.extend(run.tell(&mut scores));
        }
    }
}

fn gather(parts: &Parts, checkpoint: &Checkpoint, Recipe { setup, .. }: &Recipe) -> Solutions {
    Solutions::gather((&setup.algorithm, &*setup.problem), checkpoint, parts).unwrap()
}
