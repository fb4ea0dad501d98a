//! Writing: groups of changes, each group one synced transaction.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, TransactionBehavior};
use serde::{Serialize, Serializer};
use serde_bytes::Bytes;

use super::format2::{Edit, Key, Kind, layout};
use super::json::to_json;
use super::{
    Change, FailureRecord, RunKey, SavedRun, StoreError, Submitted, connect, open, reserve,
};

/// SQLite's own number of pages in the log at which it is folded into the store.
const CHECKPOINT_PAGES: u64 = 1000;
/// The log is folded sooner than that between two groups, once this much has been written.
const BYTES_BEFORE_FOLD: usize = 1 << 20;

pub(crate) struct Writer {
    connection: Connection,
    folder: PathBuf,
    limit: Option<u64>,
    /// About how much has been written since [`Writer::fold_log`] last did anything.
    unfolded_bytes: usize,
}

impl Writer {
    /// Makes or migrates the store. The caller owns the folder.
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        let connection = open::for_writing(folder)?;
        reserve::keep(folder);
        Ok(Self { connection, folder: folder.to_owned(), limit: None, unfolded_bytes: 0 })
    }

    /// Makes the store refuse to grow beyond `bytes`, as a full disk does, and its log likewise.
    pub(crate) fn limit(&mut self, bytes: u64) -> Result<(), StoreError> {
        let page: u32 = self.connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        let pages = bytes.div_ceil(page.into()).clamp(1, u64::from(u32::MAX - 1));
        // The log's usual length leaves it room to grow while a download is being made.
        for (pragma, value) in [
            ("max_page_count", pages),
            ("wal_autocheckpoint", pages.div_ceil(4).min(CHECKPOINT_PAGES)),
            ("journal_size_limit", (bytes / 4).min(connect::LOG_BYTES_KEPT)),
        ] {
            self.connection.pragma_update(None, pragma, value.cast_signed())?;
        }
        self.limit = Some(bytes);
        Ok(())
    }

    /// All or nothing. Each change is freed as soon as it is written.
    pub(crate) fn commit(&mut self, changes: Vec<(u64, Change)>) -> Result<(), StoreError> {
        self.unfolded_bytes += changes.iter().map(|(_, change)| change.bytes()).sum::<usize>();
        let result = if let [(_, Change::Delete)] = changes[..] {
            reserve::spend_on(&self.folder, || transact(&mut self.connection, &changes))
        } else {
            self.make_room_in_log(&changes).and_then(|()| transact(&mut self.connection, changes))
        };
        result.map_err(|error| match error {
            StoreError::Sqlite(error) if open::is_locked(&error) => {
                StoreError::Locked(super::file(&self.folder))
            }
            error => error,
        })
    }

    /// Copies the log into the store while nobody waits, so that closing has little left to do.
    pub(crate) fn fold_log(&mut self) {
        if self.unfolded_bytes >= BYTES_BEFORE_FOLD {
            self.unfolded_bytes = 0;
            // All is safe in the log, and a fault of the disk shows in the next commit.
            let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }

    /// Empties a log that these changes would take past the limit. It waits for readers, but not
    /// for long.
    fn make_room_in_log(&self, changes: &[(u64, Change)]) -> Result<(), StoreError> {
        let Some(limit) = self.limit else { return Ok(()) };
        let coming: usize = changes.iter().map(|(_, change)| change.bytes()).sum();
        // Pages are written whole, and so are those of the index.
        let (log, coming) = (super::log_bytes(&self.folder), 2 * coming as u64 + limit / 8);
        if log == 0 || log.saturating_add(coming) <= limit {
            return Ok(());
        }
        let is_held: bool =
            self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_held { Err(StoreError::LogFull) } else { Ok(()) }
    }
}

pub(super) fn transact(
    connection: &mut Connection,
    changes: impl IntoIterator<Item: Borrow<(u64, Change)>>,
) -> Result<(), StoreError> {
    // Only a transaction that starts as a writer waits for another program's lock.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut edit = Edit::new(&transaction);
    // History goes last, so that runs' records lie together and a summary reads few pages.
    let mut history = Vec::new();
    for each in changes {
        match each.borrow() {
            (_, Change::History { .. }) => history.push(each),
            (id, change) => {
                if matches!(change, Change::Rewind { .. } | Change::Delete) {
                    apply_all(&mut edit, history.drain(..))?;
                }
                apply(&mut edit, *id, change)?;
            }
        }
    }
    apply_all(&mut edit, history.into_iter())?;
    edit.finish()?;
    Ok(transaction.commit()?)
}

fn apply_all(
    edit: &mut Edit<'_>,
    mut changes: impl Iterator<Item: Borrow<(u64, Change)>>,
) -> Result<(), StoreError> {
    changes.try_for_each(|each| apply(edit, each.borrow().0, &each.borrow().1))
}

fn apply(edit: &mut Edit<'_>, id: u64, change: &Change) -> Result<(), StoreError> {
    let of_run = |kind, run: &RunKey| Key::of_run(kind, id, *run);
    match change {
        Change::Create { key, submitted } => create(edit, id, key.as_deref(), submitted),
        // A note may follow its experiment's deletion, or a submission that the disk refused.
        Change::Progress(_) if !edit.has_experiment(id)? => Ok(()),
        Change::Progress(progress) => {
            edit.replace(Key::new(Kind::Progress, id), &to_json(progress))
        }
        Change::Plan(plan) => edit.replace(Key::new(Kind::Plan, id), &plan.json),
        Change::Run(saved) => {
            let SavedRun { run, record, population, solutions, parts } = &**saved;
            edit.replace(of_run(Kind::Record, run), &layout::RunRecord::from(record))?;
            let (solutions, population) = (solutions.into(), population.into());
            let checkpoint = layout::Checkpoint { solutions, population };
            edit.replace(of_run(Kind::Population, run), &checkpoint)?;
            parts.iter().try_for_each(|(number, part)| {
                edit.replace(of_run(Kind::Part, run).numbered((*number).into()), &Bytes::new(part))
            })
        }
        Change::PartialScores { run, scores: Some(scores) } => {
            edit.replace(of_run(Kind::PartialScores, run), &layout::PartialScores::from(scores))
        }
        Change::PartialScores { run, scores: None } => {
            edit.remove_from(of_run(Kind::PartialScores, run))
        }
        Change::History { run, first, rows } => {
            let block = Converted(rows, layout::Generation::from);
            edit.insert(of_run(Kind::History, run).numbered(*first), &block)
        }
        Change::Individuals { run, kept, generations } => {
            let Some(first) = generations.first() else { return Ok(()) };
            let key = of_run((*kept).into(), run).numbered(first.generation);
            edit.insert(key, &Converted(generations, layout::Individuals::from))
        }
        Change::Failure { run, failure } => {
            let FailureRecord { generation, position, genome, message } = failure;
            let key =
                Key { number: *generation, position: *position, ..of_run(Kind::Failure, run) };
            edit.replace(key, &layout::Failure { genome: &to_json(genome), message })
        }
        Change::Witnesses { problem, witnesses } => {
            let key = Key::new(Kind::Witnesses, id).numbered((*problem).into());
            edit.replace(key, &Converted(witnesses, layout::Witness::from))
        }
        Change::Rewind { run, generation } => {
            for kind in Kind::BLOCKS.into_iter().chain([Kind::Failure]) {
                edit.remove_from(of_run(kind, run).numbered(*generation))?;
            }
            if *generation == 0 {
                edit.remove_from(of_run(Kind::Part, run))?;
            }
            edit.remove_from(of_run(Kind::PartialScores, run))
        }
        Change::Delete => edit.remove_experiment(id),
    }
}

fn create(
    edit: &mut Edit<'_>,
    id: u64,
    key: Option<&str>,
    submitted: &Submitted,
) -> Result<(), StoreError> {
    edit.add_experiment(id)?;
    edit.insert(Key::new(Kind::SubmissionKey, id), &key)?;
    edit.insert(Key::new(Kind::Source, id), &submitted.source_json)?;
    edit.insert(Key::new(Kind::Plan, id), &submitted.plan.json)?;
    for (number, (name, content)) in (0..).zip(submitted.files.iter()) {
        edit.insert(Key::new(Kind::FileName, id).numbered(number), &(name, content.len() as u64))?;
        edit.insert(Key::new(Kind::File, id).numbered(number), &Bytes::new(content))?;
    }
    Ok(())
}

/// A list whose items are converted one at a time, as they are written.
struct Converted<'a, Own, Stored>(&'a [Own], fn(&'a Own) -> Stored);

impl<Own, Stored: Serialize> Serialize for Converted<'_, Own, Stored> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}
