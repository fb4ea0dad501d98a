//! The settings of a match.

use serde::{Deserialize, Serialize};

use super::board::Board;
use super::game::Game;
use crate::problems::tiletroop::Weights;
use crate::random::{Generator, derive_seed};
use crate::settings::{SettingError, within};

/// The limit on boards times turns times hexes. It keeps one simulation to seconds.
const MOST_WORK: u64 = 50_000_000;

/// The `[problem]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The boards of one simulation. Each is played from both sides.
    pub boards: u32,
    pub radius: u8,
    pub gaps: f64,
    /// The turns of both sides together.
    pub turn_limit: u32,
    /// The weights that every genome plays against.
    pub rival: Weights,
    pub samples: u32,
    pub champion_samples: u32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            boards: 10,
            radius: 3,
            gaps: 0.15,
            turn_limit: 200,
            rival: Weights::default(),
            samples: 1,
            champion_samples: 100,
        }
    }
}

impl Rules {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        within("radius", self.radius, 2..=6)?;
        within("gaps", self.gaps, 0.0..=0.4)?;
        within("turn_limit", self.turn_limit, 1..=1000)?;
        within("boards", self.boards, 1..=10_000)?;
        let radius = u64::from(self.radius);
        let most = MOST_WORK / (3 * radius * (radius + 1) + 1) / u64::from(self.turn_limit);
        if u64::from(self.boards) > most {
            let cause = format!("must be at most {most} with this radius and turn_limit");
            return Err(SettingError::new("boards", cause));
        }
        self.rival.check().map_err(|error| error.under("rival"))
    }

    /// The game, before its first turn, on one of a seed's boards.
    pub fn game(&self, seed: u32, board: u32) -> Game {
        let mut generator = Generator::new(derive_seed([seed.into(), board.into()]));
        let board = Board::draw(self.radius, self.gaps, &mut generator);
        Game::new(board, self.turn_limit, generator)
    }
}
