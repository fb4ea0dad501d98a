//! Shell scripts as evaluators of real processes.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Sandbox, digests, wait_for, wait_until};

const EXPERIMENT: &str = "[problem]\nkind = 'custom'\nevaluator = 'game'
    genome = { kind = 'integers', length = 1, min = 0, max = 1000000 }
    [algorithm]\npopulation = 8\ninitial = [[1], [13]]\n[stop]\ngenerations = 0";
const OFFER: &str = "--evaluator 'game=sh game.sh'";

/// The script runs `body` with `$id` and `$gene` set, and then answers with the gene.
fn game(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("game.toml", EXPERIMENT);
    let script = r#"while read -r line; do
        id=${line#*:}; id=${id%%,*}; gene=${line#*[}; gene=${gene%%]*}
        BODY
        echo "{\"fitness\": $gene}"
    done"#;
    sandbox.write("game.sh", script.replace("BODY", body));
    sandbox
}

fn notes(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(sandbox.path(name)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn only_failure(outcome: &Value) -> &str {
    assert_eq!(
        (&outcome["state"], &outcome["runs"][0]["failures"]),
        (&json!("finished"), &json!(1))
    );
    assert_eq!(outcome["failures"][0]["genome"], json!([13]));
    outcome["failures"][0]["message"].as_str().unwrap()
}

#[test]
fn eval_says_that_a_genome_is_infeasible_and_does_not_fail() {
    let sandbox = game(
        r#"[ $gene = 13 ] && echo '{"feasible": false}' && continue; [ $gene = 2 ] && gene=-Infinity"#,
    );
    let eval = format!("eval game.toml [1] [2] [13] {OFFER}");
    sandbox.run(&eval).expect(0).prints("[2]: infeasible\n[13]: infeasible");
    let lines = sandbox.run(&format!("{eval} --json")).expect(0).json_lines();
    let answers =
        Vec::from_iter(lines.iter().map(|line| json!([line["fitness"], line["feasible"]])));
    assert_eq!(answers, [json!([1.0, true]), json!([null, false]), json!([null, false])]);
}

#[test]
fn a_crashing_candidate_is_set_aside_with_its_error_output() {
    let sandbox = game("[ $gene = 13 ] && echo 'bad luck' >&2 && echo try >>tries && exit 7");
    let outcome = sandbox.json(&format!("run game.toml --slots 1 {OFFER}"));
    assert!(only_failure(&outcome).ends_with("(exit status: 7); its last lines:\nbad luck"));
    assert_eq!(notes(&sandbox, "tries").len(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_stuck_evaluation_loses_its_process_tree_at_the_deadline() {
    let sandbox = game("[ $gene = 13 ] && { setsid sleep 600 & echo $! >>tree; wait; }");
    let outcome = sandbox.json(&format!("run game.toml --set problem.timeout_s=1 {OFFER}"));
    assert_eq!(only_failure(&outcome), "timed out after 1 s");
    assert_eq!(notes(&sandbox, "tree").len(), 3);
    for process in notes(&sandbox, "tree") {
        let stat = || std::fs::read_to_string(format!("/proc/{process}/stat")).ok();
        wait_until("its end", || stat().is_none_or(|stat| stat.contains(") Z ")));
    }
}

#[test]
fn a_broken_worker_costs_no_genome_anything() {
    let sandbox = game(":");
    let unbroken = sandbox.json(&format!("run game.toml {OFFER}"));
    let coordinator = sandbox.coordinator("");
    let cluster = format!("--coordinator {}", coordinator.url);
    sandbox.json(&format!("run game.toml --detach {cluster}"));
    assert!(sandbox.json(&format!("status 1 {cluster}"))["message"].to_string().contains("game"));

    let _broken = sandbox.worker(&coordinator.url, "--evaluator 'game=sh missing.sh'");
    let status = wait_for("the evaluator to be found broken", || {
        let status = sandbox.json(&format!("status 1 {cluster}"));
        status["message"].to_string().contains("missing.sh").then_some(status)
    });
    assert_eq!(status["state"], "waiting");
    sandbox.run(&format!("workers {cluster}")).expect(0).prints("missing.sh");

    let _sound = sandbox.worker(&coordinator.url, OFFER);
    let outcome = sandbox.json(&format!("wait 1 {cluster}"));
    assert_eq!(outcome["runs"][0]["failures"], 0);
    assert_eq!(digests(&outcome), digests(&unbroken));
}

#[test]
fn an_embedded_run_fails_only_when_no_sound_worker_is_left() {
    let sandbox = game("echo $gene >>started; sleep 600");
    let mut run = sandbox.spawn("run game.toml --workers 0");
    let url = sandbox.owner_url("evoherd-data", &run);
    let mut sound = sandbox.worker(&url, &format!("--slots 1 {OFFER}"));
    wait_until("the sound worker to start", || !notes(&sandbox, "started").is_empty());
    let _broken = sandbox.worker(&url, "--slots 1 --evaluator 'game=sh missing.sh'");
    run.wait_for_stderr("is broken on the worker");
    assert_eq!(sandbox.json("status 1")["state"], "running");
    sound.kill();
    run.wait().expect(1).says("missing.sh");
}

#[test]
fn runs_that_no_worker_can_score_hold_up_none_that_one_can() {
    let sandbox = game(":");
    let coordinator = sandbox.coordinator("");
    let cluster = format!("--coordinator {}", coordinator.url);
    let _worker = sandbox.worker(&coordinator.url, &format!("--slots 1 {OFFER}"));
    let sweep =
        "--set 'sweep.problem.evaluator=[\"absent\", \"game\"]' --set algorithm.population=200";
    sandbox.json(&format!("run game.toml --seeds 25 {sweep} --detach {cluster}"));
    wait_until("the second variant to end", || {
        sandbox.json(&format!("list {cluster}"))[0]["runs_ended"] == 25
    });
}

#[test]
fn a_worker_makes_room_for_the_pipes_of_all_its_slots() {
    let sandbox = game("sleep 0.05");
    let coordinator = sandbox.coordinator("");
    let worker = format!("worker --coordinator {} --slots 20 {OFFER}", coordinator.url);
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        &format!("ulimit -Sn 64; exec \"$0\" {worker}"),
        env!("CARGO_BIN_EXE_evoherd"),
    ]);
    let _worker = sandbox.start(limited.current_dir(sandbox.path(".")));
    let run =
        format!("run game.toml --set algorithm.population=200 --coordinator {}", coordinator.url);
    let outcome = sandbox.json(&run);
    assert_eq!(
        (&outcome["runs"][0]["failures"], &outcome["usage"]["retries"]),
        (&json!(0), &json!(0))
    );
}

#[test]
fn evaluations_that_write_files_do_not_collide() {
    let sandbox = game(
        r#"echo $id >>ids; echo "$EVOHERD_SCRATCH" >>folders
        echo $gene >"$EVOHERD_SCRATCH/in"; sleep 0.02; read -r gene <"$EVOHERD_SCRATCH/in""#,
    );
    let run = format!("run game.toml --set algorithm.population=40 {OFFER} --workers");
    let crowded = sandbox.json(&format!("{run} 2 --slots 2"));
    let distinct = |name| HashSet::<String>::from_iter(notes(&sandbox, name));
    assert_eq!(distinct("ids").len(), 40);
    assert!((2..=4).contains(&distinct("folders").len()));
    wait_until("a clean disk", || !distinct("folders").iter().any(|path| Path::new(path).exists()));
    assert_eq!(digests(&crowded), digests(&sandbox.json(&format!("{run} 1 --slots 1"))));
}
