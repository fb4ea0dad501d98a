//! The circuits of a problem, from its files or from the generator, and which a simulation drives.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::circuit::Circuit;
use super::settings::Settings;
use super::{generator, inspection};
use crate::files::Files;
use crate::problems::car::centre_line::Survey;
use crate::problems::car::track_file;
use crate::problems::formats;
use crate::random::Generator;
use crate::settings::SettingError;

const KEY: &str = "tracks";
/// The length of all laps together, in metres. It bounds a simulation and its paths.
const LONGEST_TOTAL: f64 = 500_000.0;
const MOST_GATES: usize = 500_000;
/// Details have no more generated circuits than this, since each comes with its path.
const MOST_REPORTED: usize = 8;

/// Each is made when it is first driven.
type Generated = [OnceLock<Circuit>];

pub(super) struct Circuits {
    of_files: Vec<Circuit>,
    /// It is empty if there are files.
    generated: Arc<Generated>,
    settings: Settings,
    /// There is one for each file.
    surveys: Vec<Survey>,
    /// Where a file may mean something else than was read.
    pub(super) warnings: Vec<SettingError>,
}

impl Circuits {
    pub(super) fn new(settings: Settings, files: &Files) -> Result<Self, SettingError> {
        let names = settings.tracks.clone();
        let generated = if names.is_empty() { shared_generated(&settings) } else { Arc::new([]) };
        let (of_files, surveys, warnings) = (Vec::new(), Vec::new(), Vec::new());
        let mut circuits = Self { of_files, generated, settings, surveys, warnings };
        names.iter().try_for_each(|name| circuits.add_file(name, files))?;
        Ok(circuits)
    }

    fn add_file(&mut self, name: &str, files: &Files) -> Result<(), SettingError> {
        let fault = |cause: String| SettingError::new(KEY, format!("{name}: {cause}"));
        let read = |text: &str| track_file::read(text, self.settings.width);
        let track = formats::read(files, ("track", name), track_file::FORMAT, read)
            .map_err(|error| SettingError::new(KEY, error.cause))?;
        self.warnings.extend(track.doubts.iter().map(|doubt| doubt.in_file(KEY, name)));
        self.warnings.extend(inspection::check_size(&track.stations).map_err(fault)?.map(fault));
        let circuit = Circuit::new(&track.stations, self.settings.margin).map_err(fault)?;
        inspection::check_gates(&circuit, &track.stations).map_err(fault)?;
        self.of_files.push(circuit);
        self.surveys.push(Survey::of(&track.stations));
        if self.length_of_files() > LONGEST_TOTAL
            || self.of_files.iter().map(Circuit::cells).sum::<usize>() > MOST_GATES
        {
            let most = LONGEST_TOTAL / 1000.0;
            return Err(fault(format!(
                "with it the tracks are over {most} km or {MOST_GATES} points"
            )));
        }
        Ok(())
    }

    fn length_of_files(&self) -> f64 {
        self.of_files.iter().map(|own| own.lap).sum()
    }

    pub(super) fn circuit(&self, index: usize) -> &Circuit {
        if let Some(circuit) = self.of_files.get(index) {
            return circuit;
        }
        self.generated[index].get_or_init(|| {
            let stations = generator::circuit(self.settings.circuit_seed, index as u64);
            Circuit::new(&stations, self.settings.margin).expect("generated circuits are sound")
        })
    }

    pub(super) fn name(&self, index: usize) -> String {
        let generated = || format!("circuit {} of seed {}", index + 1, self.settings.circuit_seed);
        self.settings.tracks.get(index).cloned().unwrap_or_else(generated)
    }

    pub(super) fn len(&self) -> usize {
        self.of_files.len() + self.generated.len()
    }

    /// How many circuits, from the first on, details and replays have.
    pub(super) fn reported(&self) -> usize {
        self.surveys.len().max(self.len().min(MOST_REPORTED))
    }

    pub(super) fn are_chosen_by_seed(&self) -> bool {
        self.settings.laps.is_some_and(|laps| (laps as usize) < self.len())
    }

    /// The circuits of one simulation, none of them twice.
    pub(super) fn draw(&self, seed: u32) -> impl Iterator<Item = &Circuit> {
        let mut order = Vec::from_iter(0..self.len());
        if let Some(laps) = self.settings.laps.filter(|_| self.are_chosen_by_seed()) {
            Generator::new(seed.into()).shuffle(&mut order);
            order.truncate(laps as usize);
        }
        order.into_iter().map(|index| self.circuit(index))
    }

    /// What was read from the files, in a few words.
    pub(super) fn input(&self) -> Option<String> {
        let kilometres = self.length_of_files() / 1000.0;
        match &self.surveys[..] {
            [] => None,
            [only] => Some(only.to_string()),
            all => Some(format!("{} tracks of {kilometres:.1} km in all", all.len())),
        }
    }
}

/// A thousand circuits take 100 MB, so the problems of a sweep use one set while any of them lives.
fn shared_generated(settings: &Settings) -> Arc<Generated> {
    type Recipe = (u64, u32, f64);
    static IN_USE: Mutex<Vec<(Recipe, Weak<Generated>)>> = Mutex::new(Vec::new());
    let recipe = (settings.circuit_seed, settings.circuits, settings.margin);
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|(_, circuits)| circuits.strong_count() > 0);
    let known = in_use.iter().filter(|(own, _)| *own == recipe).find_map(|(_, own)| own.upgrade());
    known.unwrap_or_else(|| {
        let circuits = Arc::from_iter((0..settings.circuits).map(|_| OnceLock::new()));
        in_use.push((recipe, Arc::downgrade(&circuits)));
        circuits
    })
}
