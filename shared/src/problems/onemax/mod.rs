//! OneMax: count the ones. It is the load test, and can sleep to stand in for a costly simulation.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Kind, Problem, Scorer, Simulation};
use crate::algorithm::{Algorithm, Profile};
use crate::evaluator::Score;
use crate::files::Files;
use crate::genome::{Space, bits};
use crate::random::Generator;
use crate::settings::{self, SettingError, within};
use crate::stop::Stop;

pub const KIND: Kind = Kind { name: "onemax", revision: 1, file_keys: &[], build };

const LONGEST_DELAY_MS: f64 = 3_600_000.0;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    bits: usize,
    delay_ms: f64,
    delay_sigma: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { bits: 64, delay_ms: 0.0, delay_sigma: 0.0 }
    }
}

struct OneMax {
    settings: Settings,
    space: Space,
}

fn build(table: &Value, _: &Files) -> Result<Arc<dyn Problem>, SettingError> {
    let settings: Settings = settings::read(table)?;
    let space = super::custom::bits("bits", settings.bits)?;
    within("delay_ms", settings.delay_ms, 0.0..=LONGEST_DELAY_MS)?;
    within("delay_sigma", settings.delay_sigma, 0.0..=10.0)?;
    Ok(Arc::new(OneMax { settings, space }))
}

impl OneMax {
    #[cold]
    fn sleep(&self, genome: &[u8]) {
        std::thread::sleep(Duration::from_secs_f64(self.delay_ms(genome) / 1000.0));
    }

    /// How long a simulation sleeps. The time is log-normal, and fixed by the genome.
    fn delay_ms(&self, genome: &[u8]) -> f64 {
        let normal = Generator::new(xxhash_rust::xxh3::xxh3_64(genome)).normal();
        (self.settings.delay_ms * libm::exp(self.settings.delay_sigma * normal))
            .min(LONGEST_DELAY_MS)
    }
}

impl Simulation for OneMax {
    #[inline(always)]
    fn score(&self, genome: &[u8], _: u32) -> Score {
        if self.settings.delay_ms > 0.0 {
            self.sleep(genome);
        }
        let ones = bits::count_ones(genome);
        Score::new(ones.into()).solved(ones as usize == self.settings.bits)
    }
}

impl Problem for OneMax {
    fn settings(&self) -> Value {
        settings::write(&self.settings)
    }

    fn space(&self) -> &Space {
        &self.space
    }

    fn scorer(&self) -> Scorer<'_> {
        Scorer::BuiltIn(self)
    }

    fn profile(&self, _: Profile) -> (Algorithm, Stop) {
        (Algorithm::for_space(&self.space), Stop::after_generations(100))
    }

    fn optimum(&self) -> Option<f64> {
        Some(self.settings.bits as f64)
    }

    fn details(&self, genome: &[u8], _: u32) -> Value {
        json!({ "ones": bits::count_ones(genome), "bits": self.settings.bits, "delay_ms": self.delay_ms(genome) })
    }

    fn describe(&self, genome: &[u8], _: u32) -> String {
        format!("{} of {} bits are ones", bits::count_ones(genome), self.settings.bits)
    }
}
