use evoherd_shared::status::Steer;

use crate::Error;
use crate::cli::flags::Subject;
use crate::cli::place::Place;
use crate::cli::{Context, Exit, follow};

/// Removes an experiment that is not waiting or running, with all its results
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Delete {
    /// Prints its last progress as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
}

impl Delete {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.subject.place)?;
        follow::steer(&place, self.subject.experiment, Steer::Delete, self.json).await
    }
}
