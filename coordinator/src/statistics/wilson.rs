//! How well a share is known.

use statrs::distribution::{ContinuousCDF, Normal};

/// Wilson's 95 % score interval. With no trials it is 0 to 1.
pub(crate) fn wilson(successes: usize, trials: usize) -> [f64; 2] {
    let z = Normal::standard().inverse_cdf(0.975);
    let lower = |count: usize| {
        if count == 0 {
            return 0.0;
        }
        let (count, trials) = (count as f64, trials as f64);
        let reach = z * (count * (trials - count) / trials + z * z / 4.0).sqrt();
        (count + z * z / 2.0 - reach) / (trials + z * z)
    };
    [lower(successes), 1.0 - lower(trials - successes)]
}
