//! The statistics of a summary, as pure functions. `docs/statistics.md` says how to read them.

mod forest;
mod holm;
mod importance;
mod quartiles;
mod ranks;
mod signed_rank;
#[cfg(test)]
mod tests;
mod trend;
mod wilson;

pub(crate) use holm::holm;
pub use importance::Importance;
pub(crate) use quartiles::censored_quartiles;
pub use quartiles::quartiles;
pub(crate) use ranks::ranks;
pub(crate) use signed_rank::{SignedRank, signed_rank};
pub(crate) use wilson::wilson;
