use clap::builder::PossibleValuesParser;

use crate::Error;
use crate::cli::{Exit, output};
use crate::experiment::{PRESETS, preset_text};

/// Prints a commented experiment file
#[derive(clap::Args, serde::Serialize)]
#[command(after_help = "Example:\n  evoherd init grid > grid.toml")]
pub(in crate::cli) struct Init {
    /// The preset to start from
    #[arg(default_value = "car", value_parser = PossibleValuesParser::new(PRESETS.map(|p| p.0)))]
    preset: String,
}

impl Init {
    pub(super) fn execute(self) -> Result<Exit, Error> {
        output::data(preset_text(&self.preset)?).map(|_| Exit::Done)
    }
}
