//! The circuits of a problem, from its files or from the generator, and which a simulation drives.

use std::sync::OnceLock;

use super::circuit::Circuit;
use super::drive::CRASH;
use super::generator;
use super::settings::Settings;
use crate::files::Files;
use crate::problems::car::centre_line::{self, Station, Survey};
use crate::problems::car::track_file;
use crate::problems::formats;
use crate::random::Generator;
use crate::settings::SettingError;

const KEY: &str = "tracks";
/// The lengths of a lap, and of all laps together, in metres. They bound a simulation and its paths.
const LAPS: std::ops::RangeInclusive<f64> = 50.0..=100_000.0;
const LONGEST_TOTAL: f64 = 500_000.0;
const MOST_GATES: usize = 500_000;
/// The median widths of a road that is probably in metres.
const USUAL_WIDTHS: std::ops::RangeInclusive<f64> = 4.0..=30.0;
/// Details have no more generated circuits than this, since each comes with its path.
const MOST_REPORTED: usize = 8;

pub(super) struct Calendar {
    /// A generated one is made when it is first driven. A coordinator drives few.
    circuits: Vec<OnceLock<Circuit>>,
    settings: Settings,
    /// There is one for each file.
    surveys: Vec<Survey>,
    /// Where a file may mean something else than was read.
    pub(super) warnings: Vec<SettingError>,
}

impl Calendar {
    pub(super) fn new(settings: Settings, files: &Files) -> Result<Self, SettingError> {
        let names = settings.tracks.clone();
        let generated = if names.is_empty() { settings.circuits } else { 0 };
        let circuits = (0..generated).map(|_| OnceLock::new()).collect();
        let mut calendar = Self { circuits, settings, surveys: Vec::new(), warnings: Vec::new() };
        names.iter().try_for_each(|name| calendar.add_file(name, files))?;
        Ok(calendar)
    }

    fn add_file(&mut self, name: &str, files: &Files) -> Result<(), SettingError> {
        let fault = |cause: String| SettingError::new(KEY, format!("{name}: {cause}"));
        let read = |text: &str| track_file::read(text, self.settings.width);
        let track = formats::read(files, ("track", name), track_file::FORMAT, read)
            .map_err(|error| SettingError::new(KEY, error.cause))?;
        self.warnings.extend(track.doubts.iter().map(|doubt| doubt.in_file(KEY, name)));
        self.warnings.extend(check_size(&track.stations).map_err(fault)?.map(fault));
        let circuit = Circuit::new(&track.stations, self.settings.margin).map_err(fault)?;
        self.circuits.push(circuit.into());
        self.surveys.push(Survey::of(&track.stations));
        let all = || self.circuits.iter().filter_map(OnceLock::get);
        if all().map(|own| own.lap).sum::<f64>() > LONGEST_TOTAL
            || all().map(Circuit::cells).sum::<usize>() > MOST_GATES
        {
            let most = LONGEST_TOTAL / 1000.0;
            return Err(fault(format!(
                "with it the tracks are over {most} km or {MOST_GATES} points"
            )));
        }
        Ok(())
    }

    pub(super) fn circuit(&self, index: usize) -> &Circuit {
        self.circuits[index].get_or_init(|| {
            let stations = generator::circuit(self.settings.circuit_seed, index as u64);
            Circuit::new(&stations, self.settings.margin).expect("generated circuits are sound")
        })
    }

    pub(super) fn name(&self, index: usize) -> String {
        let generated = || format!("circuit {} of seed {}", index + 1, self.settings.circuit_seed);
        self.settings.tracks.get(index).cloned().unwrap_or_else(generated)
    }

    pub(super) fn len(&self) -> usize {
        self.circuits.len()
    }

    /// How many circuits, from the first on, details and replays have.
    pub(super) fn reported(&self) -> usize {
        self.surveys.len().max(self.len().min(MOST_REPORTED))
    }

    /// Whether the seed chooses among the circuits.
    pub(super) fn is_drawn_from(&self) -> bool {
        self.settings.laps.is_some_and(|laps| (laps as usize) < self.len())
    }

    /// The circuits of one simulation, none of them twice.
    pub(super) fn draw(&self, seed: u32) -> impl Iterator<Item = &Circuit> {
        let mut order = Vec::from_iter(0..self.len());
        if let Some(laps) = self.settings.laps.filter(|_| self.is_drawn_from()) {
            Generator::new(seed.into()).shuffle(&mut order);
            order.truncate(laps as usize);
        }
        order.into_iter().map(|index| self.circuit(index))
    }

    /// What was read from the files, in a few words.
    pub(super) fn input(&self) -> Option<String> {
        let total: f64 = self.circuits.iter().filter_map(OnceLock::get).map(|own| own.lap).sum();
        match &self.surveys[..] {
            [] => None,
            [only] => Some(only.to_string()),
            all => Some(format!("{} tracks of {:.1} km in all", all.len(), total / 1000.0)),
        }
    }
}

/// Refuses a track on which no lap can be driven, and doubts one that may not be in metres.
fn check_size(stations: &[Station]) -> Result<Option<String>, String> {
    const UNITS: &str = "the racer is 2 m wide, and takes a track of full size, in metres";
    let (lap, (narrowest, _)) = (centre_line::length(stations), centre_line::width_range(stations));
    let (start, median) =
        (stations[0].left.min(stations[0].right), centre_line::median_width(stations));
    if !LAPS.contains(&lap) {
        Err(format!(
            "the lap must be {} to {} long, not {lap:.1}; {UNITS}",
            LAPS.start(),
            LAPS.end()
        ))
    } else if narrowest <= 2.0 * f64::from(CRASH) {
        Err(format!("the road narrows to {narrowest:.2}; {UNITS}"))
    } else if start <= f64::from(CRASH) {
        Err(format!(
            "the first point is {start:.2} from an edge, so the car would start in a crash"
        ))
    } else {
        Ok((!USUAL_WIDTHS.contains(&median))
            .then(|| format!("the road is {median:.1} wide; {UNITS}")))
    }
}
