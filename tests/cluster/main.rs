//! The cluster as users meet it: in this process through the library, and as real processes.

mod commands;
#[cfg(feature = "dashboard")]
mod dashboard;
mod inputs;
mod library;
mod simulators;
mod studies;
mod support;
