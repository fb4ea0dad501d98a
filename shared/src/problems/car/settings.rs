//! The car's `[problem]` table.

use serde::{Deserialize, Serialize};

use crate::settings::{SettingError, within};

const MOST_OBSTACLES: usize = 1000;
/// The widths that a road may have, in the track's own unit of length.
pub(crate) const WIDTHS: std::ops::RangeInclusive<f64> = 0.001..=1e6;

/// The car's lengths are in units: the track's median width over `units_per_width`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<String>,
    /// Which release's rules read the track. See [`crate::problems::reading`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<u32>,
    /// One full width for the whole road, in place of the track's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<f64>,
    pub units_per_width: f64,
    pub radius: f64,
    pub sensor_length: f64,
    pub sensor_angle: u16,
    pub step: f64,
    pub ticks_per_second: u32,
    pub start_spacing_x: f64,
    pub start_spacing_y: f64,
    /// How far the front row of the starting grid is behind gate 0.
    pub start_gap: f64,
    pub stall_ticks: u32,
    /// The time limit in seconds. The default depends on the track.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<f64>,
    pub sections: u32,
    pub section_points: f64,
    pub obstacles: Vec<Obstacle>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Obstacle {
    /// Where the obstacle stands, as a share of the lap.
    pub at: f64,
    /// How far it is to the right of the centre line, as a share of the median width.
    #[serde(default)]
    pub offset: f64,
    /// Its radius, as a share of the median width.
    pub radius: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            track: None,
            reading: None,
            width: None,
            units_per_width: 11.5,
            radius: 0.75,
            sensor_length: 3.2,
            sensor_angle: 30,
            step: 0.5,
            ticks_per_second: 60,
            start_spacing_x: 2.0,
            start_spacing_y: 1.0,
            start_gap: 1.0,
            stall_ticks: 300,
            time_limit: None,
            sections: 20,
            section_points: 10.0,
            obstacles: Vec::new(),
        }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        self.width.map_or(Ok(()), |width| within("width", width, WIDTHS))?;
        within("units_per_width", self.units_per_width, 1.0..=1000.0)?;
        within("radius", self.radius, 0.01..=100.0)?;
        within("sensor_length", self.sensor_length, 0.01..=100.0)?;
        within("sensor_angle", self.sensor_angle, 0..=180)?;
        within("step", self.step, 0.01..=100.0)?;
        within("ticks_per_second", self.ticks_per_second, 1..=10_000)?;
        within("start_spacing_x", self.start_spacing_x, 0.0..=100.0)?;
        within("start_spacing_y", self.start_spacing_y, 0.0..=100.0)?;
        within("start_gap", self.start_gap, 0.0..=100.0)?;
        within("stall_ticks", self.stall_ticks, 1..=1_000_000)?;
        self.time_limit.map_or(Ok(()), |limit| within("time_limit", limit, 0.001..=1e6))?;
        within("sections", self.sections, 1..=1_000_000)?;
        within("section_points", self.section_points, 0.0..=1e6)?;
        if self.step > self.sensor_length.max(2.0 * self.radius) {
            let cause = "is longer than both the sensors and the car, which could pass through a \
                         wall; shorten it, or raise sensor_length";
            return Err(SettingError::new("step", cause));
        }
        if self.obstacles.len() > MOST_OBSTACLES {
            let cause = format!("at most {MOST_OBSTACLES} fit, not {}", self.obstacles.len());
            return Err(SettingError::new("obstacles", cause));
        }
        self.obstacles.iter().enumerate().try_for_each(|(index, obstacle)| {
            obstacle.check().map_err(|error| error.under(index).under("obstacles"))
        })
    }
}

impl Obstacle {
    fn check(&self) -> Result<(), SettingError> {
        within("at", self.at, 0.0..=1.0)?;
        within("offset", self.offset, -1.0..=1.0)?;
        within("radius", self.radius, 0.001..=1.0)
    }
}
