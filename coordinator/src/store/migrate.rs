//! Bringing a store to today's format, in one transaction and one value at a time.

use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use super::format2::{Edit, Kind};
use super::{StoreError, format1, reserve};

/// Gives an empty database its tables.
pub(super) fn from_nothing(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction()?;
    Edit::new(&transaction).create_tables(0)?;
    Ok(transaction.commit()?)
}

/// If it fails or is killed, the store is still of format 1.
pub(super) fn from_format1(connection: &mut Connection, file: &Path) -> Result<(), StoreError> {
    tracing::warn!("migrating {} to format 2, which the first release cannot open", file.display());
    let result = rewrite_format1(connection);
    // The log has grown as large as the store. If it cannot be emptied now, it will be later.
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    result.map_err(|error| match error {
        StoreError::Sqlite(error) if reserve::is_the_disks(&error) => {
            StoreError::NotMigrated(file.to_owned(), error)
        }
        error => error,
    })
}

fn rewrite_format1(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut edit = Edit::new(&transaction);
    edit.create_tables(format1::root(&transaction)?.last_id)?;
    for kind in Kind::COUNTED {
        format1::drain(&transaction, kind, |key, value| {
            if kind == Kind::SubmissionKey {
                edit.add_experiment(key.experiment)?;
            }
            match value {
                Ok(bytes) => edit.insert_encoded(key, &bytes),
                // No value is empty, so it stays an error, and the other experiments stay usable.
                Err(StoreError::Damaged(_)) => edit.insert_encoded(key, &[]),
                Err(error) => Err(error),
            }
        })?;
    }
    edit.finish()?;
    for table in format1::TABLES {
        transaction.execute_batch(&format!("DROP TABLE {table}"))?;
    }
    Ok(transaction.commit()?)
}
