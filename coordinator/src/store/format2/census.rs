//! Finding out that a row has gone. A checksum cannot, since nobody reads that row.
//!
//! The root counts the experiments, and each experiment's census sums the hashes of its keys.

use std::ops::ControlFlow;

use rusqlite::Connection;

use super::layout::{Census, Root};
use super::pieces::{self, lacks};
use super::{Key, Kind, Scope};
use crate::store::StoreError;

pub(in crate::store) fn root(connection: &Connection) -> Result<Root, StoreError> {
    pieces::get(connection, Key::ROOT)?.ok_or_else(|| lacks(Key::ROOT))
}

/// Fails unless the index has exactly the keys of these kinds that were written. An experiment
/// that was deleted has none.
pub(in crate::store) fn confirm(
    connection: &Connection,
    id: u64,
    kinds: impl IntoIterator<Item = Kind>,
) -> Result<(), StoreError> {
    let census: Census = pieces::get(connection, Key::new(Kind::Census, id))?.unwrap_or_default();
    for kind in kinds {
        let written = census.0[kind.place_in_census().expect("the kind is counted")];
        if pieces::sum_of_keys(connection, &Scope::Experiment(kind, id))? != written {
            return Err(lacks(Key::new(kind, id)));
        }
    }
    Ok(())
}

/// Confirms every key of the store, which reads the whole index once.
pub(in crate::store) fn confirm_all(connection: &Connection) -> Result<(), StoreError> {
    let mut ids = Vec::new();
    pieces::scan(connection, &Scope::Store(Kind::Census), &mut |key, _| {
        ids.push(key.experiment);
        Ok(ControlFlow::Continue(()))
    })?;
    if ids.len() as u64 != root(connection)?.experiments {
        return Err(lacks(Key::ROOT));
    }
    ids.into_iter().try_for_each(|id| confirm(connection, id, Kind::COUNTED))
}
