//! A variant's genes against one of its values, from the samples that its first runs have kept.

use std::ops::ControlFlow;

use evoherd_shared::genome::{Cell, Gene, Space, bits};
use evoherd_shared::random::Generator;

use super::{Results, ResultsError, RunId};
use crate::statistics::Importance;
use crate::store::Kept;

const MOST_LEFT_OUT: usize = 300;
const MOST_POINTS: usize = 1000;
/// Of more, this many of the earliest are all taken, since they alone cover the whole space.
const EARLY_POINTS: usize = 400;

pub struct GeneStudy {
    /// Each gene, with its name.
    pub genes: Vec<(String, Gene)>,
    /// Those that have the value, by generation.
    pub points: Vec<GenePoint>,
    /// The genes of the first individuals that failed, were infeasible or lack the value.
    pub left_out: Vec<Vec<Cell>>,
    /// How many runs they are from.
    pub runs: usize,
    pub importance: Option<Importance>,
}

pub struct GenePoint {
    pub generation: u64,
    pub cells: Vec<Cell>,
    pub value: f64,
}

/// One of a method's own figures, in each generation that kept it.
pub struct MethodFigure {
    pub name: String,
    pub points: Vec<(u64, f64)>,
}

impl Results {
    /// `column` is the value's place among the declared names. There is none if the problem's genes
    /// cannot be studied.
    pub fn gene_study(
        &self,
        variant: u32,
        column: usize,
    ) -> Result<Option<GeneStudy>, ResultsError> {
        let runs =
            self.plan.seeds.iter().take(Kept::SAMPLED_SEEDS).map(|&seed| RunId { variant, seed });
        let problem = self.problem_of(RunId { variant, seed: self.plan.seeds[0] })?;
        let space = problem.space();
        if !space.can_be_studied() {
            return Ok(None);
        }
        self.reader.confirm_kept(self.progress.id, Kept::Replay)?;
        let (mut found, mut left_out, mut sampled_runs) = (Vec::new(), Vec::new(), 0);
        for run in runs {
            let before = found.len();
            self.reader.each_kept((self.progress.id, run.into(), Kept::Replay), 0, |sample| {
                let population = &sample.population;
                for index in 0..population.scores.len() {
                    let row = population.scores.row(index);
                    let value = row.values.get(column).filter(|value| value.is_finite());
                    let genome = population.genome(index, space.stride());
                    if let Some(value) = value.filter(|_| row.status.is_scored()) {
                        found.push((sample.generation, genome.to_vec(), *value));
                    } else if left_out.len() < MOST_LEFT_OUT {
                        left_out.push(cells(space, genome));
                    }
                }
                ControlFlow::Continue(())
            })?;
            sampled_runs += usize::from(found.len() > before);
        }
        // A sample is stored from its best down, which must not decide what is kept of it.
        Generator::new(0).shuffle(&mut found);
        found.sort_by_key(|(generation, ..)| *generation);
        let point = |place: usize| {
            let (generation, genome, value) = &found[place];
            GenePoint { generation: *generation, cells: cells(space, genome), value: *value }
        };
        let points = Vec::from_iter(thinned(found.len()).map(point));
        let genes = genes(space);
        let importance = importance(&genes, &points);
        Ok(Some(GeneStudy { genes, points, left_out, runs: sampled_runs, importance }))
    }

    /// It is empty unless the run keeps samples, and its method has figures.
    pub fn method_figures(&self, run: RunId) -> Result<Vec<MethodFigure>, ResultsError> {
        let mut figures = Vec::<MethodFigure>::new();
        self.reader.each_kept((self.progress.id, run.into(), Kept::Replay), 0, |sample| {
            for (name, value) in sample.figures {
                match figures.iter_mut().find(|own| own.name == name) {
                    Some(own) => own.points.push((sample.generation, value)),
                    None => figures
                        .push(MethodFigure { name, points: vec![(sample.generation, value)] }),
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(figures)
    }
}

/// The places that are kept of so many points.
fn thinned(count: usize) -> impl Iterator<Item = usize> {
    let (kept, late) = (count.min(MOST_POINTS), count.saturating_sub(EARLY_POINTS));
    (0..kept).map(move |place| match place.checked_sub(EARLY_POINTS) {
        Some(beyond) => EARLY_POINTS + beyond * late / (kept - EARLY_POINTS),
        None => place,
    })
}

fn genes(space: &Space) -> Vec<(String, Gene)> {
    let named = |index: usize| match space {
        Space::Genes { genes, names } if names.is_empty() => {
            (format!("gene {}", index + 1), genes[index].clone())
        }
        Space::Genes { genes, .. } => (space.gene_name(index), genes[index].clone()),
        _ => (format!("bit {}", index + 1), Gene::BIT),
    };
    (0..space.length()).map(named).collect()
}

fn cells(space: &Space, genome: &[u8]) -> Vec<Cell> {
    match space {
        Space::Bits { length } => {
            (0..*length).map(|bit| i64::from(bits::get(genome, bit)).to_le_bytes()).collect()
        }
        _ => genome.as_chunks().0.to_vec(),
    }
}

fn importance(genes: &[(String, Gene)], points: &[GenePoint]) -> Option<Importance> {
    let number = |gene: &Gene, cell| gene.share(cell).unwrap_or(u64::from_le_bytes(cell) as f64);
    let row = |point: &GenePoint| {
        genes.iter().zip(&point.cells).map(|((_, gene), cell)| number(gene, *cell)).collect()
    };
    let draw = |generator: &mut Generator| {
        genes.iter().map(|(_, gene)| number(gene, gene.draw(generator))).collect()
    };
    let values = Vec::from_iter(points.iter().map(|point| point.value));
    Importance::estimate(points.iter().map(row).collect(), &values, draw)
}
