//! Results that must not seem better than they are.

use serde_json::json;

use super::{Game, assert_same, only_warning, remove, run};
use crate::stage::{GAME, notes};
use crate::support::{Sandbox, wait_until};

const NOISY: &str = "noisy = true\nchampion_samples = 12\n[algorithm]\npopulation = 10
    [stop]\ngenerations = 1";
const HARD_SEEDS: &str = "[ $((seed % 2)) = 0 ] && fail 'over the cliff' && continue";

#[test]
fn a_solution_that_is_not_the_fittest_is_kept_and_shown() {
    let solve = r#"[ $gene = 7 ] && echo '{"fitness": 7, "solved": true}' && continue"#;
    let settings = "[algorithm]\npopulation = 4\ninitial = [[7]]\n[stop]\nsolved = true";
    let game = Game::new(settings, &[solve]);
    let sandbox = game.sandbox();
    let shown = sandbox.run(&run(4, "")).expect(0);
    shown.prints("Solution: fitness 7, from generation 0 of seed 1\n  [7]");
    let outcome = sandbox.json("status 1");
    assert_same(&outcome, &game.calm(""));
    let run = &outcome["runs"][0];
    assert_eq!(run["solution"]["genome"], json!([7]));
    assert!(run["best"]["fitness"].as_f64() > Some(7.0));
    if cfg!(feature = "dashboard") {
        sandbox.run("report 1 --output -").expect(0).prints("Another genome first solved");
    }
}

#[test]
fn a_champion_that_fails_on_fresh_seeds_is_named_and_loses() {
    let game = Game::new(NOISY, &[&format!("[ $gene -gt 5 ] && {HARD_SEEDS}")]);
    let initial = |gene| format!("[{}]", vec![format!("[{gene}]"); 10].join(","));
    let sweep = format!("sweep.algorithm.initial=[{},{}]", initial(9), initial(1));
    let flags = format!("--seeds 6 --set stop.generations=0 --set {sweep}");
    let sandbox = game.sandbox();
    let outcome = sandbox.json(&run(4, &flags));
    assert_same(&outcome, &game.calm(&flags));
    let (best, warning) = (&outcome["runs"][0]["best"], outcome["warnings"][0].as_str().unwrap());
    let unscored = format!("no score on {} of its 12 fresh seeds", best["unscored_samples"]);
    assert!(warning.starts_with("the champion [9] of seed 1"), "{warning}");
    assert!(warning.contains(&unscored) && warning.ends_with("over the cliff"), "{warning}");
    assert_eq!(outcome["summary"][0]["comparison"]["verdict"], "worse than the leader");
    assert_eq!((&best["fitness"], &outcome["champion"]["run"]), (&json!(9.0), &json!(6)));
    sandbox.run("status 1").expect(0).prints(warning);
}

#[test]
fn an_extended_run_keeps_nothing_of_its_earlier_retest() {
    let game = Game::new(NOISY, &[HARD_SEEDS]);
    let sandbox = game.sandbox();
    sandbox.run(&run(2, "")).expect(0).prints("(on fresh seeds, but no score on ");
    let extended = sandbox.json(&format!("extend 1 --generations 2 {GAME}"));
    assert_same(&extended, &game.calm("--set stop.generations=2"));
}

#[test]
fn an_interrupted_noisy_run_marks_its_champion_as_not_retested() {
    let game = Game::new(NOISY, &["after 12 && while [ -e hold ]; do sleep 0.05; done"]);
    let sandbox = game.sandbox();
    sandbox.write("hold", "");
    let mut process = sandbox.spawn(&run(1, ""));
    wait_until("the second generation", || notes(&sandbox, "calls").len() > 12);
    sandbox.json("pause 1");
    remove(&sandbox, "hold");
    process.wait().expect(1).prints("(not retested, so it may be luck)");
    let paused = sandbox.json("status 1");
    assert_eq!(paused["runs"][0]["best"]["retested"], false);
    assert!(only_warning(&paused).contains("seed 1 has not been retested"));
    if cfg!(feature = "dashboard") {
        sandbox.run("report 1 --output -").expect(0).prints("(not retested, so it may be luck)");
    }

    let resumed = sandbox.json(&format!("resume 1 {GAME}"));
    assert_same(&resumed, &game.calm(""));
    assert_eq!(
        (&resumed["runs"][0]["best"]["retested"], &resumed["warnings"]),
        (&json!(true), &json!([]))
    );
}

#[test]
fn a_key_that_does_nothing_is_pointed_out_once_and_the_experiment_runs() {
    let line = "run onemax --set algorithm.kind=random --set stop.generations=1 \
                --set sweep.algorithm.mutation_rate=[0.1,0.2] --json";
    let output = Sandbox::new().run(line).expect(0);
    let said = format!("Warning: {}", only_warning(&output.json()));
    assert!(said.contains("mutation_rate is swept, but does nothing"), "{said}");
    assert_eq!(output.stderr.matches(&said).count(), 1);
}
