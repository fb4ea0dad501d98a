//! Reading. A reader never blocks the writer.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use evoherd_search::{Generation, Parts, Population};
use evoherd_shared::experiment::Plan;
use evoherd_shared::files::Files;
use evoherd_shared::status::Progress;
use rusqlite::{Connection, Params, Row};

use super::blob::{checksum, decode, from_json};
use super::{
    Block, FailureRecord, Individuals, Kept, PartialScores, RunKey, RunRecord, StoreError, format1,
};

pub(crate) struct Reader(pub(super) Connection);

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

    /// The key that each experiment was submitted under, if it had one.
    pub(crate) fn keys(&self) -> Result<Vec<(String, u64)>, StoreError> {
        self.all("SELECT key, id FROM experiments WHERE key IS NOT NULL", [], |row| {
            Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned()))
        })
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
        for name in self.file_sizes(id)?.into_keys() {
            let content = self.file(id, &name)?;
            files.insert(name, content);
        }
        Ok(files)
    }

    pub(crate) fn file_sizes(&self, id: u64) -> Result<BTreeMap<String, usize>, StoreError> {
        let query = "SELECT name, length(content) FROM files WHERE experiment = ?";
        let size = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize));
        Ok(self.all(query, [id.cast_signed()], size)?.into_iter().collect())
    }

    pub(crate) fn file(&self, id: u64, name: &str) -> Result<Arc<[u8]>, StoreError> {
        let query = "SELECT content, checksum FROM files WHERE experiment = ? AND name = ?";
        let mut found = self.all(query, (id.cast_signed(), name), |row| {
            let content = blob(row, 0)?;
            if checksum(content) != row.get::<_, i64>(1)? {
                return Err(StoreError::Damaged(format!("{name} does not match its checksum")));
            }
            Ok(content.into())
        })?;
        found.pop().ok_or_else(|| StoreError::Damaged(format!("it lacks the file {name}")))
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
            visit(key(row)?, record(blob(row, 2)?)?);
            Ok(ControlFlow::Continue(()))
        })
    }

    /// A run that has not started has an empty record.
    pub(crate) fn run(&self, id: u64, run: RunKey) -> Result<RunRecord, StoreError> {
        Ok(self.of_run("SELECT record FROM runs", id, run, record)?.unwrap_or_default())
    }

    /// The last generation that the run scored.
    pub(crate) fn population(&self, id: u64, run: RunKey) -> Result<Population, StoreError> {
        let read = |blob: &[u8]| decode::<format1::Population<'_>>(blob).map(Into::into);
        Ok(self.of_run("SELECT population FROM runs", id, run, read)?.unwrap_or_default())
    }

    pub(crate) fn witnesses(
        &self,
        _id: u64,
        _problem: u32,
    ) -> Result<Vec<super::Witness>, StoreError> {
        Ok(Vec::new())
    }

    /// The state of the run's method.
    pub(crate) fn parts(&self, id: u64, run: RunKey) -> Result<Parts, StoreError> {
        let mut parts = Parts::new();
        self.each_block((id, run, Block::Part), 0, |number, block| {
            parts.insert(number as u32, decode::<&[u8]>(block)?.to_vec());
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(parts)
    }

    pub(crate) fn partial_scores(
        &self,
        id: u64,
        run: RunKey,
    ) -> Result<Option<PartialScores>, StoreError> {
        let read = |blob: &[u8]| decode::<format1::PartialScores>(blob)?.try_into();
        self.of_run("SELECT scores FROM partial_scores", id, run, read)
    }

    /// Visits a run's history in order, a block at a time, from the block that holds generation
    /// `from`. `visit` also gets the block's first generation.
    pub(crate) fn each_history_block(
        &self,
        id: u64,
        run: RunKey,
        from: u64,
        mut visit: impl FnMut(u64, Vec<Generation>) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.each_block((id, run, Block::History), from, |first, block| {
            let rows: Vec<format1::Generation> = decode(block)?;
            Ok(visit(first, rows.into_iter().map(Into::into).collect()))
        })
    }

    /// Visits the generations that a run has kept, in order, from some way before `from`.
    pub(crate) fn each_kept(
        &self,
        (id, run, kept): (u64, RunKey, Kept),
        from: u64,
        mut visit: impl FnMut(Individuals) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.each_block((id, run, kept.into()), from, |_, block| {
            let generations: Vec<format1::Individuals<'_>> = decode(block)?;
            Ok(generations.into_iter().try_for_each(|individuals| visit(individuals.into())))
        })
    }

    /// Visits a run's blocks of one kind in order, from the one that holds generation `from`.
    /// `visit` also gets the block's first generation.
    fn each_block(
        &self,
        (id, run, kind): (u64, RunKey, Block),
        from: u64,
        mut visit: impl FnMut(u64, &[u8]) -> Result<ControlFlow<()>, StoreError>,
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
        self.each(&query, params, |row| visit(row.get::<_, i64>(0)?.cast_unsigned(), blob(row, 1)?))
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

    fn of_run<T>(
        &self,
        select: &str,
        id: u64,
        run: RunKey,
        read: impl Fn(&[u8]) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        let query = format!("{select} WHERE experiment = ? AND variant = ? AND seed = ?");
        Ok(self
            .all(&query, (id.cast_signed(), run.variant, run.seed.cast_signed()), |row| {
                read(blob(row, 0)?)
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

fn record(blob: &[u8]) -> Result<RunRecord, StoreError> {
    decode::<format1::RunRecord>(blob).map(Into::into)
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
