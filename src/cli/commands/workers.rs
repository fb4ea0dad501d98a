use evoherd_shared::status::WorkerStatus;

use crate::Error;
use crate::cli::flags::PlaceFlags;
use crate::cli::place::{Need, Place};
use crate::cli::show::table::Table;
use crate::cli::show::words::{count, percent};
use crate::cli::{Context, Exit, output};

/// Lists the connected workers
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Workers {
    /// Prints one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    place: PlaceFlags,
}

impl Workers {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.place)?;
        let workers = if place.is_served() {
            place.ask(Need::Read, async |client| client.workers().await).await?
        } else {
            Vec::new()
        };
        if self.json {
            let _ = output::json(&workers)?;
        } else if workers.is_empty() {
            output::note("No workers are connected.");
        } else {
            let _ = output::lines(describe(&workers))?;
        }
        Ok(Exit::Done)
    }
}

fn describe(workers: &[WorkerStatus]) -> String {
    let mut text = Table::new(workers)
        .right("id", |each| each.id.to_string())
        .left("name", |each| each.name.clone())
        .left("address", |each| each.address.clone())
        .left("version", |each| each.version.clone())
        .right("busy", |each| format!("{}/{}", each.busy, each.slots))
        .right("simulations", |each| count(each.simulations))
        .right("use", |each| percent(each.utilisation))
        .left("evaluators", |each| each.evaluators.join(", "))
        .left("state", |each| if each.draining { "leaving" } else { "" }.to_owned())
        .render();
    for WorkerStatus { name, broken, .. } in workers {
        for (evaluator, cause) in broken {
            text += &format!("\n\nThe evaluator {evaluator} is broken on {name}: {cause}");
        }
    }
    text
}
