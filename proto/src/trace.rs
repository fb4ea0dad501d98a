//! How a trace crosses a worker's stream, in `Batch.traceparent`.
//!
//! The coordinator and the worker know only `tracing`. A program that exports spans says here how
//! their context is written and read. Until it does, no span is made.

use std::sync::OnceLock;

use tracing::Span;

/// The target of every span that is meant for export.
pub const TARGET: &str = "evoherd::trace";
/// The name of a failed try's span, which no sampling thins out.
pub const FAILURE: &str = "failure";

static CARRIER: OnceLock<Carrier> = OnceLock::new();

pub struct Carrier {
    /// A span's W3C `traceparent`, or an empty string if the span is not sampled.
    pub traceparent: fn(&Span) -> String,
    /// Makes a new span the child of a `traceparent`.
    pub adopt: fn(&Span, &str),
}

/// Sets the process's carrier. Later calls are ignored.
pub fn set_carrier(carrier: Carrier) {
    let _ = CARRIER.set(carrier);
}

pub fn carrier() -> Option<&'static Carrier> {
    CARRIER.get()
}
