//! The one error type.

use evoherd_proto::dial::TargetError;
use evoherd_shared::experiment::ExperimentError;

/// Why something could not be done. The text of each names the cause.
///
/// An experiment whose runs fail is not an error: its [`Outcome`](crate::Outcome) says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An experiment, a file, a setting or a request is wrong.
    #[error("{0}")]
    Input(String),
    /// The coordinator did not answer in time.
    #[error("{0}")]
    Unreachable(String),
    /// The coordinator did not accept the token, or this worker.
    #[error("{0}")]
    Refused(String),
    /// The store or the machine failed.
    #[error("{0}")]
    Failed(String),
}

// Not `From`, which would put these unstable types in the public interface.
impl Error {
    pub(crate) fn experiment(error: ExperimentError) -> Self {
        Self::Input(error.0)
    }

    pub(crate) fn target(error: TargetError) -> Self {
        Self::Input(error.to_string())
    }
}
