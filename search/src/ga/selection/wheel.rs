//! A wheel with a sector for each individual.

use evoherd_shared::genome::vectorise;
use evoherd_shared::random::Generator;

use super::FAILURE;

/// Up to this many sectors, counting them is quicker than a binary search.
const SMALL_WHEEL: usize = 40;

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
        // In a loop of their own, several weights are worked out at once.
        self.ends.extend(weights);
        for end in &mut self.ends {
            total += *end;
            *end = total;
        }
        self.total = total;
    }

    /// Equal sectors for all that did not fail.
    pub(super) fn set_even(&mut self, merits: &[f64]) {
        self.set(merits.iter().map(|merit| if *merit == FAILURE { 0.0 } else { 1.0 }));
    }

    pub(super) fn set_in_proportion(&mut self, merits: &[f64]) {
        match share_of_largest(merits) {
            Some(share) => self.set(merits.iter().map(|merit| share(*merit))),
            None => self.set_even(merits),
        }
    }

    /// The individual at `share` of the way round, from 0 to 1.
    #[inline]
    pub(super) fn at(&self, share: f64) -> u32 {
        self.at_each([share])[0]
    }

    /// Binary searches in step, so that none waits for its own last comparison.
    #[inline]
    fn at_each<const N: usize>(&self, shares: [f64; N]) -> [u32; N] {
        let points = shares.map(|share| (share * self.total).min(self.total.next_down()));
        let (mut firsts, mut left) = ([0; N], self.ends.len() as u32);
        while left > 1 {
            let half = left / 2;
            for (first, point) in firsts.iter_mut().zip(points) {
                let passed = self.ends[(*first + half - 1) as usize] <= point;
                *first = std::hint::select_unpredictable(passed, *first + half, *first);
            }
            left -= half;
        }
        firsts
    }

    pub(super) fn spin(&self, generator: &mut Generator, chosen: &mut [u32]) {
        if self.ends.len() <= SMALL_WHEEL {
            return self.spin_small(generator, chosen);
        }
        let (groups, rest) = chosen.as_chunks_mut::<4>();
        groups.fill_with(|| self.at_each(std::array::from_fn(|_| generator.unit())));
        rest.fill_with(|| self.at(generator.unit()));
    }

    /// Counts the sectors before each point, which vector instructions do for many points at once.
    fn spin_small(&self, generator: &mut Generator, chosen: &mut [u32]) {
        const AT_ONCE: usize = 24;
        /// A whole number that is added to this shows in the sum's lowest bits.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        let (total, last, ends) = (self.total, self.total.next_down(), &self.ends[..]);
        for group in chosen.chunks_mut(AT_ONCE) {
            let (mut words, mut own) = ([0; AT_ONCE], generator.clone());
            words[..group.len()].fill_with(|| own.word());
            *generator = own;
            vectorise(
                #[inline(always)]
                || {
                    let points = words.map(|word| (Generator::unit_of(word) * total).min(last));
                    // With integers, the compiler would work along the sectors, which is slower.
                    let mut passed = [WHOLE; AT_ONCE];
                    for end in ends {
                        for (count, point) in passed.iter_mut().zip(points) {
                            *count += if *end <= point { 1.0 } else { 0.0 };
                        }
                    }
                    let passed = passed.map(|count| count.to_bits() as u32);
                    group.copy_from_slice(&passed[..group.len()]);
                },
            );
        }
    }
}

/// From a merit to its sector, from 0 to 1, unless none would have one. If any merit is negative,
/// sectors count from the worst.
#[inline]
pub(super) fn share_of_largest(merits: &[f64]) -> Option<impl Fn(f64) -> f64 + use<>> {
    let (mut floor, mut top) = (0.0, FAILURE);
    for &merit in merits {
        floor = if merit < floor { merit } else { floor };
        top = if merit > top { merit } else { top };
    }
    if floor == FAILURE {
        floor = merits.iter().copied().filter(|merit| *merit != FAILURE).fold(0.0, f64::min);
    }
    // Halves cannot overflow when subtracted, and shares of the range cannot when added.
    let range = top / 2.0 - floor / 2.0;
    (range > 0.0).then_some(move |merit: f64| ((merit / 2.0 - floor / 2.0) / range).max(0.0))
}
