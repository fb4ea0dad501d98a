//! Simulated annealing for permutations, bits and choices, which scores no genome twice, and skips
//! the moves that it has learnt are bad.

mod forecast;
mod heat;
mod moves;
mod seen;

use std::collections::BTreeSet;
use std::sync::Arc;

use evoherd_shared::method::{Counting, MethodId, Request, Settled};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::SettingError;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::strategy::settings::{batch_size, settled};
use crate::strategy::{self, Strategy, grades, ranking};
use crate::{Grade, Method, Population, Setup};
use forecast::Forecast;
use heat::Heat;
pub(crate) use moves::Neighbourhood;
use moves::{KINDS, Move};
use seen::Seen;

const NAME: &str = "annealing";
pub(crate) const METHOD: Method = Method {
    id: MethodId { settle: Some(settle), ..MethodId::new(NAME, 1) },
    prepare: strategy::prepare::<Annealing>,
    prepare_steady: None,
};

/// The most moves that are ruled out for one that is scored, and the most draws for a new genome.
const MOST_SKIPPED: usize = 200;
const MOST_DRAWS: usize = 400;

pub(crate) struct Rules {
    setup: Arc<Setup>,
    neighbourhood: Neighbourhood,
    neighbours: usize,
    budget: u64,
    is_noisy: bool,
}

#[derive(Serialize, Deserialize)]
struct Annealing {
    current: Scored,
    /// `current` with more moves that were good on their own. The next round starts with it.
    joined: Option<Vec<u8>>,
    /// One for each other genome of the proposed round.
    trials: Vec<Trial>,
    heat: Heat,
    forecast: Forecast,
    seen: Seen,
    /// How often each kind of move has lately been a gain.
    success: [f64; KINDS],
    spent: u64,
}

#[derive(Serialize, Deserialize)]
struct Scored {
    genome: Vec<u8>,
    grade: Grade,
}

#[derive(Serialize, Deserialize)]
struct Trial {
    /// Its kind, and the move. A genome that was drawn afresh has none.
    step: Option<(usize, Move)>,
    /// The largest loss with which it is accepted.
    allowance: f64,
}

pub(crate) fn settle(request: &Request<'_>) -> Result<Settled, SettingError> {
    // Most moves are turned down, so a long run loses little by trying several at once.
    let usual = match request.counting {
        Counting::Evaluations => (request.budget / 5000).clamp(1, 16),
        Counting::Stalls | Counting::Generations => (request.budget / 50).clamp(10, 100),
    };
    // With noise, two genomes of each round are scored again.
    let usual = usual.max(request.problem.noise().map_or(1, |_| 8));
    let batch = batch_size(request.problem, request.budget).unwrap_or(1);
    Ok(settled(NAME, batch.max(usual as usize), &()))
}

impl Strategy for Annealing {
    type Rules = Rules;

    fn rules(setup: &Arc<Setup>) -> Result<Rules, String> {
        let budget =
            setup.algorithm.own.as_ref().ok_or("the method's settings are missing")?.budget;
        let (neighbourhood, is_noisy) =
            (Neighbourhood::of(setup.space()), setup.problem.noise().is_some());
        Ok(Rules {
            setup: setup.clone(),
            neighbours: neighbourhood.size(),
            neighbourhood,
            budget,
            is_noisy,
        })
    }

    fn first_size(rules: &Rules) -> usize {
        rules.setup.population()
    }

    fn start(rules: &Rules, first: &Population, _: &mut Generator) -> Self {
        let grades = grades(first, &rules.setup);
        let (best, mut seen) = (ranking(&grades)[0], Seen::default());
        for (index, grade) in grades.iter().enumerate().filter(|_| !rules.is_noisy) {
            seen.note(first.genome(index, rules.setup.stride), *grade);
        }
        let genome = first.genome(best, rules.setup.stride).to_vec();
        Self {
            current: Scored { genome, grade: grades[best] },
            joined: None,
            trials: Vec::new(),
            heat: Heat::default(),
            forecast: Forecast::new(rules.neighbours),
            seen,
            success: [0.5, 0.1, 0.1],
            spent: grades.len() as u64,
        }
    }

    fn propose(&mut self, rules: &Rules, genomes: &mut Vec<u8>, generator: &mut Generator) {
        self.heat.plan(self.spent, rules.budget, rules.neighbours);
        self.trials.clear();
        if rules.is_noisy {
            // The trials are compared with it on the same seeds.
            self.joined.get_or_insert_with(|| self.current.genome.clone());
        }
        genomes.extend(self.joined.iter().flatten());
        let mut asked = BTreeSet::from_iter(self.joined.as_deref().map(xxh3_64));
        while self.trials.is_empty()
            || genomes.len() < rules.setup.population() * rules.setup.stride
        {
            let (trial, genome) = self.next_trial(rules, &asked, generator);
            asked.insert(xxh3_64(&genome));
            genomes.extend(genome);
            self.trials.push(trial);
        }
    }

    fn learn(&mut self, rules: &Rules, round: &Population, generator: &mut Generator) {
        let (grades, stride) = (grades(round, &rules.setup), rules.setup.stride);
        let scored = |index: usize| Scored {
            genome: round.genome(index, stride).to_vec(),
            grade: grades[index],
        };
        self.spent += grades.len() as u64;
        for (index, grade) in grades.iter().enumerate().filter(|_| !rules.is_noisy) {
            self.seen.note(round.genome(index, stride), *grade);
        }
        let first = usize::from(self.joined.take().is_some());
        let before = (first == 1).then(|| std::mem::replace(&mut self.current, scored(0)));
        let trials = std::mem::take(&mut self.trials);
        let mut accepted = Vec::from_iter(
            (first..grades.len())
                .filter(|index| self.judge(&trials[index - first], grades[*index])),
        );
        accepted.sort_by(|a, b| grades[*b].cmp(&grades[*a]));
        let base = self.current.grade;
        if let Some(best) = accepted.first() {
            self.current = scored(*best);
        }
        // Moves that were good apart may be bad together.
        if let Some(before) =
            before.filter(|own| !rules.is_noisy && own.grade > base.max(self.current.grade))
        {
            return self.current = before;
        }
        let gains = accepted.iter().filter(|index| grades[**index] > base);
        self.join(rules, gains.map_while(|index| trials[index - first].step.as_ref()), generator);
    }

    fn figures(&self, _: &Rules) -> Vec<(&'static str, f64)> {
        vec![("temperature", self.heat.temperature())]
    }

    fn bytes(&self) -> usize {
        2 * self.current.genome.len() + self.forecast.bytes() + self.seen.bytes()
    }
}

impl Annealing {
    /// Finds a neighbour that is new and might be accepted. `asked` has the round so far. While that
    /// is empty, the search walks on over genomes whose scores it knows.
    fn next_trial(
        &mut self,
        rules: &Rules,
        asked: &BTreeSet<u64>,
        generator: &mut Generator,
    ) -> (Trial, Vec<u8>) {
        let (problem, mut changes) = (&rules.setup.problem, Vec::new());
        let is_new = |own: &Self, genome: &[u8]| {
            own.seen.grade(genome).is_none() && !asked.contains(&xxh3_64(genome))
        };
        for draw in (0..MOST_DRAWS).filter(|_| rules.neighbours > 0) {
            let (kind, base) =
                (self.draw_kind(generator), self.joined.as_ref().unwrap_or(&self.current.genome));
            let (step, allowance) =
                (rules.neighbourhood.draw(kind, base, generator), self.heat.allowance(generator));
            step.changes(base, &mut changes);
            if draw < MOST_SKIPPED
                && self.current.grade.is_feasible()
                && self.forecast.least_loss(&changes) > allowance
            {
                self.heat.note_move(false);
                continue;
            }
            let mut genome = base.clone();
            step.apply(&mut genome);
            problem.repair(&mut genome, generator);
            if is_new(self, &genome) {
                return (Trial { step: Some((kind, step)), allowance }, genome);
            }
            if let Some(grade) = self.seen.grade(&genome).filter(|_| asked.is_empty())
                && self.accepts(grade, allowance)
            {
                self.current = Scored { genome, grade };
            }
        }
        // All around is known. A space may be so small that all of it is, and then a copy must do.
        let mut genome = vec![0; rules.setup.stride];
        for _ in 0..MOST_DRAWS {
            problem.draw(&mut genome, &rules.setup.algorithm.seeding, generator);
            if is_new(self, &genome) {
                break;
            }
        }
        (Trial { step: None, allowance: 0.0 }, genome)
    }

    fn draw_kind(&self, generator: &mut Generator) -> usize {
        if generator.chance(0.2) {
            return generator.below(KINDS);
        }
        let mut left = generator.unit() * self.success.iter().sum::<f64>();
        let is_reached = |success: &f64| {
            left -= success;
            left < 0.0
        };
        self.success.iter().position(is_reached).unwrap_or(0)
    }

    /// Learns from a trial's grade, and says whether it is accepted.
    fn judge(&mut self, trial: &Trial, grade: Grade) -> bool {
        if let Some((kind, step)) = &trial.step {
            let success = &mut self.success[*kind];
            *success += 0.005 * (f64::from(u8::from(grade > self.current.grade)) - *success);
            if let Some(loss) = grade.loss_from(self.current.grade) {
                let mut changes = Vec::new();
                step.changes(&self.current.genome, &mut changes);
                self.forecast.learn(&changes, loss);
                self.heat.note_loss(loss);
            }
        }
        self.accepts(grade, trial.allowance)
    }

    /// Only a feasible genome may be accepted at a loss.
    fn accepts(&mut self, grade: Grade, allowance: f64) -> bool {
        let is_uphill =
            grade.loss_from(self.current.grade).is_some_and(|loss| loss > 0.0 && loss <= allowance);
        self.heat.note_move(is_uphill || grade == self.current.grade);
        is_uphill || grade >= self.current.grade
    }

    /// Adds the other gains of a round to its best, as far as they do not touch each other.
    fn join<'a>(
        &mut self,
        rules: &Rules,
        gains: impl Iterator<Item = &'a (usize, Move)>,
        generator: &mut Generator,
    ) {
        let (mut genome, mut touched) =
            (self.current.genome.clone(), Vec::<std::ops::RangeInclusive<usize>>::new());
        for (_, step) in gains {
            let own = step.stretches();
            if own
                .iter()
                .any(|a| touched.iter().any(|b| a.start() <= b.end() && b.start() <= a.end()))
            {
                continue;
            }
            // The first is the best, which the current genome has.
            if !touched.is_empty() {
                step.apply(&mut genome);
            }
            touched.extend(own);
        }
        rules.setup.problem.repair(&mut genome, generator);
        let is_new = genome != self.current.genome && self.seen.grade(&genome).is_none();
        self.joined = is_new.then_some(genome);
    }
}
