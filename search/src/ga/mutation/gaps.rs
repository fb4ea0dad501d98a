//! The gaps between mutations. Drawing these makes the sites that stay cost nothing.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

use evoherd_shared::random::Generator;

const BUCKET_BITS: u32 = 11;
/// Below this rate, too few buckets hold only one gap.
const DENSE: f64 = 1.0 / 128.0;
const UNSURE: u16 = u16::MAX;
/// Far more than the error of a logarithm.
const MARGIN: f64 = 1e-6;
/// [`rough_log`] takes this many of a number's leading bits to a table.
const TABLE_BITS: u32 = 8;
/// What is allowed for the error of [`rough_log`], which is under 6e-11.
const ROUGH_ERROR: f64 = 1e-9;

/// The inverse and the logarithm of evenly spaced numbers from 1 up to 2.
static LOGS: LazyLock<[[f64; 2]; 1 << TABLE_BITS]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let number = 1.0 + index as f64 / f64::from(1 << TABLE_BITS);
        [1.0 / number, libm::log(number)]
    })
});

/// A geometric distribution.
pub(in crate::ga) struct Gaps {
    scale: f64,
    /// The gap of all draws that start with these bits, where they have the same. It only saves
    /// the logarithm, and is empty where it would save little.
    buckets: Box<[u16]>,
}

impl Gaps {
    /// None if nothing ever mutates.
    pub(in crate::ga) fn new(rate: f64) -> Option<Self> {
        let mut gaps = Self { scale: 1.0 / libm::log1p(-rate), buckets: Box::default() };
        if rate >= DENSE {
            let count = 1 << BUCKET_BITS;
            let edges =
                Vec::from_iter((0..=count).map(|edge| gaps.at(f64::from(edge) / f64::from(count))));
            let shared =
                |edges: &[f64]| match ((edges[0] - MARGIN) as u16, (edges[1] + MARGIN) as u16) {
                    (least, most) if least == most => least,
                    _ => UNSURE,
                };
            gaps.buckets = edges.windows(2).map(shared).collect();
        }
        (rate > 0.0).then_some(gaps)
    }

    #[inline(always)]
    pub(super) fn draw(&self, generator: &mut Generator) -> u32 {
        let word = generator.word();
        match self.buckets.get((word >> (64 - BUCKET_BITS)) as usize) {
            Some(&gap) if gap != UNSURE => gap.into(),
            _ => self.gap_at(Generator::unit_of(word)),
        }
    }

    /// A rough logarithm is quicker, and is trusted only where its error cannot matter.
    #[inline(always)]
    fn gap_at(&self, unit: f64) -> u32 {
        let about = rough_log(1.0 - unit) * self.scale;
        let (gap, doubt) = (about as u32, ROUGH_ERROR * self.scale.abs());
        if (about - f64::from(gap) - 0.5).abs() < 0.5 - doubt { gap } else { self.at(unit) as u32 }
    }

    #[cold]
    fn at(&self, unit: f64) -> f64 {
        libm::log(1.0 - unit) * self.scale
    }
}

/// The natural logarithm of a positive, normal number, from a table and three terms of a series.
#[inline(always)]
fn rough_log(number: f64) -> f64 {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    let (bits, one) = (number.to_bits(), 1.0_f64.to_bits());
    let exponent = (bits >> FRACTION_BITS) as i32 - (one >> FRACTION_BITS) as i32;
    let fraction = bits % (1 << FRACTION_BITS);
    let [inverse, log] = LOGS[(fraction >> (FRACTION_BITS - TABLE_BITS)) as usize];
    let rest = f64::from_bits(one | fraction) * inverse - 1.0;
    f64::from(exponent) * LN_2 + log + rest + rest * rest * (rest * (1.0 / 3.0) - 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rough_logarithm_gives_the_same_gaps_even_at_their_edges() {
        for rate in [1e-300, 1e-9, 1e-8, 1e-6, 1e-3, 1.0 / 30.0, 0.5, 1.0] {
            let (gaps, mut generator) = (Gaps::new(rate).unwrap(), Generator::new(1));
            let large = (0..500).map(|step| (f64::from(step) * 0.05 / rate) as u32);
            let edges = (0..500).chain(large).map(|gap| -libm::expm1(f64::from(gap) / gaps.scale));
            let near = edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]);
            let units = near.chain((0..10_000).map(|_| generator.unit()));
            for unit in units.filter(|unit| (0.0..1.0).contains(unit)) {
                assert_eq!(gaps.gap_at(unit), gaps.at(unit) as u32, "{rate} {unit}");
            }
        }
    }

    #[test]
    fn the_rough_logarithm_errs_by_far_less_than_is_allowed_for() {
        // The error is largest just below each number of the table.
        let ends = (1..=256).map(|index| (1.0 + f64::from(index) / 256.0).next_down());
        for number in ends.flat_map(|end| (1..=53).map(move |halvings| libm::ldexp(end, -halvings)))
        {
            assert!((rough_log(number) - libm::log(number)).abs() < ROUGH_ERROR / 10.0, "{number}");
        }
    }

    #[test]
    fn buckets_give_the_gaps_of_the_logarithm() {
        for rate in [DENSE, 1.0 / 30.0, 0.25, 0.5, 0.999, 1.0] {
            let gaps = Gaps::new(rate).unwrap();
            assert!(gaps.buckets.iter().filter(|gap| **gap != UNSURE).count() > 1500);
            let (mut one, mut other) = (Generator::new(1), Generator::new(1));
            assert!((0..200_000).all(|_| gaps.draw(&mut one) == gaps.at(other.unit()) as u32));
        }
    }
}
