//! The commands, on a folder and on a cluster.

mod cluster;
mod folder;
mod local;
mod retries;
mod settings;
mod shown;

use serde_json::Value;

use crate::support::{Sandbox, wait_until};

/// Four runs that take about a second on two slots, so that a test can catch them half done.
const SLOW: &str = "onemax --seeds 4 --set problem.delay_ms=2 --set algorithm.population=10 \
                    --set stop.generations=25";
/// The same history, without the sleep.
const QUICK: &str = "onemax --seeds 4 --set algorithm.population=10 --set stop.generations=25";
/// It outlasts any test.
const ENDLESS: &str = "onemax --set problem.delay_ms=5 --set algorithm.population=4 \
                       --set stop.generations=10000000";

const CUSTOM: &str = "[problem]\nkind = 'custom'\nevaluator = 'game'\n\
                      genome = { kind = 'bits', length = 8 }\n\
                      [algorithm]\npopulation = 4\n[stop]\ngenerations = 1\n";
const GAME: &str = "--evaluator-once 'game=echo 1.5'";

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

/// Waits until the newest experiment there has got under way.
fn wait_for_scores(sandbox: &Sandbox, place: &str) {
    wait_until("the first scores", || {
        let listed = sandbox.json(&format!("list {place}"));
        column(&listed, "evaluations").last().is_some_and(|count| count.as_u64() > Some(0))
    });
}
