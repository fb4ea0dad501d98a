//! Values as rows of `pieces`. SQLite checks its own structure, but not what a row holds.

use std::iter::once;
use std::ops::ControlFlow;

use postcard::ser_flavors::Flavor;
use rusqlite::{Connection, Row, params_from_iter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Key, Scope};
use crate::store::StoreError;

const PIECE_BYTES: usize = 256 << 10;
const KEY_COLUMNS: &str = "experiment, variant, seed, number, position, piece";
const IS_VALUE: &str = "kind = ?1 AND experiment = ?2 AND variant = ?3 AND seed = ?4 AND number = ?5 AND position = ?6";

/// What is called with the key and the bytes of each value.
pub(in crate::store) type Visit<'a> =
    &'a mut dyn FnMut(Key, &[u8]) -> Result<ControlFlow<()>, StoreError>;

/// Visits values in the order of their keys.
pub(in crate::store) fn scan(
    connection: &Connection,
    scope: &Scope,
    visit: Visit<'_>,
) -> Result<(), StoreError> {
    let mut begun: Option<(Key, i64, Vec<u8>)> = None;
    each_row(connection, ("content", &["ORDER BY ", KEY_COLUMNS].concat()), scope, |key, row| {
        let piece = row.get(5)?;
        let content = checked(key, piece, row.get_ref(6)?.as_blob().unwrap_or_default())?;
        let (owner, expected, mut bytes) = begun.take().unwrap_or((key, 0, Vec::new()));
        if (owner, expected) != (key, piece) {
            return Err(lacks(owner));
        }
        if piece == 0 && content.len() < PIECE_BYTES {
            return visit(key, content);
        }
        bytes.extend_from_slice(content);
        if content.len() < PIECE_BYTES {
            return visit(key, &bytes);
        }
        begun = Some((key, piece + 1, bytes));
        Ok(ControlFlow::Continue(()))
    })?;
    begun.map_or(Ok(()), |(key, ..)| Err(lacks(key)))
}

pub(super) fn get<T: DeserializeOwned>(
    connection: &Connection,
    key: Key,
) -> Result<Option<T>, StoreError> {
    let mut found = None;
    scan(connection, &Scope::only(key), &mut |key, bytes| {
        found = Some(decode(key, bytes)?);
        Ok(ControlFlow::Break(()))
    })?;
    Ok(found)
}

pub(in crate::store) fn decode<'a, T: Deserialize<'a>>(
    key: Key,
    bytes: &'a [u8],
) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(|error| unreadable(key, error))
}

pub(in crate::store) fn unreadable(key: Key, cause: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(format!("{key} cannot be read: {cause}"))
}

pub(in crate::store) fn lacks(key: Key) -> StoreError {
    StoreError::Damaged(format!("some or all of {key} cannot be found"))
}

/// The sum of the hashes of the keys that the index has.
pub(super) fn sum_of_keys(connection: &Connection, scope: &Scope) -> Result<u64, StoreError> {
    let mut sum = 0_u64;
    each_row(connection, ("0", ""), scope, |key, row| {
        sum = sum.wrapping_add(key.hash(row.get(5)?));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(sum)
}

/// About how long a value is, without reading it.
pub(in crate::store) fn stored_bytes(connection: &Connection, key: Key) -> Result<u64, StoreError> {
    let mut bytes = 0;
    each_row(connection, ("length(content)", ""), &Scope::only(key), |_, row| {
        bytes += u64::from(row.get::<_, u32>(6)?);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(bytes)
}

/// Gives what this adds to the sum of the keys.
pub(super) fn remove(connection: &Connection, scope: &Scope) -> Result<u64, StoreError> {
    let sum = sum_of_keys(connection, scope)?;
    let (condition, values) = condition(scope);
    connection
        .prepare_cached(&["DELETE ", &condition].concat())?
        .execute(params_from_iter(values))?;
    Ok(sum.wrapping_neg())
}

/// Visits rows that have the key columns, `extra` and the kind.
fn each_row(
    connection: &Connection,
    (extra, order): (&str, &str),
    scope: &Scope,
    mut visit: impl FnMut(Key, &Row<'_>) -> Result<ControlFlow<()>, StoreError>,
) -> Result<(), StoreError> {
    let (kind, (condition, values)) = (scope.kind(), condition(scope));
    let sql = ["SELECT", KEY_COLUMNS, ",", extra, ", kind", &condition, order].join(" ");
    let mut statement = connection.prepare_cached(&sql)?;
    let mut rows = statement.query(params_from_iter(values))?;
    while let Some(row) = rows.next()? {
        let key = Key::read(kind, row)?;
        // SQLite trusts the order of an index, and so passes a damaged entry within a range.
        if row.get::<_, i64>(7)? != kind as i64 {
            return Err(lacks(key));
        }
        if visit(key, row)?.is_break() {
            break;
        }
    }
    Ok(())
}

fn condition(scope: &Scope) -> (String, impl Iterator<Item = i64>) {
    let (rest, values) = scope.condition();
    (["FROM pieces WHERE kind = ? AND ", rest].concat(), once(scope.kind() as i64).chain(values))
}

fn checked(key: Key, piece: i64, stored: &[u8]) -> Result<&[u8], StoreError> {
    match stored.split_last_chunk() {
        Some((content, sum)) if checksum(key, piece, content) == *sum => Ok(content),
        _ => Err(StoreError::Damaged(format!("a checksum fails in {key}"))),
    }
}

fn checksum(key: Key, piece: i64, content: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(content, key.hash(piece)).to_le_bytes()
}

/// Writes one value as its bytes come, so that it holds no more than a piece.
pub(super) struct PieceWriter<'a> {
    connection: &'a Connection,
    key: Key,
    /// Whether an earlier value may have had the next piece.
    replacing: bool,
    piece: i64,
    buffer: Vec<u8>,
    added: u64,
    /// Postcard's own error cannot carry it.
    fault: Option<rusqlite::Error>,
}

impl<'a> PieceWriter<'a> {
    /// Unless it is `replacing`, a second value under one key is a fault.
    pub(super) fn new(connection: &'a Connection, key: Key, replacing: bool) -> Self {
        let buffer = Vec::with_capacity(512);
        Self { connection, key, replacing, piece: 0, buffer, added: 0, fault: None }
    }

    /// Gives what the value adds to the sum of the keys.
    pub(super) fn write(mut self, value: &impl Serialize) -> Result<u64, StoreError> {
        let encoded = postcard::serialize_with_flavor(value, &mut self);
        self.finish(encoded)
    }

    /// As [`Self::write`], for a value that is encoded already.
    pub(super) fn write_encoded(mut self, bytes: &[u8]) -> Result<u64, StoreError> {
        let taken = self.extend_over_pieces(bytes);
        self.finish(taken)
    }

    fn finish(mut self, encoded: postcard::Result<()>) -> Result<u64, StoreError> {
        if let Some(fault) = self.fault.take() {
            return Err(fault.into());
        }
        encoded.expect("stored types have known lengths");
        self.write_piece()?;
        // The earlier value may have been longer.
        while self.replacing {
            let sql = ["DELETE FROM pieces WHERE", IS_VALUE, "AND piece = ?7"].join(" ");
            let columns = self.key.columns(self.piece);
            if self.connection.prepare_cached(&sql)?.execute(columns)? == 0 {
                break;
            }
            self.added = self.added.wrapping_sub(self.key.hash(self.piece));
            self.piece += 1;
        }
        Ok(self.added)
    }

    fn write_piece(&mut self) -> rusqlite::Result<()> {
        self.buffer.extend(checksum(self.key, self.piece, &self.buffer));
        if self.replacing {
            let sql = ["UPDATE pieces SET content = ?8 WHERE", IS_VALUE, "AND piece = ?7"];
            self.replacing = self.execute(&sql.join(" "))? > 0;
        }
        if !self.replacing {
            self.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            self.added = self.added.wrapping_add(self.key.hash(self.piece));
        }
        self.piece += 1;
        self.buffer.clear();
        Ok(())
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<usize> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (place, column) in (1_usize..).zip(self.key.columns(self.piece)) {
            statement.raw_bind_parameter(place, column)?;
        }
        statement.raw_bind_parameter(8, &self.buffer)?;
        statement.raw_execute()
    }

    #[cold]
    fn extend_over_pieces(&mut self, mut bytes: &[u8]) -> postcard::Result<()> {
        while let Some((head, rest)) = bytes.split_at_checked(PIECE_BYTES - self.buffer.len()) {
            self.buffer.extend_from_slice(head);
            self.write_piece().map_err(|fault| {
                self.fault = Some(fault);
                postcard::Error::SerializeBufferFull
            })?;
            bytes = rest;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }
}

impl Flavor for &mut PieceWriter<'_> {
    type Output = ();

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if self.buffer.len() + bytes.len() >= PIECE_BYTES {
            return self.extend_over_pieces(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// The number of the last block of the key's run that does not start after the key's number.
pub(in crate::store) fn block_start(connection: &Connection, key: Key) -> Result<u64, StoreError> {
    let (mut start, earlier) = (0, Scope::Numbers(key, 0..=key.number));
    each_row(connection, ("0", "ORDER BY number DESC"), &earlier, |block, _| {
        start = block.number;
        Ok(ControlFlow::Break(()))
    })?;
    Ok(start)
}
