//! Bringing a store to today's format, in one transaction and one value at a time.

use rusqlite::{Connection, TransactionBehavior};

use super::format2::{Edit, Kind};
use super::{StoreError, format1};

/// Gives an empty database its tables.
pub(super) fn from_nothing(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction()?;
    Edit::new(&transaction).create_tables(0)?;
    Ok(transaction.commit()?)
}

pub(super) fn from_format1(connection: &mut Connection) -> Result<(), StoreError> {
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
