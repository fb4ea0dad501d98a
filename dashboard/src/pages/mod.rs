//! The pages, and the sections that they share with the report.

pub(super) mod actions;
pub(super) mod analysis;
pub(super) mod cluster;
pub(super) mod compare;
pub(super) mod comparison;
pub(super) mod details;
pub(super) mod experiment;
pub(super) mod experiments;
pub(super) mod failures;
pub(super) mod genes;
mod history;
mod lineage;
pub(super) mod quality;
pub(super) mod run;
pub(super) mod submit;
mod sweep;
