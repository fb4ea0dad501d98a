//! The coordinator: it owns the populations, breeds them, and has workers score them.

mod dispatch;
pub mod evolution;
mod results;
mod statistics;
pub mod store;
