use std::collections::HashSet;

use evoherd_search::Solutions;
use evoherd_shared::scores::{NO_VALUE, Row, ScoreTable, Status};
use serde_json::json;

use super::exports::read_csv;
use super::*;

const GA: &str = "algorithm.kind = 'ga'\n";
const BITS: &str = "genome = { kind = 'bits', length = 4 }\n";
const DECLARED: &str = "constraints = ['heat', 'load']\nmeasures = ['mass']\n";
const THREE: &str = "[sweep]\nalgorithm.population = [10, 20, 30]\n";

impl Store {
    fn with_values(&self, variant: u32, values: &[f64]) -> RunRecord {
        let mut record = self.finished(variant, 0.0);
        record.tally.best.as_mut().unwrap().values = values.to_vec();
        record
    }

    /// Stores runs whose champions have this fitness and heat.
    fn heat(&mut self, variant: u32, runs: impl IntoIterator<Item = (f64, f64)>) {
        let record = |(fitness, heat)| self.with_values(variant, &[fitness, heat, -1.0, NO_VALUE]);
        let records = Vec::from_iter(runs.into_iter().map(record));
        self.put(variant, records);
    }
}

#[test]
fn an_infeasible_champion_ranks_below_every_feasible_one_and_says_so() {
    let mut store = Store::new(&format!("seeds = 8\n{GA}{CUSTOM}{BITS}{DECLARED}{THREE}"));
    store.heat(0, [(900.0, 2.0); 8]);
    store.heat(1, [(500.0, 0.5); 8]);
    let Outcome { summary, champion, runs, warnings, .. } = store.outcome(State::Running);
    let worse = "worse than the leader";
    assert_eq!(column(&summary, "/comparison/verdict"), json!([worse, "leader", null]));
    assert_eq!(column(&summary, "/median_violation"), json!([2.0, 0.5, null]));
    assert_eq!(column(&summary, "/best"), json!([null, null, null]));
    assert_eq!(champion.unwrap().run, 8);
    let best = runs[8].best.as_ref().unwrap();
    assert_eq!((best.feasible, best.violation, &best.broken), (false, 0.5, &vec!["heat".into()]));
    assert_eq!(
        json!(best.values),
        json!({ "fitness": 500.0, "heat": 0.5, "load": -1.0, "mass": null })
    );
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.contains("each of 16 runs") && warning.ends_with("breaks heat"), "{warning}");

    store.heat(2, [(1.0, 0.0); 7].into_iter().chain([(999.0, 0.1)]));
    let Outcome { summary, champion, .. } = store.outcome(State::Finished);
    assert_eq!(column(&summary, "/comparison/verdict"), json!([worse, worse, "leader"]));
    assert_eq!(column(&summary, "/infeasible"), json!([8, 8, 1]));
    assert_eq!((summary[2].best, champion.unwrap().run), (Some(1.0), 16));
    assert_eq!(column(&store.rows(Table::Summary), "/heat"), json!([null, null, 0.0]));
    assert_eq!(column(&store.rows(Table::Runs)[22..], "/feasible"), json!([true, false]));
}

#[test]
fn solutions_start_with_the_champions_retest_and_say_that_the_rest_had_none() {
    let mut store = Store::new(&format!("seeds = 2\n{GA}{CUSTOM}{BITS}{DECLARED}noisy = true"));
    let rows = [[9.0, -1.0, 0.0, 1.0], [20.0, 0.5, 1.0, NO_VALUE]];
    let mut record = store.with_values(0, &rows[0]);
    record.tally.best.as_mut().unwrap().retested = Some(vec![7.0, 0.25, 0.0, 2.0]);
    let mut scores = ScoreTable::new(store.plan.problems[0].declared.columns());
    rows.iter().for_each(|values| scores.push(Row { status: Status::Scored, values }));
    let solutions = Solutions { genomes: vec![0x00, 0x50], scores, generations: vec![3, 2] };
    let (run, (population, parts)) = (RunKey { variant: 0, seed: 2 }, Default::default());
    store.commit([Change::Run(Box::new(crate::store::SavedRun {
        run,
        record,
        population,
        solutions,
        parts,
    }))]);
    let expected = "\
variant,seed,rank,generation,genome,fitness,retested,unscored_samples,feasible,violation,heat,load,mass
0,2,1,3,0b0000,7.0,true,0,false,0.25,0.25,0.0,2.0
0,2,2,2,0b0101,20.0,false,0,false,1.5,0.5,1.0,
";
    assert_eq!(store.export(Table::Solutions, Format::Csv), expected);
    assert!(store.outcome(State::Running).warnings[0].ends_with("breaks heat on fresh seeds"));
}

#[test]
fn a_sweep_has_the_names_of_each_problem_and_none_collide() {
    let genes = "genes = { mass = { kind = 'bool' }, rank = { kind = 'bool' } }\n";
    let sweep = "problem.measures = [['mass', '=1+1', 'seed'], ['gap', 'mass'], []]";
    let mut store = Store::new(&format!("record = 'lineage'\n{GA}{CUSTOM}{genes}[sweep]\n{sweep}"));
    for (variant, values) in (0..).zip([&[0.0, 1.0, 2.0, 3.0][..], &[0.0, 4.0, 5.0], &[0.0]]) {
        store.put(variant, [store.with_values(variant, values)]);
    }
    let values = "mass value.=1+1 value.seed";
    for (table, ending) in [
        (Table::Runs, "gap gene.mass rank"),
        (Table::Lineage, "gap gene.mass rank"),
        (Table::Solutions, "gap gene.mass gene.rank"),
        (Table::Generations, "gap"),
        (Table::Summary, "value.gap"),
    ] {
        let header = &read_csv(&store.export(table, Format::Csv))[0];
        assert_eq!(header.iter().collect::<HashSet<_>>().len(), header.len());
        assert!(header.join(" ").ends_with(&format!("{values} {ending}")), "{header:?}");
    }
    for table in [Table::Runs, Table::Summary, Table::Solutions] {
        let rows = store.rows(table);
        assert_eq!(column(&rows, "/mass"), json!([1.0, 5.0, null]));
        assert_eq!(column(&rows, "/value.seed"), json!([3.0, null, null]));
    }
}
