//! The commands, one to a file.

use serde::Serialize;
use tracing::level_filters::LevelFilter;

pub(super) use self::eval::shield_negative_genomes;
use super::{Context, Exit};
use crate::Error;

mod cancel;
mod compare;
mod coordinator;
mod dashboard;
mod delete;
mod eval;
mod export;
mod extend;
mod health;
mod init;
mod list;
mod pause;
mod play;
mod report;
mod resume;
mod run;
mod status;
mod wait;
mod worker;
mod workers;

/// A command. Serialising it gives the flags that override settings.
#[derive(clap::Subcommand, Serialize)]
#[serde(untagged)]
pub(super) enum Command {
    Run(run::Run),
    Eval(eval::Eval),
    Init(init::Init),
    Coordinator(coordinator::Coordinator),
    Worker(worker::Worker),
    List(list::List),
    Workers(workers::Workers),
    Status(status::Status),
    Wait(wait::Wait),
    Pause(pause::Pause),
    Resume(resume::Resume),
    Extend(extend::Extend),
    Cancel(cancel::Cancel),
    Delete(delete::Delete),
    Compare(compare::Compare),
    Export(export::Export),
    Report(report::Report),
    Dashboard(dashboard::Dashboard),
    Health(health::Health),
    Play(play::Play),
}

impl Command {
    /// The level that is logged when `RUST_LOG` is not set.
    pub(super) fn log_level(&self) -> LevelFilter {
        match self {
            Self::Coordinator(_) | Self::Worker(_) => LevelFilter::INFO,
            _ => LevelFilter::WARN,
        }
    }

    /// The service name under which its spans are exported.
    pub(super) fn service(&self) -> &'static str {
        match self {
            Self::Coordinator(_) => "evoherd-coordinator",
            Self::Worker(_) => "evoherd-worker",
            _ => "evoherd",
        }
    }

    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        match self {
            Self::Run(command) => command.execute(context).await,
            Self::Eval(command) => command.execute(context),
            Self::Init(command) => command.execute(),
            Self::Coordinator(command) => command.execute(context).await,
            Self::Worker(command) => command.execute(context).await,
            Self::List(command) => command.execute(context).await,
            Self::Workers(command) => command.execute(context).await,
            Self::Status(command) => command.execute(context).await,
            Self::Wait(command) => command.execute(context).await,
            Self::Pause(command) => command.execute(context).await,
            Self::Resume(command) => command.execute(context).await,
            Self::Extend(command) => command.execute(context).await,
            Self::Cancel(command) => command.execute(context).await,
            Self::Delete(command) => command.execute(context).await,
            Self::Compare(command) => command.execute(context).await,
            Self::Export(command) => command.execute(context).await,
            Self::Report(command) => command.execute(context).await,
            Self::Dashboard(command) => command.execute(context).await,
            Self::Health(command) => command.execute(context).await,
            Self::Play(command) => command.execute(),
        }
    }
}
