//! The move with the highest FAB, found without listing the moves.

use crate::problems::tiletroop::{Move, Position, TILES};
use crate::random::Generator;

/// A move that no other beats. Between tiles of one weight, spare troops stay at home, or else go
/// clockwise from a random neighbour, so that no direction is favoured.
///
/// Some best move reaches only the heaviest neighbours that have room: sending a troop to a heavier
/// one that had none never lowers FAB. So there is one candidate for each number of neighbours. It
/// sends one troop to each, and the spare ones to the heaviest of them and the home tile.
pub fn best_move(position: &Position, generator: &mut Generator) -> Move {
    let weights = position.tiles().map(|tile| position.weights.of(tile));
    let (room, turn) = (position.room(), generator.below(6));
    let mut heaviest_first: [usize; TILES] =
        std::array::from_fn(|k| if k == 0 { 0 } else { 1 + (k + turn) % 6 });
    heaviest_first.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));

    let mut best = [position.troops, 0, 0, 0, 0, 0, 0];
    let mut highest = f64::from(position.troops) * weights[0] / TILES as f64;
    let mut one_each = [0; TILES];
    let open = heaviest_first.into_iter().filter(|&tile| tile > 0 && room[tile] > 0);
    for (reached, neighbour) in (1..=position.troops).zip(open) {
        one_each[neighbour] = 1;
        let (mut counts, mut spare, mut worth) = (one_each, position.troops - reached, 0.0);
        for tile in heaviest_first.into_iter().filter(|&tile| tile == 0 || one_each[tile] > 0) {
            let more = spare.min(room[tile] - counts[tile]);
            counts[tile] += more;
            spare -= more;
            worth += f64::from(counts[tile]) * weights[tile];
        }
        let fab = worth / f64::from(TILES as u8 - reached);
        if fab > highest {
            (best, highest) = (counts, fab);
        }
    }
    best
}
