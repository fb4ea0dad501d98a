//! A worker: one stream to the coordinator, and slots that score what comes down it.
//!
//! It goes on simulating when the stream breaks, and hands in what it has on the next. It keeps
//! nothing that it cannot be sent again, and opens no port.

mod connection;
mod definition;
mod evaluators;
mod hand;
mod in_process;
mod outside;
mod session;
mod slots;

pub use connection::{Settings, WorkerError, run};
pub use evaluators::{Evaluators, Fault, Runner};
