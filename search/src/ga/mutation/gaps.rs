//! The gaps between mutations. Drawing these makes the sites that stay cost nothing.

use evoherd_shared::random::Generator;

const BUCKET_BITS: u32 = 11;
/// Below this rate, too few buckets hold only one gap.
const DENSE: f64 = 1.0 / 128.0;
const UNSURE: u16 = u16::MAX;
/// Far more than the error of a logarithm.
const MARGIN: f64 = 1e-6;
const RELATIVE_MARGIN: f64 = 1e-12;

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

    /// The platform's logarithm is quicker, but its last bits may differ. So it is trusted only
    /// where those cannot matter.
    #[inline(never)]
    fn gap_at(&self, unit: f64) -> u32 {
        let about = (1.0 - unit).ln() * self.scale;
        match ((about * (1.0 - RELATIVE_MARGIN)) as u32, (about * (1.0 + RELATIVE_MARGIN)) as u32) {
            (least, most) if least == most => least,
            _ => self.at(unit) as u32,
        }
    }

    fn at(&self, unit: f64) -> f64 {
        libm::log(1.0 - unit) * self.scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_logarithm_gives_the_same_gaps_even_at_their_edges() {
        for rate in [1e-9, 1e-3, 1.0 / 30.0, 0.5, 1.0] {
            let (gaps, mut generator) = (Gaps::new(rate).unwrap(), Generator::new(1));
            let edges = (0..500).map(|gap| -libm::expm1(f64::from(gap) / gaps.scale));
            let near = edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]);
            let units = near.chain((0..10_000).map(|_| generator.unit()));
            for unit in units.filter(|unit| (0.0..1.0).contains(unit)) {
                assert_eq!(gaps.gap_at(unit), gaps.at(unit) as u32, "{rate} {unit}");
            }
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
