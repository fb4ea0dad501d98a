//! The experiments of a schedule, and what they must come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use evoherd_shared::experiment::{Requirement, Source};
use evoherd_shared::problems;
use evoherd_shared::random::{Generator, derive_seed};
use xxhash_rust::xxh3::xxh3_64;

use crate::dispatch::{Dispatcher, Job, LaneId};
use crate::evolution::{FAILED, Recipe, Run};

pub(super) struct Recipes(Vec<Arc<Recipe>>);

impl Recipes {
    pub(super) fn new() -> Self {
        let custom = "kind = 'custom', evaluator = 'game', genome = { kind = 'bits', length = 48 }";
        let noisy = format!("{custom}, noisy = true, samples = 2, champion_samples = 3");
        let recipe = |(problem, population): (&str, u32)| {
            let text = format!(
                "problem = {{ {problem} }}\nalgorithm.population = {population}\nstop.generations = 2"
            );
            let plan = Source { text, ..Source::default() }.resolve().unwrap();
            let problem = problems::build(&plan.problems[0].table, &Default::default()).unwrap();
            let variant = plan.variants[0].clone();
            Arc::new(Recipe::new(problem, variant.algorithm, variant.stop).unwrap())
        };
        Self([("kind = 'onemax', bits = 48", 7), (custom, 5), (&noisy, 3)].map(recipe).into())
    }
}

/// What a genome does to whoever scores it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nature {
    Sound,
    Fails,
    /// The evaluator exits.
    Exits,
    /// The worker dies.
    Poison,
}

/// One simulation that a run waits for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    pub(super) genome: u64,
    pub(super) nature: Nature,
    pub(super) fitness: f64,
    pub(super) score: Option<f64>,
    /// How many more times it fails for no reason.
    pub(super) flukes: u8,
    pub(super) failures: u8,
    /// How often a worker was lost with it.
    pub(super) losses: u8,
}

pub(super) struct Experiment {
    pub(super) id: u64,
    /// None while it is paused.
    pub(super) lane: Option<LaneId>,
    pub(super) requirement: Requirement,
    /// Seconds for one simulation.
    pub(super) cost: f64,
    natures: BTreeMap<u64, Nature>,
    flaky: bool,
    pub(super) runs: Vec<Followed>,
}

pub(super) struct Followed {
    run: Run,
    expected: u128,
    /// Empty once it has ended.
    pub(super) tasks: Vec<Task>,
    /// The task of each job.
    pub(super) asked: Vec<usize>,
}

impl Experiment {
    pub(super) fn new(id: u64, recipes: &Recipes, calm: bool, random: &mut Generator) -> Self {
        let kind = random.below(recipes.0.len());
        let mut experiment = Self {
            id,
            lane: None,
            requirement: offers()[kind.min(1)].clone(),
            cost: [1e-6, 1e-3, 0.05, 1.0][random.below(4)],
            natures: BTreeMap::new(),
            flaky: !calm && random.chance(0.3),
            runs: Vec::new(),
        };
        let mut bad = Vec::new();
        if !calm {
            bad.extend([Nature::Fails, Nature::Fails]);
            bad.extend([Nature::Exits, Nature::Poison].into_iter().filter(|_| kind > 0));
            bad.retain(|_| random.chance(0.3));
        }
        for index in 0..1 + random.below(2) {
            let start = || {
                Run::new(
                    recipes.0[kind].clone(),
                    derive_seed([id, index as u64, random.clone().word()]),
                )
            };
            let (mut reference, run) = (start(), start());
            while reference.advance().is_none() {
                for genome in reference.question().genomes.chunks(reference.recipe().stride) {
                    let draw = || bad.pop_if(|_| random.chance(0.2)).unwrap_or(Nature::Sound);
                    experiment.natures.entry(xxh3_64(genome)).or_insert_with(draw);
                }
                let fitness: Vec<_> =
                    experiment.tasks(&reference).iter().map(|task| task.fitness).collect();
                reference.tell(&fitness, &vec![false; fitness.len()]);
            }
            let expected = reference.checkpoint().tally.digest;
            experiment.runs.push(Followed { run, expected, tasks: Vec::new(), asked: Vec::new() });
            experiment.advance(index);
        }
        experiment
    }

    pub(super) fn is_custom(&self) -> bool {
        matches!(self.requirement, Requirement::Evaluator(_))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.runs.iter().all(|run| run.tasks.is_empty())
    }

    pub(super) fn open(&mut self, lane: LaneId, dispatcher: &mut Dispatcher) {
        self.lane = Some(lane);
        dispatcher.open_lane(lane, self.id, self.requirement.clone(), 8);
        (0..self.runs.len()).for_each(|run| self.ask(run, dispatcher));
    }

    pub(super) fn task(&mut self, job: Job) -> &mut Task {
        let run = &mut self.runs[job.run as usize];
        &mut run.tasks[run.asked[job.index as usize]]
    }

    pub(super) fn place(&mut self, job: Job, score: f64, dispatcher: &mut Dispatcher) {
        assert_eq!(self.task(job).score.replace(score), None, "{job:?} was scored twice");
        let Followed { run, tasks, .. } = &mut self.runs[job.run as usize];
        if let Some(fitness) = tasks.iter().map(|task| task.score).collect::<Option<Vec<_>>>() {
            run.tell(&fitness, &vec![false; fitness.len()]);
            self.advance(job.run as usize);
            self.ask(job.run as usize, dispatcher);
        }
    }

    fn ask(&mut self, run: usize, dispatcher: &mut Dispatcher) {
        let Followed { tasks, asked, .. } = &mut self.runs[run];
        *asked = (0..tasks.len()).filter(|&index| tasks[index].score.is_none()).collect();
        dispatcher.enqueue(self.lane.unwrap(), run as u32, asked.len() as u32);
    }

    fn advance(&mut self, index: usize) {
        let Followed { run, expected, .. } = &mut self.runs[index];
        self.runs[index].tasks = match run.advance() {
            None => self.tasks(&self.runs[index].run),
            Some(_) => {
                assert_eq!(run.checkpoint().tally.digest, *expected, "the digest differs");
                Vec::new()
            }
        };
    }

    fn tasks(&self, run: &Run) -> Vec<Task> {
        let question = run.question();
        let task = |index| {
            let genome = xxh3_64(question.genome(index));
            let nature =
                *self.natures.get(&genome).expect("a genome that the reference never bred");
            let hash = derive_seed([genome, question.seed(index).unwrap_or(0).into()]);
            let fitness = if nature == Nature::Sound { (hash >> 40) as f64 } else { FAILED };
            let flukes = if self.flaky { (hash % 8).saturating_sub(5) as u8 } else { 0 };
            Task { genome, nature, fitness, score: None, flukes, failures: 0, losses: 0 }
        };
        (0..question.simulations()).map(task).collect()
    }
}

pub(super) fn offers() -> [Requirement; 2] {
    [
        Requirement::BuiltIn { kind: "onemax".to_owned(), revision: 1 },
        Requirement::Evaluator("game".to_owned()),
    ]
}
