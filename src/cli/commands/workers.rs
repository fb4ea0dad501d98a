use evoherd_shared::limits::NAME_BYTES;
use evoherd_shared::status::{Sickness, WorkerStatus};

use crate::Error;
use crate::cli::flags::PlaceFlags;
use crate::cli::place::{Need, Place};
use crate::cli::show::table::Table;
use crate::cli::show::words::{count, indent, line, percent};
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
        .right("speed", |each| each.speed.map(|speed| format!("{speed:.2}x")).unwrap_or_default())
        .right("failed", |each| {
            if each.failed_tries > 0 { count(each.failed_tries) } else { String::new() }
        })
        .left("evaluators", |each| each.evaluators.join(", "))
        .left("state", |each| {
            let states =
                [(!each.sick.is_empty()).then_some("sick"), each.draining.then_some("leaving")];
            Vec::from_iter(states.into_iter().flatten()).join(", ")
        })
        .render();
    for WorkerStatus { name, broken, sick, .. } in workers {
        let name = line(name, NAME_BYTES);
        for Sickness { experiment, problem, cause } in sick {
            let (problem, cause) = (line(problem, NAME_BYTES), indent(cause));
            text += &format!("\n\n{name} is sick for {problem} in experiment {experiment}:{cause}");
        }
        // A coordinator of the first release says only this.
        for (evaluator, cause) in broken.iter().filter(|_| sick.is_empty()) {
            text += &format!("\n\nThe evaluator {evaluator} is broken on {name}:{}", indent(cause));
        }
    }
    text
}
