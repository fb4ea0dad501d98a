//! Format 2: one table of checked values, in which no row can change, move or go unnoticed.

pub(super) mod census;
mod convert;
mod edit;
mod key;
pub(super) mod layout;
mod pieces;

pub(super) use edit::Edit;
pub(super) use key::{Key, Kind, Scope};
pub(super) use pieces::{Visit, block_start, decode, lacks, scan, stored_bytes, unreadable};
