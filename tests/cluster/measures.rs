//! Built-in problems with objectives and measures of the user's choice.

use evoherd_proto::v1::{Hello, State};
use serde_json::{Value, json};

use crate::imitation::{Imitation, hello};
use crate::stage::Stage;
use crate::support::{Sandbox, digests};

/// The headings and the rows of a table whose cells have no commas.
fn export(sandbox: &Sandbox, table: &str) -> (Vec<String>, Vec<Vec<String>>) {
    let text = sandbox.run(&format!("export last --table {table}")).expect(0).stdout;
    let mut lines = text.lines().map(|line| line.split(',').map(str::to_owned).collect());
    (lines.next().unwrap(), lines.collect())
}

#[test]
fn measures_change_no_digest_and_each_has_one_column() {
    let sandbox = Sandbox::new();
    for (preset, name) in [
        ("car", "lap_time"),
        ("racer", "lap_time"),
        ("racer --set problem.circuits=3 --set problem.laps=1", "lap_time"),
        ("grid", "length"),
        ("tiletroop", "troops_sent"),
        ("tiletroop-match --set problem.boards=1 --set problem.champion_samples=4", "mean_turns"),
    ] {
        let run = format!("run {preset} --set stop.generations=3");
        let plain = sandbox.json(&run);
        let measured = sandbox.json(&format!("{run} --set 'problem.measures=[\"{name}\"]'"));
        assert_eq!(digests(&measured), digests(&plain), "{preset}");
        assert!(measured["runs"][0]["best"]["values"].get(name).is_some(), "{preset}");
        for table in ["runs", "solutions"] {
            let (headings, _) = export(&sandbox, table);
            let own =
                headings.iter().filter(|heading| heading.trim_start_matches("value.") == name);
            assert_eq!(Vec::from_iter(own), [name], "{preset}");
        }
    }
}

#[test]
fn every_built_in_problem_with_measures_has_a_front() {
    let sandbox = Sandbox::new();
    for (problem, objectives) in [
        ("kind = 'car'", "lap_time = 'minimize', turns = 'minimize'"),
        ("kind = 'racer'", "lap_time = 'minimize', clearance = 'maximize'"),
        ("kind = 'grid'", "nearest = 'minimize', walked = 'minimize'"),
        ("kind = 'tiletroop'", "fitness = 'maximize', troops_sent = 'minimize'"),
        (
            "kind = 'tiletroop-match', boards = 1, champion_samples = 2",
            "fitness = 'maximize', mean_turns = 'minimize'",
        ),
    ] {
        let table = format!("problem = {{ {problem}, objectives = {{ {objectives} }} }}");
        sandbox.write("front.toml", format!("{table}\nstop.evaluations = 400"));
        let run = &sandbox.json("run front.toml")["runs"][0];
        let values = run["best"]["values"].as_object().unwrap();
        assert!(values.len() == 2 && values.values().all(Value::is_number), "{run}");
        assert_eq!(run["failures"], 0, "{run}");
    }
}

#[test]
fn a_car_with_no_value_for_its_objective_is_infeasible() {
    let sandbox = Sandbox::new();
    let eval = "eval car 0x000000 0x74B3D9 --set problem.objectives.lap_time=minimize --json";
    let lines = sandbox.run(eval).expect(0).json_lines();
    assert_eq!((&lines[0]["feasible"], &lines[0]["fitness"]), (&json!(false), &Value::Null));
    assert_eq!(lines[1]["fitness"], lines[1]["details"]["lap_time"].as_f64().unwrap());
}

#[test]
fn a_worker_that_cannot_measure_gets_no_such_work() {
    let stage = Stage::new();
    let features = vec!["values".to_owned(), "objectives".to_owned()];
    let _old = Imitation::open(&stage, Hello { features, ..hello() }).unwrap();
    let progress = stage.progress(stage.submit("car --set 'problem.measures=[\"turns\"]'"));
    assert_eq!(progress.state(), State::Waiting);
    assert!(progress.message.contains("can handle `measures`"), "{}", progress.message);
}

#[test]
fn the_example_maps_the_cars_drivers() {
    let sandbox = Sandbox::new();
    sandbox.write("drivers.toml", include_str!("../../examples/car-drivers.toml"));
    assert_eq!(sandbox.json("run drivers.toml")["warnings"], json!([]));
    let (_, drivers) = export(&sandbox, "solutions");
    assert!(drivers.len() > 300, "{} of 400 cells are filled", drivers.len());
}

#[test]
fn a_measure_that_only_some_variants_declare_has_one_full_column() {
    let sandbox = Sandbox::new();
    let sweep = "--set 'sweep.problem.measures=[[\"troops_sent\"], []]'";
    sandbox.run(&format!("run tiletroop --set stop.generations=1 {sweep}")).expect(0);
    let table = sandbox.run("export 1 --table runs --format jsonl").expect(0).stdout;
    let filled = table.lines().filter(|row| !row.contains("\"troops_sent\":null"));
    assert!(filled.count() == 2 && table.contains("\"troops_sent\":") && !table.contains("value."));
}
