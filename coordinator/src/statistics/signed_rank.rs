//! Wilcoxon's signed-rank test, for runs that are paired by seed.

use statrs::distribution::{ContinuousCDF, Normal};

use super::ranks::ranks;

/// Up to this many pairs the p-value is exact. The count costs the cube of the pairs.
const MOST_EXACT: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SignedRank {
    /// How many pairs differ. Equal pairs carry no sign, and are left out.
    pub(crate) pairs: usize,
    /// The p-value is two-sided.
    pub(crate) p_value: f64,
    /// The matched-pairs rank-biserial correlation: 1 if every difference is positive, -1 if every
    /// one is negative.
    pub(crate) effect: f64,
}

/// Tests whether paired differences lean to one side of zero.
pub(crate) fn signed_rank(differences: &[f64]) -> SignedRank {
    let signed: Vec<f64> = differences.iter().copied().filter(|gap| gap.abs() > 0.0).collect();
    let pairs = signed.len();
    if pairs == 0 {
        return SignedRank { pairs, p_value: 1.0, effect: 0.0 };
    }
    let ranks = ranks(&signed.iter().map(|gap| gap.abs()).collect::<Vec<_>>());
    let total: f64 = ranks.iter().sum();
    let lean: f64 = ranks.iter().zip(&signed).map(|(rank, gap)| rank.copysign(*gap)).sum();
    let tail = if pairs <= MOST_EXACT {
        exact_tail(&ranks, (total - lean.abs()) / 2.0)
    } else {
        normal_tail(&ranks, lean.abs())
    };
    SignedRank { pairs, p_value: (2.0 * tail).min(1.0), effect: lean / total }
}

/// The share of all subsets of `ranks` that add up to `most` or less.
fn exact_tail(ranks: &[f64], most: f64) -> f64 {
    // Tied ranks end in a half, so sums are counted in halves.
    let halves = |rank: f64| (2.0 * rank) as usize;
    let mut subsets = vec![0_u64; halves(most) + 1];
    subsets[0] = 1;
    let mut without = subsets.clone();
    for &rank in ranks {
        without.copy_from_slice(&subsets);
        for (count, more) in subsets.iter_mut().skip(halves(rank)).zip(&without) {
            *count += more;
        }
    }
    subsets.iter().sum::<u64>() as f64 / (1_u64 << ranks.len()) as f64
}

/// The chance that ranks with random signs add up to `lean` or more. The variance of that sum is
/// the sum of their squares, which allows for ties.
fn normal_tail(ranks: &[f64], lean: f64) -> f64 {
    let variance: f64 = ranks.iter().map(|rank| rank * rank).sum();
    Normal::standard().sf(lean / variance.sqrt())
}
