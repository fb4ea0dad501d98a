//! The columns that depend on the experiment: swept keys, measures and named genes.

use std::collections::HashSet;

use evoherd_shared::algorithm::Seeding;
use evoherd_shared::experiment::{Plan, Requirement};
use evoherd_shared::random::Generator;
use evoherd_shared::settings;
use serde_json::{Map, Value, json};

use super::sheet::looks_like_formula;
use crate::results::{Results, ResultsError};

/// A table's own columns as a constant, and a function that gives their cells, from one list.
macro_rules! own_columns {
    ($names:ident, fn $cells:ident($($input:ident: $type:ty),*) { $($name:ident: $value:expr,)* }) => {
        pub(in crate::results::export) const $names: &[&str] = &[$(stringify!($name)),*];

        fn $cells($($input: $type),*) -> [serde_json::Value; $names.len()] {
            [$(serde_json::json!($value)),*]
        }
    };
}
pub(super) use own_columns;

#[derive(Default)]
pub(super) struct Columns {
    swept: Vec<String>,
    pub(super) measures: Vec<String>,
    pub(super) genes: Vec<String>,
}

impl Columns {
    /// Columns for the swept keys, with none for measures or genes.
    pub(super) fn of_sweep(plan: &Plan) -> Self {
        let keys = plan.variants.iter().flat_map(|variant| variant.values.keys());
        Self { swept: distinct(keys).into_iter().cloned().collect(), ..Self::default() }
    }

    pub(super) fn of_problems(results: &Results) -> Result<Self, ResultsError> {
        let (mut measures, mut genes, mut kinds) = (Map::new(), Map::new(), HashSet::new());
        for (index, planned) in results.plan.problems.iter().enumerate() {
            // Built-in problems can be slow to build, and all of one kind have the same columns.
            if let Requirement::BuiltIn { kind, .. } = &planned.requirement
                && !kinds.insert(kind)
            {
                continue;
            }
            let problem = results.problem(index)?;
            let mut genome = vec![0; problem.space().stride()];
            problem.draw(&mut genome, &Seeding::Uniform, &mut Generator::new(0));
            measures.extend(problem.measures(&genome));
            genes.extend(problem.space().names().iter().map(|name| (name.clone(), Value::Null)));
        }
        let keys = |map: Map<String, Value>| map.into_iter().map(|(key, _)| key).collect();
        Ok(Self { measures: keys(measures), genes: keys(genes), ..Self::of_sweep(&results.plan) })
    }

    /// `variant`, the swept keys, the table's `own` columns, the measures and the genes.
    pub(super) fn names(&self, own: &[&str]) -> Vec<String> {
        let mut names = vec!["variant".to_owned()];
        names.extend(self.swept.iter().cloned());
        names.extend(own.iter().map(|name| (*name).to_owned()));
        names.extend(self.measures.iter().cloned());
        // Users name genes, so a gene's column is renamed if it clashes. It has the same name in
        // every table.
        let reserved = super::RUNS.iter().chain(super::LINEAGE).map(|name| (*name).to_owned());
        let mut taken: HashSet<_> = names.iter().cloned().chain(reserved).collect();
        for gene in &self.genes {
            let mut name = gene.replace(char::is_control, " ");
            while name.is_empty() || looks_like_formula(&name) || !taken.insert(name.clone()) {
                name.insert_str(0, "gene.");
            }
            names.push(name);
        }
        names
    }

    /// The cells that start each row of a variant. Keys that change together need not be the same
    /// in every variant, so one that is left out has the value that the variant ran with.
    pub(super) fn variant(&self, plan: &Plan, index: usize) -> Vec<Value> {
        let variant = &plan.variants[index];
        let resolved = |key: &str| {
            let tables = json!({
                "problem": plan.problem_of(index).table,
                "algorithm": settings::write(&variant.algorithm),
                "stop": settings::write(&variant.stop),
            });
            key.split('.').fold(&tables, |table, name| &table[name]).clone()
        };
        let cell = |key: &String| variant.values.get(key).cloned().unwrap_or_else(|| resolved(key));
        std::iter::once(index.into()).chain(self.swept.iter().map(cell)).collect()
    }

    /// The cells that end the row of an individual.
    pub(super) fn individual(&self, measures: &Map<String, Value>, genome: &Value) -> Vec<Value> {
        let measures = self.measures.iter().map(|name| measures.get(name));
        let genes = self.genes.iter().map(|name| genome.get(name));
        measures.chain(genes).map(|value| value.cloned().unwrap_or_default()).collect()
    }
}

/// The names without repeats, in the order in which they first appear.
fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
