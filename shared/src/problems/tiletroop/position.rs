//! A tile that is about to move, and the published score of its moves.

use serde::{Deserialize, Serialize};

use super::moves::{Move, Moves, TILES};
use super::tile::{CAP, Neighbour, Tile, Weights};
use crate::settings::{SettingError, within};

/// The `[problem]` table. The default is the worked example of the manual.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Position {
    pub troops: u8,
    pub home: Tile,
    /// The six neighbours, clockwise from the east.
    #[serde(deserialize_with = "six")]
    pub neighbours: [Neighbour; 6],
    pub weights: Weights,
}

impl Default for Position {
    fn default() -> Self {
        let neighbours = [
            (Tile::OpponentCastle, 4),
            (Tile::Opponent, 5),
            (Tile::Green, 0),
            (Tile::None, 0),
            (Tile::Mine, 6),
            (Tile::MyCastle, 2),
        ];
        Self {
            troops: 5,
            home: Tile::Mine,
            neighbours: neighbours.map(|(tile, troops)| Neighbour { tile, troops }),
            weights: Weights::default(),
        }
    }
}

fn six<'de, D: serde::Deserializer<'de>>(list: D) -> Result<[Neighbour; 6], D::Error> {
    Vec::deserialize(list)?.try_into().map_err(|found: Vec<_>| {
        serde::de::Error::custom(format!(
            "a hex has 6 neighbours, not {}; write a missing one as {{ tile = \"none\" }}",
            found.len()
        ))
    })
}

impl Position {
    pub fn check(&self) -> Result<(), SettingError> {
        within("troops", self.troops, 1..=CAP)?;
        if !matches!(self.home, Tile::Mine | Tile::MyCastle) {
            let cause = format!("must be `mine` or `my-castle`, not `{}`", self.home.name());
            return Err(SettingError::new("home", cause));
        }
        for (index, neighbour) in self.neighbours.iter().enumerate() {
            let key = format!("neighbours.{index}.troops");
            within(&key, neighbour.troops, 0..=CAP)?;
            if neighbour.tile == Tile::None && neighbour.troops > 0 {
                return Err(SettingError::new(key, "a missing tile holds no troops"));
            }
        }
        self.weights.check().map_err(|error| error.under("weights"))
    }

    /// The tiles of X1 to X7.
    #[inline]
    pub fn tiles(&self) -> [Tile; TILES] {
        std::array::from_fn(|k| if k == 0 { self.home } else { self.neighbours[k - 1].tile })
    }

    /// The most troops that a move may put on each tile.
    #[inline]
    pub fn room(&self) -> Move {
        std::array::from_fn(|k| if k == 0 { CAP } else { self.neighbours[k - 1].room() })
    }

    pub fn moves(&self) -> Moves {
        Moves::new(self.troops, self.room())
    }

    /// FAB: the weighted troops, over one more than the neighbours that get none.
    #[inline]
    pub fn fab(&self, counts: Move) -> f64 {
        self.worth(counts) / f64::from(divisor(counts))
    }

    /// The numerator of FAB.
    #[inline]
    pub fn worth(&self, counts: Move) -> f64 {
        let worth = |(count, tile)| f64::from(count) * self.weights.of(tile);
        counts.into_iter().zip(self.tiles()).map(worth).sum()
    }
}

/// The denominator of FAB.
#[inline]
pub(super) fn divisor(counts: Move) -> u8 {
    1 + counts[1..].iter().filter(|count| **count == 0).count() as u8
}
