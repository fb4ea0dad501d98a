//! The rules of play: growth, moves, combat and victory.

use serde::Serialize;

use super::board::Board;
use crate::problems::tiletroop::{CAP, Move, Neighbour, Position, Tile, Weights};
use crate::random::Generator;

const FIRST_TROOPS: u8 = 5;
/// What a castle gains in each of its side's turns.
const CASTLE_GROWTH: u8 = 2;
/// Any other tile gains one troop once in this many of its side's turns.
const GROWTH_PERIOD: u32 = 3;

/// West moves first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    West,
    East,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::West => Self::East,
            Self::East => Self::West,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::West => "West",
            Self::East => "East",
        }
    }
}

/// What is on a hex. A green tile has no owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    pub owner: Option<Side>,
    pub troops: u8,
}

impl Holding {
    /// Friends join. Foes fall one for one, and attackers that outlive the defenders take the tile.
    #[must_use]
    pub fn entered_by(self, side: Side, troops: u8) -> Self {
        if self.owner == Some(side) {
            Self { troops: self.troops + troops, ..self }
        } else if troops > self.troops {
            Self { owner: Some(side), troops: troops - self.troops }
        } else {
            Self { troops: self.troops - troops, ..self }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Game {
    board: Board,
    holdings: Vec<Holding>,
    turns: u32,
    turn_limit: u32,
    generator: Generator,
}

impl Game {
    pub(super) fn new(board: Board, turn_limit: u32, generator: Generator) -> Self {
        let green = board.hexes.iter().map(|hex| Holding { owner: None, troops: hex.garrison });
        let mut holdings: Vec<_> = green.collect();
        for (castle, side) in board.castles.into_iter().zip([Side::West, Side::East]) {
            holdings[castle] = Holding { owner: Some(side), troops: FIRST_TROOPS };
        }
        Self { board, holdings, turns: 0, turn_limit, generator }
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    /// What is on each hex of the board.
    pub fn holdings(&self) -> &[Holding] {
        &self.holdings
    }

    /// The turns played, by both sides together.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    pub fn side_to_move(&self) -> Side {
        if self.turns.is_multiple_of(2) { Side::West } else { Side::East }
    }

    /// The side that has taken the other's castle.
    pub fn winner(&self) -> Option<Side> {
        let [west, east] = self.board.castles.map(|castle| self.holdings[castle].owner);
        if west == east { west } else { None }
    }

    pub fn is_over(&self) -> bool {
        self.turns >= self.turn_limit || self.winner().is_some()
    }

    /// Plays one turn of a game that is not over. The side's tiles grow, and then each moves once,
    /// in a random order. `weights` are West's and East's, and `choose` gives a legal move.
    pub fn play_turn(
        &mut self,
        weights: [Weights; 2],
        mut choose: impl FnMut(&Position, &mut Generator) -> Move,
    ) {
        let side = self.side_to_move();
        // Counted now, so that troops which arrive during the turn go no further in it.
        let mut movers = self.grow(side);
        self.generator.shuffle(&mut movers);
        for (hex, troops) in movers {
            let position = self.position(side, hex, troops, weights[side as usize]);
            let counts = choose(&position, &mut self.generator);
            debug_assert!(position.moves().contains(counts), "{counts:?} in {position:?}");
            self.send(side, hex, counts);
            if self.winner().is_some() {
                break;
            }
        }
        self.turns += 1;
    }

    /// Returns the side's hexes that then have troops, and how many.
    fn grow(&mut self, side: Side) -> Vec<(usize, u8)> {
        let tile_growth = u8::from((self.turns / 2).is_multiple_of(GROWTH_PERIOD));
        let castle = self.board.castles[side as usize];
        let mut manned = Vec::with_capacity(self.holdings.len());
        for (hex, holding) in self.holdings.iter_mut().enumerate() {
            if holding.owner == Some(side) {
                let growth = if hex == castle { CASTLE_GROWTH } else { tile_growth };
                holding.troops = CAP.min(holding.troops + growth);
                manned.extend((holding.troops > 0).then_some((hex, holding.troops)));
            }
        }
        manned
    }

    fn position(&self, side: Side, hex: usize, troops: u8, weights: Weights) -> Position {
        let neighbours = self.board.hexes[hex].neighbours.map(|hex| match hex {
            Some(hex) => {
                Neighbour { tile: self.tile(side, hex), troops: self.holdings[hex].troops }
            }
            None => Neighbour { tile: Tile::None, troops: 0 },
        });
        Position { troops, home: self.tile(side, hex), neighbours, weights }
    }

    fn tile(&self, side: Side, hex: usize) -> Tile {
        let is_mine = self.holdings[hex].owner.map(|owner| owner == side);
        match (is_mine, self.board.castles.contains(&hex)) {
            (None, _) => Tile::Green,
            (Some(true), false) => Tile::Mine,
            (Some(true), true) => Tile::MyCastle,
            (Some(false), false) => Tile::Opponent,
            (Some(false), true) => Tile::OpponentCastle,
        }
    }

    fn send(&mut self, side: Side, from: usize, counts: Move) {
        for (to, &troops) in self.board.hexes[from].neighbours.into_iter().zip(&counts[1..]) {
            if let Some(to) = to {
                self.holdings[from].troops -= troops;
                self.holdings[to] = self.holdings[to].entered_by(side, troops);
            }
        }
    }
}
