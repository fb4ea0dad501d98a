use evoherd_shared::status::Steer;

use crate::Error;
use crate::cli::flags::{FollowFlags, Subject};
use crate::cli::follow::{self, Start};
use crate::cli::place::Place;
use crate::cli::{Context, Exit};

/// Goes on with a paused experiment, and tries its failed runs again
///
/// Its results are those that it would have had without the pause or the outage.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
    #[command(flatten)]
    #[serde(flatten)]
    follow: FollowFlags,
}

impl Resume {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let place = Place::new(&context.settings, &self.subject.place)?;
        let start = Start::Steer(self.subject.experiment, Steer::Resume);
        follow::start(context, &place, start, &self.follow).await
    }
}
