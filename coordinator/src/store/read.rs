//! Reading a store of any format. A reader never blocks the writer.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use evoherd_search::{Generation, Parts, Population, Solutions};
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::files::Files;
use evoherd_shared::status::Progress;
use rusqlite::Connection;

use super::format2::{self, Key, Kind, Scope, census, decode, lacks, layout};
use super::json::from_json;
use super::open::{self, Format};
use super::{
    FailureRecord, Individuals, Kept, PartialScores, RunKey, RunRecord, StoreError, Witness,
    connect, format1,
};

type Flow = Result<ControlFlow<()>, StoreError>;

pub(crate) struct Reader {
    pub(super) connection: Connection,
    /// It is known while a view is open. Between views, another process may migrate the store.
    format: Cell<Option<Format>>,
}

impl Reader {
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        connect::for_reading(folder).map(Self::new)
    }

    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, format: Cell::new(None) }
    }

    /// Refuses a store that is damaged, foreign or newer.
    pub(crate) fn check(folder: &Path) -> Result<(), StoreError> {
        open::check(folder).map(drop)
    }

    /// From now on this reader sees the store as it is at this moment.
    pub(crate) fn freeze(&self) -> Result<(), StoreError> {
        self.open_view().map(drop)
    }

    /// Oldest first.
    pub(crate) fn experiments(&self) -> Result<Vec<Progress>, StoreError> {
        self.of_each_experiment(Kind::Progress, |key, bytes| from_json(key, decode(key, bytes)?))
    }

    /// The highest id ever given.
    pub(crate) fn last_id(&self) -> Result<u64, StoreError> {
        Ok(self.root()?.last_id)
    }

    /// The key that each experiment was submitted under, if it had one.
    pub(crate) fn keys(&self) -> Result<Vec<(String, u64)>, StoreError> {
        let keys = self.of_each_experiment(Kind::SubmissionKey, |key, bytes| {
            Ok(decode::<Option<String>>(key, bytes)?.map(|given| (given, key.experiment)))
        })?;
        Ok(keys.into_iter().flatten().collect())
    }

    /// All reading of an experiment starts here, so this also confirms that it has lost no run,
    /// file or other value. Its blocks, which may be millions, are confirmed apart.
    pub(crate) fn plan(&self, id: u64) -> Result<Option<Plan>, StoreError> {
        self.confirm(id, Kind::COUNTED.into_iter().filter(|kind| !Kind::BLOCKS.contains(kind)))?;
        self.get(Key::new(Kind::Plan, id), |key, bytes| from_json(key, decode(key, bytes)?))
    }

    /// What was submitted, with its files.
    pub(crate) fn source(&self, id: u64) -> Result<Option<Source>, StoreError> {
        #[derive(serde::Deserialize)]
        struct Text {
            label: String,
            text: String,
            overrides: Vec<String>,
        }
        let read = |key, bytes: &[u8]| from_json(key, decode(key, bytes)?);
        let Some(Text { label, text, overrides }) = self.get(Key::new(Kind::Source, id), read)?
        else {
            return Ok(None);
        };
        Ok(Some(Source { label, text, overrides, files: self.files(id)? }))
    }

    /// About how long the plan's text is, without reading it.
    pub(crate) fn plan_bytes(&self, id: u64) -> Result<u64, StoreError> {
        self.in_view(|format| match format {
            Format::First => format1::plan_bytes(&self.connection, id),
            Format::Second => format2::stored_bytes(&self.connection, Key::new(Kind::Plan, id)),
        })
    }

    /// Fails if a block of the experiment's history has gone.
    pub(crate) fn confirm_history(&self, id: u64) -> Result<(), StoreError> {
        self.confirm(id, [Kind::History])
    }

    /// Fails if a block of the individuals that the experiment kept has gone.
    pub(crate) fn confirm_kept(&self, id: u64, kept: Kept) -> Result<(), StoreError> {
        self.confirm(id, [kept.into()])
    }

    pub(crate) fn files(&self, id: u64) -> Result<Files, StoreError> {
        let mut files = Files::default();
        for (number, name, _) in self.file_list(id)? {
            files.insert(name, self.numbered_file(id, number)?);
        }
        Ok(files)
    }

    pub(crate) fn file_sizes(&self, id: u64) -> Result<BTreeMap<String, usize>, StoreError> {
        Ok(self.file_list(id)?.into_iter().map(|(_, name, size)| (name, size)).collect())
    }

    pub(crate) fn file(&self, id: u64, name: &str) -> Result<Arc<[u8]>, StoreError> {
        let listed = self.file_list(id)?.into_iter().find(|(_, own, _)| own == name);
        let missing = || StoreError::Damaged(format!("it lacks the file {name}"));
        self.numbered_file(id, listed.ok_or_else(missing)?.0)
    }

    /// Visits the runs that have started, in order.
    pub(crate) fn each_run(
        &self,
        id: u64,
        mut visit: impl FnMut(RunKey, RunRecord),
    ) -> Result<(), StoreError> {
        self.scan(&Scope::Experiment(Kind::Record, id), |key, bytes| {
            visit(key.run, record(key, bytes)?);
            Ok(ControlFlow::Continue(()))
        })
    }

    /// A run that has not started has an empty record.
    pub(crate) fn run(&self, id: u64, run: RunKey) -> Result<RunRecord, StoreError> {
        Ok(self.get(Key::of_run(Kind::Record, id, run), record)?.unwrap_or_default())
    }

    /// The last generation that the run scored.
    pub(crate) fn population(&self, id: u64, run: RunKey) -> Result<Population, StoreError> {
        let found = self.get(Key::of_run(Kind::Population, id, run), |key, bytes| {
            decode::<layout::Checkpoint<'_>>(key, bytes)?.population.try_into()
        })?;
        Ok(found.unwrap_or_default())
    }

    /// What the run hands in. The first release kept none.
    pub(crate) fn solutions(&self, id: u64, run: RunKey) -> Result<Solutions, StoreError> {
        let found = self.get(Key::of_run(Kind::Population, id, run), |key, bytes| {
            decode::<layout::Solutions<'_>>(key, bytes)?.try_into()
        })?;
        Ok(found.unwrap_or_default())
    }

    /// Those of the plan's problem with this index.
    pub(crate) fn witnesses(&self, id: u64, problem: u32) -> Result<Vec<Witness>, StoreError> {
        let found =
            self.get(Key::new(Kind::Witnesses, id).numbered(problem.into()), |key, bytes| {
                let stored: Vec<layout::Witness<'_>> = decode(key, bytes)?;
                stored.into_iter().map(TryInto::try_into).collect()
            })?;
        Ok(found.unwrap_or_default())
    }

    /// The state of the run's method.
    pub(crate) fn parts(&self, id: u64, run: RunKey) -> Result<Parts, StoreError> {
        let scope = Scope::starting_at(Key::of_run(Kind::Part, id, run));
        let parts = self.all(&scope, |key, bytes| {
            Ok((key.number as u32, decode::<&[u8]>(key, bytes)?.to_vec()))
        })?;
        Ok(parts.into_iter().collect())
    }

    pub(crate) fn partial_scores(
        &self,
        id: u64,
        run: RunKey,
    ) -> Result<Option<PartialScores>, StoreError> {
        self.get(Key::of_run(Kind::PartialScores, id, run), |key, bytes| {
            decode::<layout::PartialScores<'_>>(key, bytes)?.try_into()
        })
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
        self.each_block(Key::of_run(Kind::History, id, run).numbered(from), |key, bytes| {
            let rows: Vec<layout::Generation<'_>> = decode(key, bytes)?;
            Ok(visit(key.number, rows.into_iter().map(Into::into).collect()))
        })
    }

    /// Visits the generations that a run has kept, in order, from some way before `from`.
    pub(crate) fn each_kept(
        &self,
        (id, run, kept): (u64, RunKey, Kept),
        from: u64,
        mut visit: impl FnMut(Individuals) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.each_block(Key::of_run(kept.into(), id, run).numbered(from), |key, bytes| {
            for individuals in decode::<Vec<layout::Individuals<'_>>>(key, bytes)? {
                if visit(individuals.try_into()?).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The first `most` failed evaluations, in the order of runs.
    pub(crate) fn failures(
        &self,
        id: u64,
        most: u32,
    ) -> Result<Vec<(RunKey, FailureRecord)>, StoreError> {
        self.failures_in(&Scope::Experiment(Kind::Failure, id), most)
    }

    pub(crate) fn failures_of_run(
        &self,
        (id, run): (u64, RunKey),
        most: u32,
    ) -> Result<Vec<(RunKey, FailureRecord)>, StoreError> {
        let generations = 0..=i64::MAX as u64;
        self.failures_in(&Scope::Numbers(Key::of_run(Kind::Failure, id, run), generations), most)
    }

    fn failures_in(
        &self,
        scope: &Scope,
        most: u32,
    ) -> Result<Vec<(RunKey, FailureRecord)>, StoreError> {
        let mut failures = Vec::new();
        self.scan(scope, |key, bytes| {
            if failures.len() == most as usize {
                return Ok(ControlFlow::Break(()));
            }
            let layout::Failure { genome, message } = decode(key, bytes)?;
            let (genome, message) = (from_json(key, genome)?, message.to_owned());
            let (generation, position) = (key.number, key.position);
            failures.push((key.run, FailureRecord { generation, position, genome, message }));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(failures)
    }

    /// Does `read` in one view of the store: the one that is open, or else one of its own.
    fn in_view<T>(
        &self,
        read: impl FnOnce(Format) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if let Some(format) = self.format.get() {
            return read(format);
        }
        let result = self.open_view().and_then(read);
        self.format.set(None);
        if !self.connection.is_autocommit() {
            self.connection.prepare_cached("ROLLBACK")?.execute([])?;
        }
        result
    }

    fn open_view(&self) -> Result<Format, StoreError> {
        self.connection.prepare_cached("BEGIN")?.execute([])?;
        let format = Format::of(&self.connection)?;
        self.format.set(Some(format));
        Ok(format)
    }

    fn root(&self) -> Result<layout::Root, StoreError> {
        self.in_view(|format| match format {
            Format::First => format1::root(&self.connection),
            Format::Second => census::root(&self.connection),
        })
    }

    fn confirm(&self, id: u64, kinds: impl IntoIterator<Item = Kind>) -> Result<(), StoreError> {
        self.in_view(|format| match format {
            // It keeps no account of its rows.
            Format::First => Ok(()),
            Format::Second => census::confirm(&self.connection, id, kinds),
        })
    }

    /// Reads a kind of which every experiment has one value.
    fn of_each_experiment<T>(
        &self,
        kind: Kind,
        read: impl FnMut(Key, &[u8]) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        self.in_view(|_| {
            let all = self.all(&Scope::Store(kind), read)?;
            if all.len() as u64 != self.root()?.experiments {
                return Err(lacks(Key::ROOT));
            }
            Ok(all)
        })
    }

    /// The number, name and size of each input file.
    fn file_list(&self, id: u64) -> Result<Vec<(u64, String, usize)>, StoreError> {
        self.all(&Scope::Experiment(Kind::FileName, id), |key, bytes| {
            let (name, size): (String, u64) = decode(key, bytes)?;
            Ok((key.number, name, size as usize))
        })
    }

    fn numbered_file(&self, id: u64, number: u64) -> Result<Arc<[u8]>, StoreError> {
        let key = Key::new(Kind::File, id).numbered(number);
        self.get(key, |key, bytes| decode::<&[u8]>(key, bytes).map(Arc::from))?
            .ok_or_else(|| lacks(key))
    }

    /// Visits a run's blocks in order, from the one that holds the generation in the key's number.
    fn each_block(
        &self,
        key: Key,
        visit: impl FnMut(Key, &[u8]) -> Flow,
    ) -> Result<(), StoreError> {
        self.in_view(|format| {
            let start = match format {
                _ if key.number == 0 => 0,
                Format::First => format1::block_start(&self.connection, key)?,
                Format::Second => format2::block_start(&self.connection, key)?,
            };
            self.scan(&Scope::starting_at(key.numbered(start)), visit)
        })
    }

    fn get<T>(
        &self,
        key: Key,
        read: impl FnMut(Key, &[u8]) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.all(&Scope::only(key), read)?.pop())
    }

    fn all<T>(
        &self,
        scope: &Scope,
        mut read: impl FnMut(Key, &[u8]) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut all = Vec::new();
        self.scan(scope, |key, bytes| {
            all.push(read(key, bytes)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    fn scan(
        &self,
        scope: &Scope,
        mut visit: impl FnMut(Key, &[u8]) -> Flow,
    ) -> Result<(), StoreError> {
        self.in_view(|format| match format {
            Format::First => format1::scan(&self.connection, scope, &mut visit),
            Format::Second => format2::scan(&self.connection, scope, &mut visit),
        })
    }
}

fn record(key: Key, bytes: &[u8]) -> Result<RunRecord, StoreError> {
    decode::<layout::RunRecord<'_>>(key, bytes).map(Into::into)
}
