//! The methods beside the GA keep the cluster's promises, with real processes.

use crate::stage::{GAME, Stage, notes, write_game};
use crate::support::{Sandbox, wait_for};

/// A fifth of the genomes fail, and a seventh are no good. From its 100th call on, the simulator
/// waits for as long as the file `hold` is there.
const ROUGH: &str = r#"echo >>calls
while [ -e hold ] && [ "$(wc -l <calls)" -ge 100 ]; do sleep 0.02; done
gene=${gene%%.*}
[ $((gene % 5)) = 0 ] && echo '{"fitness": null, "error": "it fell"}' && continue
[ $((gene % 7)) = 0 ] && echo '{"feasible": false}' && continue
gene=$((gene % 1000))"#;

fn survives_a_kill_and_an_extension(kind: &str) {
    let (sandbox, real) = (Sandbox::new(), "--set problem.genome.kind=reals");
    let settings = format!("[algorithm]\nkind = '{kind}'\nbudget = 200\n[stop]\nevaluations = 200");
    write_game(&sandbox, &settings, ROUGH);
    sandbox.write("hold", "");
    let mut stage = Stage::with(sandbox, "");
    let _worker = stage.worker(&format!("--slots 2 {GAME}"));
    let id = stage.submit(&format!("game.toml {real}"));
    wait_for("the simulator to wait", || {
        (notes(&stage.sandbox, "calls").len() >= 100).then_some(())
    });
    // An export makes the coordinator save.
    stage.run(&format!("export {id} --table generations")).expect(0);
    stage.coordinator.process.kill();
    std::fs::remove_file(stage.sandbox.path("hold")).unwrap();
    stage.restart("");
    stage.run(&format!("wait {id}")).expect(0);
    let extended = stage.json(&format!("extend {id} --evaluations 260"));
    let unbroken = format!("run game.toml {real} --set stop.evaluations=260 --data other {GAME}");
    let unbroken = stage.sandbox.json(&unbroken);
    assert_eq!(
        (&extended["runs"], &extended["failures"]),
        (&unbroken["runs"], &unbroken["failures"])
    );
    let run = &extended["runs"][0];
    assert!(
        run["evaluations"].as_u64() > Some(200) && run["failures"] != 0 && run["infeasible"] != 0,
        "{run}"
    );
}

#[test]
fn auto_survives_a_kill_and_an_extension() {
    survives_a_kill_and_an_extension("auto");
}

#[test]
fn differential_evolution_survives_a_kill_and_an_extension() {
    survives_a_kill_and_an_extension("de");
}

#[test]
fn annealing_survives_a_kill_and_an_extension() {
    survives_a_kill_and_an_extension("annealing");
}

#[test]
fn the_gradient_strategy_survives_a_kill_and_an_extension() {
    survives_a_kill_and_an_extension("gradient-es");
}

#[test]
fn the_summary_says_what_auto_chose_and_what_would_use_the_slots() {
    let sandbox = Sandbox::new();
    write_game(&sandbox, "[stop]\nevaluations = 30", "");
    let run = format!("run game.toml {GAME}");
    let many = sandbox.run(&format!("{run} --slots 6")).expect(0);
    many.prints("auto chose cma-es").says("`population = 6`");
    let fitting = sandbox
        .json(&format!("{run} --slots 6 --set algorithm.kind=auto --set algorithm.population=6"));
    assert_eq!(
        (fitting["notes"].as_array().unwrap().len(), &fitting["usage"]["slots"]),
        (1, &6.into())
    );
    let old = sandbox.run(&format!("{run} --set algorithm.population=6")).expect(0).stdout;
    assert!(old.contains("This ran the GA") && !old.contains("auto chose"), "{old}");
}

#[cfg(feature = "dashboard")]
#[test]
fn a_sweep_of_methods_is_drawn_by_evaluations_and_exported() {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nalgorithm.kind = ['auto', 'de', 'annealing', 'ga']";
    write_game(&sandbox, &format!("[stop]\nevaluations = 200\n{sweep}"), "");
    let stage = Stage::with(sandbox, "");
    let _worker = stage.worker(&format!("--slots 1 {GAME}"));
    let outcome = stage.json("run game.toml --seeds 2 --set record=lineage");
    let page = crate::dashboard::page(&stage.coordinator.url, "/experiments/1");
    assert!(page.contains("auto chose cma-es") && !page.contains("x=evaluations"));
    let lineage = stage.run("export 1 --table lineage").expect(0).stdout;
    let runs = outcome["runs"].as_array().unwrap();
    let evaluations: u64 = runs.iter().map(|run| run["evaluations"].as_u64().unwrap()).sum();
    assert_eq!(lineage.lines().count() as u64, 1 + evaluations);
    assert!(lineage.contains("sampled"));
}
