//! Writing: groups of changes, each group one synced transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::status::Progress;
use rusqlite::{Connection, Params, Transaction, params};
use serde::Serialize;
use serde_json::json;

use super::blob::{checksum, encode, to_json};
use super::{Block, FailureRecord, PartialScores, RunKey, RunRecord, StoreError, reserve};
use crate::evolution::Checkpoint;

/// A change to one experiment.
pub(crate) enum Change {
    Create {
        key: Option<String>,
        source: Source,
        plan: Arc<Plan>,
    },
    Progress(Progress),
    Plan(Arc<Plan>),
    Run {
        run: RunKey,
        record: Vec<u8>,
        population: Vec<u8>,
    },
    /// None removes them.
    PartialScores {
        run: RunKey,
        scores: Option<PartialScores>,
    },
    Block {
        run: RunKey,
        kind: Block,
        generation: u64,
        block: Vec<u8>,
    },
    Failure {
        run: RunKey,
        failure: FailureRecord,
    },
    Delete,
}

impl Change {
    pub(crate) fn run(run: RunKey, record: &RunRecord, checkpoint: &Checkpoint) -> Self {
        let population =
            encode(&(serde_bytes::Bytes::new(&checkpoint.genomes), &checkpoint.fitness));
        Self::Run { run, record: encode(record), population }
    }

    pub(crate) fn block<T: Serialize>(
        run: RunKey,
        kind: Block,
        generation: u64,
        items: &[T],
    ) -> Self {
        Self::Block { run, kind, generation, block: encode(&items) }
    }

    /// About how much memory it holds.
    pub(crate) fn bytes(&self) -> usize {
        let blobs = match self {
            Self::Run { record, population, .. } => record.len() + population.len(),
            Self::Block { block, .. } => block.len(),
            _ => 0,
        };
        size_of::<Self>() + blobs
    }
}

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
        let mut write = || {
            let transaction = self.connection.transaction()?;
            for (experiment, change) in changes {
                apply(&transaction, experiment.cast_signed(), change)?;
            }
            Ok(transaction.commit()?)
        };
        match changes {
            [(_, Change::Delete)] => reserve::spend_on(&self.folder, write),
            _ => write(),
        }
    }
}

fn apply(transaction: &Transaction<'_>, id: i64, change: &Change) -> rusqlite::Result<()> {
    match change {
        Change::Create { key, source, plan } => {
            let submitted = json!({ "label": source.label, "text": source.text, "overrides": source.overrides });
            execute(transaction, "INSERT INTO experiments VALUES (?, ?, '')", (id, key))?;
            execute(
                transaction,
                "INSERT INTO plans VALUES (?, ?, ?)",
                (id, to_json(&submitted), to_json(plan)),
            )?;
            source.files.iter().try_for_each(|(name, content)| {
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
        Change::Plan(plan) => execute(
            transaction,
            "UPDATE plans SET plan = ? WHERE experiment = ?",
            (to_json(plan), id),
        ),
        Change::Run { run, record, population } => execute(
            transaction,
            "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET record = ?4, population = ?5",
            (id, run.variant, run.seed.cast_signed(), record, population),
        ),
        Change::PartialScores { run, scores: Some(scores) } => execute(
            transaction,
            "REPLACE INTO partial_scores VALUES (?, ?, ?, ?)",
            (id, run.variant, run.seed.cast_signed(), encode(scores)),
        ),
        Change::PartialScores { run, scores: None } => execute(
            transaction,
            "DELETE FROM partial_scores WHERE experiment = ? AND variant = ? AND seed = ?",
            (id, run.variant, run.seed.cast_signed()),
        ),
        Change::Block { run, kind, generation, block } => execute(
            transaction,
            "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
            (id, *kind as u8, run.variant, run.seed.cast_signed(), generation.cast_signed(), block),
        ),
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
        Change::Delete => {
            for table in ["plans", "files", "runs", "partial_scores", "blocks", "failures"] {
                execute(transaction, &format!("DELETE FROM {table} WHERE experiment = ?"), [id])?;
            }
            execute(transaction, "DELETE FROM experiments WHERE id = ?", [id])
        }
    }
}

fn execute(transaction: &Transaction<'_>, sql: &str, params: impl Params) -> rusqlite::Result<()> {
    transaction.prepare_cached(sql)?.execute(params).map(drop)
}
