//! The coordinator: it owns the populations, breeds them, and has workers score them.

// Some views of the engine and of results are only for the dashboard.
#![cfg_attr(not(feature = "dashboard"), allow(dead_code))]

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
