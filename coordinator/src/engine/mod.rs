//! The engine: one thread that joins the runs to the workers and the store, and a handle to it.
//!
//! A [`reactor::Reactor`] applies events to six owners, each with state of its own: the catalogue,
//! the ledger, admission, the runs, the fleet and the saver. None of them has a clock, a thread or
//! a connection. Those are in [`threads`], behind [`effects::Effects`], where tests put their own.

mod admission;
mod built_problem;
mod catalogue;
mod chores;
mod effects;
mod fleet;
mod handle;
mod ledger;
mod limits;
mod reactor;
mod runs;
mod saver;
#[cfg(test)]
mod simulation;
mod threads;
mod time_limit;
mod views;

use evoherd_shared::status::ExperimentRef;

pub(crate) use fleet::{Applicant, Heard};
pub use fleet::{Bar, BarKind, Timeline, TimelineWorker};
pub use handle::Engine;
pub(crate) use handle::EngineThread;
pub(crate) use threads::{Stream, StreamId};
pub use views::{ActiveExperiment, Cluster, Totals};

use crate::store::StoreError;
use limits::Limits;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, but not in this state.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Store(String),
    #[error("too many calls are waiting for experiment {0}")]
    Busy(u64),
    #[error("the coordinator is stopping")]
    Stopped,
}

impl Refusal {
    fn missing(experiment: ExperimentRef) -> Self {
        Self::NotFound(match experiment {
            ExperimentRef::Newest => "there is no experiment yet".to_owned(),
            ExperimentRef::Id(id) => format!("there is no experiment {id}"),
        })
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
}
