//! Tidy tables, streamed. Each starts with the variant's number and its swept keys.

mod columns;
mod history;
mod sheet;

use std::io::Write;

use evoherd_shared::outcome::{Comparison, RunOutcome, Summary};
use serde_json::{Map, Value, json};

use super::standings::Standings;
use super::{Results, ResultsError, RunId, summary, variants_by_problem};
use columns::{Columns, own_columns};
use history::LINEAGE;
use sheet::Sheet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Runs,
    Summary,
    Generations,
    Lineage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Jsonl,
}

own_columns!(RUNS, fn run_cells(run: &RunOutcome, evaluations_to_solve: Option<u64>) {
    seed: run.seed,
    state: run.state,
    stopped_by: run.stopped_by,
    generations: run.generations,
    evaluations: run.evaluations,
    failures: run.failures,
    solved: run.solved_at.is_some(),
    solved_at: run.solved_at,
    evaluations_to_solve: evaluations_to_solve,
    digest: Some(&run.digest).filter(|digest| !digest.is_empty()),
    message: run.message,
    genome: run.best.as_ref().map(|best| &best.genome),
    fitness: run.best.as_ref().map(|best| best.fitness),
    best_generation: run.best.as_ref().map(|best| best.generation),
    retested: run.best.as_ref().and_then(|best| best.retested),
    unscored_samples: run.best.as_ref().map(|best| best.unscored_samples),
    infeasible: run.infeasible,
    solution_genome: run.solution.as_ref().map(|solution| &solution.genome),
    solution_fitness: run.solution.as_ref().map(|solution| solution.fitness),
});

own_columns!(SUMMARY, fn summary_cells(summary: &Summary, comparison: Option<&Comparison>) {
    runs: summary.runs,
    failed: summary.failed,
    median: summary.median,
    lower_quartile: summary.quartiles.map(|both| both[0]),
    upper_quartile: summary.quartiles.map(|both| both[1]),
    best: summary.best,
    optimum: summary.optimum,
    gap: summary.gap,
    solved: summary.solved,
    solved_share: summary.solved_share,
    solved_low: summary.solved_interval.map(|both| both[0]),
    solved_high: summary.solved_interval.map(|both| both[1]),
    generations_to_solve_25: summary.generations_to_solve[0],
    generations_to_solve_50: summary.generations_to_solve[1],
    generations_to_solve_75: summary.generations_to_solve[2],
    evaluations_to_solve_25: summary.evaluations_to_solve[0],
    evaluations_to_solve_50: summary.evaluations_to_solve[1],
    evaluations_to_solve_75: summary.evaluations_to_solve[2],
    verdict: comparison.map(|comparison| &comparison.verdict),
    leader: comparison.map(|comparison| comparison.leader),
    pairs: comparison.map(|comparison| comparison.pairs),
    p_value: comparison.and_then(|comparison| comparison.p_value),
    effect: comparison.and_then(|comparison| comparison.effect),
    unscored: summary.unscored,
});

impl Results {
    pub fn export(
        &self,
        table: Table,
        format: Format,
        out: &mut dyn Write,
    ) -> Result<(), ResultsError> {
        let sheet = match table {
            Table::Runs => self.export_runs(format, out),
            Table::Summary => self.export_summary(format, out),
            Table::Generations => self.export_generations(format, out),
            Table::Lineage => self.export_lineage(format, out),
        };
        Ok(sheet?.finish()?)
    }

    fn export_runs<'a>(
        &self,
        format: Format,
        out: &'a mut dyn Write,
    ) -> Result<Sheet<'a>, ResultsError> {
        let columns = Columns::of_problems(self)?;
        let mut sheet = Sheet::new(format, columns.names(RUNS), out)?;
        let mut variant = Vec::new();
        for run in self.runs(true) {
            let run = run?;
            if Some(&run.outcome.seed) == self.plan.seeds.first() {
                variant = columns.variant(&self.plan, run.variant);
            }
            let genome = run.outcome.best.as_ref().map_or(&Value::Null, |best| &best.genome);
            let own = run_cells(&run.outcome, run.evaluations_to_solve);
            sheet.row(&[&variant, &own, &columns.individual(&run.measures, genome)])?;
        }
        Ok(sheet)
    }

    fn export_summary<'a>(
        &self,
        format: Format,
        out: &'a mut dyn Write,
    ) -> Result<Sheet<'a>, ResultsError> {
        let mut columns = Columns::of_problems(self)?;
        columns.genes.clear();
        let standings = Standings::read(self)?;
        let mut measures = vec![Vec::new(); self.plan.variants.len()];
        if !columns.measures.is_empty() {
            for variant in variants_by_problem(&self.plan).concat() {
                measures[variant] = self.median_measures(&columns, &standings, variant)?;
            }
        }
        let mut sheet = Sheet::new(format, columns.names(SUMMARY), out)?;
        for (variant, summary) in summary::summarise(&self.plan, &standings).iter().enumerate() {
            let own = summary_cells(summary, summary.comparison.as_ref());
            sheet.row(&[&columns.variant(&self.plan, variant), &own, &measures[variant]])?;
        }
        Ok(sheet)
    }

    /// The measures of a variant's median run, or the mean of the two middle ones. A median of
    /// the measure itself would drop the runs that have none, such as cars that never finished.
    fn median_measures(
        &self,
        columns: &Columns,
        standings: &Standings,
        variant: usize,
    ) -> Result<Vec<Value>, ResultsError> {
        let finishes = standings.of(variant).iter().zip(&self.plan.seeds);
        let mut order: Vec<_> = finishes
            .filter_map(|(finish, seed)| Some(((*finish)?.quality.summarised(), *seed)))
            .collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let measures_at = |place: usize| -> Result<_, ResultsError> {
            let scored = order.get(place).filter(|(merit, _)| merit.is_finite());
            let Some(&(_, seed)) = scored else { return Ok(Map::new()) };
            let problem = self.problem(self.plan.variants[variant].problem)?;
            let best = self.run_details(RunId { variant: variant as u32, seed })?.champion;
            Ok(best.map(|best| problem.measures(&best.genome)).unwrap_or_default())
        };
        let low = measures_at(order.len().saturating_sub(1) / 2)?;
        let high = measures_at(order.len() / 2)?;
        let mean = |name| Some(f64::midpoint(low.get(name)?.as_f64()?, high.get(name)?.as_f64()?));
        Ok(columns.measures.iter().map(|name| json!(mean(name))).collect())
    }
}
