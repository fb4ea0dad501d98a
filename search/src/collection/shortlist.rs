//! The best different genomes that a run has seen.

use evoherd_shared::algorithm::Algorithm;
use evoherd_shared::genome::specialise;
use evoherd_shared::limits;
use evoherd_shared::problems::{Direction, Problem};
use evoherd_shared::scores::{Columns, Row, ScoreTable, Status};

use crate::{Checkpoint, Grade, Population, Solutions, prefetch};

/// How many are kept unless `algorithm.keep` says otherwise.
const USUAL_KEEP: u32 = 10;

/// The best so far. Among equals the earliest stays ahead, so the first is the run's champion.
#[derive(Clone)]
pub(crate) struct Shortlist {
    /// The most entries that it holds.
    room: usize,
    stride: usize,
    columns: Columns,
    direction: Direction,
    /// The merit that a newcomer must exceed, once the list is full of feasible genomes. It is a
    /// copy, so that a generation that brings nothing reads none of the list's memory.
    bar: Option<f64>,
    /// From the best down.
    entries: Vec<Entry>,
    /// A slot for each entry, in no order, so that a change of rank moves no genome.
    genomes: Vec<u8>,
    values: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Entry {
    grade: Grade,
    generation: u64,
    slot: usize,
}

impl Shortlist {
    pub(crate) fn new(algorithm: &Algorithm, problem: &dyn Problem) -> Self {
        let (stride, columns) = (problem.space().stride(), problem.declared().columns());
        let fitting = limits::SOLUTIONS_BYTES / (stride + 8 * columns.width());
        let room = fitting.min(algorithm.keep.unwrap_or(USUAL_KEEP) as usize).max(1);
        let (bar, entries, genomes, values) = Default::default();
        Self {
            room,
            stride,
            columns,
            direction: problem.direction(),
            bar,
            entries,
            genomes,
            values,
        }
    }

    #[inline]
    pub(crate) fn most_bytes(&self) -> usize {
        self.room * (self.stride + 8 * self.columns.width() + size_of::<Entry>())
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.entries[..]);
        prefetch(&self.genomes[..self.genomes.len().min(64)]);
    }

    pub(crate) fn solutions(&self) -> Solutions {
        let mut genomes = Vec::with_capacity(self.genomes.len());
        let mut scores = ScoreTable::new(self.columns);
        scores.reset(self.entries.len());
        for (index, entry) in self.entries.iter().enumerate() {
            genomes.extend_from_slice(self.genome(entry));
            let values = &self.values[entry.slot * self.columns.width()..][..self.columns.width()];
            scores.set(index, Row { status: Status::Scored, values });
        }
        let generations = self.entries.iter().map(|entry| entry.generation).collect();
        Solutions { genomes, scores, generations }
    }

    /// The first release kept no list, so its runs hand in their champion and the best of their
    /// last population.
    pub(crate) fn recover(&mut self, Checkpoint { tally, population }: &Checkpoint) {
        let Some(best) = &tally.best else { return };
        let grade = Grade::of_values(&best.values, self.columns, self.direction);
        self.insert(0, grade, best.generation, (&best.genome, &best.values));
        self.offer_all(population, tally.generations.saturating_sub(1));
    }

    /// Puts those that it lacks behind its own, while there is room.
    pub(crate) fn fill_from(&mut self, Solutions { genomes, scores, generations }: &Solutions) {
        let own = self.entries.len();
        for (index, (genome, generation)) in
            genomes.chunks(self.stride).zip(generations).enumerate()
        {
            let place = self.entries.len();
            if place < self.room && self.find(&self.entries[..own], genome).is_none() {
                let grade = Grade::of_row(scores, index, self.direction);
                self.insert(place, grade, *generation, (genome, scores.row(index).values));
            }
        }
    }

    /// Takes in a generation. `best` is its best feasible fitness, or NaN.
    #[inline]
    pub(crate) fn note(&mut self, population: &Population, generation: u64, best: f64) {
        match self.bar {
            Some(bar) if self.direction.merit(best) > bar => {
                self.offer_above(bar, population, generation)
            }
            Some(_) => {}
            // A problem may have fewer genomes than the list has room for.
            None if self.columns.constraints == 0 && !self.entries.is_empty() => {
                self.offer_above(f64::NEG_INFINITY, population, generation)
            }
            None => self.offer_all(population, generation),
        }
    }

    /// Takes in a generation of a noisy problem. The highest scores of all time would be the luckiest,
    /// so the newest generation leads, as it does for the champion. A method's `estimate` comes first.
    pub(crate) fn note_noisy(
        &mut self,
        population: &Population,
        generation: u64,
        estimate: Option<usize>,
    ) {
        let earlier = self.take();
        self.offer_all(population, generation);
        if let Some(index) = estimate {
            let others = self.take();
            self.offer(population, index, generation);
            self.fill_from(&others);
        }
        self.fill_from(&earlier);
    }

    /// Gives its solutions, and is left empty.
    fn take(&mut self) -> Solutions {
        let solutions = self.solutions();
        self.bar = None;
        self.entries.clear();
        self.genomes.clear();
        self.values.clear();
        solutions
    }

    fn offer_all(&mut self, population: &Population, generation: u64) {
        let scores = &population.scores;
        for index in (0..scores.len()).filter(|index| scores.statuses()[*index].is_scored()) {
            self.offer(population, index, generation);
        }
    }

    /// Most genomes that clear the bar are copies of the champion, so both tests are made for many
    /// at once, without a branch.
    fn offer_above(&mut self, bar: f64, population: &Population, generation: u64) {
        const AT_ONCE: usize = u64::BITS as usize;
        let (fitness, sign) = (population.scores.fitness(), self.direction.merit(1.0));
        for (chunk, fitness) in fitness.chunks(AT_ONCE).enumerate() {
            let (first, champion) = (chunk * AT_ONCE, &self.entries[0]);
            let (top, champion) = (champion.grade.merit().unwrap_or(bar), self.genome(champion));
            let mut newcomers = specialise(
                self.stride,
                #[inline(always)]
                |stride| {
                    let genomes = population.genomes[first * stride..].chunks_exact(stride);
                    let (champion, mut newcomers) = (&champion[..stride], 0_u64);
                    for (bit, (genome, fitness)) in genomes.zip(fitness).enumerate() {
                        let merit = sign * fitness;
                        // A long genome is compared only if it clears the bar.
                        let is_copy = (stride <= 8 && genome == champion) & (merit <= top);
                        newcomers |= u64::from((merit > bar) & !is_copy) << bit;
                    }
                    newcomers
                },
            );
            while newcomers != 0 {
                self.offer(population, first + newcomers.trailing_zeros() as usize, generation);
                newcomers &= newcomers - 1;
            }
        }
    }

    /// Lists a scored individual, if it is good enough and new.
    #[inline]
    fn offer(&mut self, population: &Population, index: usize, generation: u64) {
        let values = population.scores.row(index).values;
        let grade = Grade::of_values(values, self.columns, self.direction);
        if self.entries.get(self.room - 1).is_some_and(|last| last.grade >= grade) {
            return;
        }
        let genome = population.genome(index, self.stride);
        let place = self.entries.partition_point(|entry| entry.grade >= grade);
        // A copy has its original's score, so the search for that starts here.
        if self.entries[..place].iter().rev().any(|entry| self.holds(entry, genome)) {
            return;
        }
        self.insert(place, grade, generation, (genome, values));
    }

    /// Puts an individual at `place`, for which the last may have to go.
    fn insert(
        &mut self,
        place: usize,
        grade: Grade,
        generation: u64,
        (genome, values): (&[u8], &[f64]),
    ) {
        // A simulator whose noise is not declared may have scored the same genome lower.
        let leaving = match self.find(&self.entries[place..], genome) {
            Some(lower) => place + lower,
            None if self.entries.len() == self.room => self.room - 1,
            None => self.add_slot(grade),
        };
        let slot = self.entries[leaving].slot;
        self.entries.copy_within(place..leaving, place + 1);
        self.entries[place] = Entry { grade, generation, slot };
        self.genomes[slot * self.stride..][..self.stride].copy_from_slice(genome);
        self.values[slot * values.len()..][..values.len()].copy_from_slice(values);
        self.bar = self.entries.get(self.room - 1).and_then(|last| last.grade.merit());
    }

    /// Adds a last entry that is yet to be filled, and gives its place.
    fn add_slot(&mut self, grade: Grade) -> usize {
        let (slot, width) = (self.entries.len(), self.columns.width());
        if slot == 0 {
            self.entries.reserve_exact(self.room);
            self.genomes.reserve_exact(self.room * self.stride);
            self.values.reserve_exact(self.room * width);
        }
        self.entries.push(Entry { grade, generation: 0, slot });
        self.genomes.resize((slot + 1) * self.stride, 0);
        self.values.resize((slot + 1) * width, 0.0);
        slot
    }

    #[inline]
    fn find(&self, entries: &[Entry], genome: &[u8]) -> Option<usize> {
        entries.iter().position(|entry| self.holds(entry, genome))
    }

    /// Short genomes are compared in place, since a call would cost more than the comparison.
    #[inline]
    fn holds(&self, entry: &Entry, genome: &[u8]) -> bool {
        let own = self.genome(entry);
        match (own.len(), own.first_chunk::<4>(), genome.first_chunk::<4>()) {
            (..=8, Some(head), Some(other)) => {
                (head == other) & (own.last_chunk::<4>() == genome.last_chunk::<4>())
            }
            (..4, ..) => own.iter().eq(genome),
            _ => own == genome,
        }
    }

    #[inline]
    fn genome(&self, entry: &Entry) -> &[u8] {
        &self.genomes[entry.slot * self.stride..][..self.stride]
    }
}
