//! Breeding from the elites of an archive.

use std::cmp::Reverse;
use std::collections::VecDeque;

use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use super::Told;
use crate::variation::{Kin, Mix, Variation, between};
use crate::{Archive, Setup};

/// The mix has a choice for each way with each source. Its last is a random genome, which does best
/// while most cells within reach of chance are empty.
const SOURCES: [Source; 4] = [Source::Any, Source::Newcomer, Source::Riser, Source::Strong];
const MEMORY: f64 = 2000.0;
const NEWCOMERS: usize = 100;
const RISERS: usize = 30;
/// A strong elite is the best of this many.
const RIVALS: usize = 16;
/// How often a neighbour is looked for, before any elite will do.
const TRIES: usize = 8;

/// Where a parent comes from.
#[derive(Clone, Copy)]
enum Source {
    Any,
    /// It has just filled a cell, and so lies at the edge of what is known.
    Newcomer,
    /// It has just improved its cell by more than is usual, and may do so for those around it.
    Riser,
    Strong,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Breeder {
    mix: Mix,
    /// The choice that each child of the proposed round was bred with.
    pub(super) tried: Vec<usize>,
    /// The cells of the latest of each.
    newcomers: VecDeque<usize>,
    risers: VecDeque<usize>,
    usual_rise: f64,
}

impl Breeder {
    pub(crate) fn new(variation: &Variation) -> Self {
        let (tried, newcomers, risers) = Default::default();
        let mix = Mix::new(SOURCES.len() * variation.ways.len() + 1);
        Self { mix, tried, newcomers, risers, usual_rise: 0.0 }
    }

    /// Adds `count` children to the end of `genomes`.
    pub(crate) fn propose(
        &mut self,
        (setup, variation): (&Setup, &Variation),
        archive: &Archive,
        (count, genomes): (usize, &mut Vec<u8>),
        generator: &mut Generator,
    ) {
        self.tried.clear();
        if archive.elites().is_empty() {
            return (0..count).for_each(|_| setup.add_random(genomes, generator));
        }
        for _ in 0..count {
            let choice = self.mix.draw(generator);
            self.tried.push(choice);
            let Some(way) = variation.ways.get(choice / SOURCES.len()) else {
                setup.add_random(genomes, generator);
                continue;
            };
            let parent = self.parent(SOURCES[choice % SOURCES.len()], archive, generator);
            let family = Family { archive, parent, reach: between(0.02, 1.0, generator) };
            variation.breed(*way, &family, genomes, generator);
        }
    }

    /// Its own children come last in the round.
    pub(crate) fn learn(&mut self, Told { placings, floor }: Told<'_>) {
        let first_child = placings.len() - self.tried.len();
        for (place, placing) in placings.iter().enumerate() {
            let merit = placing.grade.merit().filter(|_| placing.has_won());
            let beaten = placing.rival.and_then(|rival| rival.merit());
            let gain = merit.map_or(0.0, |merit| (merit - beaten.unwrap_or(floor)).min(f64::MAX));
            if let Some(child) = place.checked_sub(first_child) {
                self.mix.note(self.tried[child], gain, MEMORY);
            }
            if beaten.is_none() {
                self.newcomers.extend(placing.cell.filter(|_| placing.has_won()));
            } else if gain > 0.0 {
                self.risers.extend(placing.cell.filter(|_| gain > self.usual_rise));
                self.usual_rise += (gain - self.usual_rise) / 100.0;
            }
        }
        self.newcomers.drain(..self.newcomers.len().saturating_sub(NEWCOMERS));
        self.risers.drain(..self.risers.len().saturating_sub(RISERS));
    }

    fn parent(&self, source: Source, archive: &Archive, generator: &mut Generator) -> usize {
        let mut among =
            |cells: &VecDeque<usize>| archive.elite_in(*cells.get(generator.below(cells.len()))?);
        let parent = match source {
            Source::Any => None,
            Source::Newcomer => among(&self.newcomers),
            Source::Riser => among(&self.risers),
            Source::Strong => {
                let rivals = (0..RIVALS).map(|_| generator.below(archive.elites().len()));
                rivals.max_by_key(|own| archive.grade(*own))
            }
        };
        parent.unwrap_or_else(|| any_elite(archive, generator))
    }
}

/// An elite that breaks constraints has to beat a second one.
pub(crate) fn any_elite(archive: &Archive, generator: &mut Generator) -> usize {
    let [one, other] = [(); 2].map(|()| generator.below(archive.elites().len()));
    let own = archive.grade(one);
    if own.is_feasible() || own >= archive.grade(other) { one } else { other }
}

struct Family<'a> {
    archive: &'a Archive,
    parent: usize,
    /// How far away a neighbour may be, as a share of each axis.
    reach: f64,
}

impl Family<'_> {
    fn near(&self, generator: &mut Generator) -> usize {
        let values = self.archive.elites().values(self.parent);
        let mut nearby = || {
            let cell = self.archive.axes().each().iter().fold(0, |cell, axis| {
                let (own, cells) = (axis.place_of(values).unwrap_or(0), axis.cells);
                let reach = (self.reach * cells as f64).ceil() as usize;
                let (first, last) = (own.saturating_sub(reach), (own + reach).min(cells - 1));
                cell * cells + first + generator.below(last + 1 - first)
            });
            self.archive.elite_in(cell).filter(|elite| *elite != self.parent)
        };
        (0..TRIES).find_map(|_| nearby()).unwrap_or_else(|| any_elite(self.archive, generator))
    }
}

impl Kin for Family<'_> {
    fn parent(&self) -> &[u8] {
        self.archive.elites().genome(self.parent)
    }

    fn neighbour(&self, generator: &mut Generator) -> &[u8] {
        self.archive.elites().genome(self.near(generator))
    }

    fn pair(&self, generator: &mut Generator) -> [&[u8]; 2] {
        let mut pair = [(); 2].map(|()| self.near(generator));
        pair.sort_by_key(|own| Reverse(self.archive.grade(*own)));
        pair.map(|own| self.archive.elites().genome(own))
    }

    fn any(&self, generator: &mut Generator) -> &[u8] {
        self.archive.elites().genome(any_elite(self.archive, generator))
    }
}
