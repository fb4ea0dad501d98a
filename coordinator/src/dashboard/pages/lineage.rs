//! Where a champion came from, if lineage was recorded.

use std::ops::ControlFlow;

use evoherd_shared::problems::Problem;
use maud::{Markup, html};
use serde_json::json;

use crate::dashboard::chart::ancestry::{self, Ancestor};
use crate::dashboard::chart::figure;
use crate::dashboard::parts::{card, table};
use crate::dashboard::{download, text};
use crate::evolution::Best;
use crate::results::{Results, ResultsError};
use crate::store::{Block, Individuals, RunKey};

/// How far back the page looks.
const MOST_GENERATIONS: usize = 40;
const MOST_BYTES: usize = 32 << 20;
/// The fittest ancestors that are drawn of each generation.
const MOST_ANCESTORS: usize = 16;
const MOST_STEPS: usize = 10;

pub(super) fn downloads(id: u64) -> Markup {
    html! { span.note { "All lineage: " (download::table_links(id, "lineage")) } }
}

pub(super) fn section(results: &Results, run: RunKey, best: &Best) -> Result<Markup, ResultsError> {
    let variant = &results.plan().variants[run.variant as usize];
    let problem = results.problem(variant.problem)?;
    let bytes = variant.algorithm.population as usize * (problem.space().stride() + 20);
    let depth = (MOST_BYTES / bytes).clamp(1, MOST_GENERATIONS) as u64;
    let wanted = best.generation.saturating_sub(depth)..=best.generation;
    let mut generations = Vec::new();
    results.reader().each_block(
        (results.progress().id, run, Block::Lineage),
        *wanted.start(),
        |_, block: Vec<Individuals>| {
            let is_last = block.last().is_none_or(|last| last.generation >= best.generation);
            generations.extend(block.into_iter().filter(|each| wanted.contains(&each.generation)));
            if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    )?;
    generations.reverse();
    let family = Family { problem: &*problem, generations };
    let Some(champion) = family.find(best) else { return Ok(html! {}) };
    let line = family.line(champion);
    let points = Vec::from_iter(line.iter().map(|(of, index)| (of.generation, of.fitness[*index])));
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
    /// The champion's first, then back in time.
    generations: Vec<Individuals>,
}

impl Family<'_> {
    fn genome<'a>(&self, of: &'a Individuals, index: usize) -> &'a [u8] {
        let stride = self.problem.space().stride();
        &of.genomes[index * stride..][..stride]
    }

    fn find(&self, best: &Best) -> Option<usize> {
        let of = self.generations.first().filter(|of| of.generation == best.generation)?;
        let is_best = |&index: &usize| {
            of.fitness[index] == best.fitness && self.genome(of, index) == best.genome
        };
        (0..of.fitness.len()).find(is_best)
    }

    /// The parents of some individuals, `back` generations before the champion, the fittest first.
    fn parents(&self, back: usize, children: &[usize]) -> Vec<usize> {
        let Some(before) = self.generations.get(back + 1) else { return Vec::new() };
        let parents =
            children.iter().flat_map(|child| self.generations[back].descent[*child].parents());
        let mut parents = Vec::from_iter(parents.map(|parent| *parent as usize));
        // `max` puts a failed evaluation last.
        let merit = |index: usize| {
            self.problem.direction().merit(before.fitness[index]).max(f64::NEG_INFINITY)
        };
        parents.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)).then(a.cmp(&b)));
        parents.dedup();
        parents
    }

    /// The champion, its fitter parent, and so on back.
    fn line(&self, champion: usize) -> Vec<(&Individuals, usize)> {
        let step = |&(back, index): &(usize, usize)| {
            Some((back + 1, *self.parents(back, &[index]).first()?))
        };
        let line = std::iter::successors(Some((0, champion)), step);
        line.map(|(back, index)| (&self.generations[back], index)).collect()
    }

    fn ancestors(&self, champion: usize) -> Vec<Ancestor> {
        let (mut ancestors, mut drawn, line) = (Vec::new(), vec![champion], self.line(champion));
        for (back, of) in self.generations.iter().enumerate() {
            let mut parents = self.parents(back, &drawn);
            parents.truncate(MOST_ANCESTORS);
            let on_line = line.get(back + 1).map(|step| step.1);
            parents.extend(on_line.filter(|index| !parents.contains(index)));
            ancestors.extend(drawn.iter().map(|&index| {
                Ancestor {
                    generation: of.generation,
                    fitness: of.fitness[index],
                    mutated: of.descent[index].mutated,
                    parents: (self.parents(back, &[index]).iter())
                        .filter(|parent| parents.contains(parent))
                        .map(|parent| self.generations[back + 1].fitness[*parent])
                        .collect(),
                }
            }));
            drawn = parents;
        }
        ancestors
    }

    /// The steps of the line at which the genome became another.
    fn changes(&self, line: &[(&Individuals, usize)]) -> Markup {
        let alike = line.chunk_by(|a, b| self.genome(a.0, a.1) == self.genome(b.0, b.1));
        let rows = html! {
            @for &(of, index) in alike.filter_map(<[_]>::last).take(MOST_STEPS) {
                @let descent = of.descent[index];
                tr {
                    td.number { (text::count(of.generation)) }
                    td.number { (text::figure(of.fitness[index])) }
                    td { (text::value(&json!(descent.origin), 20)) @if descent.mutated { ", mutated" } }
                    td { code { (text::value(&self.problem.write_genome(self.genome(of, index)), 28)) } }
                }
            }
        };
        table(&["#Generation", "#Fitness", "Origin", "Genome"], rows)
    }
}
