//! Simulated binary crossover: half of the genes get children that lie near their parents.

use evoherd_shared::random::Generator;

/// The distribution index. A higher one keeps children nearer.
const ETA: f64 = 15.0;

pub(super) fn mix(x: f64, y: f64, generator: &mut Generator) -> Option<[f64; 2]> {
    if generator.chance(0.5) {
        return None;
    }
    let draw = generator.unit();
    let spread =
        libm::pow(if draw <= 0.5 { 2.0 * draw } else { 0.5 / (1.0 - draw) }, 1.0 / (ETA + 1.0));
    let reach = spread * (y - x) / 2.0 * if generator.chance(0.5) { 1.0 } else { -1.0 };
    Some([(x + y) / 2.0 - reach, (x + y) / 2.0 + reach])
}
