//! Stores of each format, which every later release must open, export and resume.
//!
//! `tests/fixtures/README.md` says what they hold.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::migration::format_of;
use crate::stage::{Stage, notes};
use crate::support::{Output, Sandbox, digests};

#[test]
fn a_store_of_format_1_opens_exports_and_resumes_to_its_pinned_results() {
    let pinned = serde_json::from_slice(&fixture("format-1/results.json")).unwrap();
    assert_holds(&results(), &pinned, "");
}

#[test]
fn a_crashed_store_of_custom_runs_shows_what_its_release_showed() {
    let sandbox = custom_store();
    for step in transcript("format-1-custom/stored.jsonl") {
        step.check(&sandbox, |line| sandbox.run(&format!("{line} --data cluster")));
    }
}

#[test]
fn it_shows_the_same_once_it_is_migrated() {
    let sandbox = custom_store();
    // This owns the folder, but starts no experiment.
    sandbox.run("delete 12 --data cluster").expect(2);
    assert_eq!(format_of(&sandbox.path("cluster")), 2);
    for step in transcript("format-1-custom/stored.jsonl") {
        step.check(&sandbox, |line| sandbox.run(&format!("{line} --data cluster")));
    }
}

#[test]
fn a_crashed_store_of_custom_runs_goes_on_as_it_did_in_its_release() {
    let stage = Stage::with(custom_store(), "");
    let _worker = stage
        .worker("--slots 1 --evaluator 'judge=sh judge.sh' --evaluator 'late-judge=sh judge.sh'");
    for step in transcript("format-1-custom/continued.jsonl") {
        step.check(&stage.sandbox, |line| stage.run(line));
    }
    assert_eq!(stage.submit("onemax"), 13, "the number of a deleted experiment was used again");
}

#[test]
fn its_runs_hand_in_their_champions_and_then_the_best_of_what_is_known() {
    let sandbox = Sandbox::new();
    sandbox.write("evoherd-data/evoherd.db", fixture("format-1/evoherd.db"));
    for command in ["status 1", "extend 1 --generations 9"] {
        let outcome = sandbox.json(command);
        let rows = sandbox.run("export 1 --table solutions --format jsonl").expect(0).json_lines();
        let lists = Vec::from_iter(rows.chunk_by(|_, next| next["rank"] != 1));
        let runs = outcome["runs"].as_array().unwrap();
        assert_eq!(lists.len(), runs.len());
        for (list, run) in lists.into_iter().zip(runs) {
            for key in ["genome", "fitness", "generation"] {
                assert_eq!(list[0][key], run["best"][key]);
            }
            let genomes = HashSet::<&Value>::from_iter(list.iter().map(|row| &row["genome"]));
            assert!(list.len() > 1 && genomes.len() == list.len(), "{list:?}");
            assert!(list.is_sorted_by(|a, b| a["fitness"].as_f64() >= b["fitness"].as_f64()));
        }
    }
}

#[test]
fn a_store_of_format_2_shows_what_it_showed_and_every_method_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write("cluster/evoherd.db", fixture("format-2/evoherd.db"));
    sandbox.write("judge.sh", fixture("format-2/judge.sh"));
    for step in transcript("format-2/stored.jsonl") {
        step.check(&sandbox, |line| sandbox.run(&format!("{line} --data cluster")));
    }
    let stage = Stage::with(sandbox, "");
    let _worker = stage.worker("--slots 1 --evaluator 'judge=sh judge.sh'");
    for step in transcript("format-2/continued.jsonl") {
        step.check(&stage.sandbox, |line| stage.run(line));
    }
}

/// A command, and what the release that wrote the store answered.
#[derive(Deserialize)]
struct Step {
    command: String,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Json {
        prints: Value,
        /// How many requests the evaluator had had for this experiment since the store was opened.
        simulated: Option<usize>,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<Value>>,
    },
}

impl Step {
    fn check(self, sandbox: &Sandbox, run: impl Fn(&str) -> Output) {
        let Self { command, answer } = self;
        match answer {
            Answer::Json { prints, simulated } => {
                let printed = run(&format!("{command} --json")).expect(0).json();
                assert_holds(&printed, &prints, &command);
                if let Some(needed) = simulated {
                    let log = format!("{}.log", prints["name"].as_str().unwrap());
                    let witnesses = printed["usage"]["witnesses"].as_u64().unwrap() as usize;
                    let own = notes(sandbox, &log).len() - witnesses;
                    // A better cache may need fewer, but more means that stored scores were lost.
                    assert!((1..=needed).contains(&own), "{command} simulated {own}, not {needed}");
                }
            }
            Answer::Table { columns, rows } => {
                let own = run(&format!("{command} --format jsonl")).expect(0).json_lines();
                let name_cells = |row| Map::from_iter(columns.iter().cloned().zip(row));
                assert_holds(&own.into(), &rows.into_iter().map(name_cells).collect(), &command);
            }
        }
    }
}

pub(crate) fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

pub(crate) fn custom_store() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["evoherd.db", "evoherd.db-wal"] {
        sandbox.write(&format!("cluster/{name}"), fixture(&format!("format-1-custom/{name}")));
    }
    sandbox.write("judge.sh", fixture("format-1-custom/judge.sh"));
    sandbox
}

fn transcript(name: &str) -> Vec<Step> {
    let text = String::from_utf8(fixture(name)).unwrap();
    assert!(!text.is_empty());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn results() -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("evoherd-data/evoherd.db", fixture("format-1/evoherd.db"));
    let export = |id, table| {
        sandbox.run(&format!("export {id} --table {table} --format jsonl")).expect(0).json_lines()
    };
    let (finished, paused) = (sandbox.json("status 1"), sandbox.json("status 2"));
    assert_eq!((&finished["state"], &paused["state"]), (&json!("finished"), &json!("paused")));
    let resumed = sandbox.json("resume 2");
    assert_eq!(resumed["usage"]["simulations"], 5 * 6 - 1, "a stored score was simulated again");
    assert_eq!(resumed["failures"][0]["message"], "the walker tripped");
    json!({
        "finished": finished["runs"],
        "history": export(1, "generations"),
        "paused": paused["runs"],
        "resumed": resumed["runs"],
        "lineage": export(2, "lineage"),
        "extended": digests(&sandbox.json("extend 1 --generations 9")),
    })
}

/// A later release may add keys.
fn assert_holds(own: &Value, pinned: &Value, path: &str) {
    match (own, pinned) {
        (_, Value::Object(pinned)) => {
            for (key, value) in pinned {
                let path = format!("{path}/{key}");
                let Some(own) = own.get(key) else { panic!("{path} is missing") };
                assert_holds(own, value, &path);
            }
        }
        (Value::Array(own), Value::Array(pinned)) if own.len() == pinned.len() => {
            own.iter().zip(pinned).for_each(|(own, pinned)| assert_holds(own, pinned, path));
        }
        _ => assert_eq!(own, pinned, "at {path}"),
    }
}
