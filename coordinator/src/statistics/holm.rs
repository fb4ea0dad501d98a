//! Holm's correction for making several comparisons at once.

use super::ranks::ascending;

/// The adjusted p-values, in the order given.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest = 0.0_f64;
    for (smaller, index) in ascending(p_values).into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - smaller) as f64);
        adjusted[index] = highest.min(1.0);
    }
    adjusted
}
