//! The one port: gRPC for clients and workers, and pages.

pub(crate) mod access;
mod clients;
pub(crate) mod listener;
mod member_metrics;
mod metrics;
pub(crate) mod pieces;
pub(crate) mod server;
mod spool;
mod workers;

use tonic::Status;

use crate::engine::Refusal;
use crate::results::ResultsError;
use pieces::StreamError;

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Self::not_found(message),
            Refusal::Invalid(_) => Self::invalid_argument(message),
            Refusal::Conflict(_) => Self::failed_precondition(message),
            Refusal::Store(_) => Self::internal(message),
            Refusal::Busy(_) | Refusal::Stopped => Self::unavailable(message),
        }
    }
}

impl From<StreamError> for Status {
    fn from(error: StreamError) -> Self {
        let message = error.to_string();
        match error {
            StreamError::Busy => Self::unavailable(message),
            StreamError::Unread | StreamError::Outrun => Self::deadline_exceeded(message),
            StreamError::Results(ResultsError::Refused(_)) => Self::failed_precondition(message),
            StreamError::Results(_) | StreamError::Crashed(_) => Self::internal(message),
        }
    }
}
