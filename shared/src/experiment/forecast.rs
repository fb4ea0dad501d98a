//! Telling from a sample that a sweep is over its limit, before it has all been resolved.

use crate::random::Generator;

/// A larger sample is taken only of a sweep that seems to be a little over.
const SAMPLES: [usize; 3] = [512, 4096, 32_768];
/// A sweep within its limit must never be refused, so the sample's mean is lowered by this many of
/// its standard errors.
const STANDARD_ERRORS: f64 = 6.0;
/// It is lowered further, as if the sample should have had this many variants of no size. It has
/// none of so many about once in three million times.
const MISSED: f64 = 15.0;

/// `groups` are the variants of each problem. `sizes` is given a group and some of its variants,
/// and gives their bytes unless it finds a fault, which is left to be found in its turn.
pub(super) fn is_surely_over(
    groups: &[Vec<usize>],
    limit: usize,
    mut sizes: impl FnMut(&[usize], &[usize]) -> Option<Vec<usize>>,
) -> bool {
    let count: usize = groups.iter().map(Vec::len).sum();
    let allowed = limit as f64 / count as f64;
    // Fewer variants are resolved about as soon as they are sampled.
    for draws in SAMPLES.into_iter().filter(|draws| count >= 2 * draws) {
        let Some(sample) = sample(groups, (count, draws), &mut sizes) else { return false };
        let size = sample.len() as f64;
        let mean = sample.iter().sum::<f64>() / size;
        let squares: f64 = sample.iter().map(|bytes| (bytes - mean) * (bytes - mean)).sum();
        let least = (mean - STANDARD_ERRORS * squares.sqrt() / size) * (1.0 - MISSED / size);
        if least > allowed || mean <= allowed {
            return least > allowed;
        }
    }
    false
}

fn sample(
    groups: &[Vec<usize>],
    (count, draws): (usize, usize),
    mut sizes: impl FnMut(&[usize], &[usize]) -> Option<Vec<usize>>,
) -> Option<Vec<f64>> {
    // A fixed step could fall in with the period of an axis.
    let (mut generator, mut is_picked) = (Generator::new(0), vec![false; count]);
    (0..draws).for_each(|_| is_picked[generator.below(count)] = true);
    let mut sample = Vec::new();
    for group in groups {
        let picked = Vec::from_iter(group.iter().copied().filter(|variant| is_picked[*variant]));
        if !picked.is_empty() {
            sample.extend(sizes(group, &picked)?.into_iter().map(|bytes| bytes as f64));
        }
    }
    Some(sample)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_is_refused_from_a_sample_only_if_it_is_over() {
        type Size = fn(usize) -> usize;
        let shapes: [(Size, f64); 4] = [
            (|_| 700, 1.003),
            (|variant| 600 + variant % 100, 1.01),
            (|variant| if variant % 2 == 0 { 500 } else { 5000 }, 1.1),
            (|variant| if variant % 100 == 7 { 400 } else { 9000 }, 1.02),
        ];
        let groups = Vec::from_iter((0..10).map(|at| Vec::from_iter((at..100_000).step_by(10))));
        for (size, noticed_at) in shapes {
            let (total, mut resolved) = ((0..100_000).map(size).sum::<usize>(), 0);
            let mut is_refused = |limit| {
                is_surely_over(&groups, limit, |_, picked| {
                    resolved += picked.len();
                    Some(picked.iter().copied().map(size).collect())
                })
            };
            assert!(!is_refused(total) && is_refused((total as f64 / noticed_at) as usize));
            assert!(resolved <= 2 * SAMPLES.iter().sum::<usize>());
        }
    }
}
