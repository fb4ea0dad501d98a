//! Sweeps, verdicts, exports and lineage, from the experiment file to what a user reads.

use std::collections::HashSet;

use evoherd::{EvaluationError, Evaluator, Experiment, Genome, LocalCluster, Params, Score};
use serde_json::{Value, json};

use crate::support::{Sandbox, digests};

const ONEMAX: &str = "[problem]\nkind = 'onemax'\nbits = 64\n";
const WORSE: &str = "worse than the leader";

fn column(items: &Value, pointer: &str) -> Value {
    let field = |item: &Value| item.pointer(pointer).cloned().unwrap_or_default();
    items.as_array().unwrap().iter().map(field).collect()
}

fn export(sandbox: &Sandbox, table: &str) -> Vec<Value> {
    sandbox.run(&format!("export last --table {table} --format jsonl")).expect(0).json_lines()
}

#[test]
fn each_run_of_a_sweep_equals_that_variant_alone() {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nalgorithm.population = [10, 15]\nproblem.bits = [9, 30]";
    sandbox.write("e.toml", format!("seeds = [8, 3]\n{ONEMAX}[stop]\ngenerations = 5\n{sweep}"));
    let outcome = sandbox.json("run e.toml");
    assert_eq!(column(&outcome["runs"], "/seed"), json!([3, 8, 3, 8, 3, 8, 3, 8]));
    assert_eq!(column(&outcome["summary"], "/variant/problem.bits"), json!([9, 30, 9, 30]));
    let alone = [(10, 9), (10, 30), (15, 9), (15, 30)].map(|(population, bits)| {
        let set = format!("--set algorithm.population={population} --set problem.bits={bits}");
        digests(&sandbox.json(&format!("run e.toml {set}")))
    });
    assert_eq!(digests(&outcome), alone.concat());
    assert_eq!(alone.concat().iter().collect::<HashSet<_>>().len(), 8);
}

#[test]
fn a_bad_combination_is_refused_before_anything_runs() {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nalgorithm.population = [50, 4]\nalgorithm.elites = [1, 10]";
    sandbox.write("e.toml", format!("{ONEMAX}{sweep}"));
    sandbox.run("run e.toml").expect(2).says("algorithm.population=4, algorithm.elites=10");
    assert!(!sandbox.path("evoherd-data/evoherd.db").exists());
}

#[test]
fn verdicts_tell_a_real_difference_from_none() {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nalgorithm = [{ kind = 'random' }, { cache = false }, { cache = true }]";
    sandbox.write("e.toml", format!("seeds = 12\n{ONEMAX}[stop]\ngenerations = 10\n{sweep}"));
    sandbox.run("run e.toml").expect(0).prints("worse").prints("no clear difference");
    let summary = &sandbox.json("status last")["summary"];
    let verdicts = json!([WORSE, "leader", "no clear difference"]);
    assert_eq!(column(summary, "/comparison/verdict"), verdicts);
    assert_eq!(column(summary, "/comparison/effect"), json!([-1.0, null, 0.0]));
    assert_eq!(summary[0]["gap"], 64.0 - summary[0]["median"].as_f64().unwrap());

    let table = Value::from(export(&sandbox, "summary"));
    assert_eq!(column(&table, "/verdict"), verdicts);
    assert_eq!(column(&table, "/median"), column(summary, "/median"));
    assert_eq!(column(&table, "/algorithm.kind"), json!(["random", "ga", "ga"]));
}

#[test]
fn algorithms_are_compared_within_each_problem_and_then_over_all() {
    let sandbox = Sandbox::new();
    let bits = Vec::from_iter((1..=8).map(|step| 50 * step));
    let sweep = format!("[sweep]\nproblem.bits = {bits:?}\nalgorithm.kind = ['random', 'ga']");
    sandbox.write("e.toml", format!("{ONEMAX}[stop]\ngenerations = 10\n{sweep}"));
    sandbox.run("run e.toml").expect(0).prints("Over all 8 problems");
    let outcome = sandbox.json("status last");
    let leaders: Value = (0..16).map(|variant| variant | 1).collect();
    assert_eq!(column(&outcome["summary"], "/comparison/leader"), leaders);
    assert_eq!(column(&outcome["overall"], "/comparison/verdict"), json!([WORSE, "leader"]));
    assert_eq!(column(&outcome["overall"], "/mean_rank"), json!([2.0, 1.0]));
}

#[test]
fn an_extended_experiment_exports_what_an_unbroken_one_does() {
    let sandbox = Sandbox::new();
    let tables =
        || ["runs", "summary", "generations", "lineage"].map(|name| export(&sandbox, name));
    sandbox.json("run car --set record=lineage --seeds 3 --set stop.generations=9");
    let unbroken = tables();
    assert_eq!(unbroken.each_ref().map(Vec::len), [3, 1, 30, 600]);
    sandbox.json("run car --set record=lineage --seeds 2 --set stop.generations=4");
    sandbox.json("extend last --seeds 3 --generations 9");
    assert_eq!(tables(), unbroken);
}

#[test]
fn lineage_is_only_there_if_recorded_and_recording_changes_no_digest() {
    let sandbox = Sandbox::new();
    for preset in ["car", "grid", "tiletroop"] {
        let run = format!("run {preset} --seeds 2 --set stop.generations=8");
        let recorded = sandbox.json(&format!("{run} --set record=lineage"));
        assert_eq!(recorded["runs"], sandbox.json(&run)["runs"]);
    }
    let refused = sandbox.run("export last --table lineage").expect(2).says("record=lineage");
    assert_eq!(refused.stdout, "");
}

#[test]
fn lineage_accounts_for_every_bit_of_every_child() {
    const POPULATION: usize = 21;
    let sandbox = Sandbox::new();
    let algorithm = format!(
        "[algorithm]\npopulation = {POPULATION}\nelites = 2\nsurvivors = 2\ninitial = ['0x0123456789ABCDEF']
         crossover = 'uniform'\ncrossover_rate = 0.6\nmutation = 'flip-one'\nmutation_rate = 0.3
         [stop]\ngenerations = 9\n[sweep]\nalgorithm.pairing = ['random', 'line-breeding']"
    );
    sandbox.write("e.toml", format!("record = 'lineage'\n{ONEMAX}{algorithm}"));
    sandbox.json("run e.toml");
    let rows = export(&sandbox, "lineage");
    assert_eq!(rows.len(), 2 * 10 * POPULATION);
    let origins = HashSet::<_>::from_iter(rows.iter().map(|row| row["origin"].as_str().unwrap()));
    assert_eq!(origins, ["random", "initial", "elite", "survivor", "copy", "crossover"].into());

    let bits = |row: &Value| u64::from_str_radix(&row["genome"].as_str().unwrap()[2..], 2).unwrap();
    let parents =
        |row: &Value| serde_json::from_value::<Vec<usize>>(row["parents"].clone()).unwrap();
    let generations = Vec::from_iter(rows.chunks(POPULATION));
    for [before, after] in generations.chunks(10).flat_map(<[_]>::array_windows) {
        for (index, parent) in before.iter().enumerate() {
            let children = after.iter().filter(|child| parents(child).contains(&index)).count();
            assert_eq!(parent["index"], index);
            assert_eq!(parent["fitness"], f64::from(bits(parent).count_ones()));
            assert_eq!(parent["children"], children);
            assert_eq!(parent["selected"], children > 0);
        }
        for child in *after {
            let (parents, mutated) = (parents(child), u32::from(child["mutated"] == true));
            let differences = parents.iter().map(|parent| bits(&before[*parent]) ^ bits(child));
            let from_neither = differences.fold(u64::MAX, |all, each| all & each).count_ones();
            match child["origin"].as_str().unwrap() {
                "crossover" => assert!(parents.len() == 2 && from_neither <= mutated, "{child}"),
                "elite" => assert_eq!((parents.len(), from_neither, mutated), (1, 0, 0), "{child}"),
                _ => assert_eq!((parents.len(), from_neither), (1, mutated), "{child}"),
            }
        }
    }
}

/// The number of ones, times `params.sign`.
struct Signed;

impl Evaluator for Signed {
    fn evaluate(
        &self,
        genome: &Genome<'_>,
        _: u64,
        params: &Params,
    ) -> Result<Score, EvaluationError> {
        let ones = genome.bits()?.into_iter().filter(|bit| *bit).count() as f64;
        Ok(Score::new(ones * params["sign"].as_f64().ok_or("no sign")?))
    }
}

#[tokio::test]
async fn minimising_a_negated_fitness_mirrors_maximising() {
    let cluster = LocalCluster::builder().evaluator("signed", Signed).start().await.unwrap();
    let run = async |direction: &str, sign: i32| {
        let text = format!(
            "seeds = 8\n[problem]\nkind = 'custom'\nevaluator = 'signed'\ndirection = '{direction}'
             params.sign = {sign}\ngenome = {{ kind = 'bits', length = 48 }}
             [algorithm]\npopulation = 12\n[stop]\ngenerations = 20\ntarget = {}
             [sweep]\nalgorithm = [{{ kind = 'random' }}, {{ selection = 'tournament' }},
               {{ selection = 'rank' }}, {{ selection = 'random-salvationist' }}]",
            40 * sign
        );
        json!(cluster.run(Experiment::from_toml(&text).unwrap()).await.unwrap())
    };
    let (most, least) = (run("maximize", 1).await, run("minimize", -1).await);
    for field in ["/best/genome", "/best/generation", "/stopped_by", "/generations"] {
        assert_eq!(column(&least["runs"], field), column(&most["runs"], field), "{field}");
    }
    assert!(column(&least["runs"], "/stopped_by").as_array().unwrap().contains(&json!("target")));
    assert_eq!(column(&least["summary"], "/comparison"), column(&most["summary"], "/comparison"));
    assert_eq!(least["summary"][0]["comparison"]["verdict"], WORSE);
    assert_eq!(least["champion"]["run"], most["champion"]["run"]);
    for field in ["median", "best"] {
        assert_eq!(least["summary"][1][field], -most["summary"][1][field].as_f64().unwrap());
    }
}

#[test]
fn every_example_study_runs_and_has_random_search_beside_it() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for entry in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/studies")).unwrap()
    {
        sandbox.write("study.toml", std::fs::read(entry.unwrap().path()).unwrap());
        let kinds =
            column(&sandbox.json("run study.toml --seeds 1")["summary"], "/variant/algorithm.kind");
        assert!(kinds.as_array().unwrap().contains(&json!("random")), "{kinds}");
        count += 1;
    }
    assert!(count >= 7);
}
