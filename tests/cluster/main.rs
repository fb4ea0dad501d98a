//! The cluster as users meet it: in this process through the library, and as real processes.

mod commands;
mod simulators;
mod support;
