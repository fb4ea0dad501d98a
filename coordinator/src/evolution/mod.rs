//! The operators, and one run as ask and tell.
//!
//! Nothing here knows where scores come from, or uses a clock, a file or a global generator.

mod breed;
mod crossover;
mod history;
mod mutation;
mod recipe;
mod run;
mod selection;
#[cfg(test)]
mod tests;

pub use breed::{Descent, Origin};
pub use history::Generation;
pub use recipe::Recipe;
pub use run::{Best, Checkpoint, End, Question, Run, Tally};

/// The fitness of a failed evaluation. It has one bit pattern, since it enters the digest.
pub const FAILED: f64 = f64::from_bits(0x7FF8_0000_0000_0000);
