//! An evolution strategy for thousands of numbers: it estimates the gradient from opposite pairs of
//! samples, and follows it with momentum.
//!
//! After Salimans and others, "Evolution Strategies as a Scalable Alternative to Reinforcement
//! Learning", 2017.

use std::sync::Arc;

use evoherd_shared::method::{MethodId, Request, Settled};
use evoherd_shared::random::{Generator, derive_seed};
use evoherd_shared::settings::SettingError;
use serde::{Deserialize, Serialize};

use crate::numbers::{Layout, Point, add_scaled, dot, length, mirror, scale};
use crate::strategy::settings::{batch_size, check_share, overlay, settled};
use crate::strategy::{self, Strategy, grades, ranking};
use crate::{Method, Population, Setup};

const NAME: &str = "gradient-es";
pub(crate) const METHOD: Method = Method {
    id: MethodId { keys: &["step_size"], settle: Some(settle), ..MethodId::new(NAME, 1) },
    prepare: strategy::prepare::<Climber>,
    prepare_steady: None,
};

/// The usual population gives about this many generations.
const GENERATIONS: u64 = 400;
const MOMENTUM: f64 = 0.9;
/// How far a number moves in a generation, as a share of `step_size`.
const STRIDE: f64 = 0.25;
/// Steps grow while the agreement is over this share of a plane's, up to this many times.
const ENOUGH_AGREEMENT: f64 = 0.3;
const MOST_HASTE: f64 = 30.0;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    step_size: f64,
}

pub(crate) struct Rules {
    setup: Arc<Setup>,
    layout: Layout,
    step_size: f64,
    budget: u64,
    pairs: usize,
}

#[derive(Serialize, Deserialize)]
struct Climber {
    centre: Vec<f64>,
    /// The gradient, averaged over the last few generations.
    momentum: Vec<f64>,
    /// The directions of the proposed round follow from it, so they need no memory.
    seed: u64,
    spent: u64,
    /// It lengthens all steps for as long as the way leads straight on.
    haste: f64,
    has_scored: bool,
}

/// Whether all its genes that are not fixed are reals with no step.
pub(crate) fn suits(layout: &Layout) -> bool {
    layout.numbers() > 0 && layout.stepped() == 0 && layout.choices().len() == 0
}

pub(crate) fn settle(request: &Request<'_>) -> Result<Settled, SettingError> {
    if !Layout::of(request.problem.space()).is_some_and(|layout| suits(&layout)) {
        let cause =
            "`gradient-es` needs genes that are all reals with no step; `auto` takes any genome";
        return Err(SettingError::new("kind", cause));
    }
    let own = overlay(&Settings { step_size: 0.005 }, request)?;
    check_share("step_size", own.step_size)?;
    let batch = batch_size(request.problem, request.budget).unwrap_or(1);
    let usual = (request.budget / GENERATIONS).clamp(8, 200) as usize;
    Ok(settled(NAME, usual.max(batch) | 1, &own))
}

impl Strategy for Climber {
    type Rules = Rules;

    fn rules(setup: &Arc<Setup>) -> Result<Rules, String> {
        let (Settings { step_size }, budget) = strategy::settings::read(setup)?;
        let layout = Layout::of(setup.space()).ok_or("gradient-es needs genes that are reals")?;
        let pairs = (setup.population() / 2).max(1);
        Ok(Rules { setup: setup.clone(), layout, step_size, budget, pairs })
    }

    fn first_size(rules: &Rules) -> usize {
        rules.setup.population()
    }

    fn adjust_first(rules: &Rules, place: usize, genome: &mut [u8]) {
        rules.layout.adjust_first(place, genome);
    }

    fn start(rules: &Rules, first: &Population, _: &mut Generator) -> Self {
        let grades = grades(first, &rules.setup);
        let best = ranking(&grades)[0];
        let centre = rules.layout.read(first.genome(best, rules.setup.stride)).shares;
        Self {
            momentum: vec![0.0; centre.len()],
            centre,
            seed: 0,
            haste: 1.0,
            has_scored: grades[best].has_values(),
            spent: first.scores.len() as u64,
        }
    }

    fn propose(&mut self, rules: &Rules, genomes: &mut Vec<u8>, generator: &mut Generator) {
        if !self.has_scored {
            // Nothing shows a way, so another place is tried.
            self.centre.fill_with(|| generator.unit());
        }
        self.seed = generator.word();
        let reach = rules.step_size * self.pace(rules).sqrt();
        let mut point = Point { shares: self.centre.clone(), labels: Vec::new() };
        rules.layout.write(&point, genomes);
        for (pair, reach) in (0..rules.pairs).flat_map(|pair| [(pair, reach), (pair, -reach)]) {
            let moved = self.centre.iter().zip(signs(self.seed, pair));
            point.shares.clear();
            point.shares.extend(moved.map(|(centre, sign)| mirror(centre + reach * sign).0));
            rules.layout.write(&point, genomes);
        }
    }

    fn learn(&mut self, rules: &Rules, round: &Population, _: &mut Generator) {
        self.spent += round.scores.len() as u64;
        let grades = grades(round, &rules.setup);
        self.has_scored |= grades.iter().any(|grade| grade.has_values());
        let mut sorted = grades[1..].to_vec();
        sorted.sort_unstable();
        let rank = |sample: usize| sorted.partition_point(|own| *own < grades[1 + sample]) as f64;
        let mut gradient = vec![0.0; self.centre.len()];
        for pair in 0..rules.pairs {
            let gain = rank(2 * pair) - rank(2 * pair + 1);
            gradient
                .iter_mut()
                .zip(signs(self.seed, pair))
                .for_each(|(sum, sign)| *sum += gain * sign);
        }
        self.adapt_haste(rules, &gradient);
        scale(&mut self.momentum, MOMENTUM);
        add_scaled(&mut self.momentum, 1.0, &gradient);
        let size = length(&self.momentum) / (self.momentum.len() as f64).sqrt();
        if size > 1e-9 {
            let factor = STRIDE * rules.step_size * self.haste * self.pace(rules) / size;
            for (centre, momentum) in self.centre.iter_mut().zip(&self.momentum) {
                *centre = (*centre + factor * momentum).clamp(0.0, 1.0);
            }
        }
    }

    fn figures(&self, rules: &Rules) -> Vec<(&'static str, f64)> {
        vec![("step size", rules.step_size * self.pace(rules).sqrt())]
    }

    fn bytes(&self) -> usize {
        2 * size_of_val(&self.centre[..])
    }
}

impl Climber {
    /// Compares how well a new gradient agrees with the momentum to how well it would on a plane.
    fn adapt_haste(&mut self, rules: &Rules, gradient: &[f64]) {
        let lengths = length(gradient) * length(&self.momentum);
        if lengths > 1e-9 {
            let aim = |pairs: f64| (pairs / (pairs + gradient.len() as f64)).sqrt();
            let (pairs, remembered) = (rules.pairs as f64, (1.0 + MOMENTUM) / (1.0 - MOMENTUM));
            let agreement =
                dot(gradient, &self.momentum) / lengths / (aim(pairs) * aim(remembered * pairs));
            let growth = libm::exp(0.08 * (agreement - ENOUGH_AGREEMENT).clamp(-3.0, 3.0));
            self.haste = (self.haste * growth).clamp(1.0, MOST_HASTE);
        }
    }

    /// It falls from 1 over the budget. Beyond that, it falls again over each doubling, from less.
    fn pace(&self, rules: &Rules) -> f64 {
        let used = self.spent as f64 / rules.budget as f64;
        let doublings = libm::floor(libm::log2(used.max(1.0)));
        let (top, done) = if used < 1.0 {
            (1.0, used)
        } else {
            (libm::exp2(-1.0 - doublings), used / libm::exp2(doublings) - 1.0)
        };
        top * (1.0 - done).max(0.01)
    }
}

/// The direction of one pair: 1 or -1 for each number.
fn signs(seed: u64, pair: usize) -> impl Iterator<Item = f64> {
    let mut generator = Generator::new(derive_seed([seed, pair as u64]));
    let words = std::iter::repeat_with(move || generator.word());
    words.flat_map(|word| (0..u64::BITS).map(move |bit| (word >> bit & 1) as f64 * 2.0 - 1.0))
}
