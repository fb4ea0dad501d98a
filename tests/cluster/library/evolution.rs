//! Stop rules, selectors and operators, from an experiment's text to its outcome.

use std::collections::HashMap;
use std::sync::Mutex;

use evoherd::{RunOutcome, StoppedBy};

use super::{cluster, custom, finish, offering, ones, preset, scored};

const SELECTIONS: &str =
    "['roulette', 'tournament', 'random-salvationist', 'rank', 'stochastic-universal']";

fn best(run: &RunOutcome) -> (f64, u64) {
    run.best.as_ref().map(|best| (best.fitness, best.generation)).unwrap()
}

#[tokio::test]
async fn each_stop_rule_ends_a_run_where_it_is_first_met() {
    let cluster = cluster().await;
    let run = async |rule: &str, value: &str| {
        let experiment = preset("onemax").set(&format!("stop.{rule}"), value);
        finish(&cluster, experiment).await.runs.remove(0)
    };
    let end = |run: &RunOutcome| (run.stopped_by.unwrap(), run.generations);

    assert_eq!(end(&run("generations", "0").await), (StoppedBy::Generations, 0));
    assert_eq!(run("generations", "7").await.evaluations, 800);
    assert_eq!(end(&run("evaluations", "800").await), (StoppedBy::Evaluations, 7));
    assert_eq!(end(&run("evaluations", "799").await), (StoppedBy::Evaluations, 6));

    let target = run("target", "55").await;
    assert_eq!(end(&target), (StoppedBy::Target, best(&target).1));
    let before = run("generations", &(target.generations - 1).to_string()).await;
    assert!(best(&before).0 < 55.0 && best(&target).0 >= 55.0);

    let stall = run("stall", "4").await;
    assert_eq!(end(&stall), (StoppedBy::Stall, best(&stall).1 + 4));
    let solved = run("solved", "true").await;
    assert_eq!(
        (end(&solved), best(&solved).0),
        ((StoppedBy::Solved, solved.solved_at.unwrap()), 64.0)
    );
    assert_eq!(end(&run("target", "65").await), (StoppedBy::Generations, 100));
}

#[tokio::test]
async fn a_target_is_an_upper_bound_when_minimising() {
    let cluster = offering(scored(|genome, _| Ok(ones(genome)))).await;
    let experiment = custom().set("problem.direction", "minimize").set("stop.generations", 100);
    let run = finish(&cluster, experiment.set("stop.target", 1)).await.runs.remove(0);
    assert_eq!(run.stopped_by, Some(StoppedBy::Target));
    assert!(best(&run).0 <= 1.0 && run.generations > 0);
}

#[tokio::test]
async fn the_budget_is_never_exceeded_whatever_is_retried() {
    let tries = Mutex::new(HashMap::new());
    let flaky = scored(move |genome, _| {
        let mut tries = tries.lock().unwrap();
        let count = tries.entry(genome.bits()?).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { Err("not this time".into()) } else { Ok(ones(genome)) }
    });
    let experiment = custom().set("stop", "{ evaluations = 100 }");
    let outcome = finish(&offering(flaky).await, experiment.clone()).await;
    assert_eq!((outcome.runs[0].evaluations, outcome.runs[0].failures), (96, 0));
    assert!(outcome.usage.retries >= 12);
    let steady = offering(scored(|genome, _| Ok(ones(genome)))).await;
    assert_eq!(outcome.runs, finish(&steady, experiment).await.runs);
}

#[tokio::test]
async fn every_selector_takes_negative_zero_equal_and_huge_scores_in_both_directions() {
    let line = scored(|genome, params| {
        Ok(params["base"].as_f64().unwrap()
            + params["step"].as_f64().unwrap() * (ones(genome) - 4.0))
    });
    let scales = "[{ base = -100, step = 1 }, { base = 0, step = 0 }, { base = 7, step = 0 }, \
                  { base = 0, step = 4e307 }, { base = 0, step = 1e-320 }]";
    let experiment = custom()
        .set("problem.genome.length", 8)
        .set("stop.generations", 60)
        .set("sweep.problem.params", scales)
        .set("sweep.problem.direction", "['maximize', 'minimize']")
        .set("sweep.algorithm.selection", SELECTIONS);
    let outcome = finish(&offering(line).await, experiment).await;
    assert_eq!(outcome.runs.len(), 50);
    for run in &outcome.runs {
        let [base, step] =
            ["base", "step"].map(|key| run.variant["problem.params"][key].as_f64().unwrap());
        let sign = if run.variant["problem.direction"] == "maximize" { 1.0 } else { -1.0 };
        // Within one bit of the optimum.
        assert!(run.failures == 0 && sign * best(run).0 >= sign * base + 3.0 * step, "{run:?}");
    }
}

#[tokio::test]
async fn populations_of_two_three_and_every_odd_size_work() {
    let cluster = cluster().await;
    for name in ["car", "grid", "tiletroop", "onemax"] {
        let experiment = preset(name)
            .set("stop.generations", 4)
            .set("sweep.algorithm.population", "[2, 3, 5, 7, 9, 21]")
            .set("sweep.algorithm.pairing", "['random', 'line-breeding']")
            .set("sweep.algorithm.selection", SELECTIONS);
        let outcome = finish(&cluster, experiment).await;
        assert_eq!(outcome.runs.len(), 60);
        for run in outcome.runs {
            assert_eq!(run.evaluations, 5 * run.variant["algorithm.population"].as_u64().unwrap());
        }
        assert!(cluster.submit(preset(name).set("algorithm.population", 1)).await.is_err());
    }
}

#[tokio::test]
async fn an_evaluator_only_ever_sees_valid_genomes() {
    let strict = scored(|genome, _| {
        let genes: Vec<f64> = serde_json::from_value(genome.to_json())?;
        let valid = match genome.permutation() {
            Ok(order) => (0..5).all(|place| order.contains(&place)),
            Err(_) => genes.iter().all(|gene| (-1.0..=4.0).contains(gene)),
        };
        // Fitness pushes the genes against both bounds.
        if valid && genes.len() == 5 { Ok(genes[0] - genes[1]) } else { Err("invalid".into()) }
    });
    let cluster = offering(strict).await;
    let numbers = (
        "['one-point', 'two-point', 'uniform', 'blend', 'sbx']",
        "['reset', 'swap', 'reverse', 'gaussian', 'polynomial']",
    );
    for (genome, (crossovers, mutations)) in [
        ("{ kind = 'reals', length = 5, min = -1, max = 4 }", numbers),
        ("{ kind = 'integers', length = 5, min = -1, max = 4 }", numbers),
        (
            "{ kind = 'permutation', length = 5 }",
            ("['order', 'pmx']", "['reset', 'swap', 'reverse']"),
        ),
    ] {
        let experiment = custom()
            .set("problem.genome", genome)
            .set("algorithm.mutation_rate", 0.7)
            .set("algorithm.mutation_scale", 1)
            .set("sweep.algorithm.crossover", crossovers)
            .set("sweep.algorithm.mutation", mutations);
        let outcome = finish(&cluster, experiment).await;
        assert!(
            outcome.usage.simulations > 100 && outcome.failures.is_empty(),
            "{:?}",
            outcome.failures
        );
    }
}

#[tokio::test]
async fn a_known_genome_is_in_generation_zero() {
    let cluster = cluster().await;
    let known = format!("['0b{}']", "1".repeat(64));
    let experiment = preset("onemax").set("sweep.algorithm.kind", "['ga', 'random']");
    let outcome = finish(&cluster, experiment.clone().set("algorithm.initial", &known)).await;
    assert_eq!(Vec::from_iter(outcome.runs.iter().map(best)), [(64.0, 0); 2]);
    let error = cluster.run(experiment.set("algorithm.initials", known)).await.unwrap_err();
    assert!(error.to_string().contains("did you mean `initial`?"), "{error}");
}
