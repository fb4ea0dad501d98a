use evoherd_shared::status::ExperimentRef;

use crate::Error;
use crate::cli::flags::Subject;
use crate::cli::follow::Printer;
use crate::cli::place::{Need, Place};
use crate::cli::show::remarks::Remarks;
use crate::cli::{Context, Exit};
use crate::client::Client;

/// Prints an experiment's results so far
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Status {
    /// Prints the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
}

impl Status {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.subject.place)?;
        let printer = Printer::new(self.json);
        let print = async |client: &Client, id| {
            let progress = client.progress(ExperimentRef::Id(id)).await?;
            let remarks = Remarks::default();
            remarks.say_tips(&progress.tips);
            printer.print(client, &place, id, &progress.failure_causes, &remarks).await
        };
        place.ask_about(self.subject.experiment, Need::Read, print).await.map(|()| Exit::Done)
    }
}
