//! Tournament: each parent is the best of a group drawn with replacement.

use evoherd_shared::random::Generator;

pub(super) fn select(merits: &[f64], size: u32, generator: &mut Generator, chosen: &mut [u32]) {
    chosen.fill_with(|| {
        let mut winner = generator.below(merits.len());
        for _ in 1..size {
            let rival = generator.below(merits.len());
            winner = std::hint::select_unpredictable(merits[rival] > merits[winner], rival, winner);
        }
        winner as u32
    });
}
