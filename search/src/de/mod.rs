//! Differential evolution that adapts its rates to what has succeeded, and shrinks as its budget
//! runs out.
//!
//! After Tanabe and Fukunaga's L-SHADE, 2014, and Brest, Maučec and Bošković's jSO, 2017.

mod memory;
mod steady;
mod trial;

use std::cmp::Reverse;
use std::sync::Arc;

use evoherd_shared::method::{Counting, MethodId, Request, Settled};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::{SettingError, within};
use serde::{Deserialize, Serialize};

use crate::numbers::{Layout, Point};
use crate::strategy::settings::{batch_size, overlay, settled};
use crate::strategy::{self, Strategy, grades};
use crate::{Grade, Method, Population, Setup};
use memory::{Memory, Rates};
use trial::Breeder;

const NAME: &str = "de";
pub(crate) const METHOD: Method = Method {
    id: MethodId { keys: &["first_population"], settle: Some(settle), ..MethodId::new(NAME, 1) },
    prepare: strategy::prepare::<Evolution>,
    prepare_steady: Some(crate::steady::prepare::<steady::SteadyEvolution>),
};

/// A trial needs this many different members.
const FEWEST: usize = 4;
const LARGEST_FIRST: u32 = 100_000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    first_population: u32,
}

pub(crate) struct Rules {
    setup: Arc<Setup>,
    layout: Layout,
    first_size: usize,
    last_size: usize,
    budget: u64,
    is_noisy: bool,
}

#[derive(Serialize, Deserialize)]
struct Evolution {
    /// From the best down. There are none while a new start is being scored.
    members: Vec<Member>,
    /// Members that were replaced, which keep the differences varied.
    former: Vec<Point>,
    memory: Memory,
    /// What each trial of the proposed round was bred with.
    tried: Vec<Rates>,
    spent: u64,
    /// The evaluations at which this start began, and at which it is to end.
    span: (u64, u64),
    first_size: usize,
}

#[derive(Serialize, Deserialize)]
struct Member {
    point: Point,
    grade: Grade,
}

pub(crate) fn settle(request: &Request<'_>) -> Result<Settled, SettingError> {
    let Some(layout) = Layout::of(request.problem.space()) else {
        let cause = "`de` needs numbers or named genes; `auto` and `annealing` take any genome";
        return Err(SettingError::new("kind", cause));
    };
    let batch = batch_size(request.problem, request.budget).unwrap_or(1);
    let population = request.population.map_or(batch.max(FEWEST), |given| given as usize);
    let usual = match request.counting {
        Counting::Generations => population,
        _ => first_size(layout.genes().count(), request.budget).max(population),
    };
    let own = overlay(&Settings { first_population: usual as u32 }, request)?;
    let most = LARGEST_FIRST.max(population as u32);
    within("first_population", own.first_population, population as u32..=most)?;
    Ok(settled(NAME, population, &own))
}

fn first_size(genes: usize, budget: u64) -> usize {
    ((0.65 * (budget as f64).sqrt()) as usize).min(18 * genes).max(FEWEST)
}

impl Strategy for Evolution {
    type Rules = Rules;

    fn rules(setup: &Arc<Setup>) -> Result<Rules, String> {
        let (Settings { first_population }, budget) = strategy::settings::read(setup)?;
        let last_size = setup.population().max(FEWEST);
        Ok(Rules {
            layout: Layout::of(setup.space()).ok_or("de needs numbers or named genes")?,
            first_size: (first_population as usize).min(setup.largest_round()).max(last_size),
            is_noisy: setup.problem.noise().is_some(),
            setup: setup.clone(),
            last_size,
            budget,
        })
    }

    fn first_size(rules: &Rules) -> usize {
        rules.first_size
    }

    fn start(rules: &Rules, first: &Population, generator: &mut Generator) -> Self {
        let mut own = Self::new(rules);
        own.learn(rules, first, generator);
        own
    }

    fn propose(&mut self, rules: &Rules, genomes: &mut Vec<u8>, generator: &mut Generator) {
        if self.members.len() < FEWEST || self.has_converged(rules) {
            let size = self.start_again(rules);
            return (0..size).for_each(|_| rules.setup.add_random(genomes, generator));
        }
        // With noise, a trial is compared with its parent on the same seeds.
        for member in self.members.iter().filter(|_| rules.is_noisy) {
            rules.layout.write(&member.point, genomes);
        }
        let breeder = Breeder::new(&rules.layout, &self.members, &self.former, self.part_done());
        self.tried.clear();
        for parent in 0..self.members.len() {
            let rates = self.memory.draw(generator);
            rules.layout.write(&breeder.trial(parent, rates, generator), genomes);
            self.tried.push(rates);
        }
    }

    fn learn(&mut self, rules: &Rules, round: &Population, generator: &mut Generator) {
        let mut scored = rules.members_of(round);
        self.spent += round.scores.len() as u64;
        if self.members.is_empty() {
            self.members.extend(&mut scored);
            self.first_size = self.members.len().min(rules.first_size);
        } else if rules.is_noisy {
            self.members.iter_mut().zip(&mut scored).for_each(|(own, again)| *own = again);
        }
        let mut successes = Vec::new();
        for ((member, rates), trial) in self.members.iter_mut().zip(&self.tried).zip(scored) {
            successes.extend(member.meet(trial, *rates, &mut self.former));
        }
        self.memory.learn(&successes);
        self.members.sort_by_key(|member| Reverse(member.grade));
        self.shrink(rules, generator);
    }

    fn figures(&self, _: &Rules) -> Vec<(&'static str, f64)> {
        vec![("members", self.members.len() as f64)]
    }

    fn bytes(&self) -> usize {
        let of_one = |own: &Member| {
            size_of::<Member>() + 8 * (own.point.shares.len() + own.point.labels.len())
        };
        2 * self.members.len() * self.members.first().map_or(0, of_one)
    }
}

impl Rules {
    fn members_of(&self, round: &Population) -> impl Iterator<Item = Member> {
        grades(round, &self.setup).into_iter().enumerate().map(|(index, grade)| Member {
            point: self.layout.read(round.genome(index, self.setup.stride)),
            grade,
        })
    }
}

impl Member {
    /// Gives way to a trial that is as good. If it is better, gives its rates and its gain.
    fn meet(
        &mut self,
        trial: Self,
        rates: Rates,
        former: &mut Vec<Point>,
    ) -> Option<(Rates, Option<f64>)> {
        if trial.grade > self.grade {
            let gain = self.grade.loss_from(trial.grade);
            former.push(std::mem::replace(self, trial).point);
            return Some((rates, gain));
        } else if trial.grade == self.grade {
            *self = trial;
        }
        None
    }
}

impl Evolution {
    fn new(rules: &Rules) -> Self {
        let (members, former, tried) = Default::default();
        let (memory, span) = (Memory::new(), (0, rules.budget));
        Self { members, former, memory, tried, spent: 0, span, first_size: 0 }
    }

    /// Its members must be in order.
    fn shrink(&mut self, rules: &Rules, generator: &mut Generator) {
        let shrinking = self.first_size.saturating_sub(rules.last_size) as f64;
        let left = 1.0 - self.part_done();
        self.members.truncate(rules.last_size + (shrinking * left).round() as usize);
        while self.former.len() > self.members.len() {
            self.former.swap_remove(generator.below(self.former.len()));
        }
    }

    fn part_done(&self) -> f64 {
        ((self.spent - self.span.0) as f64 / (self.span.1 - self.span.0).max(1) as f64).min(1.0)
    }

    /// A noisy run never starts again, since its champion is of its last generation.
    fn has_converged(&self, rules: &Rules) -> bool {
        let (best, worst) = (self.members[0].grade, self.members[self.members.len() - 1].grade);
        let is_level = best == worst
            || worst
                .loss_from(best)
                .zip(best.merit())
                .is_some_and(|(loss, merit)| loss <= 1e-12 * merit.abs());
        !rules.is_noisy
            && (is_level || self.spent >= self.span.1 + (self.span.1 - self.span.0) / 10)
    }

    /// It plans for what is left of the budget, and beyond that for as much again as it has had.
    /// Gives how many random genomes it wants.
    fn start_again(&mut self, rules: &Rules) -> usize {
        let left =
            rules.budget.checked_sub(self.spent).filter(|left| *left > 0).unwrap_or(self.spent);
        let share = (left as f64 / rules.budget as f64).sqrt().min(1.0);
        let size = ((rules.first_size as f64 * share) as usize).max(rules.last_size);
        (self.span, self.memory) = ((self.spent, self.spent + left), Memory::new());
        self.members.clear();
        self.former.clear();
        size
    }
}
