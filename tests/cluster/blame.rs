//! Whose fault is a failure? Real processes with a simulator that has bad moments, each compared
//! with a run in calm weather.

mod champions;
mod infeasible;
mod resuming;
mod sickness;
mod witnesses;

use serde_json::Value;

use crate::stage::{GAME, write_game};
use crate::support::Sandbox;

/// Every simulator here starts with this. It notes the call, and has `fail CAUSE` for an answer
/// with an error, and `after N` for whether there have been more than N calls.
const PRELUDE: &str = r#"seed=${line#*\"seed\":}; seed=${seed%%[,\}]*}
echo "$gene $seed" >>calls
fail() { echo "{\"fitness\": null, \"error\": \"$1\"}"; }
after() { [ "$(wc -l <calls)" -gt "$1" ]; }"#;

/// A fifth of all genomes fail, on any worker.
const FRAGILE: &str = "[ $((gene % 5)) = 0 ] && fail 'the bridge fell' && continue";

/// An experiment and its simulator. The weather is made of files in the sandbox, so a new one is calm.
struct Game {
    /// It goes on from the `[problem]` table.
    settings: String,
    /// It runs with `$gene` and `$seed` set, and `$1` as the worker's name, before the answer.
    body: String,
}

impl Game {
    fn new(settings: &str, body: &[&str]) -> Self {
        Self { settings: settings.to_owned(), body: body.join("\n") }
    }

    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox
    }

    fn write(&self, sandbox: &Sandbox) {
        write_game(sandbox, &self.settings, &format!("{PRELUDE}\n{}", self.body));
    }

    #[track_caller]
    fn calm(&self, flags: &str) -> Value {
        self.sandbox().json(&run(1, flags))
    }
}

fn run(slots: u32, flags: &str) -> String {
    format!("run game.toml --slots {slots} {GAME} {flags}")
}

/// The runs hold the digests, and the counts of failures.
#[track_caller]
fn assert_same(outcome: &Value, calm: &Value) {
    assert_eq!(outcome["state"], "finished", "{}", outcome["message"]);
    for key in ["runs", "failures", "summary", "champion", "warnings"] {
        assert_eq!(outcome[key], calm[key], "the {key} differ");
    }
}

fn remove(sandbox: &Sandbox, name: &str) {
    std::fs::remove_file(sandbox.path(name)).unwrap();
}

/// The one warning of an outcome.
#[track_caller]
fn only_warning(outcome: &Value) -> &str {
    let [warning] = &outcome["warnings"].as_array().unwrap()[..] else {
        panic!("expected one warning: {}", outcome["warnings"]);
    };
    warning.as_str().unwrap()
}
