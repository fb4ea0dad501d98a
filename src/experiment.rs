//! An experiment as its user has it: a text, overrides, and files that are still on disk.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::limits;
use evoherd_shared::settings::did_you_mean;

use crate::{Error, input};

pub(crate) const PRESETS: [(&str, &str); 7] = [
    ("racer", include_str!("presets/racer.toml")),
    ("car", include_str!("presets/car.toml")),
    ("car-obstacles", include_str!("presets/car-obstacles.toml")),
    ("grid", include_str!("presets/grid.toml")),
    ("tiletroop", include_str!("presets/tiletroop.toml")),
    ("tiletroop-match", include_str!("presets/tiletroop-match.toml")),
    ("onemax", include_str!("presets/onemax.toml")),
];

/// What to evolve, how, and over which seeds: one experiment file.
///
/// ```
/// use evoherd::Experiment;
///
/// let experiment = Experiment::preset("car")?.set("seeds", 30).set("algorithm.profile", "tuned");
///
/// let error = Experiment::from_toml("[problem]\nkind = 'onemax'\nbit = 8").unwrap_err();
/// assert!(error.to_string().ends_with("line 3: problem.bit: unknown key; did you mean `bits`?"));
/// # Ok::<(), evoherd::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Experiment {
    source: Source,
    /// What paths in the text are relative to.
    folder: PathBuf,
}

impl Experiment {
    /// Reads and checks the text of an experiment file. Its paths are relative to the current folder.
    pub fn from_toml(text: impl AsRef<str>) -> Result<Self, Error> {
        Self::new("experiment", text.as_ref()).checked()
    }

    /// Reads and checks an experiment file. Its paths are relative to its own folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(path.as_ref())?.checked()
    }

    /// One of `racer`, `car`, `car-obstacles`, `grid`, `tiletroop`, `tiletroop-match` and `onemax`.
    pub fn preset(name: &str) -> Result<Self, Error> {
        Ok(Self::new(name, preset_text(name)?))
    }

    /// Overrides a dotted key, as `--set` does: `value` is written as a TOML value or a bare word,
    /// and a path is relative to the current folder. It is checked when the experiment is submitted.
    #[must_use]
    pub fn set(self, key: &str, value: impl Display) -> Self {
        self.with_overrides([format!("{key}={value}")])
    }

    pub(crate) fn with_overrides(mut self, overrides: impl IntoIterator<Item = String>) -> Self {
        self.source.overrides.extend(overrides);
        self
    }

    /// Takes the paths in its text to be relative to `folder`.
    pub(crate) fn within(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// Gives it the input file `name`, which is then not looked for in its folder.
    pub(crate) fn with_file(mut self, name: &str, content: Vec<u8>) -> Self {
        self.source.files.insert(name, content);
        self
    }

    /// A file or else a preset. It is not checked, as overrides may yet complete it.
    pub(crate) fn named(name: &Path) -> Result<Self, Error> {
        let word = name.to_string_lossy();
        if name.exists() && !name.is_dir() || word.contains(['/', '\\', '.']) {
            return Self::read(name);
        }
        Self::preset(&word)
            .map_err(|error| Error::Input(format!("there is no file {word}, and {error}")))
    }

    /// Reads the files that it names, and checks every variant.
    pub(crate) fn load(&self) -> Result<(Source, Plan), Error> {
        let mut source = self.source.clone();
        let mut bytes = 0;
        for named in source.inputs().map_err(Error::experiment)? {
            if source.files.get(&named.name).is_some() {
                continue;
            }
            let folder = if named.overridden { Path::new("") } else { &self.folder };
            let content = input::read_bytes(&folder.join(&named.name), limits::FILE_BYTES)
                .map_err(|error| Error::Input(format!("{}: {error}", named.place)))?;
            bytes += content.len();
            source.files.insert(named.name, content);
            // The submission is too large already, and resolving will say so.
            if bytes > limits::SUBMISSION_BYTES {
                break;
            }
        }
        let plan =
            evoherd_search::resolve(&source, evoherd_search::METHODS).map_err(Error::experiment)?;
        source.pin_reading(&plan);
        Ok((source, plan))
    }

    fn new(label: &str, text: &str) -> Self {
        let source = Source { label: label.into(), text: text.into(), ..Source::default() };
        Self { source, folder: PathBuf::new() }
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let text = input::read_text(path, limits::EXPERIMENT_BYTES)?;
        let folder = path.parent().unwrap_or(path).to_owned();
        Ok(Self { folder, ..Self::new(&path.to_string_lossy(), &text) })
    }

    fn checked(self) -> Result<Self, Error> {
        self.load().map(|_| self)
    }
}

pub(crate) fn preset_text(name: &str) -> Result<&'static str, Error> {
    let unknown = || {
        let nearest = match name {
            "custom" => "`evoherd init custom` prints a file for your own simulator".to_owned(),
            _ => did_you_mean(name, &PRESETS.map(|(name, _)| name)),
        };
        Error::Input(format!("no preset is called {name}; {nearest}"))
    };
    PRESETS.iter().find(|preset| preset.0 == name).map(|preset| preset.1).ok_or_else(unknown)
}
