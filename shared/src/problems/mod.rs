//! The problems. A new one is a folder here and a line in [`KINDS`].

pub mod car;
pub mod custom;
mod formats;
pub mod grid;
pub mod measured;
pub mod onemax;
pub mod racer;
pub mod reading;
pub mod tiletroop;
pub mod tiletroop_match;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::algorithm::{Algorithm, Profile, Seeding};
use crate::declared::{Declared, NOTHING_DECLARED};
use crate::evaluator::Score;
use crate::experiment::Features;
use crate::files::Files;
use crate::genome::{Space, specialise};
use crate::random::Generator;
use crate::settings::{SettingError, did_you_mean};
use crate::stop::Stop;
use crate::whole_score::WholeScore;

pub const KINDS: &[Kind] = &[
    car::KIND,
    grid::KIND,
    tiletroop::KIND,
    tiletroop_match::KIND,
    onemax::KIND,
    racer::KIND,
    custom::KIND,
];

const PATH_BYTES: usize = 4096;

/// One value of `problem.kind`.
pub struct Kind {
    pub name: &'static str,
    /// Raised whenever any score changes, so that workers of different builds never share a run.
    pub revision: u32,
    /// The settings whose values name an input file, or a list of them.
    pub file_keys: &'static [&'static str],
    /// Makes the problem from its table, less `kind`. Errors name keys within that table.
    pub build: Build,
}

type Build = fn(&Value, &Files) -> Result<Arc<dyn Problem>, SettingError>;

impl Kind {
    /// The kind that a `[problem]` table names.
    pub fn of(table: &Value) -> Result<&'static Self, SettingError> {
        let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
        let Some(name) = table.get("kind").and_then(Value::as_str) else {
            return Err(SettingError::new(
                "kind",
                format!("expected one of: {}", names.join(", ")),
            ));
        };
        let unknown = || {
            SettingError::new(
                "kind",
                format!("unknown problem `{name}`; {}", did_you_mean(name, &names)),
            )
        };
        KINDS.iter().find(|kind| kind.name == name).ok_or_else(unknown)
    }

    /// Whether it is known to call some genomes solutions. A user's simulator may or may not.
    pub fn has_solutions(&self) -> bool {
        ![custom::KIND.name, racer::KIND.name, tiletroop_match::KIND.name].contains(&self.name)
    }

    /// The names of the input files that a `[problem]` table of this kind needs.
    pub fn file_names<'a>(&self, table: &'a Value) -> impl Iterator<Item = &'a str> {
        self.file_keys.iter().filter_map(|key| table.get(key)).flat_map(Self::names_in)
    }

    /// The names in the value of one of the [`Kind::file_keys`].
    pub fn names_in(value: &Value) -> impl Iterator<Item = &str> {
        let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        listed.iter().filter_map(Value::as_str)
    }

    /// Refuses a name before its file is read. Only a custom problem's become paths on workers.
    pub fn check_file_name(&self, name: &str) -> Result<(), String> {
        if self.name == custom::KIND.name {
            custom::path_in_folder(name).map(drop)
        } else {
            check_path(name)
        }
    }
}

/// Refuses what cannot be the path of an input file.
pub(crate) fn check_path(name: &str) -> Result<(), String> {
    if (1..=PATH_BYTES).contains(&name.len()) {
        Ok(())
    } else {
        Err(format!("expected a file's name, of 1 to {PATH_BYTES} bytes"))
    }
}

/// Makes the problem that a user's `[problem]` table describes, and reads its files by today's rules.
pub fn build_submitted(table: &Value, files: &Files) -> Result<Arc<dyn Problem>, SettingError> {
    if !reading::applies_to(table) || table.get(reading::KEY).is_some() {
        return build(table, files);
    }
    let mut table = table.clone();
    table[reading::KEY] = reading::NEWEST.into();
    build(&table, files)
}

/// Makes the problem that a resolved `[problem]` table describes, as every release makes it.
pub fn build(table: &Value, files: &Files) -> Result<Arc<dyn Problem>, SettingError> {
    let kind = Kind::of(table)?;
    let mut settings = table.as_object().cloned().unwrap_or_default();
    settings.shift_remove("kind");
    if kind.name == custom::KIND.name {
        return (kind.build)(&settings.into(), files);
    }
    let choice = measured::Choice::take_from(&mut settings)?;
    choice.apply((kind.build)(&settings.into(), files)?)
}

/// What the cluster knows of a problem. Genomes are packed, and have passed [`Problem::check`].
pub trait Problem: Send + Sync {
    /// The table, less `kind`, with every default filled in. Building from it gives this problem.
    fn settings(&self) -> Value;

    fn space(&self) -> &Space;

    fn scorer(&self) -> Scorer<'_>;

    /// The algorithm and the budget of a profile. `cache` is on where a look-up pays.
    fn profile(&self, profile: Profile) -> (Algorithm, Stop);

    /// That of the first objective.
    fn direction(&self) -> Direction {
        Direction::Maximize
    }

    /// The objectives, constraints and measures that a score has.
    fn declared(&self) -> &Declared {
        &NOTHING_DECLARED
    }

    /// Set if a score depends on the evaluation's seed.
    fn noise(&self) -> Option<Noise> {
        None
    }

    /// The best fitness that any genome can have, where it is known. It is only ever reported.
    fn optimum(&self) -> Option<f64> {
        None
    }

    /// The name of a seeding that only this problem has.
    fn own_seeding(&self) -> Option<&'static str> {
        None
    }

    /// The name of a mutation that only this problem has.
    fn own_mutation(&self) -> Option<&'static str> {
        None
    }

    /// What a worker must be able to do, beyond the first release, to score the problem. A problem
    /// that uses a newer key names the feature here, and leaves the key out of its settings if unused.
    fn worker_features(&self) -> Features {
        Features::new()
    }

    /// What was read from the problem's files, in a few words: `a map of 65 x 81`.
    fn input(&self) -> Option<String> {
        None
    }

    /// Where a submitted problem's files may mean something else than was read.
    fn warnings(&self) -> Vec<SettingError> {
        Vec::new()
    }

    /// Overwrites `genome` with a random legal one.
    fn draw(&self, genome: &mut [u8], _seeding: &Seeding, generator: &mut Generator) {
        self.space().draw(genome, generator);
    }

    /// Applies the problem's own mutation, and leaves the genome legal.
    fn mutate(&self, _genome: &mut [u8], _generator: &mut Generator) {}

    /// Makes legal the packed genomes of a population that operators have changed. They are all in
    /// the space. A legal genome stays as it is.
    fn repair(&self, _genomes: &mut [u8], _generator: &mut Generator) {}

    /// Says why a genome is not legal, if it is not.
    fn check(&self, genome: &[u8]) -> Result<(), String> {
        self.space().check(genome)
    }

    /// The genome for results, in a form that no spreadsheet takes for a number.
    fn write_genome(&self, genome: &[u8]) -> Value {
        self.space().write(genome)
    }

    /// Reads and checks a genome that a user gave.
    fn read_genome(&self, value: &Value) -> Result<Vec<u8>, String> {
        let genome = self.space().read(value)?;
        self.check(&genome)?;
        Ok(genome)
    }

    /// What the genes mean and what happened, for `eval --json`.
    fn details(&self, _genome: &[u8], _seed: u32) -> Value {
        Map::new().into()
    }

    /// The same for a person at a terminal: lines without a final line end.
    fn describe(&self, _genome: &[u8], _seed: u32) -> String {
        String::new()
    }

    /// What the problem measures besides fitness, as columns of an export. Every genome of every
    /// problem of a kind gives the same keys, less those that it declares, with null for what does
    /// not apply.
    fn measures(&self, _genome: &[u8]) -> Map<String, Value> {
        Map::new()
    }

    /// All that a page needs to animate these genomes, if the problem can be shown.
    fn replay(&self, _genomes: &[&[u8]]) -> Option<Value> {
        None
    }

    fn cast(&self) -> Cast {
        Cast { field: 64, ghosts: 0 }
    }
}

/// How many genomes a problem's replays have, at most.
#[derive(Clone, Copy)]
pub struct Cast {
    /// Those of one generation.
    pub field: usize,
    /// The leaders of earlier generations, beside a champion.
    pub ghosts: usize,
}

/// Where a problem's scores come from.
pub enum Scorer<'a> {
    BuiltIn(&'a dyn Simulation),
    Custom(&'a custom::Custom),
}

/// A built-in simulation. It never panics on any bytes of the right length.
pub trait Simulation: Sync {
    fn score(&self, genome: &[u8], seed: u32) -> Score;

    /// The names of the values that [`Simulation::measure`] gives. A user may choose among them.
    fn offered(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The same score, and from the same simulation a value for each offered name, or NaN for none.
    fn measure(&self, genome: &[u8], seed: u32) -> WholeScore {
        self.score(genome, seed).into()
    }

    /// Scores a batch, in order. `seeds` is empty unless the problem is noisy.
    fn score_all(&self, genomes: &[u8], stride: usize, seeds: &[u32], scores: &mut Vec<Score>) {
        let start = scores.len();
        scores.resize(start + genomes.len() / stride, Score::new(f64::NAN));
        specialise(
            stride,
            #[inline(always)]
            |stride| {
                for (index, (genome, score)) in
                    genomes.chunks_exact(stride).zip(&mut scores[start..]).enumerate()
                {
                    *score = self.score(genome, seeds.get(index).copied().unwrap_or(0));
                }
            },
        );
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    #[default]
    Maximize,
    Minimize,
}

impl Direction {
    /// Fitness turned so that more is better.
    #[inline]
    pub fn merit(self, fitness: f64) -> f64 {
        match self {
            Self::Maximize => fitness,
            Self::Minimize => -fitness,
        }
    }
}

/// How a noisy problem is scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noise {
    /// Simulations averaged into one evaluation.
    pub samples: u32,
    /// Simulations, on fresh seeds, averaged into the champion's reported fitness.
    pub champion_samples: u32,
}

impl Noise {
    pub fn new(samples: u32, champion_samples: u32) -> Result<Self, SettingError> {
        crate::settings::within("samples", samples, 1..=100_000)?;
        crate::settings::within("champion_samples", champion_samples, 1..=100_000)?;
        Ok(Self { samples, champion_samples })
    }
}
