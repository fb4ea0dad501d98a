//! What a person reads, and what a pipe gets.

use std::fs::File;
use std::io::pipe;

use super::CUSTOM;
use crate::support::Sandbox;

#[test]
fn one_run_ends_with_its_champion_decoded() {
    let sandbox = Sandbox::new();
    sandbox.run("run car").expect(0).prints("lap time").prints("cache hits");
    sandbox.run("run grid").expect(0).prints("shortest");
    sandbox.run("run tiletroop").expect(0).prints("fitness 620");
}

#[test]
fn a_sweep_ends_with_a_row_and_a_verdict_for_each_variant() {
    let line = "run onemax --seeds 10 --set stop.generations=20 --set algorithm.population=20 \
                --set 'sweep.algorithm.kind=[\"ga\", \"random\"]' --set sweep.problem.bits=[30,40]";
    let shown = Sandbox::new().run(line).expect(0).prints("Over all 2 problems").stdout;
    let rows = |kind: &str, verdict: &str| {
        shown.lines().filter(|row| row.starts_with(kind) && row.contains(verdict)).count()
    };
    assert_eq!((rows("ga ", "leader"), rows("random ", "worse (p = 0.002)")), (3, 3), "{shown}");
}

#[test]
fn a_variant_with_the_default_method_has_its_kind_too() {
    let line = "run onemax --set stop.generations=1 --set sweep.problem.bits=[30,40] \
                --set 'sweep.algorithm=[{population=10}, {kind=\"random\"}]'";
    let shown = Sandbox::new().run(line).expect(0).prints("Over all 2 problems").stdout;
    assert_eq!(shown.lines().filter(|row| row.starts_with("ga ")).count(), 3, "{shown}");
}

#[test]
fn the_advice_on_idle_slots_is_given_once() {
    let sandbox = Sandbox::new();
    let run = "run onemax --slots 4 --set algorithm.kind=annealing --set stop.evaluations=50";
    for line in [run, "status 1"] {
        let output = sandbox.run(line).expect(0);
        let all = output.stdout + &output.stderr;
        assert_eq!(all.matches("would use them all").count(), 1, "{all}");
    }
}

#[test]
fn a_front_of_one_solution_has_one_row() {
    let line = "run grid --set algorithm.kind=random --set algorithm.population=2 \
                --set stop.generations=0 --set 'seeds=[2]' \
                --set 'problem.objectives={nearest=\"minimize\", walked=\"minimize\"}'";
    let shown = Sandbox::new().run(line).expect(0).prints("has 1 solution").stdout;
    let table = shown.lines().skip_while(|row| !row.starts_with("nearest"));
    assert_eq!(table.take_while(|row| !row.starts_with("For all")).count(), 2, "{shown}");
}

#[test]
fn variants_that_all_reach_a_target_are_told_apart_by_their_evaluations() {
    let line = "run onemax --seeds 10 --set problem.bits=20 --set algorithm.population=20 \
                --set stop.target=18 --set stop.generations=5000 \
                --set 'sweep.algorithm.kind=[\"random\", \"ga\"]'";
    let shown = Sandbox::new().run(line).expect(0).prints("to target").stdout;
    for (kind, verdict) in [("ga ", "leader"), ("random ", "worse (p = ")] {
        let row = shown.lines().find(|row| row.starts_with(kind)).unwrap();
        assert!(row.contains("100% (72-100)") && row.contains(verdict), "{shown}");
    }
}

#[test]
fn a_problem_with_no_notion_of_solved_shows_none() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", CUSTOM);
    for seeds in [1, 2] {
        let line = format!("run a.toml --seeds {seeds} --evaluator-once 'game=echo 1'");
        let shown = sandbox.run(&line).expect(0).stdout.to_lowercase();
        assert!(!shown.contains("solved") && !shown.contains("solution"), "{shown}");
    }
    if cfg!(feature = "dashboard") {
        assert!(!sandbox.run("report 2 --output -").expect(0).stdout.contains("Solved"));
    }
}

#[test]
fn a_large_sweep_shows_its_best_variants_and_how_to_get_the_rest() {
    let populations = format!("{:?}", Vec::from_iter(2..302));
    let line = format!(
        "run onemax --set stop.generations=0 --set 'sweep.algorithm.population={populations}'"
    );
    let output = Sandbox::new().run(&line).expect(0).prints("the best 20 of 300 variants");
    let shown = output.prints("evoherd export 1 --table summary").prints("leader").stdout;
    assert!(shown.lines().count() < 40, "{shown}");
}

#[test]
fn users_text_puts_no_control_character_on_the_terminal() {
    let sandbox = Sandbox::new();
    let sweep = r#"[sweep]
        problem.params.note = ["\u001b[2J", "a\rb\u009b\u202e"]"#;
    sandbox.write("a.toml", format!("{CUSTOM}{sweep}"));
    sandbox.write("bad.toml", r#""\u001b[2J" = 1"#);
    sandbox.write("answer", r#"{"fitness": null, "error": "\u001b[2J\u0007"}"#);
    for line in [
        "run a.toml --evaluator-once 'game=echo 1'",
        "run a.toml --evaluator-once 'game=cat answer'",
        "list",
        "eval a.toml 0x0F --set sweep={} --evaluator-once 'game=cat answer'",
        "run bad.toml",
    ] {
        let output = sandbox.run(line);
        let shown = output.stdout + &output.stderr;
        assert!(shown.contains("[2J"), "{shown}");
        assert!(
            !shown.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'),
            "{shown:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_and_a_full_disk_does_not() {
    let sandbox = Sandbox::new();
    sandbox.json("run car");
    for line in
        ["status 1", "status 1 --json", "export 1 --table generations", "list", "init", "play"]
    {
        let (_, closed) = pipe().unwrap();
        let output = sandbox.command(line).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    let output = sandbox.command("export 1 --table runs").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
