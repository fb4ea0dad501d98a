use evoherd_shared::status::ExperimentRef;

use crate::cli::flags::{self, PlaceFlags};
use crate::cli::place::{Need, Place};
use crate::cli::show::outcome;
use crate::cli::{Context, Exit, output};
use crate::client::Client;
use crate::{Error, Outcome};

/// Compares experiments on one problem, as the variants of a sweep are compared
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Compare {
    /// The experiments' numbers, or `last`
    #[arg(value_name = "ID", num_args = 2.., required = true, value_parser = flags::experiment)]
    #[serde(skip)]
    experiments: Vec<ExperimentRef>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    place: PlaceFlags,
}

impl Compare {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let compare = async |client: &Client| {
            let mut ids = Vec::new();
            for experiment in &self.experiments {
                ids.push(client.progress(*experiment).await?.id);
            }
            client.compare(&ids).await
        };
        let json = Place::new(&context.settings, &self.place)?.ask(Need::Read, compare).await?;
        let text = if self.json {
            json
        } else {
            // A comparison has the summary and the warnings of an outcome.
            let compared: Outcome = serde_json::from_str(&json)
                .map_err(|error| Error::Failed(format!("cannot read the comparison: {error}")))?;
            outcome::describe_comparison(&compared)
        };
        output::lines(text).map(|_| Exit::Done)
    }
}
