//! A move as it is written, and as it is packed.

use super::moves::{Move, TILES};
use crate::genome::{integers, set_integers};

pub(super) const EXPECTED: &str =
    "expected a move in quotes, such as \"0-0-0-0-0-0-5\", \"0000005\" or \"00000011111\"";

/// `0-0-0-0-0-0-5`: a spreadsheet would drop the zeros of `0000005`.
pub fn write(counts: Move) -> String {
    counts.map(|count| count.to_string()).join("-")
}

/// Reads seven counts with dashes, seven digits, or a 1 for each troop and a 0 between tiles. The
/// last two have the same length only for one troop, and then they mean the same.
pub(super) fn read(text: &str) -> Option<Move> {
    let text = text.trim();
    let counts: Option<Vec<u8>> = if text.contains('-') {
        text.split('-').map(|count| count.trim().parse().ok()).collect()
    } else if text.len() == TILES {
        text.chars().map(|digit| Some(digit.to_digit(10)? as u8)).collect()
    } else if text.bytes().all(|mark| matches!(mark, b'0' | b'1')) {
        text.split('0').map(|ones| ones.len().try_into().ok()).collect()
    } else {
        None
    };
    counts?.try_into().ok()
}

/// The move in a packed genome. A gene that is no count becomes one that is never legal.
#[inline]
pub fn unpack(genome: &[u8]) -> Move {
    let mut counts = [0; TILES];
    for (count, gene) in counts.iter_mut().zip(integers(genome)) {
        *count = gene.try_into().unwrap_or(u8::MAX);
    }
    counts
}

#[inline]
pub(super) fn pack(counts: Move, genome: &mut [u8]) {
    set_integers(genome, counts.map(i64::from));
}
