//! The lower quartile, the median and the upper quartile.

const SHARES: [f64; 3] = [0.25, 0.5, 0.75];

/// A product of fractions that is exactly a half can round to just over it.
const ROUNDING: f64 = 1e-9;

/// The three quartiles, interpolated linearly between the sorted values. An empty sample has none.
pub fn quartiles(values: &[f64]) -> Option<[f64; 3]> {
    let last = values.len().checked_sub(1)?;
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    Some(SHARES.map(|share| {
        let place = share * last as f64;
        let (low, high) = (sorted[place as usize], sorted[place.ceil() as usize]);
        // `high - low` could overflow. The bounds keep equal values exact.
        (low * (1.0 - place.fract()) + high * place.fract()).max(low).min(high)
    }))
}

/// The first times by which a quarter, half and three quarters of runs are solved, by Kaplan and
/// Meier. An item is a run's time and whether it was solved then; otherwise it stopped then.
pub(crate) fn censored_quartiles(times: &[(f64, bool)]) -> [Option<f64>; 3] {
    let mut sorted = times.to_vec();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut quartiles, mut running, mut unsolved_share) = ([None; 3], sorted.len(), 1.0);
    for together in sorted.chunk_by(|a, b| a.0 == b.0) {
        let solved = together.iter().filter(|(_, solved)| *solved).count();
        unsolved_share *= (running - solved) as f64 / running as f64;
        running -= together.len();
        for (quartile, share) in quartiles.iter_mut().zip(SHARES) {
            if 1.0 - unsolved_share >= share - ROUNDING {
                quartile.get_or_insert(together[0].0);
            }
        }
    }
    quartiles
}
