//! The temperature. Scores have no known scale, so it is steered by how many moves uphill it lets by.

use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Heat {
    /// It is 0 until a move uphill has shown the scale of the scores.
    temperature: f64,
    /// The share of moves that should go uphill now.
    wanted: f64,
}

impl Heat {
    /// Sets the share for a search that has `spent` of its `budget`. Beyond the budget, it cools
    /// again over each doubling of the evaluations.
    pub(super) fn plan(&mut self, spent: u64, budget: u64, neighbours: usize) {
        let used = spent as f64 / budget as f64;
        let done = if used < 1.0 { used } else { libm::log2(used).fract() };
        let neighbours = neighbours.max(16) as f64;
        let (first, last) = (2.0 / neighbours.sqrt(), 1.0 / neighbours);
        // An easy problem is solved by going downhill alone, so that is tried first. At the end,
        // the floor of the last valley is sought.
        let is_greedy = !(0.05..0.97).contains(&done);
        self.wanted = if is_greedy { 0.0 } else { first * libm::pow(last / first, done) };
    }

    /// It is 0 while only moves downhill are taken.
    pub(super) fn temperature(&self) -> f64 {
        if self.wanted == 0.0 { 0.0 } else { self.temperature }
    }

    /// The largest loss that the next move may have.
    pub(super) fn allowance(&self, generator: &mut Generator) -> f64 {
        if self.wanted == 0.0 { 0.0 } else { -self.temperature * libm::log(1.0 - generator.unit()) }
    }

    pub(super) fn note_loss(&mut self, loss: f64) {
        if loss > 0.0 && (self.temperature == 0.0 || self.wanted == 0.0) {
            let least = if self.temperature == 0.0 { loss } else { loss.min(self.temperature) };
            self.temperature = least.min(1e300);
        }
    }

    /// Counts a move that was tried or ruled out. It has wandered if it was accepted with no gain.
    /// A level move counts so too, since a search that can wander freely needs no heat.
    pub(super) fn note_move(&mut self, has_wandered: bool) {
        let gap = self.wanted - f64::from(u8::from(has_wandered));
        self.temperature = (self.temperature * (1.0 + 0.1 * gap)).min(1e300);
    }
}
