//! The real tables and format with no file behind them, for tests that need thousands of stores.

use rusqlite::Connection;

use super::{Change, Reader, StoreError, open, write};

pub(crate) struct MemoryStore(Reader);

impl MemoryStore {
    pub(crate) fn new() -> Self {
        let mut connection = Connection::open_in_memory().unwrap();
        connection.set_prepared_statement_cache_capacity(64);
        open::migrate(&mut connection).unwrap();
        Self(Reader(connection))
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.0
    }

    pub(crate) fn commit(&mut self, changes: &[(u64, Change)]) -> Result<(), StoreError> {
        write::transact(&mut self.0.0, changes)
    }

    /// This is quicker than making another, which would prepare every statement again.
    pub(crate) fn clear(&mut self) {
        let stored = self.0.experiments().unwrap();
        self.commit(&Vec::from_iter(stored.iter().map(|each| (each.id, Change::Delete)))).unwrap();
        self.0.0.execute("DELETE FROM sqlite_sequence", []).unwrap();
    }
}
