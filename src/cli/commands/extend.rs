use evoherd_shared::status::Steer;

use crate::Error;
use crate::cli::flags::{FollowFlags, Subject};
use crate::cli::follow::{self, Start};
use crate::cli::place::Place;
use crate::cli::{Context, Exit};

/// Raises an experiment's generations or seeds, and goes on with it
///
/// Its results are those of an experiment that had the new totals from the start.
#[derive(clap::Args, serde::Serialize)]
#[command(group = clap::ArgGroup::new("totals").required(true).multiple(true))]
pub(in crate::cli) struct Extend {
    /// The new last generation, for the runs that `generations` stops
    #[arg(long, value_name = "N", group = "totals")]
    generations: Option<u32>,
    /// The new number of seeds
    #[arg(long, value_name = "N", group = "totals")]
    seeds: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
    #[command(flatten)]
    #[serde(flatten)]
    follow: FollowFlags,
}

impl Extend {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let Self { generations, seeds, subject, follow } = self;
        let place = Place::new(&context.settings, &subject.place)?;
        let start = Start::Steer(subject.experiment, Steer::Extend { generations, seeds });
        follow::start(context, &place, start, &follow).await
    }
}
