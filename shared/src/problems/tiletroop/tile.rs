//! The kinds of tile, and what a troop is worth on each.

use serde::{Deserialize, Serialize};

use crate::settings::{SettingError, within};

/// The most troops that a tile holds.
pub const CAP: u8 = 8;

/// The largest weight: far above any useful one, and low enough that every FAB is finite.
const HEAVIEST: f64 = 1e12;

/// A tile, as the side that moves sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tile {
    OpponentCastle,
    Opponent,
    Green,
    Mine,
    MyCastle,
    /// A gap, or the edge of the board.
    None,
}

impl Tile {
    /// The tiles that have a weight, in the order of [`Weights::to_array`].
    pub const WEIGHTED: [Self; 5] =
        [Self::OpponentCastle, Self::Opponent, Self::Green, Self::Mine, Self::MyCastle];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpponentCastle => "opponent-castle",
            Self::Opponent => "opponent",
            Self::Green => "green",
            Self::Mine => "mine",
            Self::MyCastle => "my-castle",
            Self::None => "none",
        }
    }
}

/// A tile beside the one that moves, with the troops that are already on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Neighbour {
    pub tile: Tile,
    #[serde(default)]
    pub troops: u8,
}

impl Neighbour {
    /// How many more troops it can take, whoever owns it.
    #[inline]
    pub fn room(self) -> u8 {
        if self.tile == Tile::None { 0 } else { CAP.saturating_sub(self.troops) }
    }
}

/// What one troop adds to FAB on each kind of tile. The default is the published weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Weights {
    pub opponent_castle: f64,
    pub opponent: f64,
    pub green: f64,
    pub mine: f64,
    pub my_castle: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self::from_array([600.0, 400.0, 200.0, 20.0, 20.0])
    }
}

impl Weights {
    pub fn from_array([opponent_castle, opponent, green, mine, my_castle]: [f64; 5]) -> Self {
        Self { opponent_castle, opponent, green, mine, my_castle }
    }

    pub fn to_array(self) -> [f64; 5] {
        Tile::WEIGHTED.map(|tile| self.of(tile))
    }

    #[inline]
    pub fn of(&self, tile: Tile) -> f64 {
        match tile {
            Tile::OpponentCastle => self.opponent_castle,
            Tile::Opponent => self.opponent,
            Tile::Green => self.green,
            Tile::Mine => self.mine,
            Tile::MyCastle => self.my_castle,
            Tile::None => 0.0,
        }
    }

    pub fn check(&self) -> Result<(), SettingError> {
        let check = |tile: &Tile| within(tile.name(), self.of(*tile), 0.0..=HEAVIEST);
        Tile::WEIGHTED.iter().try_for_each(check)
    }
}
