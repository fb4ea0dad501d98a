//! The writes of one transaction, with the root and each census kept in step.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rusqlite::Connection;
use serde::Serialize;

use super::layout::{Census, Root};
use super::pieces::{self, PieceWriter, lacks};
use super::{Key, Kind, Scope, census};
use crate::store::StoreError;

/// The transaction must not commit before [`Edit::finish`].
pub(in crate::store) struct Edit<'a> {
    connection: &'a Connection,
    /// The census of each experiment that it has touched, as it is stored and as it is now.
    touched: BTreeMap<u64, (Census, Census)>,
}

impl<'a> Edit<'a> {
    pub(in crate::store) fn new(connection: &'a Connection) -> Self {
        Self { connection, touched: BTreeMap::new() }
    }

    /// Makes the tables of a store that has no experiment, and has given ids up to `last_id`.
    pub(in crate::store) fn create_tables(&self, last_id: u64) -> Result<(), StoreError> {
        self.connection.execute_batch(include_str!("tables.sql"))?;
        self.start_listing(last_id)
    }

    pub(in crate::store) fn start_listing(&self, last_id: u64) -> Result<(), StoreError> {
        self.write_root(&Root { last_id, experiments: 0 })
    }

    pub(in crate::store) fn has_experiment(&mut self, id: u64) -> Result<bool, StoreError> {
        Ok(self.census(id)?.is_some())
    }

    pub(in crate::store) fn add_experiment(&mut self, id: u64) -> Result<(), StoreError> {
        PieceWriter::new(self.connection, Key::new(Kind::Census, id), false)
            .write(&Census::default())?;
        let Root { last_id, experiments } = census::root(self.connection)?;
        self.write_root(&Root { last_id: last_id.max(id), experiments: experiments + 1 })
    }

    /// It reads no value of the experiment, so a damaged one can be removed too.
    pub(in crate::store) fn remove_experiment(&mut self, id: u64) -> Result<(), StoreError> {
        self.touched.remove(&id);
        for kind in Kind::COUNTED {
            pieces::remove(self.connection, &Scope::Experiment(kind, id))?;
        }
        if pieces::remove(self.connection, &Scope::Experiment(Kind::Census, id))? == 0 {
            return Ok(());
        }
        let root = census::root(self.connection)?;
        self.write_root(&Root { experiments: root.experiments.saturating_sub(1), ..root })
    }

    /// Writes a value that is written once, so that a second is a fault that does not pass.
    pub(in crate::store) fn insert(
        &mut self,
        key: Key,
        value: &impl Serialize,
    ) -> Result<(), StoreError> {
        let added = PieceWriter::new(self.connection, key, false).write(value)?;
        self.count(key, added)
    }

    pub(in crate::store) fn insert_encoded(
        &mut self,
        key: Key,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        let added = PieceWriter::new(self.connection, key, false).write_encoded(bytes)?;
        self.count(key, added)
    }

    pub(in crate::store) fn replace(
        &mut self,
        key: Key,
        value: &impl Serialize,
    ) -> Result<(), StoreError> {
        let added = PieceWriter::new(self.connection, key, true).write(value)?;
        self.count(key, added)
    }

    /// Removes the values that have this key, or a later number.
    pub(in crate::store) fn remove_from(&mut self, key: Key) -> Result<(), StoreError> {
        let added = pieces::remove(self.connection, &Scope::starting_at(key))?;
        self.count(key, added)
    }

    pub(in crate::store) fn finish(self) -> Result<(), StoreError> {
        for (id, (stored, now)) in self.touched {
            if stored != now {
                PieceWriter::new(self.connection, Key::new(Kind::Census, id), true).write(&now)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, key: Key, added: u64) -> Result<(), StoreError> {
        let missing = || lacks(Key::new(Kind::Census, key.experiment));
        let census = self.census(key.experiment)?.ok_or_else(missing)?;
        let sum = &mut census.0[key.kind.place_in_census().expect("the kind is counted")];
        *sum = sum.wrapping_add(added);
        Ok(())
    }

    fn census(&mut self, id: u64) -> Result<Option<&mut Census>, StoreError> {
        Ok(match self.touched.entry(id) {
            Entry::Occupied(entry) => Some(&mut entry.into_mut().1),
            Entry::Vacant(entry) => pieces::get(self.connection, Key::new(Kind::Census, id))?
                .map(|stored| &mut entry.insert((stored, stored)).1),
        })
    }

    fn write_root(&self, root: &Root) -> Result<(), StoreError> {
        PieceWriter::new(self.connection, Key::ROOT, true).write(root).map(drop)
    }
}
