//! The coordinator: it owns the populations, breeds them, and has workers score them.

mod api;
mod coordinator;
#[cfg(feature = "dashboard")]
mod dashboard;
mod dispatch;
mod engine;
pub mod evolution;
mod results;
mod statistics;
pub mod store;

pub use coordinator::{Coordinator, Mode, Settings, StartError, Tls};
