//! The racer's default method, its example, and an archive of its drivers.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn the_default_method_is_chosen_unless_a_key_of_the_ga_is_set_and_it_beats_both_baselines() {
    let sandbox = Sandbox::new();
    let run = |more: &str| sandbox.json(&format!("run racer --set stop.evaluations=4000 {more}"));
    let outcomes = ["", "--set algorithm.elites=1", "--set algorithm.kind=random"].map(run);
    let kinds = outcomes.each_ref().map(|own| &own["settings"]["algorithm"]["kind"]);
    assert_eq!(kinds, ["cma-es", "ga", "random"]);
    let [default, ga, random] = outcomes.map(|own| own["runs"][0]["best"]["fitness"].as_f64());
    assert!(default > Some(33.0) && default > ga && default > random, "{default:?} {ga:?}");
}

/// `champion.json` is the end of a run that begins like this one, so a change here outdates it.
#[test]
fn the_general_example_begins_as_it_did_for_its_champion() {
    let sandbox = Sandbox::new();
    sandbox.write("general.toml", include_str!("../../examples/racer/general.toml"));
    let shorter = "--set stop.evaluations=200 --set problem.champion_samples=1";
    let outcome = sandbox.json(&format!("run general.toml {shorter}"));
    assert_eq!(outcome["settings"]["problem"]["tracks"], json!([]));
    assert_eq!(outcome["runs"][0]["digest"], "2d32bfba02e2a18e5f96a78b944d7fb2");
}

#[test]
fn an_archive_has_drivers_of_many_styles() {
    let sandbox = Sandbox::new();
    let experiment = "
        problem = { kind = 'racer', measures = ['top_speed', 'braking_share'] }
        algorithm.archive.top_speed = { min = 0.0, max = 70.0, cells = 7 }
        algorithm.archive.braking_share = { min = 0.0, max = 0.6, cells = 6 }
        stop.evaluations = 1000";
    sandbox.write("styles.toml", experiment);
    let run = &sandbox.json("run styles.toml")["runs"][0];
    assert!(run["solutions"].as_u64() > Some(20) && run["failures"] == 0, "{}", run["solutions"]);
}
