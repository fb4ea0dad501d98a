//! A built-in problem whose `[problem]` table chooses objectives and measures among the numbers
//! that its simulation offers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Cast, Direction, Noise, Problem, Scorer, Simulation};
use crate::algorithm::{Algorithm, Profile, Seeding};
use crate::declared::{Declaration, Declared, FITNESS, OBJECTIVES};
use crate::evaluator::Score;
use crate::experiment::Features;
use crate::genome::Space;
use crate::random::Generator;
use crate::settings::{self, SettingError, did_you_mean};
use crate::stop::Stop;
use crate::whole_score::WholeScore;

/// What a worker states if its built-in problems take `objectives`, `reference` and `measures`.
pub const FEATURE: &str = "measures";

/// The keys that every built-in problem takes, and that none reads itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    #[serde(skip_serializing_if = "Option::is_none")]
    objectives: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    measures: Vec<String>,
}

impl Choice {
    /// Takes its keys out of a table.
    pub(super) fn take_from(table: &mut Map<String, Value>) -> Result<Self, SettingError> {
        // The problem would answer these slips with a list of its own keys, which lacks the right one.
        if let Some(slip) =
            ["objective", "measure"].into_iter().find(|key| table.contains_key(*key))
        {
            return Err(SettingError::new(slip, format!("unknown key; did you mean `{slip}s`?")));
        }
        let keys = ["objectives", "reference", "measures"].into_iter();
        settings::read(&Map::from_iter(keys.filter_map(|key| table.shift_remove_entry(key))).into())
    }

    /// If nothing is chosen, the problem stays as it is.
    pub(super) fn apply(self, plain: Arc<dyn Problem>) -> Result<Arc<dyn Problem>, SettingError> {
        let declared = Declared::read(Declaration {
            objectives: self.objectives.as_ref(),
            constraints: &[],
            measures: &self.measures,
            reference: self.reference.as_ref(),
        })?;
        if declared.is_empty() {
            return Ok(plain);
        }
        let offered = simulation_of(&*plain).offered();
        let source = |(column, name): (usize, &str)| {
            let place = offered.iter().position(|own| *own == name);
            match place {
                _ if name == FITNESS => Ok(Source::Fitness),
                Some(place) => Ok(Source::Offered(place)),
                None => Err(unknown_name(name, &declared, column, &offered)),
            }
        };
        let sources = declared.names().enumerate().map(source).collect::<Result<_, _>>()?;
        Ok(Arc::new(Measured { plain, choice: self, declared, sources }))
    }
}

fn unknown_name(name: &str, declared: &Declared, column: usize, offered: &[&str]) -> SettingError {
    let known = [if column == 0 { &[FITNESS][..] } else { &[] }, offered].concat();
    let hint = if offered.is_empty() {
        "this problem measures nothing but its fitness".to_owned()
    } else {
        did_you_mean(name, &known)
    };
    SettingError::new(declared.key_of(column), format!("unknown name `{name}`; {hint}"))
}

fn simulation_of(problem: &dyn Problem) -> &dyn Simulation {
    match problem.scorer() {
        Scorer::BuiltIn(simulation) => simulation,
        Scorer::Custom(_) => unreachable!("a custom problem reads these keys itself"),
    }
}

/// Where a column's value comes from.
#[derive(Clone, Copy)]
enum Source {
    Fitness,
    /// This place among the plain simulation's values.
    Offered(usize),
}

struct Measured {
    plain: Arc<dyn Problem>,
    choice: Choice,
    declared: Declared,
    /// There is one for each column.
    sources: Vec<Source>,
}

impl Measured {
    /// Whether the first objective is the plain problem's, of which its optimum and target speak.
    fn keeps_fitness(&self) -> bool {
        self.declared.first_name() == FITNESS && self.direction() == self.plain.direction()
    }
}

impl Simulation for Measured {
    fn score(&self, genome: &[u8], seed: u32) -> Score {
        self.measure(genome, seed).score
    }

    fn offered(&self) -> Vec<&str> {
        self.declared.names().skip(1).collect()
    }

    fn measure(&self, genome: &[u8], seed: u32) -> WholeScore {
        let WholeScore { score, values } = simulation_of(&*self.plain).measure(genome, seed);
        let value = |source: &Source| match source {
            Source::Fitness => score.fitness(),
            Source::Offered(place) => values[*place],
        };
        // A car that crashes has no lap time, and that is no failure of the simulation.
        let objectives = &self.sources[..self.declared.columns().objectives.into()];
        if objectives.iter().map(value).any(f64::is_nan) {
            return Score::infeasible().into();
        }
        WholeScore {
            score: Score::new(value(&self.sources[0])).solved(score.is_solved()),
            values: self.sources[1..].iter().map(value).collect(),
        }
    }
}

#[warn(clippy::missing_trait_methods, reason = "a default would hide the plain problem's own")]
impl Problem for Measured {
    fn settings(&self) -> Value {
        let mut table = self.plain.settings();
        for (key, value) in settings::write(&self.choice).as_object().into_iter().flatten() {
            table[key] = value.clone();
        }
        table
    }

    fn scorer(&self) -> Scorer<'_> {
        Scorer::BuiltIn(self)
    }

    fn profile(&self, profile: Profile) -> (Algorithm, Stop) {
        let (algorithm, stop) = self.plain.profile(profile);
        (algorithm, Stop { target: stop.target.filter(|_| self.keeps_fitness()), ..stop })
    }

    fn direction(&self) -> Direction {
        let first = self.declared.objectives.first();
        first.map_or_else(|| self.plain.direction(), |first| first.direction)
    }

    fn declared(&self) -> &Declared {
        &self.declared
    }

    fn optimum(&self) -> Option<f64> {
        self.plain.optimum().filter(|_| self.keeps_fitness())
    }

    fn worker_features(&self) -> Features {
        let objectives = self.declared.needs_objectives().then_some(OBJECTIVES);
        let own = objectives.into_iter().chain([FEATURE]).map(str::to_owned);
        self.plain.worker_features().into_iter().chain(own).collect()
    }

    fn measures(&self, genome: &[u8]) -> Map<String, Value> {
        self.plain.measures(genome)
    }

    fn space(&self) -> &Space {
        self.plain.space()
    }

    fn noise(&self) -> Option<Noise> {
        self.plain.noise()
    }

    fn own_seeding(&self) -> Option<&'static str> {
        self.plain.own_seeding()
    }

    fn own_mutation(&self) -> Option<&'static str> {
        self.plain.own_mutation()
    }

    fn input(&self) -> Option<String> {
        self.plain.input()
    }

    fn warnings(&self) -> Vec<SettingError> {
        self.plain.warnings()
    }

    fn draw(&self, genome: &mut [u8], seeding: &Seeding, generator: &mut Generator) {
        self.plain.draw(genome, seeding, generator);
    }

    fn mutate(&self, genome: &mut [u8], generator: &mut Generator) {
        self.plain.mutate(genome, generator);
    }

    fn repair(&self, genomes: &mut [u8], generator: &mut Generator) {
        self.plain.repair(genomes, generator);
    }

    fn check(&self, genome: &[u8]) -> Result<(), String> {
        self.plain.check(genome)
    }

    fn write_genome(&self, genome: &[u8]) -> Value {
        self.plain.write_genome(genome)
    }

    fn read_genome(&self, value: &Value) -> Result<Vec<u8>, String> {
        self.plain.read_genome(value)
    }

    fn details(&self, genome: &[u8], seed: u32) -> Value {
        self.plain.details(genome, seed)
    }

    fn describe(&self, genome: &[u8], seed: u32) -> String {
        self.plain.describe(genome, seed)
    }

    fn replay(&self, genomes: &[&[u8]]) -> Option<Value> {
        self.plain.replay(genomes)
    }

    fn cast(&self) -> Cast {
        self.plain.cast()
    }
}
