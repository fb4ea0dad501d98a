//! The coordinator: it owns the populations, breeds them, and has workers score them.
//!
//! It knows no page. Whoever starts it may hand it a [`Frontend`], which sees the live cluster
//! through [`Engine`] and what is stored through [`results`].

mod api;
mod causes;
mod coordinator;
mod dispatch;
mod engine;
pub mod results;
mod statistics;
pub mod store;

pub use api::access::Access;
pub use api::pieces::{StreamError, stream_results};
pub use coordinator::{Coordinator, Frontend, Mode, Settings, StartError, Tls};
pub use engine::{
    ActiveExperiment, Bar, BarKind, Cluster, Engine, Refusal, Timeline, TimelineWorker, Totals,
};

/// A worker below this share of the usual speed is shown as slow.
pub const SLOW_SPEED: f64 = 0.67;
