use std::time::{SystemTime, UNIX_EPOCH};

use evoherd_shared::status::Progress;

use crate::Error;
use crate::cli::flags::PlaceFlags;
use crate::cli::place::{Need, Place};
use crate::cli::show::table::Table;
use crate::cli::show::words::{count, duration, percent};
use crate::cli::{Context, Exit, output};

/// Lists the experiments, oldest first
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct List {
    /// Prints one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    place: PlaceFlags,
}

impl List {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.place)?;
        let experiments = if place.is_empty() {
            Vec::new()
        } else {
            place.ask(Need::Read, async |client| client.experiments().await).await?
        };
        if self.json {
            let _ = output::json(&experiments)?;
        } else if experiments.is_empty() {
            output::note("There are no experiments.");
        } else {
            let _ = output::lines(table(&experiments))?;
        }
        Ok(Exit::Done)
    }
}

fn table(experiments: &[Progress]) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Table::new(experiments)
        .right("id", |each| each.id.to_string())
        .left("name", |each| each.name.clone())
        .left("state", |each| each.state.to_string())
        .right("runs", |each| format!("{}/{}", each.runs_ended, each.runs))
        .right("done", |each| percent(each.done))
        .right("evaluations", |each| count(each.evaluations))
        .right("time", |each| duration(each.usage.seconds))
        .right("age", |each| duration(now.saturating_sub(each.created) as f64))
        .left("message", |each| each.message.clone())
        .render()
}
