//! CMA-ES from one start until it has converged.
//!
//! With a surrogate, a generation is scored a few samples at a time, the most promising first, until
//! the model ranks well enough to stand in for the rest.

use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use super::Rules;
use super::discrete::{self, Chances};
use super::gaussian::{Gaussian, Ranked};
use super::lagrangian::Lagrangian;
use super::model::Known;
use super::progress::Progress;
use super::rates::Rates;
use super::samples::{Outcome, Sample, Samples};
use super::surrogate::Surrogate;
use crate::Population;
use crate::numbers::{Point, fill_with_normals, length, mirror, scale};

/// The rank correlation from which the model is trusted.
const TRUSTED: f64 = 0.85;
/// How often a generation is topped up because too few of its samples got a score.
const MOST_REDRAWS: u32 = 10;
/// A deviation below this share of a range is lost in rounding.
const NARROWEST: f64 = 1e-15;

/// Where and how a descent begins.
pub(super) struct Start {
    pub(super) point: Point,
    pub(super) deviation: f64,
    /// The share of each choice's chance that goes to the point's label.
    pub(super) lead: f64,
    pub(super) generation_size: usize,
    pub(super) has_surrogate: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Descent {
    gaussian: Gaussian,
    chances: Chances,
    rates: Rates,
    lagrangian: Lagrangian,
    surrogate: Option<Surrogate>,
    progress: Progress,
    /// The generation so far. It is empty between two.
    samples: Samples,
    /// The places among them of the round that was proposed.
    asked: Vec<usize>,
    redraws: u32,
    has_begun: bool,
}

impl Descent {
    pub(super) fn new(rules: &Rules, start: Start) -> Self {
        let Start { point, deviation, lead, generation_size, has_surrogate } = start;
        Self {
            chances: Chances::new(&rules.layout, &point.labels, lead),
            gaussian: Gaussian::new(point.shares, deviation, rules.is_full, has_surrogate),
            rates: Rates::new(rules.layout.numbers(), generation_size, rules.is_noisy),
            lagrangian: Lagrangian::new(rules.constraints),
            surrogate: has_surrogate.then(Surrogate::default),
            progress: Progress::new(rules.layout.genes().count(), generation_size),
            samples: Samples::default(),
            asked: Vec::new(),
            redraws: 0,
            has_begun: false,
        }
    }

    /// Gives its surrogate genomes that were scored before it began.
    pub(super) fn inherit(&mut self, rules: &Rules, earlier: &Population, ranking: &[usize]) {
        let size = self.size();
        let Some(surrogate) = &mut self.surrogate else { return };
        for &index in ranking.iter().rev() {
            if let Some(values) = rules.values(earlier, index) {
                let point = rules.layout.read(earlier.genome(index, rules.setup.stride));
                surrogate.add(&rules.layout, Known { point, values: values.collect() }, size);
            }
        }
        surrogate.fit(&rules.layout, &self.gaussian.frame, &self.lagrangian);
    }

    pub(super) fn size(&self) -> usize {
        self.rates.weights.len()
    }

    /// The geometric mean of its deviations, as a share of a gene's range.
    pub(super) fn step_size(&self) -> f64 {
        let deviations = &self.gaussian.frame.deviations;
        let logarithms = deviations.iter().map(|deviation| libm::log(deviation.abs()));
        libm::exp(logarithms.sum::<f64>() / deviations.len() as f64)
    }

    /// Changes the size of the generations from the next on.
    pub(super) fn resize(&mut self, rules: &Rules, size: usize) {
        self.rates = Rates::new(rules.layout.numbers(), size, rules.is_noisy);
    }

    pub(super) fn estimate(&self) -> Point {
        Point { shares: self.gaussian.frame.centre.clone(), labels: self.chances.likeliest() }
    }

    /// `rival` is the lowest cost that earlier descents have found.
    pub(super) fn is_over(&self, rules: &Rules, rival: Option<f64>) -> bool {
        // Without reals there is nothing to polish. With them, penalties that adapt may hide gains.
        let has_reals = rules.layout.stepped() < rules.layout.numbers();
        let slowness = match (has_reals, rules.constraints) {
            (false, _) => 0.25,
            (true, 0) => 1.0,
            (true, _) => 4.0,
        };
        self.has_begun
            && self.samples.is_empty()
            && (self.is_spent(rules) || self.progress.is_over(rival, slowness))
    }

    /// Whether the distribution has shrunk to a point, or broken down.
    pub(super) fn is_spent(&self, rules: &Rules) -> bool {
        let reals = &self.gaussian.frame.deviations[rules.layout.stepped()..];
        let has_shrunk = !reals.is_empty() && reals.iter().all(|each| each.abs() < NARROWEST);
        has_shrunk || !self.gaussian.is_sound()
    }

    pub(super) fn note_gain(&mut self) {
        self.progress.note_gain();
    }

    pub(super) fn propose(
        &mut self,
        rules: &Rules,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    ) {
        if self.samples.is_empty() {
            self.inject(rules);
            self.draw(rules, self.size() - self.samples.len(), generator);
        }
        let mut open = std::mem::take(&mut self.asked);
        open.extend(self.unknown());
        if open.is_empty() {
            let missing = self.size() - self.scored().count();
            self.draw(rules, missing.max(rules.setup.population()), generator);
            open.extend(self.unknown());
        } else if let Some(guesses) = self.guesses(rules) {
            open.sort_by(|a, b| guesses[*a].total_cmp(&guesses[*b]));
            let (least, done) = (rules.least_screened, self.samples.len() - open.len());
            let count = least.max(done / 2).max(self.size() / 16);
            if count + rules.setup.population() <= open.len() {
                open.truncate(count);
            }
        }
        open.iter().for_each(|place| rules.layout.write(&self.samples[*place].point, genomes));
        self.asked = open;
    }

    /// `refuge` is a genome that is known to get a score.
    pub(super) fn learn(&mut self, rules: &Rules, round: &Population, refuge: Option<&[u8]>) {
        // With noise, the estimate comes before the samples.
        let (size, first) = (self.size(), usize::from(rules.is_noisy));
        self.has_begun = true;
        // The best come last, so that they stay in the surrogate longest.
        for (index, place) in self.asked.drain(..).enumerate().rev() {
            let sample = &mut self.samples[place];
            sample.score(rules.values(round, first + index));
            if let (Some(surrogate), Some(values)) = (&mut self.surrogate, sample.values())
                && surrogate.recall(&sample.point).is_none()
            {
                let known = Known { point: sample.point.clone(), values: values.to_vec() };
                surrogate.add(&rules.layout, known, size);
            }
        }
        let (scored, open) = (self.scored().count(), self.unknown().count());
        if let Some(surrogate) = &mut self.surrogate {
            surrogate.fit(&rules.layout, &self.gaussian.frame, &self.lagrangian);
            // A model knows nothing of where genomes fail.
            let is_trusted = || {
                scored + open == self.samples.len()
                    && surrogate.agreement(&rules.layout, &self.lagrangian, scored) >= TRUSTED
            };
            if open > 0 && !is_trusted() {
                return;
            }
        }
        let is_lost = scored == 0 && (rules.is_noisy || self.samples.len() >= 2 * size);
        if open == 0
            && 2 * scored < size
            && self.redraws < MOST_REDRAWS
            && !is_lost
            && !rules.is_noisy
        {
            return self.redraws += 1;
        }
        self.redraws = 0;
        match refuge.filter(|_| is_lost) {
            Some(refuge) => self.retreat(rules, rules.layout.read(refuge)),
            None => self.end_generation(rules, open > 0),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let of_sample = size_of::<Sample>() + 16 * self.gaussian.frame.centre.len();
        self.gaussian.bytes()
            + self.chances.bytes()
            + self.samples.len() * of_sample
            + self.surrogate.as_ref().map_or(0, Surrogate::bytes)
    }

    fn unknown(&self) -> impl Iterator<Item = usize> {
        (0..self.samples.len()).filter(|at| self.samples[*at].outcome == Outcome::Unknown)
    }

    fn scored(&self) -> impl Iterator<Item = &[f64]> {
        self.samples.iter().filter_map(Sample::values)
    }

    /// What the model expects of each sample.
    fn guesses(&self, rules: &Rules) -> Option<Vec<f64>> {
        let model = self.surrogate.as_ref()?.model.as_ref()?;
        let guess = |own: &Sample| self.lagrangian.of(&model.predict(&rules.layout, &own.point));
        Some(self.samples.iter().map(guess).collect())
    }

    fn draw(&mut self, rules: &Rules, count: usize, generator: &mut Generator) {
        let mut side_by_side = vec![[0.0; 4]; rules.layout.numbers()];
        for four in self.samples.add(count, rules.layout.numbers()).chunks_mut(4) {
            for (lane, sample) in four.iter_mut().enumerate() {
                fill_with_normals(&mut sample.draw, generator);
                side_by_side.iter_mut().zip(&sample.draw).for_each(|(all, own)| all[lane] = *own);
            }
            self.gaussian.frame.place_four(&mut side_by_side);
            for (lane, Sample { point, .. }) in four.iter_mut().enumerate() {
                let shares = point.shares.iter_mut().zip(&side_by_side);
                shares.for_each(|(share, all)| *share = mirror(all[lane]).0);
                point.labels = self.chances.draw(generator);
                rules.layout.round(point);
            }
        }
    }

    /// Adds the model's optimum to the generation, unless that has been scored.
    fn inject(&mut self, rules: &Rules) {
        let Some(surrogate) = self.surrogate.as_ref().filter(|_| rules.constraints == 0) else {
            return;
        };
        let optimum = surrogate.model.as_ref().and_then(|model| model.optimum(&rules.layout));
        let Some(mut point) = optimum else { return };
        rules.layout.round(&mut point);
        let mut draw = point.shares.clone();
        self.gaussian.frame.whiten(&mut draw);
        if surrogate.recall(&point).is_none() && length(&draw).is_finite() {
            shorten(&mut draw, 1.3);
            let sample = &mut self.samples.add(1, draw.len())[0];
            (sample.draw, sample.point) = (draw, point);
        }
    }

    /// Ends a generation in which nothing got a score. Where genomes do may be a small place.
    fn retreat(&mut self, rules: &Rules, refuge: Point) {
        self.samples.finish();
        self.progress.flat_generations += 1;
        self.chances = Chances::new(&rules.layout, &refuge.labels, 0.7);
        self.gaussian.frame.centre.clone_from(&refuge.shares);
        self.gaussian.widen(0.5);
        discrete::keep_margins(&rules.layout, &mut self.gaussian.frame, &refuge.shares);
    }

    /// Lets the distribution learn from the generation's scores, or from the model's guesses.
    fn end_generation(&mut self, rules: &Rules, is_guessed: bool) {
        let (layout, size) = (&rules.layout, self.size());
        let samples = self.samples.finish();
        let model = self.surrogate.as_ref().and_then(|surrogate| surrogate.model.as_ref());
        if let Some(model) = model.filter(|_| is_guessed) {
            for sample in &mut *samples {
                sample.score(Some(model.predict(layout, &sample.point)));
            }
        }
        let mut rows = Vec::with_capacity(samples.len());
        rows.extend(samples.iter().filter_map(Sample::values));
        self.lagrangian.notice(&rows, layout.numbers());
        let cost = |own: &Sample| own.values().map_or(f64::INFINITY, |own| self.lagrangian.of(own));
        let mut ranking = Vec::from_iter(samples.iter().map(cost).zip(0..));
        ranking.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        ranking.truncate(size);
        let scored = rows.len().min(size);
        self.lagrangian.learn(&rows, layout.numbers());
        if ranking[0].0 == ranking[size - 1].0 {
            self.progress.flat_generations += 1;
            return self.gaussian.widen(1.5);
        }
        self.progress.flat_generations = 0;
        self.progress.note(ranking[0].0, ranking[(scored - 1) / 2].0);
        let mut weights = shared_weights(&self.rates.weights, &ranking);
        // Nothing is drawn towards a genome that got no score, however few did.
        weights[scored..].iter_mut().for_each(|(better, _)| *better = 0.0);
        if layout.stepped() > 0 {
            for ((_, place), _) in ranking.iter().zip(&weights).filter(|(_, own)| own.0 > 0.0) {
                discrete::centre_steps(layout, &self.gaussian.frame, &mut samples[*place].draw);
                shorten(&mut samples[*place].draw, 2.0);
            }
        }
        let ranked = || ranking.iter().map(|(_, place)| &samples[*place]).zip(&weights);
        let draws = ranked().map(|(own, weights)| Ranked::new(&own.draw, *weights));
        self.gaussian.learn(&self.rates, &Vec::from_iter(draws));
        let labels = ranked().map(|(own, weights)| (&own.point.labels[..], weights.0));
        self.chances.learn(layout, labels, self.rates.effective);
        let best = &samples[ranking[0].1].point.shares;
        discrete::keep_margins(layout, &mut self.gaussian.frame, best);
    }
}

/// Cuts a draw that we have made up to `factor` times the length of a long random one.
fn shorten(draw: &mut [f64], factor: f64) {
    let count = draw.len() as f64;
    let longest = factor * (count.sqrt() + 2.0 * count / (count + 2.0));
    scale(draw, (longest / length(draw)).min(1.0));
}

/// The weight of each rank in the better half and in the worse. Equal costs share theirs.
fn shared_weights(weights: &[f64], ranking: &[(f64, usize)]) -> Vec<(f64, f64)> {
    let mut shared = Vec::with_capacity(weights.len());
    for equals in ranking.chunk_by(|a, b| a.0 == b.0) {
        let own = &weights[shared.len()..][..equals.len()];
        if let [weight] = own {
            shared.push((weight.max(0.0), (-weight).max(0.0)));
            continue;
        }
        let mean = |sign: f64| {
            own.iter().map(|each| (sign * each).max(0.0)).sum::<f64>() / own.len() as f64
        };
        shared.resize(shared.len() + own.len(), (mean(1.0), mean(-1.0)));
    }
    shared
}
