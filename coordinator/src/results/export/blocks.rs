//! The tables that are read from a run's blocks: generations and lineage.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

use evoherd_shared::experiment::Record;
use evoherd_shared::problems::Problem;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Format;
use super::columns::{Columns, own_columns};
use super::sheet::Sheet;
use crate::evolution::{Descent, Generation};
use crate::results::{Results, ResultsError};
use crate::store::{Block, Individuals, RunKey};

/// How much of a run's genomes have their cells kept, since most individuals repeat another.
const KNOWN_GENOMES: usize = 4096;
const KNOWN_GENOME_BYTES: usize = 1 << 18;

own_columns!(GENERATIONS, fn generation_cells(seed: u64, generation: u64, row: &Generation) {
    seed: seed,
    generation: generation,
    evaluations: row.evaluations,
    failures: row.failures,
    best_so_far: row.best_so_far,
    best: row.best,
    mean: row.mean,
    worst: row.worst,
    spread: row.spread,
    diversity: row.diversity,
});

own_columns!(LINEAGE, fn lineage_cells(seed: u64, all: &Individuals, index: usize, genome: &Value, children: u32) {
    seed: seed,
    generation: all.generation,
    index: index,
    genome: genome,
    fitness: all.fitness[index],
    parents: all.descent[index].parents(),
    origin: all.descent[index].origin,
    mutated: all.descent[index].mutated,
    selected: children > 0,
    children: children,
});

impl Results {
    pub(super) fn export_generations<'a>(
        &self,
        format: Format,
        out: &'a mut dyn Write,
    ) -> Result<Sheet<'a>, ResultsError> {
        let columns = Columns::of_sweep(&self.plan);
        let mut sheet = Sheet::new(format, columns.names(GENERATIONS), out)?;
        for key in self.keys() {
            let variant = columns.variant(&self.plan, key.variant as usize);
            self.each_item(key, Block::History, |generation, row| {
                sheet.row(&[&variant, &generation_cells(key.seed, generation, &row)])
            })?;
        }
        Ok(sheet)
    }

    pub(super) fn export_lineage<'a>(
        &self,
        format: Format,
        out: &'a mut dyn Write,
    ) -> Result<Sheet<'a>, ResultsError> {
        if self.plan.record != Record::Lineage {
            return Err(self.lacks("lineage; run it again with --set record=lineage"));
        }
        let columns = Columns::of_problems(self)?;
        let mut sheet = Sheet::new(format, columns.names(LINEAGE), out)?;
        for key in self.keys() {
            let variant = key.variant as usize;
            let mut family = Family {
                columns: &columns,
                problem: &*self.problem(self.plan.variants[variant].problem)?,
                variant: columns.variant(&self.plan, variant),
                seed: key.seed,
                known: HashMap::new(),
            };
            // Who was selected shows only in the generation after.
            let mut held = None;
            self.each_item(key, Block::Lineage, |_, next: Individuals| {
                if let Some(parents) = &held {
                    family.write(parents, &next.descent, &mut sheet)?;
                }
                held = Some(next);
                Ok(())
            })?;
            if let Some(last) = held {
                family.write(&last, &[], &mut sheet)?;
            }
        }
        Ok(sheet)
    }

    /// Visits a run's items of one kind, with their generation.
    fn each_item<T: DeserializeOwned>(
        &self,
        key: RunKey,
        kind: Block,
        mut visit: impl FnMut(u64, T) -> io::Result<()>,
    ) -> Result<(), ResultsError> {
        let mut written = Ok(());
        self.reader.each_block((self.progress.id, key, kind), 0, |first, items| {
            written = (first..).zip(items).try_for_each(|(number, item)| visit(number, item));
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(written?)
    }
}

/// Writes the lineage of one run.
struct Family<'a> {
    columns: &'a Columns,
    problem: &'a dyn Problem,
    variant: Vec<Value>,
    seed: u64,
    /// Each genome as it is written, with its measures and genes.
    known: HashMap<Vec<u8>, (Value, Vec<Value>)>,
}

impl Family<'_> {
    fn write(
        &mut self,
        individuals: &Individuals,
        offspring: &[Descent],
        sheet: &mut Sheet<'_>,
    ) -> io::Result<()> {
        let mut children = vec![0; individuals.fitness.len()];
        for child in offspring {
            // One that was crossed with itself has one child by it, not two.
            for same in child.parents().chunk_by(|a, b| a == b) {
                children[same[0] as usize] += 1;
            }
        }
        let stride = self.problem.space().stride();
        for (index, packed) in individuals.genomes.chunks_exact(stride).enumerate() {
            if self.known.len() > KNOWN_GENOMES.min(KNOWN_GENOME_BYTES / stride) {
                self.known.clear();
            }
            let (genome, rest) = self.known.entry(packed.to_vec()).or_insert_with(|| {
                let genome = self.problem.write_genome(packed);
                let rest = self.columns.individual(&self.problem.measures(packed), &genome);
                (genome, rest)
            });
            let own = lineage_cells(self.seed, individuals, index, genome, children[index]);
            sheet.row(&[&self.variant, &own, rest])?;
        }
        Ok(())
    }
}
