use crate::Error;
use crate::cli::flags::Subject;
use crate::cli::place::Place;
use crate::cli::show::remarks::Remarks;
use crate::cli::{Context, Exit, follow};

/// Follows an experiment to its end, and prints its results
///
/// It rides out a restart of the coordinator. The exit status is 1 if the experiment is paused,
/// failed or cancelled.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Wait {
    /// Prints the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
}

impl Wait {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.subject.place)?;
        follow::wait(context, &place, self.subject.experiment, self.json, &Remarks::default()).await
    }
}
