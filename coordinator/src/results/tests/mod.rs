//! Results of stores that are written directly, so that each figure has a known right value.

mod constraints;
mod doubts;
mod exports;
mod outcomes;
mod targets;
mod verdicts;

use evoherd_search::{Best, METHODS, Tally, resolve};
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::outcome::Outcome;
use evoherd_shared::problems;
use evoherd_shared::status::{Progress, State};
use evoherd_shared::stop::StoppedBy;
use serde_json::Value;
use tempfile::TempDir;

use super::{Format, Results, Table};
use crate::store::{Change, RunKey, RunRecord, Submitted, Writer};

const ID: u64 = 7;
const ONEMAX: &str = "[problem]\nkind = 'onemax'\nbits = 100\n[stop]\ngenerations = 9\n";
const CUSTOM: &str = "[problem]\nkind = 'custom'\nevaluator = 'e'\n";

struct Store {
    folder: TempDir,
    writer: Writer,
    plan: Plan,
}

impl Store {
    fn new(text: &str) -> Self {
        let source = Source { label: "test".into(), text: text.into(), ..Source::default() };
        let (plan, folder) = (resolve(&source, METHODS).unwrap(), TempDir::new().unwrap());
        let mut store = Self { writer: Writer::open(folder.path()).unwrap(), folder, plan };
        store
            .commit([Change::Create { key: None, submitted: Submitted::new(source, &store.plan) }]);
        store
    }

    fn commit(&mut self, changes: impl IntoIterator<Item = Change>) {
        let changes: Vec<_> = changes.into_iter().map(|change| (ID, change)).collect();
        self.writer.commit(changes).unwrap();
    }

    /// A run that `generations` stopped, whose best genome is all zeros.
    fn finished(&self, variant: u32, fitness: f64) -> RunRecord {
        let table = &self.plan.problem_of(variant as usize).table;
        let stride = problems::build(table, &Default::default()).unwrap().space().stride();
        let generations =
            u64::from(self.plan.variants[variant as usize].stop.generations.unwrap()) + 1;
        let best = Some(Best::new(vec![0; stride], vec![fitness], 3));
        RunRecord {
            state: State::Finished,
            stopped_by: Some(StoppedBy::Generations),
            tally: Tally {
                generations,
                evaluations: generations * 20,
                digest: 0xAB,
                best,
                ..Tally::default()
            },
            ..RunRecord::default()
        }
    }

    /// Stores a variant's runs, from seed 1.
    fn put(&mut self, variant: u32, records: impl IntoIterator<Item = RunRecord>) {
        self.commit((1..).zip(records).map(|(seed, record)| {
            let (population, solutions, parts) = Default::default();
            Change::Run(Box::new(crate::store::SavedRun {
                run: RunKey { variant, seed },
                record,
                population,
                solutions,
                parts,
            }))
        }));
    }

    fn finish(&mut self, variant: u32, fitness: impl IntoIterator<Item = f64>) {
        let records: Vec<_> =
            fitness.into_iter().map(|each| self.finished(variant, each)).collect();
        self.put(variant, records);
    }

    fn results(&self, state: State) -> Results {
        Results::open(self.folder.path(), Progress { id: ID, state, ..Progress::default() })
            .unwrap()
    }

    fn outcome(&self, state: State) -> Outcome {
        let mut out = Vec::new();
        self.results(state).write_outcome(&mut out).unwrap();
        let outcome: Outcome = serde_json::from_slice(&out).unwrap();
        let whole = serde_json::to_string(&outcome).unwrap() + "\n";
        assert_eq!(String::from_utf8(out).unwrap(), whole, "streaming changed the bytes");
        outcome
    }

    fn export(&self, table: Table, format: Format) -> String {
        let mut out = Vec::new();
        self.results(State::Finished).export(table, format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn rows(&self, table: Table) -> Vec<Value> {
        let lines = self.export(table, Format::Jsonl);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// One field of each item, as a JSON array.
fn column<T: serde::Serialize>(items: &[T], pointer: &str) -> Value {
    let field = |item| serde_json::json!(item).pointer(pointer).cloned().unwrap_or_default();
    items.iter().map(field).collect()
}
