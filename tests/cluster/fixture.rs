//! A store of format 1, which every later release must open, export and resume.
//!
//! `REMAKE_FIXTURE=1 cargo test --test cluster fixture` makes it again. That is only for a format
//! that has never been released.

use std::path::{Path, PathBuf};

use evoherd_proto::v1;
use evoherd_shared::experiment::Source;
use evoherd_shared::problems::{self, Scorer};
use serde_json::{Value, json};

use crate::imitation::{Imitation, hello};
use crate::stage::Stage;
use crate::support::{Sandbox, Signal, digests, wait_until};

const MAP: &str = "type octile\nheight 4\nwidth 5\nmap\n.....\n.@@..\n...@.\n.....\n";
const PAUSED: &str = "name = 'paused'\nrecord = 'lineage'
    problem = { kind = 'grid', map = 'yard.map', start = [0, 0], goal = [4, 3], moves = 12 }
    algorithm = { profile = 'published', population = 6, cache = false }
    stop = { generations = 4, solved = false }";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

#[test]
fn a_store_of_format_1_opens_exports_and_resumes_to_its_pinned_results() {
    if std::env::var_os("REMAKE_FIXTURE").is_some() {
        remake();
    }
    let pinned = std::fs::read_to_string(fixture("results.json")).unwrap();
    assert_holds(&results(), &serde_json::from_str(&pinned).unwrap(), "");
}

fn results() -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("evoherd-data/evoherd.db", std::fs::read(fixture("evoherd.db")).unwrap());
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
            pinned
                .iter()
                .for_each(|(key, value)| assert_holds(&own[key], value, &format!("{path}/{key}")));
        }
        (Value::Array(own), Value::Array(pinned)) if own.len() == pinned.len() => {
            own.iter().zip(pinned).for_each(|(own, pinned)| assert_holds(own, pinned, path));
        }
        _ => assert_eq!(own, pinned, "at {path}"),
    }
}

fn remake() {
    let mut stage = Stage::new();
    let worker = stage.worker("");
    stage.json("run car --seeds 2 --set stop.generations=3");
    drop(worker);
    stage.sandbox.write("yard.map", MAP);
    stage.sandbox.write("paused.toml", PAUSED);
    stage.submit("paused.toml");
    score_into_the_third_generation(&stage);
    stage.coordinator.process.signal(Signal::SIGTERM);
    stage.coordinator.process.wait().expect(0);
    std::fs::create_dir_all(fixture("")).unwrap();
    std::fs::copy(stage.sandbox.path("cluster/evoherd.db"), fixture("evoherd.db")).unwrap();
    std::fs::write(fixture("results.json"), format!("{:#}\n", results())).unwrap();
}

/// Fails the first genome, and pauses two scores into generation 2.
fn score_into_the_third_generation(stage: &Stage) {
    let mut source = Source { text: PAUSED.to_owned(), ..Source::default() };
    source.files.insert("yard.map", MAP.as_bytes());
    let problem =
        problems::build(&source.resolve().unwrap().problems[0].table, &source.files).unwrap();
    let Scorer::BuiltIn(walk) = problem.scorer() else { panic!("the grid is built in") };
    let mut worker = Imitation::open(stage, hello()).unwrap();
    for step in 0..3 + 5 + 6 + 2 {
        let batch = worker.batch().unwrap();
        // Slow answers keep each batch at one genome.
        std::thread::sleep(std::time::Duration::from_millis(200));
        assert_eq!(batch.genomes.len(), problem.space().stride());
        let failure =
            v1::Failure { message: "the walker tripped".to_owned(), ..Default::default() };
        let failures = Vec::from_iter((step < 3).then_some(failure));
        let scores = v1::Scores::new(batch.id, &[walk.score(&batch.genomes, 0)], failures);
        worker.send(v1::Scores { busy_nanos: 200_000_000, ..scores });
    }
    wait_until("the scores are in", || stage.progress(2).simulations == 13);
    stage.json("pause 2");
}
