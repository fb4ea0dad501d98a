//! The real tables and format with no file behind them, for tests that need thousands of stores.

use rusqlite::Connection;

use super::format2::Edit;
use super::{Change, Reader, StoreError, migrate, write};

pub(crate) struct MemoryStore(Reader);

impl MemoryStore {
    pub(crate) fn new() -> Self {
        let mut connection = Connection::open_in_memory().unwrap();
        super::connect::keep_statements(&connection).unwrap();
        migrate::from_nothing(&mut connection).unwrap();
        Self(Reader::new(connection))
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.0
    }

    pub(crate) fn commit(&mut self, changes: &[(u64, Change)]) -> Result<(), StoreError> {
        write::transact(&mut self.0.connection, changes)
    }

    /// This is quicker than making another, which would prepare every statement again.
    pub(crate) fn clear(&mut self) {
        self.0.connection.execute("DELETE FROM pieces", []).unwrap();
        Edit::new(&self.0.connection).start_listing(0).unwrap();
    }
}
