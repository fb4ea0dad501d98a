//! Where a champion came from, if lineage was recorded.

use evoherd_coordinator::results::{Population, Results, ResultsError, RunChampion, RunId};
use evoherd_shared::problems::Problem;
use maud::{Markup, html};

use crate::chart::ancestry::{self, Ancestor};
use crate::chart::figure;
use crate::parts::{card, table};
use crate::{download, text};

/// These bound how far back the page looks.
const MOST_GENERATIONS: usize = 40;
const MOST_BYTES: usize = 32 << 20;
/// The fittest ancestors that are drawn of each generation.
const MOST_ANCESTORS: usize = 16;
const MOST_STEPS: usize = 10;

pub(super) fn downloads(id: u64) -> Markup {
    html! { span.note { "All lineage: " (download::table_links(id, "lineage")) } }
}

pub(super) fn section(
    results: &Results,
    run: RunId,
    best: &RunChampion,
) -> Result<Markup, ResultsError> {
    let variant = &results.plan().variants[run.variant as usize];
    let problem = results.problem_of(run)?;
    let bytes = variant.algorithm.population as usize * (problem.space().stride() + 20);
    let depth = (MOST_BYTES / bytes).clamp(1, MOST_GENERATIONS) as u64;
    let wanted = best.generation.saturating_sub(depth)..=best.generation;
    let mut generations = results.lineage(run, wanted)?;
    generations.reverse();
    let family = Family { problem: &*problem, generations };
    let Some(champion) = family.find(best) else { return Ok(html! {}) };
    let line = family.line_of_descent(champion);
    let points = Vec::from_iter(
        line.iter()
            .map(|(population, index)| (population.generation(), population.fitness(*index))),
    );
    let chart = ancestry::chart(&family.ancestors(champion), &points);
    let note = format!(
        "Up to {MOST_ANCESTORS} ancestors in each of up to {depth} generations before the champion."
    );
    Ok(html! {
        div.columns #lineage {
            (figure(("ancestors", "The champion's ancestors"), "", Ok(chart), &note))
            (card("descent", "Its last changes, by fitter parents",
                downloads(results.progress().id), family.changes(&line)))
        }
    })
}

struct Family<'a> {
    problem: &'a dyn Problem,
    /// The champion's generation comes first, and then the earlier ones.
    generations: Vec<Population>,
}

impl Family<'_> {
    fn find(&self, best: &RunChampion) -> Option<usize> {
        let population = self
            .generations
            .first()
            .filter(|population| population.generation() == best.generation)?;
        let is_best = |&index: &usize| {
            population.fitness(index) == best.fitness && population.genome(index) == best.genome
        };
        (0..population.size()).find(is_best)
    }

    /// The parents of some individuals, `back` generations before the champion, the fittest first.
    fn parents(&self, back: usize, children: &[usize]) -> Vec<usize> {
        let Some(before) = self.generations.get(back + 1) else { return Vec::new() };
        let parents = children.iter().flat_map(|child| self.generations[back].parents(*child));
        let mut parents = Vec::from_iter(parents.map(|parent| *parent as usize));
        // `max` puts a failed or infeasible one last.
        let merit = |index: usize| {
            self.problem.direction().merit(before.fitness(index)).max(f64::NEG_INFINITY)
        };
        parents.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)).then(a.cmp(&b)));
        parents.dedup();
        parents
    }

    /// The champion, its fitter parent, and so on back.
    fn line_of_descent(&self, champion: usize) -> Vec<(&Population, usize)> {
        let step = |&(back, index): &(usize, usize)| {
            Some((back + 1, *self.parents(back, &[index]).first()?))
        };
        let line = std::iter::successors(Some((0, champion)), step);
        line.map(|(back, index)| (&self.generations[back], index)).collect()
    }

    fn ancestors(&self, champion: usize) -> Vec<Ancestor> {
        let (mut ancestors, mut drawn, line) =
            (Vec::new(), vec![champion], self.line_of_descent(champion));
        for (back, population) in self.generations.iter().enumerate() {
            let mut parents = self.parents(back, &drawn);
            parents.truncate(MOST_ANCESTORS);
            let on_line = line.get(back + 1).map(|step| step.1);
            parents.extend(on_line.filter(|index| !parents.contains(index)));
            ancestors.extend(drawn.iter().map(|&index| {
                Ancestor {
                    generation: population.generation(),
                    fitness: population.fitness(index),
                    mutated: population.is_mutated(index),
                    parents: (self.parents(back, &[index]).iter())
                        .filter(|parent| parents.contains(parent))
                        .map(|parent| self.generations[back + 1].fitness(*parent))
                        .collect(),
                }
            }));
            drawn = parents;
        }
        ancestors
    }

    /// The steps of the line at which the genome became another.
    fn changes(&self, line: &[(&Population, usize)]) -> Markup {
        let alike = line.chunk_by(|a, b| a.0.genome(a.1) == b.0.genome(b.1));
        let rows = html! {
            @for &(population, index) in alike.filter_map(<[_]>::last).take(MOST_STEPS) {
                tr {
                    td.number { (text::count(population.generation())) }
                    td.number { @match population.fitness(index) {
                        _ if population.is_infeasible(index) => "infeasible",
                        fitness if fitness.is_nan() => "failed",
                        fitness => (text::figure(fitness)),
                    } }
                    td { (population.origin(index)) @if population.is_mutated(index) { ", mutated" } }
                    td { code { (text::value(&self.problem.write_genome(population.genome(index)), 28)) } }
                }
            }
        };
        table(&["#Generation", "#Fitness", "Origin", "Genome"], rows)
    }
}
