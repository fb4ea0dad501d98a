//! Clusters, submissions and workers as a program holds them.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use evoherd::{Error, Experiment, LocalCluster, State, Worker};
use tokio::sync::{oneshot, watch};

use super::{cluster, custom, finish, offering, ones, preset, scored};
use crate::support::{Sandbox, eventually};

#[tokio::test]
async fn a_worker_killed_in_mid_evaluation_changes_nothing() {
    let unbroken = finish(&offering(scored(|genome, _| Ok(ones(genome)))).await, custom()).await;

    // The thirtieth simulation, and any after it, waits until `open` is dropped.
    let (calls, mut called) = watch::channel(0);
    let (open, opened) = std::sync::mpsc::channel::<()>();
    let opened = Mutex::new(opened);
    let held = scored(move |genome, _| {
        calls.send_modify(|calls| *calls += 1);
        if *calls.borrow() >= 30 {
            let _ = opened.lock().unwrap().recv();
        }
        Ok(ones(genome))
    });
    let cluster = offering(held).await;
    let submission = cluster.submit(custom()).await.unwrap();
    called.wait_for(|calls| *calls >= 30).await.unwrap();
    cluster.kill_worker(cluster.workers()[0]);
    let waits = async || submission.outcome().await.unwrap().state == State::Waiting;
    eventually("the experiment to wait", waits).await;
    drop(open);
    assert_eq!([cluster.add_worker()], cluster.workers()[..]);
    let outcome = submission.wait().await.unwrap();
    assert_eq!(outcome.runs, unbroken.runs);
    assert!(outcome.usage.retries > 0);
}

#[tokio::test]
async fn with_no_worker_it_says_that_it_waits_and_more_workers_than_individuals_finish() {
    let cluster = LocalCluster::builder().workers(0).slots(2).start().await.unwrap();
    let pair = preset("onemax").set("algorithm.population", 2).set("problem.delay_ms", 0.1);
    let submission = cluster.submit(pair).await.unwrap();
    let waiting = submission.outcome().await.unwrap();
    assert_eq!(
        (waiting.state, &*waiting.message),
        (State::Waiting, "waiting for a worker to connect")
    );
    for _ in 0..9 {
        cluster.add_worker();
    }
    let outcome = submission.wait().await.unwrap();
    assert_eq!((outcome.state, outcome.runs[0].evaluations), (State::Finished, 2 * 101));
}

#[tokio::test]
async fn a_submission_is_paused_resumed_and_cancelled() {
    let cluster = LocalCluster::builder().workers(0).start().await.unwrap();
    let first = cluster.submit(preset("car")).await.unwrap();
    let second = cluster.submit(preset("grid")).await.unwrap();
    first.pause().await.unwrap();
    second.cancel().await.unwrap();
    cluster.add_worker();
    assert_eq!(first.wait().await.unwrap().state, State::Paused);
    first.resume().await.unwrap();
    assert_eq!(first.wait().await.unwrap().state, State::Finished);
    assert_eq!((second.id(), second.wait().await.unwrap().state), (2, State::Cancelled));
    assert!(matches!(second.resume().await, Err(Error::Input(_))));
}

#[tokio::test]
async fn a_users_own_worker_serves_a_stock_coordinator_and_drains() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "sesame");
    sandbox.write(
        "a.toml",
        "[problem]\nkind = 'custom'\nevaluator = 'mine'\nparams = { prize = 2.5 }\n\
         genome = { kind = 'bits', length = 4 }\n[stop]\ngenerations = 2",
    );
    let coordinator = sandbox.coordinator("--token-file token");
    let prized =
        scored(|genome, params| Ok(ones(genome) * params["prize"].as_f64().ok_or("no prize")?));
    let worker = Worker::new(&coordinator.url).slots(2).evaluator("mine", prized);
    assert!(matches!(worker.clone().run().await, Err(Error::Refused(_))));

    let (drain, drained) = oneshot::channel::<()>();
    let working = tokio::spawn(worker.token("sesame").run_until(drained));
    let line = format!("run a.toml --token-file token --coordinator {}", coordinator.url);
    let outcome = tokio::task::spawn_blocking(move || sandbox.json(&line)).await.unwrap();
    assert_eq!(outcome["runs"][0]["best"]["fitness"], 10.0);
    drop(drain);
    working.await.unwrap().unwrap();
}

#[tokio::test]
async fn dropping_a_cluster_frees_its_port_and_its_folder_and_the_next_goes_on() {
    let sandbox = Sandbox::new();
    let builder = LocalCluster::builder().data(sandbox.path("evoherd-data"));
    let first = builder.clone().workers(0).start().await.unwrap();
    let address = first.url().strip_prefix("http://").unwrap().to_owned();
    let submission = first.submit(preset("car")).await.unwrap();
    drop(first);
    eventually("the port to close", async || TcpListener::bind(&address).is_ok()).await;

    let second = builder.listen(&address).start().await.unwrap();
    assert_eq!(submission.wait().await.unwrap().state, State::Finished);
    second.stop().await.unwrap();
    assert_eq!(sandbox.json("status 1")["state"], "finished");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn experiments_run_side_by_side_from_other_tasks() {
    let cluster = Arc::new(cluster().await);
    let tasks = ["car", "grid", "tiletroop"].map(|name| {
        let cluster = cluster.clone();
        (name, tokio::spawn(async move { cluster.run(preset(name)).await }))
    });
    for (name, task) in tasks {
        assert_eq!(task.await.unwrap().unwrap().name, name);
    }
}

#[tokio::test]
async fn bad_input_is_an_error_that_names_its_cause() {
    let cluster = cluster().await;
    let errors = [
        (Experiment::preset("cat").err(), "did you mean `car`?"),
        (Experiment::from_file("absent.toml").err(), "cannot read absent.toml"),
        (Experiment::from_toml("seed = 3").err(), "line 1: seed: unknown key"),
        (cluster.run(preset("car").set("stop.stal", 1)).await.err(), "did you mean `stall`?"),
        (cluster.run(custom()).await.err(), "no evaluator is called \"mine\""),
        (LocalCluster::builder().slots(0).start().await.err(), "1 to 4096 slots"),
        (Worker::new("not an address").run().await.err(), "is not a coordinator's address"),
    ];
    for (error, expected) in errors {
        assert!(
            matches!(&error, Some(Error::Input(cause)) if cause.contains(expected)),
            "{error:?}"
        );
    }
}
