//! The racer: a small network that steers and brakes at the limit of grip. `docs/racer.md` gives
//! the model.

pub mod circuit;
mod circuits;
pub mod drive;
pub mod generator;
mod inspection;
mod motion;
mod network;
mod replay;
mod report;
mod senses;
pub mod settings;
mod tally;
mod view;

use std::sync::Arc;

use serde_json::{Map, Value};

use self::circuits::Circuits;
use self::drive::Rules;
use self::settings::Settings;
use self::tally::Tally;
use super::{Cast, Kind, Noise, Problem, Scorer, Simulation};
use crate::algorithm::{Algorithm, Profile};
use crate::evaluator::Score;
use crate::files::Files;
use crate::genome::Space;
use crate::method::AUTO;
use crate::settings::SettingError;
use crate::stop::Stop;
use crate::whole_score::WholeScore;

pub const KIND: Kind = Kind { name: "racer", revision: 1, file_keys: &["tracks"], build };

const USUAL_CHAMPION_SAMPLES: u32 = 20;

struct Racer {
    settings: Settings,
    circuits: Circuits,
    rules: Rules,
    space: Space,
    noise: Option<Noise>,
}

fn build(table: &Value, files: &Files) -> Result<Arc<dyn Problem>, SettingError> {
    let mut settings = Settings::read(table)?;
    let (circuits, rules) = (Circuits::new(settings.clone(), files)?, Rules::new(&settings));
    let noise = Noise::new(1, settings.champion_samples.unwrap_or(USUAL_CHAMPION_SAMPLES))?;
    let noise = circuits.are_chosen_by_seed().then_some(noise);
    settings.champion_samples = noise.map(|noise| noise.champion_samples);
    Ok(Arc::new(Racer { space: rules.space(), settings, circuits, rules, noise }))
}

impl Racer {
    fn tally(&self, genome: &[u8], seed: u32) -> Tally {
        Tally::new(&self.rules.driver(genome), self.circuits.draw(seed))
    }
}

impl Simulation for Racer {
    fn score(&self, genome: &[u8], seed: u32) -> Score {
        self.tally(genome, seed).score()
    }

    fn offered(&self) -> Vec<&str> {
        tally::NAMES.into()
    }

    fn measure(&self, genome: &[u8], seed: u32) -> WholeScore {
        let tally = self.tally(genome, seed);
        WholeScore { score: tally.score(), values: tally.measures().into() }
    }
}

impl Problem for Racer {
    fn settings(&self) -> Value {
        crate::settings::write(&self.settings)
    }

    fn space(&self) -> &Space {
        &self.space
    }

    fn scorer(&self) -> Scorer<'_> {
        Scorer::BuiltIn(self)
    }

    /// The racer is ours, so both profiles are the same.
    fn profile(&self, profile: Profile) -> (Algorithm, Stop) {
        let usual = Algorithm::for_space(&self.space);
        (Algorithm { kind: AUTO.to_owned(), profile, ..usual }, Stop::after_evaluations(300_000))
    }

    fn noise(&self) -> Option<Noise> {
        self.noise
    }

    fn input(&self) -> Option<String> {
        self.circuits.input()
    }

    fn warnings(&self) -> Vec<SettingError> {
        self.circuits.warnings.clone()
    }

    fn details(&self, genome: &[u8], _: u32) -> Value {
        report::details(&self.circuits, &self.rules.driver(genome))
    }

    fn describe(&self, genome: &[u8], _: u32) -> String {
        report::describe(&self.circuits, &self.rules.driver(genome))
    }

    /// Where the seed chooses the circuits, a genome has no one lap time. Where they are many, the
    /// coordinator would take too long to drive them for each row of a table.
    fn measures(&self, genome: &[u8]) -> Map<String, Value> {
        let lap_time = || ("lap_time".to_owned(), self.tally(genome, 0).lap_time().into());
        let is_known = self.noise.is_none() && self.circuits.reported() == self.circuits.len();
        Map::from_iter(is_known.then(lap_time))
    }

    fn replay(&self, genomes: &[&[u8]]) -> Option<Value> {
        Some(replay::replay(self, genomes))
    }

    /// A network takes far more room in the store than a car's three bytes.
    fn cast(&self) -> Cast {
        Cast { field: 24, ghosts: 5 }
    }
}
