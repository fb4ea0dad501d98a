use evoherd_shared::status::Steer;

use crate::Error;
use crate::cli::flags::Subject;
use crate::cli::place::Place;
use crate::cli::{Context, Exit, follow};

/// Saves an experiment and takes its work from the workers, until it is resumed
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Pause {
    /// Prints its progress as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
}

impl Pause {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.subject.place)?;
        follow::steer(&place, self.subject.experiment, Steer::Pause, self.json).await
    }
}
