//! The normal distribution of the numbers, and how it learns from ranked samples.

use serde::{Deserialize, Serialize};

use super::rates::Rates;
use crate::numbers::{Triangle, add_scaled, dot, length, mirror, scale};

/// A wider deviation than this share of a range only wraps round it.
const WIDEST: f64 = 0.5;

/// It turns a standard normal draw `z` into the shares `centre + deviations × (shape z)`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub(super) centre: Vec<f64>,
    /// One is below 0 where the distribution has been mirrored at a bound.
    pub(crate) deviations: Vec<f64>,
    /// The Cholesky factor of the correlations. The diagonal form has none.
    shape: Option<Triangle>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Gaussian {
    pub(crate) frame: Frame,
    step_path: Path,
    /// These two are in units of the deviations.
    shape_path: Path,
    scales_path: Path,
    /// What the shape has yet to learn, and from how many samples.
    shape_change: Option<Triangle>,
    samples_in_change: usize,
    samples_for_change: usize,
    /// It slows the deviations' own learning where the numbers are strongly correlated.
    scales_damping: f64,
}

/// The mean's recent steps, added up.
#[derive(Clone, Serialize, Deserialize)]
struct Path {
    sum: Vec<f64>,
    /// What each of its parts would have if the steps were random.
    variance: f64,
}

/// A sample's draw, with its weights in the better and in the worse half. Ties may give it both.
pub(crate) struct Ranked<'a> {
    draw: &'a [f64],
    better: f64,
    worse: f64,
    /// The usual squared length of a draw over its own.
    stretch: f64,
}

impl<'a> Ranked<'a> {
    pub(crate) fn new(draw: &'a [f64], (better, worse): (f64, f64)) -> Self {
        Self { draw, better, worse, stretch: draw.len() as f64 / dot(draw, draw).max(1e-9) }
    }
}

impl Frame {
    /// Turns a draw into shares, which may lie outside the box.
    #[inline]
    pub(crate) fn place(&self, draw: &mut [f64]) {
        self.shape.iter().for_each(|shape| shape.apply(draw));
        for ((each, centre), deviation) in draw.iter_mut().zip(&self.centre).zip(&self.deviations) {
            *each = centre + deviation * *each;
        }
    }

    /// The same for four draws that lie side by side, which is several times as quick.
    #[inline]
    pub(super) fn place_four(&self, draws: &mut [[f64; 4]]) {
        self.shape.iter().for_each(|shape| shape.apply_to_four(draws));
        for ((four, centre), deviation) in draws.iter_mut().zip(&self.centre).zip(&self.deviations)
        {
            *four = four.map(|each| centre + deviation * each);
        }
    }

    /// Undoes [`Frame::place`].
    pub(super) fn whiten(&self, shares: &mut [f64]) {
        for ((each, centre), deviation) in shares.iter_mut().zip(&self.centre).zip(&self.deviations)
        {
            *each = (*each - centre) / deviation;
        }
        self.shape.iter().for_each(|shape| shape.solve(shares));
    }

    pub(super) fn bytes(&self) -> usize {
        2 * size_of_val(&self.centre[..]) + self.shape.as_ref().map_or(0, Triangle::bytes)
    }
}

impl Path {
    fn new(numbers: usize) -> Self {
        Self { sum: vec![0.0; numbers], variance: 0.0 }
    }

    /// With no step, it only fades.
    fn follow(&mut self, rate: f64, step: Option<&[f64]>, effective: f64) {
        scale(&mut self.sum, 1.0 - rate);
        self.variance *= (1.0 - rate) * (1.0 - rate);
        if let Some(step) = step {
            add_scaled(&mut self.sum, (rate * (2.0 - rate) * effective).sqrt(), step);
            self.variance += rate * (2.0 - rate);
        }
    }

    fn whitened(&self, shape: Option<&Triangle>) -> Vec<f64> {
        let mut sum = self.sum.clone();
        shape.iter().for_each(|shape| shape.solve(&mut sum));
        sum
    }
}

impl Gaussian {
    /// Where evaluations are costly, its shape is brought up to date more often.
    pub(crate) fn new(centre: Vec<f64>, deviation: f64, is_full: bool, is_costly: bool) -> Self {
        let numbers = centre.len();
        let shape = is_full.then(|| Triangle::identity(numbers));
        Self {
            frame: Frame { centre, deviations: vec![deviation; numbers], shape },
            step_path: Path::new(numbers),
            shape_path: Path::new(numbers),
            scales_path: Path::new(numbers),
            shape_change: None,
            samples_in_change: 0,
            samples_for_change: if is_costly { numbers / 2 } else { 3 * numbers },
            scales_damping: 1.0,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        2 * self.frame.bytes() + size_of_val(&self.step_path.sum[..])
    }

    /// Whether rounding has left it able to go on.
    pub(crate) fn is_sound(&self) -> bool {
        let Frame { centre, deviations, .. } = &self.frame;
        centre.iter().all(|each| each.is_finite())
            && deviations.iter().all(|each| each.is_normal())
            && self.scales_damping < 1e12
    }

    pub(super) fn widen(&mut self, factor: f64) {
        let widened =
            |deviation: &mut f64| *deviation = (*deviation * factor).clamp(-WIDEST, WIDEST);
        self.frame.deviations.iter_mut().for_each(widened);
    }

    pub(crate) fn learn(&mut self, rates: &Rates, samples: &[Ranked<'_>]) {
        let count = self.frame.centre.len() as f64;
        let mut step = vec![0.0; self.frame.centre.len()];
        for sample in samples.iter().filter(|sample| sample.better > 0.0) {
            add_scaled(&mut step, sample.better, sample.draw);
        }
        self.step_path.follow(rates.step_path, Some(&step), rates.effective);
        let Frame { centre, deviations, shape } = &mut self.frame;
        shape.iter().for_each(|shape| shape.apply(&mut step));
        for ((centre, deviation), step) in centre.iter_mut().zip(deviations).zip(&step) {
            let sign;
            (*centre, sign) = mirror(*centre + *deviation * step);
            *deviation *= sign;
        }
        // While the step size is far too small, the paths would stretch the shape in its place.
        let Path { sum, variance } = &self.step_path;
        let is_settled = dot(sum, sum) / variance < (2.0 + 4.0 / (count + 1.0)) * count;
        let usual = count.sqrt() * (1.0 - 1.0 / (4.0 * count) + 1.0 / (21.0 * count * count));
        let growth = rates.step_path / rates.step_damping * (length(sum) / usual - variance.sqrt());
        let step = is_settled.then_some(&step[..]);
        self.shape_path.follow(rates.shape.path, step, rates.effective);
        self.scales_path.follow(rates.scales.path, step, rates.effective);
        self.learn_scales(rates, samples);
        self.learn_shape(rates, samples);
        self.widen(libm::exp(growth.min(1.0)));
    }

    fn learn_scales(&mut self, rates: &Rates, samples: &[Ranked<'_>]) {
        let mut change = self.scales_path.whitened(self.frame.shape.as_ref());
        let expected = rates.scales.expected(self.scales_path.variance);
        change
            .iter_mut()
            .for_each(|each| *each = rates.scales.from_path * *each * *each - expected);
        for sample in samples {
            let weight = rates.scales.of_sample(sample.better, sample.worse, sample.stretch);
            change.iter_mut().zip(sample.draw).for_each(|(sum, each)| *sum += weight * each * each);
        }
        for (number, change) in change.into_iter().enumerate() {
            self.rescale(
                number,
                libm::exp((change / (2.0 * self.scales_damping)).clamp(-1.0, 1.0)),
            );
        }
    }

    fn learn_shape<'a>(&mut self, rates: &Rates, samples: &[Ranked<'a>]) {
        let Some(shape) = &mut self.frame.shape else { return };
        let numbers = self.frame.centre.len();
        let mut change = self.shape_change.take().unwrap_or_else(|| Triangle::zero(numbers));
        let path = self.shape_path.whitened(Some(shape));
        let term = |own: &Ranked<'a>| {
            (rates.shape.of_sample(own.better, own.worse, own.stretch), own.draw)
        };
        change.add_outers(&Vec::from_iter(
            samples.iter().map(term).chain([(rates.shape.from_path, &path[..])]),
        ));
        change.add_to_diagonal(-rates.shape.expected(self.shape_path.variance));
        // Factoring is cubic, so it waits until that is a small part of the cost.
        self.samples_in_change += samples.len();
        if self.samples_in_change < self.samples_for_change {
            return self.shape_change = Some(change);
        }
        self.samples_in_change = 0;
        // The worse samples must not flatten a direction at one stroke, so a change is halved until
        // every pivot keeps a quarter.
        for _ in 0..8 {
            let mut next = change.clone();
            next.add_to_diagonal(1.0);
            if let Some(factor) = next.factor(0.25) {
                shape.multiply_by(&factor);
                break;
            }
            scale(change.cells_mut(), 0.5);
        }
        let unit_row = |number| {
            let length = length(shape.row(number));
            scale(shape.row_mut(number), 1.0 / length);
            length
        };
        let lengths = Vec::from_iter((0..numbers).map(unit_row));
        self.scales_damping = (condition(shape, numbers) - 1.0).max(1.0);
        lengths.into_iter().enumerate().for_each(|(number, length)| self.rescale(number, length));
    }

    fn rescale(&mut self, number: usize, factor: f64) {
        self.frame.deviations[number] *= factor;
        self.shape_path.sum[number] /= factor;
        self.scales_path.sum[number] /= factor;
    }
}

/// About the ratio of a factor's longest axis to its shortest, by two steps of the power method.
fn condition(shape: &Triangle, numbers: usize) -> f64 {
    let growth = |there: fn(&Triangle, &mut [f64]), back: fn(&Triangle, &mut [f64])| {
        let mut vector = Vec::from_iter((0..numbers).map(|at| (at * 7 % 5) as f64 - 1.6));
        there(shape, &mut vector);
        back(shape, &mut vector);
        there(shape, &mut vector);
        let before = length(&vector);
        back(shape, &mut vector);
        length(&vector) / before
    };
    growth(Triangle::apply, Triangle::apply_transposed)
        * growth(Triangle::solve, Triangle::solve_transposed)
}
