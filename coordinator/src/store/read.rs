//! Reading. A reader never blocks the writer.

use std::ops::ControlFlow;
use std::path::Path;

use evoherd_shared::experiment::Plan;
use evoherd_shared::files::Files;
use evoherd_shared::status::Progress;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::de::DeserializeOwned;

use super::blob::{checksum, decode, from_json};
use super::{Block, FailureRecord, PartialScores, RunKey, RunRecord, StoreError};
use crate::evolution::Checkpoint;

pub(crate) struct Reader(Connection);

impl Reader {
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        super::open::for_reading(folder).map(Self)
    }

    /// Refuses a store that is damaged or newer, and says whether it needs no migration.
    pub(crate) fn check(folder: &Path) -> Result<bool, StoreError> {
        super::open::check(folder)
    }

    /// From now on this reader sees the store as it is at its next read.
    pub(crate) fn freeze(&self) -> Result<(), StoreError> {
        Ok(self.0.execute_batch("BEGIN")?)
    }

    /// Oldest first.
    pub(crate) fn experiments(&self) -> Result<Vec<Progress>, StoreError> {
        self.all("SELECT progress FROM experiments ORDER BY id", [], |row| from_json(text(row, 0)?))
    }

    /// The highest id ever given.
    pub(crate) fn last_id(&self) -> Result<u64, StoreError> {
        let id: i64 =
            self.0.query_row("SELECT coalesce(max(seq), 0) FROM sqlite_sequence", [], |row| {
                row.get(0)
            })?;
        Ok(id.cast_unsigned())
    }

    pub(crate) fn submitted_as(&self, key: &str) -> Result<Option<u64>, StoreError> {
        let id = self
            .0
            .query_row("SELECT id FROM experiments WHERE key = ?", [key], |row| row.get(0))
            .optional()?;
        Ok(id.map(i64::cast_unsigned))
    }

    pub(crate) fn plan(&self, id: u64) -> Result<Option<Plan>, StoreError> {
        Ok(self
            .all("SELECT plan FROM plans WHERE experiment = ?", [id.cast_signed()], |row| {
                from_json(text(row, 0)?)
            })?
            .pop())
    }

    pub(crate) fn files(&self, id: u64) -> Result<Files, StoreError> {
        let mut files = Files::default();
        self.all(
            "SELECT name, content, checksum FROM files WHERE experiment = ?",
            [id.cast_signed()],
            |row| {
                let (name, content) = (text(row, 0)?, blob(row, 1)?);
                if checksum(content) != row.get::<_, i64>(2)? {
                    return Err(StoreError::Damaged(format!("{name} does not match its checksum")));
                }
                files.insert(name, content);
                Ok(())
            },
        )?;
        Ok(files)
    }

    /// Visits the runs that have started, in order.
    pub(crate) fn each_run(
        &self,
        id: u64,
        mut visit: impl FnMut(RunKey, RunRecord),
    ) -> Result<(), StoreError> {
        let query =
            "SELECT variant, seed, record FROM runs WHERE experiment = ? ORDER BY variant, seed";
        self.each(query, [id.cast_signed()], |row| {
            visit(key(row)?, decode(blob(row, 2)?)?);
            Ok(ControlFlow::Continue(()))
        })
    }

    /// A run that has not started has an empty record.
    pub(crate) fn run(&self, id: u64, run: RunKey) -> Result<RunRecord, StoreError> {
        Ok(self.of_run("SELECT record FROM runs", id, run)?.unwrap_or_default())
    }

    pub(crate) fn checkpoint(
        &self,
        id: u64,
        run: RunKey,
        record: &RunRecord,
    ) -> Result<Checkpoint, StoreError> {
        let (genomes, fitness): (serde_bytes::ByteBuf, _) =
            self.of_run("SELECT population FROM runs", id, run)?.unwrap_or_default();
        Ok(Checkpoint { tally: record.tally.clone(), genomes: genomes.into_vec(), fitness })
    }

    pub(crate) fn partial_scores(
        &self,
        id: u64,
        run: RunKey,
    ) -> Result<Option<PartialScores>, StoreError> {
        self.of_run("SELECT scores FROM partial_scores", id, run)
    }

    /// Visits a run's items of one kind in order, a block at a time, from the block that holds
    /// generation `from`. `visit` also gets the block's first generation.
    pub(crate) fn each_block<T: DeserializeOwned>(
        &self,
        (id, run, kind): (u64, RunKey, Block),
        from: u64,
        mut visit: impl FnMut(u64, Vec<T>) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        const RUN: &str =
            "FROM blocks WHERE experiment = ?1 AND kind = ?2 AND variant = ?3 AND seed = ?4";
        let start = format!("SELECT coalesce(max(generation), 0) {RUN} AND generation <= ?5");
        let query = format!(
            "SELECT generation, block {RUN} AND generation >= ({start}) ORDER BY generation"
        );
        let params = (
            id.cast_signed(),
            kind as u8,
            run.variant,
            run.seed.cast_signed(),
            i64::try_from(from).unwrap_or(i64::MAX),
        );
        self.each(&query, params, |row| {
            Ok(visit(row.get::<_, i64>(0)?.cast_unsigned(), decode(blob(row, 1)?)?))
        })
    }

    /// The first `most` failed evaluations, in the order of runs.
    pub(crate) fn failures(
        &self,
        id: u64,
        most: u32,
    ) -> Result<Vec<(RunKey, FailureRecord)>, StoreError> {
        let query = "SELECT variant, seed, generation, position, genome, message FROM failures WHERE experiment = ?
                     ORDER BY variant, seed, generation, position LIMIT ?";
        self.all(query, (id.cast_signed(), most), |row| {
            let (generation, position) = (row.get::<_, i64>(2)?.cast_unsigned(), row.get(3)?);
            Ok((
                key(row)?,
                FailureRecord {
                    generation,
                    position,
                    genome: from_json(text(row, 4)?)?,
                    message: row.get(5)?,
                },
            ))
        })
    }

    fn of_run<T: DeserializeOwned>(
        &self,
        select: &str,
        id: u64,
        run: RunKey,
    ) -> Result<Option<T>, StoreError> {
        let query = format!("{select} WHERE experiment = ? AND variant = ? AND seed = ?");
        Ok(self
            .all(&query, (id.cast_signed(), run.variant, run.seed.cast_signed()), |row| {
                decode(blob(row, 0)?)
            })?
            .pop())
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut all = Vec::new();
        self.each(query, params, |row| {
            all.push(read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    fn each(
        &self,
        query: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>, StoreError>,
    ) -> Result<(), StoreError> {
        let mut statement = self.0.prepare_cached(query)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)?.is_continue()
        {}
        Ok(())
    }
}

fn key(row: &Row<'_>) -> rusqlite::Result<RunKey> {
    Ok(RunKey { variant: row.get(0)?, seed: row.get::<_, i64>(1)?.cast_unsigned() })
}

fn text<'a>(row: &'a Row<'_>, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn blob<'a>(row: &'a Row<'_>, column: usize) -> rusqlite::Result<&'a [u8]> {
    Ok(row.get_ref(column)?.as_blob()?)
}
