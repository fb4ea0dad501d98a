//! Opening the file: checking it before anything is written, and migrating it.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::format2::census;
use super::{StoreError, migrate, reserve};

const APPLICATION_ID: i64 = 0x4556_4F48;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// SQLite's `user_version`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    First = 1,
    Second = 2,
}

impl Format {
    pub(super) fn of(connection: &Connection) -> Result<Self, StoreError> {
        match connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))? {
            1 => Ok(Self::First),
            2 => Ok(Self::Second),
            newer @ 3.. => Err(StoreError::Newer(connection.path().unwrap_or("").into(), newer)),
            other => Err(StoreError::Damaged(format!("it has the format {other}"))),
        }
    }
}

pub(super) fn for_reading(folder: &Path) -> Result<Connection, StoreError> {
    let connection = Connection::open_with_flags(
        super::file(folder),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// Refuses a file that is damaged, foreign or newer, through a connection that cannot change it.
/// Gives its format, unless it has no tables yet.
pub(super) fn check(folder: &Path) -> Result<Option<Format>, StoreError> {
    let file = super::file(folder);
    let inspect = || -> Result<(i64, i64, i64, i64, String), StoreError> {
        let query = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema), page_size, (SELECT * FROM pragma_quick_check LIMIT 1)
                     FROM pragma_user_version, pragma_application_id, pragma_page_size";
        Ok(for_reading(folder)?.query_row(query, [], |row| row.try_into())?)
    };
    match reserve::spend_on(folder, inspect) {
        Err(StoreError::Sqlite(error)) if reserve::is_the_disks(&error) => {
            let cause = format!("{error}; the disk may be full, or the folder not writable");
            Err(StoreError::Folder(file, std::io::Error::other(cause)))
        }
        Err(StoreError::Sqlite(error)) => Err(StoreError::Unusable(file, error.to_string())),
        Err(error) => Err(error),
        Ok((format, APPLICATION_ID, ..)) if format > Format::Second as i64 => {
            Err(StoreError::Newer(file, format))
        }
        Ok((.., page, _)) if is_cut_short(&file, page) => {
            Err(StoreError::Unusable(file, "it is cut short".to_owned()))
        }
        Ok((.., verdict)) if verdict != "ok" => {
            Err(StoreError::Unusable(file, verdict.replace('\n', " ")))
        }
        Ok((1, APPLICATION_ID, ..)) => Ok(Some(Format::First)),
        Ok((2, APPLICATION_ID, ..)) => {
            let mut c = for_reading(folder)?;
            census::confirm_all(&*c.transaction()?).map(|()| Some(Format::Second))
        }
        Ok((0, 0, 0, ..)) => Ok(None),
        Ok(_) => Err(StoreError::Unusable(file, "it belongs to another program".to_owned())),
    }
}

/// SQLite reads a last page that is partly missing as zeros, and a file of one byte as empty. With
/// a log, the page may only be on its way from there.
fn is_cut_short(file: &Path, page: i64) -> bool {
    let length = |file: &Path| file.metadata().map_or(0, |metadata| metadata.len());
    let has_log = || length(&file.with_extension("db-wal")) > 0;
    !has_log() && !length(file).is_multiple_of(page.cast_unsigned()) && !has_log()
}

pub(super) fn for_writing(folder: &Path) -> Result<Connection, StoreError> {
    let format = if super::exists(folder) { check(folder)? } else { None };
    let mut connection = Connection::open(super::file(folder))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // There is about one transaction a second, so every one can be synced.
    connection.execute_batch(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;",
    )?;
    connection.set_prepared_statement_cache_capacity(32);
    match format {
        None => migrate::from_nothing(&mut connection)?,
        Some(Format::First) => migrate::from_format1(&mut connection)?,
        Some(Format::Second) => {}
    }
    Ok(connection)
}
