//! `evoherd compare` gives experiments the verdicts that one sweep of them would get.

use serde_json::{Value, json};

use crate::support::Sandbox;

fn figures(outcome: &Value) -> Vec<Value> {
    let mut summaries = outcome["summary"].as_array().unwrap().clone();
    summaries.iter_mut().for_each(|summary| summary["variant"] = Value::Null);
    summaries
}

#[test]
fn experiments_compare_as_the_variants_of_a_sweep_do() {
    let front = "--set 'problem.objectives={nearest=\"minimize\", walked=\"minimize\"}'";
    for (problem, [one, other]) in [
        ("onemax".to_owned(), ["ga", "random"]),
        ("onemax --set stop.target=45".to_owned(), ["annealing", "ga"]),
        (format!("grid {front}"), ["nsga2", "pareto"]),
    ] {
        let sandbox = Sandbox::new();
        let run = format!("run {problem} --seeds 7 --set stop.evaluations=600");
        for kind in [one, other] {
            sandbox.run(&format!("{run} --set algorithm.kind={kind}")).expect(0);
        }
        let compared = sandbox.json("compare 1 last");
        let swept = format!("{run} --set 'sweep.algorithm.kind=[\"{one}\", \"{other}\"]'");
        assert_eq!(figures(&compared), figures(&sandbox.json(&swept)), "{problem}");
        assert_eq!(compared["summary"][1]["variant"]["experiment"], 2);
        assert_eq!(compared["warnings"], json!([]));
        assert!(sandbox.run("compare 1 2").expect(0).stdout.contains("leader"));
    }
}

#[test]
fn a_label_has_the_settings_in_which_the_experiments_differ() {
    let sandbox = Sandbox::new();
    for setting in ["population=10", "population=20", "kind=random"] {
        let line = format!("run onemax --set stop.generations=1 --set algorithm.{setting}");
        sandbox.run(&line).expect(0);
    }
    assert_eq!(
        sandbox.json("compare 1 2")["summary"][1]["variant"],
        json!({ "experiment": 2, "name": "onemax", "algorithm.population": 20 })
    );
    assert_eq!(
        sandbox.json("compare 1 2 3")["summary"][2]["variant"],
        json!({ "experiment": 3, "name": "onemax", "algorithm.kind": "random" })
    );
}

#[test]
fn what_a_sweep_implies_does_not_crowd_the_real_difference_out_of_a_label() {
    let sandbox = Sandbox::new();
    let sweep = "[problem]\nkind = 'onemax'\n[sweep]\nalgorithm.profile = ['published', 'tuned']";
    sandbox.write("sweep.toml", sweep);
    for generations in [1, 2] {
        sandbox.run(&format!("run sweep.toml --set stop.generations={generations}")).expect(0);
    }
    let label = &sandbox.json("compare 1 2")["summary"][3]["variant"];
    let keys = Vec::from_iter(label.as_object().unwrap().keys());
    assert_eq!(keys, ["experiment", "name", "algorithm.profile", "stop.generations"]);
}

#[test]
fn only_common_seeds_are_paired_and_other_budgets_get_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.run("run onemax --seeds 4 --set stop.generations=2").expect(0);
    sandbox.run("run onemax --set 'seeds=[3, 4, 9]' --set stop.generations=9").expect(0);
    let compared = sandbox.json("compare 1 2");
    let first = &compared["summary"][0];
    assert_eq!((&first["runs"], &first["comparison"]["pairs"]), (&json!(4), &json!(2)));
    let warnings = compared["warnings"].to_string();
    assert!(warnings.contains("other seeds") && warnings.contains("different rules"), "{warnings}");
}

#[test]
fn nothing_in_common_is_no_verdict_and_hidden_costs_get_a_warning() {
    let sandbox = Sandbox::new();
    for settings in [
        "--set stop.generations=2",
        "--set stop.generations=2 --set 'seeds=[7]' --set algorithm.population=400",
        "--set 'sweep.stop.generations=[2, 3]'",
    ] {
        sandbox.run(&format!("run onemax --set stop.solved=false {settings}")).expect(0);
    }
    let compared = sandbox.json("compare 1 2");
    let all = Vec::from_iter((0..2).map(|variant| &compared["summary"][variant]["comparison"]));
    let other = all.iter().find(|own| own["verdict"] != "leader").unwrap();
    assert_eq!((&other["verdict"], &other["p_value"]), (&json!("no common seeds"), &Value::Null));
    assert!(compared["warnings"].to_string().contains("and 1200 in experiment 2"));
    let warnings = sandbox.json("compare 1 2 3")["warnings"].to_string();
    assert!(warnings.contains("1 and 3 stop by") && !warnings.contains("3 has other seeds"));
}

#[test]
fn a_file_counts_by_its_content_and_other_problems_are_refused() {
    let sandbox = Sandbox::new();
    let ring =
        |width| format!("0,0,6,6\n60,0,6,6\n90,30,6,6\n60,60,6,6\n0,60,6,{width}\n-30,30,6,6\n");
    for (name, width) in [("a.csv", 6), ("b.csv", 6), ("a.csv", 7)] {
        sandbox.write(name, ring(width));
        sandbox
            .run(&format!("run car --set problem.track={name} --set stop.generations=0"))
            .expect(0);
    }
    for problem in ["problem.bits=8", "problem.bits=9", "'sweep.problem.bits=[8, 9]'"] {
        sandbox.run(&format!("run onemax --set stop.generations=0 --set {problem}")).expect(0);
    }
    sandbox.run("compare 1 2").expect(0);
    for (ids, cause) in [
        ("1 3", "differ in the content of problem.track"),
        ("4 5", "differ in problem.bits: 8 against 9"),
        ("4 6", "experiment 6 sweeps 2 problems"),
        ("6 last", "different experiments"),
        ("1 99", "there is no experiment 99"),
    ] {
        let refusal = sandbox.run(&format!("compare {ids}")).expect(2).stderr;
        assert!(refusal.contains(cause), "{refusal}");
    }
}
