//! Commands on a data folder, with and without an owner.

use serde_json::json;

use super::{CUSTOM, ENDLESS, GAME, QUICK, SLOW, column, wait_for_scores};
use crate::support::{Sandbox, Signal, digests, wait_for};

#[test]
fn a_folder_keeps_the_results_of_each_run() {
    let sandbox = Sandbox::new();
    let (car, grid) = (sandbox.json("run car"), sandbox.json("run grid"));
    assert_eq!(sandbox.json("status 1"), car);
    assert_eq!(sandbox.json("wait last"), grid);
    assert_eq!(column(&sandbox.json("list"), "name"), ["car", "grid"]);
    assert_eq!(sandbox.json("workers"), json!([]));
    let rows = sandbox.run("export 1 --table runs --format jsonl").expect(0).json_lines();
    assert_eq!(rows[0]["digest"], car["runs"][0]["digest"]);
    let history = sandbox.run("export 1 --table generations").expect(0).stdout;
    assert_eq!(history.lines().count(), 1 + 51);
    sandbox.run("export 1 --table lineage").expect(2).says("lineage");

    sandbox.run("delete 1").expect(0).prints("Experiment 1 (car) is deleted");
    sandbox.run("status 1").expect(2).says("there is no experiment 1");
    sandbox.run("delete 1").expect(2).says("there is no experiment 1");
    assert_eq!(column(&sandbox.json("list"), "id"), [2]);
}

#[test]
fn a_folder_with_no_store_is_reported_and_not_made() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("list"), json!([]));
    assert_eq!(sandbox.run("workers").expect(0).stdout, "");
    let with_id = ["status", "wait", "pause", "resume", "cancel", "delete", "extend --seeds 2"];
    let more = ["export --table runs", "report --output a.html"];
    for line in with_id.iter().chain(&more).map(|command| format!("{command} 1")) {
        sandbox.run(&line).expect(2).says("no experiment has been run in evoherd-data");
    }
    sandbox.run("dashboard --listen 127.0.0.1:0").expect(2).says("no experiment has been run");
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_signal_pauses_a_run_and_the_printed_command_resumes_it() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let sandbox = Sandbox::new();
        // Once this worker has gone, the run cannot finish before the signal.
        let mut run = sandbox.spawn(&format!("run {SLOW} --data 'my data' --workers 0"));
        let worker = sandbox.worker(&sandbox.owner_url("my data", &run), "--slots 1");
        wait_for_scores(&sandbox, "--data 'my data'");
        drop(worker);
        run.signal(signal);
        let resume = "resume 1 --data 'my data'";
        let stopped = run.wait().expect(130).says(&format!("Go on with: evoherd {resume}"));
        assert_eq!(stopped.stdout, "");
        sandbox.run("wait 1 --data 'my data'").expect(1).says("Experiment 1 is paused");
        let unbroken = sandbox.json(&format!("run {QUICK}"));
        assert_eq!(sandbox.json(&format!("{resume} --slots 8"))["runs"], unbroken["runs"]);
    }
}

#[test]
fn commands_go_through_the_owner_and_a_second_run_is_told_who_that_is() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.spawn(&format!("run {ENDLESS} --workers 2 --slots 3"));
    let url = sandbox.owner_url("evoherd-data", &run);
    wait_for_scores(&sandbox, "");
    assert_eq!(sandbox.json("status last")["state"], "running");
    wait_for("both workers", || {
        (column(&sandbox.json("workers"), "slots") == [3, 3]).then_some(())
    });
    sandbox.run("run car").expect(2).says(&format!("in use by process {}, at {url}", run.id()));
    sandbox.run("delete 1").expect(2).says("pause or cancel it first");
    assert_eq!(sandbox.run("dashboard").expect(0).stdout, format!("{url}/\n"));

    let mut watcher = sandbox.spawn("wait 1 --json");
    assert_eq!(sandbox.json("pause 1")["state"], "paused");
    run.wait().expect(1).says(&format!("dashboard at {url}/")).says("evoherd resume 1");
    assert_eq!(watcher.wait().expect(1).json()["state"], "paused");

    sandbox.run("cancel last").expect(0).prints("is cancelled");
    sandbox.run("wait 1").expect(1).says("is cancelled");
    sandbox.run("resume 1").expect(2).says("cannot go on");
}

#[test]
fn waiting_outlives_the_owner_whether_it_finishes_or_is_killed() {
    let sandbox = Sandbox::new();
    for (finishes, state) in [(true, "finished"), (false, "paused")] {
        let mut run = sandbox.spawn(&format!("run {QUICK} --workers 0"));
        let url = sandbox.owner_url("evoherd-data", &run);
        run.wait_for_stderr("dashboard at");
        let mut watcher = sandbox.spawn("wait last --json");
        watcher.wait_for_stderr("waiting for a worker");
        let _worker = finishes.then(|| sandbox.worker(&url, ""));
        if !finishes {
            run.kill();
        }
        assert_eq!(watcher.wait().expect(i32::from(!finishes)).json()["state"], state);
        run.wait();
    }
}

#[test]
fn extending_equals_having_asked_for_more() {
    let sandbox = Sandbox::new();
    sandbox.json("run car --seeds 2");
    let extended = sandbox.json("extend 1 --generations 80 --seeds 3");
    let at_once = sandbox.json("run car --seeds 3 --set stop.generations=80");
    assert_eq!((&extended["runs"], &extended["summary"]), (&at_once["runs"], &at_once["summary"]));
    sandbox.run("extend 1 --seeds 2").expect(2).says("has 3 already");
    sandbox.run("extend 1").expect(2).says("--generations");
    assert_eq!(digests(&sandbox.json("resume 1")), digests(&at_once));
}

#[test]
fn an_evaluator_that_is_not_offered_is_refused_before_anything_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", CUSTOM);
    sandbox.run("run a.toml").expect(2).says("--evaluator game=COMMAND");
    sandbox.run("run a.toml --evaluator gane=true").expect(2).says("did you mean `gane`?");
    assert!(!sandbox.path("evoherd-data").exists());

    let mut waiting = sandbox.spawn("run a.toml --workers 0 --evaluator-once 'other=echo 1'");
    waiting.wait_for_stderr("waiting for a worker that offers the evaluator \"game\"");
    waiting.signal(Signal::SIGINT);
    waiting.wait().expect(130).says("resume 1 --workers 0 --evaluator-once 'other=echo 1'");
    let before = sandbox.json("status 1");
    sandbox.run("resume 1").expect(2).says("no evaluator is called \"game\"");
    sandbox.run("extend 1 --seeds 2").expect(2).says("no evaluator is called \"game\"");
    assert_eq!(sandbox.json("status 1"), before);
    assert_eq!(sandbox.json(&format!("resume 1 {GAME}"))["runs"][0]["best"]["fitness"], 1.5);
}

#[test]
fn a_run_that_fails_exits_with_1_and_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", CUSTOM);
    sandbox.write("answer", r#"{"fitness": null, "error": "no fuel"}"#);
    let run = sandbox.run("run a.toml --evaluator-once 'game=cat answer'");
    run.expect(1).says("no fuel").prints("1 run failed");
    sandbox.run("wait 1").expect(1).says("no fuel");
    assert_eq!(sandbox.json("status 1")["state"], "failed");
}

#[test]
fn the_dashboard_serves_a_folder_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.json("run tiletroop");
    let mut dashboard = sandbox.spawn("dashboard --listen 127.0.0.1:0");
    let url = wait_for("its address", || dashboard.stdout().strip_suffix('\n').map(str::to_owned));
    assert_eq!(sandbox.json(&format!("status 1 --coordinator {url}")), outcome);
    sandbox.run(&format!("delete 1 --coordinator {url}")).expect(2).says("only shows");
    assert_eq!(sandbox.json("run grid")["id"], 2);
    dashboard.signal(Signal::SIGINT);
    dashboard.wait().expect(0);
}

#[cfg(feature = "dashboard")]
#[test]
fn a_report_goes_to_a_file_or_to_stdout() {
    let sandbox = Sandbox::new();
    sandbox.json("run tiletroop --set name=skirmish");
    let page = sandbox.run("report 1 --output -").expect(0).prints("skirmish").prints("</html>");
    sandbox.run("report last --output a.html").expect(0);
    sandbox.run("report 2 --output a.html").expect(2).says("there is no experiment 2");
    assert_eq!(std::fs::read_to_string(sandbox.path("a.html")).unwrap(), page.stdout);
    sandbox.run("report 1 --output absent/a.html").expect(2).says("cannot write absent/a.html");
}
