//! The racer's `[problem]` table.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::problems::car::settings::WIDTHS;
use crate::problems::check_path;
use crate::settings::{self, SettingError, within};

const MOST_TRACKS: usize = 100;
const MOST_CIRCUITS: u32 = 1000;
pub(super) const MOST_RAY_PAIRS: usize = 8;
pub(super) const MOST_ARC_PAIRS: usize = 16;
pub(super) const MOST_HIDDEN: u32 = 63;
pub(super) const LONGEST_LOOK: f64 = 8.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Any that are named take the place of the generated circuits.
    pub tracks: Vec<String>,
    /// One full width for all of their roads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<f64>,
    pub circuits: u32,
    pub circuit_seed: u64,
    /// How many of the circuits one simulation drives, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub laps: Option<u32>,
    /// It is resolved only where `laps` makes the problem noisy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub champion_samples: Option<u32>,
    /// The metres, beyond those of a crash, within which an edge costs time.
    pub margin: f64,
    /// The angle of each pair of rays, in degrees from straight ahead.
    pub rays: Vec<f64>,
    /// How many seconds each pair of arcs looks ahead.
    pub arcs: Vec<f64>,
    pub hidden: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tracks: Vec::new(),
            width: None,
            circuits: 1,
            circuit_seed: 1,
            laps: None,
            champion_samples: None,
            margin: 0.0,
            rays: vec![3.0, 10.0, 25.0, 60.0],
            arcs: vec![0.25, 0.5, 0.8, 1.2, 1.6, 2.1, 2.6, 3.2],
            hidden: 6,
        }
    }
}

impl Settings {
    pub fn read(table: &Value) -> Result<Self, SettingError> {
        let mut table = table.clone();
        // One name is a list of one.
        if let Some(name) = table.get_mut("tracks").filter(|tracks| tracks.is_string()) {
            *name = vec![name.take()].into();
        }
        let settings: Self = settings::read(&table)?;
        settings.check_circuits()?;
        settings.check_driver()?;
        Ok(settings)
    }

    fn check_circuits(&self) -> Result<(), SettingError> {
        at_most("tracks", self.tracks.len(), MOST_TRACKS)?;
        for name in &self.tracks {
            check_path(name).map_err(|cause| SettingError::new("tracks", cause))?;
        }
        if self.width.is_some() && self.tracks.is_empty() {
            return Err(SettingError::new("width", "it is for `tracks`, and none is named"));
        }
        self.width.map_or(Ok(()), |width| within("width", width, WIDTHS))?;
        within("circuits", self.circuits, 1..=MOST_CIRCUITS)?;
        within("laps", self.laps.unwrap_or(1), 1..=MOST_CIRCUITS)?;
        within("margin", self.margin, 0.0..=3.0)
    }

    fn check_driver(&self) -> Result<(), SettingError> {
        at_most("rays", self.rays.len(), MOST_RAY_PAIRS)?;
        at_most("arcs", self.arcs.len(), MOST_ARC_PAIRS)?;
        each_within("rays", &self.rays, 0.0..=80.0)?;
        each_within("arcs", &self.arcs, 0.1..=LONGEST_LOOK)?;
        if self.rays.is_empty() && self.arcs.is_empty() {
            return Err(SettingError::new("rays", "a driver with no rays and no arcs is blind"));
        }
        within("hidden", self.hidden, 0..=MOST_HIDDEN)
    }
}

fn at_most(key: &str, count: usize, most: usize) -> Result<(), SettingError> {
    if count <= most {
        return Ok(());
    }
    Err(SettingError::new(key, format!("takes at most {most}, not {count}")))
}

fn each_within(key: &str, list: &[f64], range: RangeInclusive<f64>) -> Result<(), SettingError> {
    list.iter().enumerate().try_for_each(|(index, value)| {
        within(&index.to_string(), *value, range.clone()).map_err(|error| error.under(key))
    })
}
