//! A game drawn in text.

use std::fmt;

use super::game::{Game, Side};

/// Says how to read a drawn game.
pub const LEGEND: &str =
    "w is West's, e is East's and . is green, each with its troops; [ ] is a castle.";

/// The characters across one hex. The number is even, as each row is set half a hex further than
/// the one above.
const HEX_WIDTH: usize = 6;

pub(super) fn mark(owner: Option<Side>) -> char {
    match owner {
        Some(Side::West) => 'w',
        Some(Side::East) => 'e',
        None => '.',
    }
}

/// The board, as lines without a final line end.
impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (board, radius) = (self.board(), self.board().radius as i8);
        let mut rows = vec![String::new(); 2 * usize::from(board.radius) + 1];
        for (index, (hex, holding)) in board.hexes.iter().zip(self.holdings()).enumerate() {
            let [q, r] = hex.at;
            let column = (2 * q + r + 2 * radius) as usize * HEX_WIDTH / 2;
            let (open, close) = if board.castles.contains(&index) { ("[", "]") } else { (" ", "") };
            let row = &mut rows[(r + radius) as usize];
            *row = format!("{row:column$}{open}{}{}{close}", mark(holding.owner), holding.troops);
        }
        f.write_str(&rows.join("\n"))
    }
}
