//! A wheel with a sector for each individual.

use evoherd_shared::random::Generator;

use super::FAILURE;

#[derive(Default)]
pub(super) struct Wheel {
    /// Where each sector ends.
    ends: Vec<f64>,
    total: f64,
}

impl Wheel {
    /// At least one weight is above zero.
    pub(super) fn set(&mut self, weights: impl Iterator<Item = f64>) {
        let mut total = 0.0;
        self.ends.clear();
        self.ends.extend(weights.map(|weight| {
            total += weight;
            total
        }));
        self.total = total;
    }

    /// Equal sectors for all that did not fail.
    pub(super) fn set_even(&mut self, merits: &[f64]) {
        self.set(merits.iter().map(|merit| if *merit == FAILURE { 0.0 } else { 1.0 }));
    }

    /// Sectors in proportion to merit. If any merit is negative, they count from the worst.
    pub(super) fn set_in_proportion(&mut self, merits: &[f64]) {
        let (mut floor, mut top) = (0.0, FAILURE);
        for &merit in merits {
            floor = if merit < floor && merit != FAILURE { merit } else { floor };
            top = if merit > top { merit } else { top };
        }
        // Halves cannot overflow when subtracted, and shares of the range cannot when added.
        let range = top / 2.0 - floor / 2.0;
        if range > 0.0 {
            self.set(merits.iter().map(|merit| ((merit / 2.0 - floor / 2.0) / range).max(0.0)));
        } else {
            self.set_even(merits);
        }
    }

    /// The individual at `share` of the way round, from 0 to 1.
    #[inline]
    pub(super) fn at(&self, share: f64) -> u32 {
        let point = (share * self.total).min(self.total.next_down());
        self.ends.partition_point(|end| *end <= point) as u32
    }

    pub(super) fn spin(&self, generator: &mut Generator, chosen: &mut [u32]) {
        chosen.fill_with(|| self.at(generator.unit()));
    }
}
