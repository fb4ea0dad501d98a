//! Why a request gets no page.

use axum::response::{IntoResponse, Response};
use evoherd_coordinator::results::ResultsError;
use evoherd_coordinator::{Refusal, StreamError};
use http::StatusCode;
use maud::html;

use crate::layout;

pub(super) struct PageError {
    status: StatusCode,
    cause: String,
}

impl PageError {
    pub(super) fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into() }
    }

    pub(super) fn no_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such page")
    }

    pub(super) fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the dashboard is busy; try again in a moment")
    }
}

impl From<Refusal> for PageError {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::NotFound(_) => StatusCode::NOT_FOUND,
            Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
            Refusal::Conflict(_) => StatusCode::CONFLICT,
            Refusal::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
            Refusal::Busy(_) | Refusal::Stopped => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, refusal.to_string())
    }
}

impl From<ResultsError> for PageError {
    fn from(error: ResultsError) -> Self {
        let status = match error {
            ResultsError::Refused(_) => StatusCode::NOT_FOUND,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl From<StreamError> for PageError {
    fn from(error: StreamError) -> Self {
        match error {
            StreamError::Results(error) => error.into(),
            StreamError::Busy => Self::busy(),
            other => Self::new(StatusCode::INTERNAL_SERVER_ERROR, other.to_string()),
        }
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or_default();
        let content = html! {
            section.card.narrow {
                h1 { (title) }
                p #fault { (crate::text::sentence(&self.cause)) }
                p { a href="/" { "Go to the dashboard" } }
            }
        };
        (self.status, layout::plain(title, content)).into_response()
    }
}
