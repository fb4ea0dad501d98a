//! The one port: gRPC for clients and workers, and pages.

pub(crate) mod access;
mod clients;
pub(crate) mod listener;
mod metrics;
pub(crate) mod pieces;
pub(crate) mod server;
mod workers;

use tonic::Status;

use crate::engine::Refusal;
use crate::results::ResultsError;

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Self::not_found(message),
            Refusal::Invalid(_) => Self::invalid_argument(message),
            Refusal::Conflict(_) => Self::failed_precondition(message),
            Refusal::Store(_) => Self::internal(message),
            Refusal::Stopped => Self::unavailable(message),
        }
    }
}

impl From<ResultsError> for Status {
    fn from(error: ResultsError) -> Self {
        match error {
            ResultsError::Refused(message) => Self::failed_precondition(message),
            other => Self::internal(other.to_string()),
        }
    }
}
