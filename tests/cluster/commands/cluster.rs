//! Commands on a coordinator and workers that are processes of their own.

use std::net::TcpListener;

use super::{ENDLESS, QUICK, column, wait_for_scores};
use crate::support::{Sandbox, Signal, digests, wait_until};

#[test]
fn an_experiment_is_steered_from_submission_to_deletion() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let at = format!("--coordinator {}", coordinator.url);
    let json = |line: &str| sandbox.json(&format!("{line} {at}"));

    assert_eq!(json("run car --seeds 2 --detach")["id"], 1);
    assert_eq!(sandbox.run(&format!("run {ENDLESS} --detach {at}")).expect(0).stdout, "2\n");
    assert_eq!(column(&json("list"), "state"), ["waiting", "waiting"]);
    assert_eq!(json("status 1")["message"], "waiting for a worker to connect");
    assert_eq!(json("pause 1")["state"], "paused");

    let _worker = sandbox.worker(&coordinator.url, "--slots 3 --name ada");
    assert_eq!(
        (&json("workers")[0]["name"], &json("workers")[0]["slots"]),
        (&"ada".into(), &3.into())
    );
    sandbox.run(&format!("workers {at}")).expect(0).prints("ada");
    assert_eq!(json("cancel last")["state"], "cancelled");
    assert_eq!(json("resume 1")["state"], "finished");
    assert_eq!(json("extend 1 --seeds 3 --detach")["runs"], 3);
    let outcome = json("wait 1");
    assert_eq!(digests(&outcome), digests(&sandbox.json("run car --seeds 3 --data alone")));
    assert_eq!(sandbox.json("status 1 --data cluster"), outcome);
    let summary = sandbox.run(&format!("export 1 --table summary {at}")).expect(0).stdout;
    assert_eq!(summary.lines().count(), 2);

    assert_eq!(json("delete last")["id"], 2);
    assert_eq!(column(&json("list"), "id"), [1]);
    assert!(!sandbox.path("evoherd-data").exists());
}

#[test]
fn interrupting_only_stops_the_watching() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let (at, _worker) =
        (format!("--coordinator {}", coordinator.url), sandbox.worker(&coordinator.url, ""));
    let mut run = sandbox.spawn(&format!("run {ENDLESS} {at}"));
    run.wait_for_stderr("Experiment 1");
    wait_for_scores(&sandbox, &at);
    run.signal(Signal::SIGINT);
    run.wait().expect(130).says(&format!("evoherd wait 1 {at}"));
    assert_eq!(sandbox.json(&format!("status 1 {at}"))["state"], "running");
}

#[test]
fn a_watching_client_rides_out_a_restart() {
    let sandbox = Sandbox::new();
    let unbroken = sandbox.json(&format!("run {QUICK}"));
    let mut coordinator = sandbox.coordinator("");
    let url = coordinator.url.clone();
    let mut run = sandbox.spawn(&format!("run {QUICK} --json --coordinator {url}"));
    run.wait_for_stderr("waiting for a worker to connect");
    coordinator.process.kill();
    run.wait_for_stderr("lost the coordinator");
    let mut second = sandbox.coordinator_at(&url, "");
    second.process.signal(Signal::SIGTERM);
    second.process.wait().expect(0);
    let (_third, _worker) = (sandbox.coordinator_at(&url, ""), sandbox.worker(&url, ""));
    assert_eq!(run.wait().expect(0).json()["runs"], unbroken["runs"]);
}

#[test]
fn a_coordinator_that_stays_away_ends_the_wait() {
    let sandbox = Sandbox::new();
    let mut coordinator = sandbox.coordinator("");
    let at = format!("--coordinator {}", coordinator.url);
    let mut run = sandbox.spawn(&format!("run car {at} --patience 1"));
    run.wait_for_stderr("Experiment 1");
    coordinator.process.kill();
    run.wait().expect(1).says("did not come back in 1 s");
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let (sandbox, silent) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", silent.local_addr().unwrap());
    let mut run = sandbox.spawn(&format!("run car --coordinator {url}"));
    sandbox.run(&format!("health --coordinator {url}")).expect(1).says("did not answer");
    run.wait().expect(1).says(&format!("cannot reach a coordinator at {url}"));
}

#[test]
fn a_wrong_token_is_named_and_health_needs_none() {
    let sandbox = Sandbox::new();
    sandbox.write("right", "sesame\n");
    sandbox.write("wrong", "barley\n");
    let coordinator = sandbox.coordinator("--token-file right");
    let at = format!("--coordinator {}", coordinator.url);
    sandbox.run(&format!("health {at}")).expect(0).prints("serving");
    for command in ["list", "run car", "worker", "worker --token-file wrong"] {
        sandbox.run(&format!("{command} {at}")).expect(1).says("the token is missing or wrong");
    }
    sandbox.run("list --data cluster").expect(1).says("token");
    sandbox.json("list --data cluster --token-file right");
}

#[test]
fn a_worker_leaves_on_a_signal_or_when_idle() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let at = format!("--coordinator {}", coordinator.url);
    sandbox.run(&format!("worker --idle-exit 0.1 {at}")).expect(0);
    let mut worker = sandbox.worker(&coordinator.url, "");
    sandbox.json(&format!("run {ENDLESS} --detach {at}"));
    wait_for_scores(&sandbox, &at);
    worker.signal(Signal::SIGTERM);
    worker.wait().expect(0);
    let status = || sandbox.json(&format!("status 1 {at}"));
    wait_until("the experiment to wait", || status()["state"] == "waiting");
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let at = format!("--coordinator {}", coordinator.url);
    sandbox.run(&format!("run car --slots 2 {at}")).expect(2).says("--slots is for an embedded");
    sandbox.run(&format!("worker --slots 0 {at}")).expect(2).says("1 to 4096 slots");
    sandbox.run(&format!("worker --idle-exit=-1 {at}")).expect(2).says("--idle-exit");
    sandbox.run(&format!("status 0 {at}")).expect(2).says("or `last`");
    sandbox.run(&format!("status last {at}")).expect(2).says("no experiment yet");
    sandbox.run("coordinator --data cluster --listen 127.0.0.1:0").expect(2).says("in use");
    sandbox.run("coordinator --listen 127.0.0.1:0 --tls-key k").expect(2).says("--tls-cert");
    sandbox.run("run car --detach").expect(2).says("--detach needs a cluster");
    assert!(!sandbox.path("evoherd-data").exists());
}
