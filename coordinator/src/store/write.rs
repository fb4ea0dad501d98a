//! Writing: groups of changes, each group one synced transaction.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, Transaction, params};
use serde_bytes::Bytes;

use super::blob::{checksum, encode, to_json};
use super::{Block, Change, FailureRecord, RunKey, StoreError, format1, reserve};

pub(crate) struct Writer {
    connection: Connection,
    folder: PathBuf,
}

impl Writer {
    /// Makes or migrates the store. The caller owns the folder.
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        let connection = super::open::for_writing(folder)?;
        reserve::keep(folder);
        Ok(Self { connection, folder: folder.to_owned() })
    }

    /// Makes the store refuse to grow beyond `bytes`, as a full disk does.
    pub(crate) fn limit(&self, bytes: u64) -> Result<(), StoreError> {
        let page: i64 = self.connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        Ok(self.connection.pragma_update(
            None,
            "max_page_count",
            (bytes.div_ceil(page.cast_unsigned())).clamp(1, u64::from(u32::MAX - 1)).cast_signed(),
        )?)
    }

    /// All or nothing.
    pub(crate) fn commit(&mut self, changes: &[(u64, Change)]) -> Result<(), StoreError> {
        let mut write = || transact(&mut self.connection, changes);
        match changes {
            [(_, Change::Delete)] => reserve::spend_on(&self.folder, write),
            _ => write(),
        }
    }
}

pub(super) fn transact(
    connection: &mut Connection,
    changes: &[(u64, Change)],
) -> Result<(), StoreError> {
    let transaction = connection.transaction()?;
    for (experiment, change) in changes {
        apply(&transaction, experiment.cast_signed(), change)?;
    }
    Ok(transaction.commit()?)
}

fn apply(transaction: &Transaction<'_>, id: i64, change: &Change) -> rusqlite::Result<()> {
    match change {
        Change::Create { key, submitted } => {
            execute(transaction, "INSERT INTO experiments VALUES (?, ?, '')", (id, key))?;
            execute(
                transaction,
                "INSERT INTO plans VALUES (?, ?, ?)",
                (id, &submitted.source_json, &submitted.plan.json),
            )?;
            submitted.files.iter().try_for_each(|(name, content)| {
                execute(
                    transaction,
                    "INSERT INTO files VALUES (?, ?, ?, ?)",
                    (id, name, &**content, checksum(content)),
                )
            })
        }
        Change::Progress(progress) => execute(
            transaction,
            "UPDATE experiments SET progress = ? WHERE id = ?",
            (to_json(progress), id),
        ),
        Change::Plan(plan) => {
            execute(transaction, "UPDATE plans SET plan = ? WHERE experiment = ?", (&plan.json, id))
        }
        Change::Run { run, record, population, parts } => {
            let (variant, seed) = (run.variant, run.seed.cast_signed());
            let record = encode(&format1::RunRecord::from(record));
            let population = encode(&format1::Population::from(population));
            execute(
                transaction,
                "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET record = ?4, population = ?5",
                (id, variant, seed, record, population),
            )?;
            parts.iter().try_for_each(|(number, part)| {
                execute(
                    transaction,
                    "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
                    (id, Block::Part as u8, variant, seed, number, encode(&Bytes::new(part))),
                )
            })
        }
        Change::PartialScores { run, scores: Some(scores) } => execute(
            transaction,
            "REPLACE INTO partial_scores VALUES (?, ?, ?, ?)",
            (
                id,
                run.variant,
                run.seed.cast_signed(),
                encode(&format1::PartialScores::from(scores)),
            ),
        ),
        Change::PartialScores { run, scores: None } => execute(
            transaction,
            "DELETE FROM partial_scores WHERE experiment = ? AND variant = ? AND seed = ?",
            (id, run.variant, run.seed.cast_signed()),
        ),
        Change::History { run, first, rows } => {
            let block = encode(&Vec::from_iter(rows.iter().map(format1::Generation::from)));
            insert_block(transaction, (id, *run, Block::History), *first, block)
        }
        Change::Individuals { run, kept, generations } => {
            let Some(first) = generations.first() else { return Ok(()) };
            let block = encode(&Vec::from_iter(generations.iter().map(format1::Individuals::from)));
            insert_block(transaction, (id, *run, (*kept).into()), first.generation, block)
        }
        Change::Failure {
            run,
            failure: FailureRecord { generation, position, genome, message },
        } => execute(
            transaction,
            "REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![
                id,
                run.variant,
                run.seed.cast_signed(),
                generation.cast_signed(),
                position,
                to_json(genome),
                message
            ],
        ),
        Change::Witnesses { .. } | Change::Rewind { .. } => Ok(()),
        Change::Delete => {
            for table in ["plans", "files", "runs", "partial_scores", "blocks", "failures"] {
                execute(transaction, &format!("DELETE FROM {table} WHERE experiment = ?"), [id])?;
            }
            execute(transaction, "DELETE FROM experiments WHERE id = ?", [id])
        }
    }
}

/// A block of generations is written once, so a second is a fault that must not pass.
fn insert_block(
    transaction: &Transaction<'_>,
    (id, run, kind): (i64, RunKey, Block),
    generation: u64,
    block: Vec<u8>,
) -> rusqlite::Result<()> {
    execute(
        transaction,
        "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
        (id, kind as u8, run.variant, run.seed.cast_signed(), generation.cast_signed(), block),
    )
}

fn execute(transaction: &Transaction<'_>, sql: &str, params: impl Params) -> rusqlite::Result<()> {
    transaction.prepare_cached(sql)?.execute(params).map(drop)
}
