use crate::Error;
use crate::cli::flags::{ExperimentFlags, FollowFlags, PlaceFlags};
use crate::cli::follow::{self, Start};
use crate::cli::place::Place;
use crate::cli::{Context, Exit};

/// Runs an experiment, and prints its results
///
/// With --coordinator it is submitted to that cluster, and Ctrl-C only stops watching. Otherwise it
/// runs in this process and is stored in the data folder, and Ctrl-C pauses it.
#[derive(clap::Args, serde::Serialize)]
#[command(after_help = "Example:\n  evoherd run car --seeds 30 --set problem.track=Monza.csv")]
pub(in crate::cli) struct Run {
    #[command(flatten)]
    #[serde(skip)]
    experiment: ExperimentFlags,
    /// Runs seeds 1 to N, as --set seeds=N does
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    place: PlaceFlags,
    #[command(flatten)]
    #[serde(flatten)]
    follow: FollowFlags,
}

impl Run {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let seeds = self.seeds.map(|seeds| format!("seeds={seeds}"));
        let start = Start::Submit(self.experiment.read()?.with_overrides(seeds).load()?.into());
        let place = Place::new(&context.settings, &self.place)?;
        follow::start(context, &place, start, &self.follow).await
    }
}
