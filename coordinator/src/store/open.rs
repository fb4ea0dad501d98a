//! Opening a store: making it, or checking it before anything is written and then migrating it.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, ErrorCode};

use super::format2::census;
use super::{StoreError, connect, log_bytes, migrate, reserve};

const APPLICATION_ID: i64 = 0x4556_4F48;
const UNFINISHED_FILE: &str = "evoherd.db.new";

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

/// Makes a store if the folder has none. It gets its name when it is whole, so a file of that name
/// that is not whole has been damaged. The caller owns the folder.
pub(crate) fn create(folder: &Path, is_private: bool) -> Result<(), StoreError> {
    let (file, unfinished) = (super::file(folder), folder.join(UNFINISHED_FILE));
    if super::exists(folder) {
        return Ok(());
    }
    let fault = |error| StoreError::Folder(file.clone(), error);
    let _ = std::fs::remove_file(&unfinished);
    let mode = if is_private { 0o600 } else { 0o644 };
    File::options().write(true).create_new(true).mode(mode).open(&unfinished).map_err(fault)?;
    let fill = || {
        let mut connection = connect::for_writing(&unfinished)?;
        // A file that is thrown away after a crash needs no journal on the disk.
        connection.execute_batch("PRAGMA journal_mode = MEMORY")?;
        migrate::from_nothing(&mut connection)?;
        Ok(connection.execute_batch("PRAGMA journal_mode = WAL")?)
    };
    fill().map_err(|error| explain(&file, error))?;
    std::fs::rename(&unfinished, &file).map_err(fault)?;
    // Some file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Refuses a file that is damaged, foreign or newer, through a connection that cannot change it.
/// Gives its format, unless the first release left it without tables.
pub(super) fn check(folder: &Path) -> Result<Option<Format>, StoreError> {
    let file = super::file(folder);
    // SQLite would take these for a new store, and delete the log.
    match file.metadata().map(|metadata| metadata.len()) {
        Ok(0 | 1) => Err(StoreError::Unusable(file, "it is cut short".to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound && log_bytes(folder) > 0 => {
            Err(StoreError::Unusable(file, "only its log is left".to_owned()))
        }
        Err(error) => Err(StoreError::Folder(file, error)),
        Ok(_) => reserve::spend_on(folder, || inspect(folder)).map_err(|error| match error {
            StoreError::Sqlite(error) if !is_locked(&error) && !reserve::is_the_disks(&error) => {
                StoreError::Unusable(file, error.to_string())
            }
            StoreError::Damaged(cause) => StoreError::Unusable(file, cause),
            error => explain(&file, error),
        }),
    }
}

fn inspect(folder: &Path) -> Result<Option<Format>, StoreError> {
    let (file, mut connection) = (super::file(folder), connect::for_reading(folder)?);
    let view = connection.transaction()?;
    let query =
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema), page_size
                 FROM pragma_user_version, pragma_application_id, pragma_page_size";
    let (number, application, tables, page): (i64, i64, i64, i64) =
        view.query_row(query, [], |row| row.try_into())?;
    let damaged = |cause: &str| Err(StoreError::Damaged(cause.replace('\n', " ")));
    let format = match (number, application, tables) {
        (3.., APPLICATION_ID, _) => return Err(StoreError::Newer(file, number)),
        _ if is_cut_short(folder, page) => return damaged("it is cut short"),
        (_, APPLICATION_ID, _) => Some(Format::of(&view)?),
        (0, 0, 0) => None,
        _ => return damaged("it belongs to another program"),
    };
    // Only the slower check compares indexes with their tables. Format 2's census does that too.
    let check = if format == Some(Format::First) { "integrity_check" } else { "quick_check" };
    let verdict: String = view.query_row(&format!("PRAGMA {check}(1)"), [], |row| row.get(0))?;
    if verdict != "ok" {
        return damaged(&verdict);
    }
    if format == Some(Format::Second) {
        census::confirm_all(&view)?;
    }
    Ok(format)
}

/// SQLite reads a last page that is partly missing as zeros. With a log, the page may only be on
/// its way from there.
fn is_cut_short(folder: &Path, page: i64) -> bool {
    let length = || super::file(folder).metadata().map_or(0, |metadata| metadata.len());
    let has_log = || log_bytes(folder) > 0;
    !has_log() && !length().is_multiple_of(page.cast_unsigned()) && !has_log()
}

/// Makes, checks and migrates. The caller owns the folder.
pub(super) fn for_writing(folder: &Path) -> Result<Connection, StoreError> {
    create(folder, false)?;
    let (file, format) = (super::file(folder), check(folder)?);
    let prepare = || {
        let mut connection = connect::for_writing(&file)?;
        // A backup from `VACUUM INTO` has no log.
        connection.execute_batch("PRAGMA journal_mode = WAL")?;
        match format {
            None => migrate::from_nothing(&mut connection)?,
            Some(Format::First) => migrate::from_format1(&mut connection, &file)?,
            Some(Format::Second) => {}
        }
        Ok(connection)
    };
    prepare().map_err(|error| explain(&file, error))
}

/// Names the cause of a fault that says nothing against what the file holds.
fn explain(file: &Path, error: StoreError) -> StoreError {
    match error {
        StoreError::Sqlite(error) if is_locked(&error) => StoreError::Locked(file.to_owned()),
        StoreError::Sqlite(error) if reserve::is_the_disks(&error) => {
            let cause = format!("{error}; the disk may be full, or you may lack permission");
            StoreError::Folder(file.to_owned(), io::Error::other(cause))
        }
        error => error,
    }
}

pub(super) fn is_locked(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}
