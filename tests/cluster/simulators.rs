//! Users' own evaluators, in Rust and as programs, through the whole cluster.

mod programs;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use evoherd::{
    EvaluationError, Evaluator, Experiment, Genome, LocalCluster, Outcome, Params, Score, State,
    StoppedBy,
};
use serde::Deserialize;
use serde_json::{Value, json};

type Scored = Result<Score, EvaluationError>;

struct Function<F>(F);

impl<F: Fn(&Genome, u64, &Params) -> Scored + Send + Sync + 'static> Evaluator for Function<F> {
    fn evaluate(&self, genome: &Genome, seed: u64, params: &Params) -> Scored {
        self.0(genome, seed, params)
    }
}

/// `rest` goes on from the `[problem]` table.
async fn evolve(
    slots: u32,
    rest: &str,
    function: impl Fn(&Genome, u64, &Params) -> Scored + Send + Sync + 'static,
) -> Outcome {
    let text = format!("[problem]\nkind = 'custom'\nevaluator = 'game'\n{rest}");
    let cluster = LocalCluster::builder().slots(slots).evaluator("game", Function(function));
    cluster.start().await.unwrap().run(Experiment::from_toml(text).unwrap()).await.unwrap()
}

fn best(outcome: &Outcome) -> &evoherd::Best {
    assert_eq!(outcome.state, State::Finished, "{}", outcome.message);
    outcome.runs[0].best.as_ref().unwrap()
}

#[tokio::test]
async fn bits_evolve_until_the_evaluator_says_solved() {
    let rest = "genome = { kind = 'bits', length = 11 }\nparams = { want = '10110011101' }
        [stop]\nsolved = true";
    let outcome = evolve(2, rest, |genome, seed, params| {
        assert_eq!(seed, 0);
        let want = params["want"].as_str().unwrap().chars().map(|bit| bit == '1');
        let right = genome.bits()?.into_iter().zip(want).filter(|(a, b)| a == b).count();
        Ok(Score::new(right as f64).solved(right == 11))
    })
    .await;
    assert_eq!(best(&outcome).genome, "0b10110011101");
    assert_eq!(
        (outcome.runs[0].stopped_by, outcome.runs[0].failures),
        (Some(StoppedBy::Solved), 0)
    );
}

#[tokio::test]
async fn integers_keep_each_genes_own_bounds() {
    let rest = "genome = { kind = 'integers', min = [-9, 0, 100], max = [-3, 5, 140] }";
    let outcome = evolve(2, rest, |genome, _, _| {
        Ok(Score::new(genome.integers()?.iter().sum::<i64>() as f64))
    });
    assert_eq!(best(&outcome.await).genome, json!([-3, 5, 140]));
}

#[tokio::test]
async fn minimising_reaches_a_target_and_leads_a_summary() {
    let rest = "direction = 'minimize'\ngenome = { kind = 'reals', length = 4, min = -5, max = 5 }
        [stop]\ntarget = -9.99\ngenerations = 60\n[sweep]\nalgorithm.kind = ['random', 'ga']";
    let outcome = evolve(2, rest, |genome, _, _| {
        Ok(Score::new(genome.reals()?.iter().map(|x| (x - 1.0).powi(2)).sum::<f64>() - 10.0))
    })
    .await;
    let stops = Vec::from_iter(outcome.runs.iter().map(|run| run.stopped_by.unwrap()));
    assert_eq!(stops, [StoppedBy::Generations, StoppedBy::Target]);
    assert!(outcome.summary[1].best.unwrap() <= -9.99);
    assert_eq!(outcome.summary[1].comparison.as_ref().unwrap().verdict, "leader");
    assert_eq!(outcome.champion.unwrap().run, 1);
}

#[tokio::test]
async fn a_permutation_is_sorted() {
    let rest = "direction = 'minimize'\ngenome = { kind = 'permutation', length = 7 }";
    let outcome = evolve(2, rest, |genome, _, _| {
        let places = genome.permutation()?.into_iter().enumerate();
        Ok(Score::new(places.map(|(index, place)| index.abs_diff(place) as f64).sum()))
    });
    assert_eq!(best(&outcome.await).genome, json!([0, 1, 2, 3, 4, 5, 6]));
}

#[tokio::test]
async fn named_genes_are_read_into_a_struct() {
    #[derive(Deserialize)]
    struct Genes {
        speed: f64,
        lives: u8,
        style: String,
        shield: bool,
    }
    let rest = "[problem.genes]\nspeed = { kind = 'real', min = 0.1, max = 9.0, log = true }
        lives = { kind = 'integer', min = 1, max = 5 }
        style = { kind = 'choice', values = ['rush', 'turtle', 'dodge'] }\nshield = { kind = 'bool' }";
    let outcome = evolve(2, rest, |genome, _, _| {
        let Genes { speed, lives, style, shield } = genome.named()?;
        let right = u8::from(style == "turtle") + u8::from(shield) + lives;
        Ok(Score::new(f64::from(right) - (speed - 2.0).abs()))
    })
    .await;
    let genome = &best(&outcome).genome;
    assert_eq!(
        genome,
        &json!({"speed": genome["speed"], "lives": 5, "style": "turtle", "shield": true})
    );
    assert!((genome["speed"].as_f64().unwrap() - 2.0).abs() < 0.01, "{genome}");
}

#[tokio::test]
async fn asking_for_another_kind_of_genome_fails_the_run_with_the_cause() {
    let rest = "genome = { kind = 'bits', length = 4 }";
    let outcome = evolve(2, rest, |genome, _, _| Ok(Score::new(genome.reals()?[0]))).await;
    assert_eq!(outcome.state, State::Failed);
    assert!(outcome.runs[0].message.as_ref().unwrap().contains("not made of reals"));
}

#[tokio::test]
async fn errors_panics_nans_and_time_outs_fail_their_genomes_alone() {
    let rest = "timeout_s = 0.5\ngenome = { kind = 'integers', length = 1, min = 0, max = 9 }
        [algorithm]\npopulation = 7\ninitial = [[9], [0], [1], [2], [8], [3], [7]]
        [stop]\ngenerations = 0";
    let outcome = evolve(1, rest, |genome, _, _| match genome.integers()?[0] {
        0 => Err("no level".into()),
        1 => panic!("out of mana"),
        2 => Ok(Score::new(f64::INFINITY)),
        3 => loop {
            std::thread::park();
        },
        gene => Ok(Score::new(gene as f64)),
    })
    .await;
    let failures = outcome.failures.iter().map(|each| format!("{} {}", each.genome, each.message));
    assert_eq!(
        Vec::from_iter(failures),
        [
            "[0] no level",
            "[1] panicked: out of mana",
            "[2] the fitness is inf",
            "[3] timed out after 0.5 s"
        ]
    );
    assert_eq!(best(&outcome).fitness, 9.0);
}

#[tokio::test]
async fn an_infeasible_genome_is_tried_once_ranks_last_and_is_no_failure() {
    for (direction, worst) in [("maximize", f64::NEG_INFINITY), ("minimize", f64::INFINITY)] {
        let rest = format!(
            "direction = '{direction}'\ngenome = {{ kind = 'integers', length = 1, min = 0, max = 9 }}
            [algorithm]\npopulation = 3\ninitial = [[0], [1], [5]]\n[stop]\ngenerations = 0"
        );
        let outcome = evolve(1, &rest, move |genome, _, _| match genome.integers()?[0] {
            0 => Ok(Score::infeasible()),
            1 => Ok(Score::new(worst).solved(true)),
            gene => Ok(Score::new(gene as f64)),
        })
        .await;
        assert_eq!(best(&outcome).fitness, 5.0);
        assert_eq!((outcome.runs[0].failures, outcome.runs[0].solved_at), (0, None));
        assert_eq!(outcome.usage.retries, 0);
    }
}

/// Each simulation's genome, seed and fitness, in order on one slot.
type Calls = Vec<(Value, u64, f64)>;

/// Ten individuals, three samples and generations 0 to 4. The fitness is mostly luck.
async fn noisy(slots: u32, champion_samples: u32) -> (Outcome, Calls) {
    let rest = format!(
        "noisy = true\nsamples = 3\nchampion_samples = {champion_samples}
        genome = {{ kind = 'reals', length = 2, min = 0, max = 1 }}
        [algorithm]\npopulation = 10\nelites = 1\n[stop]\nevaluations = 50"
    );
    let calls = Arc::new(Mutex::new(Calls::new()));
    let noted = calls.clone();
    let outcome = evolve(slots, &rest, move |genome, seed, _| {
        let fitness = genome.reals()?[0] + (seed % 1000) as f64;
        noted.lock().unwrap().push((genome.to_json(), seed, fitness));
        Ok(Score::new(fitness))
    })
    .await;
    (outcome, std::mem::take(&mut calls.lock().unwrap()))
}

fn mean(calls: &[(Value, u64, f64)]) -> f64 {
    calls.iter().map(|call| call.2).sum::<f64>() / calls.len() as f64
}

fn leader(generation: &[(Value, u64, f64)]) -> &Value {
    &generation.chunks(3).max_by(|a, b| mean(a).total_cmp(&mean(b))).unwrap()[0].0
}

#[tokio::test]
async fn each_noisy_sample_has_its_own_seed_on_any_number_of_slots() {
    let (outcome, calls) = noisy(1, 20).await;
    let seeds = HashSet::<u64>::from_iter(calls.iter().map(|call| call.1));
    assert_eq!((calls.len(), seeds.len()), (5 * 10 * 3 + 20, calls.len()));
    assert!(seeds.iter().all(|seed| *seed < 1 << 31));
    assert_eq!(noisy(8, 20).await.0.runs, outcome.runs);
}

#[tokio::test]
async fn a_noisy_elite_is_scored_afresh() {
    let (_, calls) = noisy(1, 20).await;
    let generations = Vec::from_iter(calls.chunks_exact(30));
    assert_eq!(generations.len(), 5);
    for pair in generations.windows(2) {
        assert!(pair[1].iter().filter(|call| call.0 == *leader(pair[0])).count() >= 3);
    }
}

#[tokio::test]
async fn the_champion_is_retested_outside_the_digest_and_the_budget() {
    let (outcome, calls) = noisy(1, 20).await;
    let (last, retest) = calls[120..].split_at(30);
    assert_eq!(best(&outcome).genome, *leader(last));
    assert!(retest.iter().all(|call| call.0 == *leader(last)));
    assert!((best(&outcome).fitness - mean(retest)).abs() < 1e-9);
    assert_eq!(outcome.runs[0].evaluations, 50);

    let (longer, _) = noisy(1, 200).await;
    assert_eq!(longer.runs[0].digest, outcome.runs[0].digest);
    assert_ne!(best(&longer).fitness, best(&outcome).fitness);
}
