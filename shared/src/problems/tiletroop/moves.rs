//! The legal moves of a position: listing them, drawing one, and staying among them.

use super::tile::CAP;
use crate::random::Generator;

/// A hex and its six neighbours.
pub const TILES: usize = 7;

/// X1 to X7: the troops that stay, then those that go to each neighbour.
pub type Move = [u8; TILES];

/// Every way to share some troops among seven tiles of limited room.
pub struct Moves {
    troops: u8,
    room: Move,
    /// `ways[k][t]` counts the ways to put `t` troops on the tiles from `k` on. It stands in for
    /// the list of moves, which a sweep would hold for each of thousands of positions.
    ways: [[u16; CAP as usize + 1]; TILES + 1],
}

impl Moves {
    /// `troops` is at most [`CAP`], and the first tile has room for them all.
    pub(super) fn new(troops: u8, room: Move) -> Self {
        let mut ways = [[0; CAP as usize + 1]; TILES + 1];
        ways[TILES][0] = 1;
        for tile in (0..TILES).rev() {
            for left in 0..=usize::from(troops) {
                let fewest_after = left.saturating_sub(room[tile].into());
                ways[tile][left] = ways[tile + 1][fewest_after..=left].iter().sum();
            }
        }
        Self { troops, room, ways }
    }

    pub fn count(&self) -> usize {
        self.ways[0][usize::from(self.troops)].into()
    }

    /// Every legal move, in the order of its seven digits.
    pub fn list(&self) -> impl Iterator<Item = Move> {
        (0..self.count()).map(|rank| self.at(rank))
    }

    pub fn draw(&self, generator: &mut Generator) -> Move {
        self.at(generator.below(self.count()))
    }

    fn at(&self, mut rank: usize) -> Move {
        let (mut counts, mut left) = ([0; TILES], usize::from(self.troops));
        for (count, ways) in counts.iter_mut().zip(&self.ways[1..]) {
            while let Some(later) = rank.checked_sub(ways[left].into()) {
                (rank, left, *count) = (later, left - 1, *count + 1);
            }
        }
        counts
    }

    #[inline]
    pub fn contains(&self, counts: Move) -> bool {
        total(counts) == u32::from(self.troops) && self.overfull(counts).is_none()
    }

    /// The first tile that gets more than it has room for.
    #[inline]
    pub(super) fn overfull(&self, counts: Move) -> Option<usize> {
        (0..TILES).find(|&tile| counts[tile] > self.room[tile])
    }

    /// Cuts each count to its tile's room, then takes or adds troops on random tiles until the sum
    /// is right. A legal move draws nothing from the generator.
    pub(super) fn repair(&self, counts: Move, generator: &mut Generator) -> Move {
        let mut counts: Move = std::array::from_fn(|tile| counts[tile].min(self.room[tile]));
        while total(counts) > u32::from(self.troops)
            && let Some(tile) = pick(generator, |tile| counts[tile] > 0)
        {
            counts[tile] -= 1;
        }
        while total(counts) < u32::from(self.troops)
            && let Some(tile) = pick(generator, |tile| counts[tile] < self.room[tile])
        {
            counts[tile] += 1;
        }
        counts
    }

    /// Sends one troop of a legal move elsewhere, unless there is no other legal move.
    pub(super) fn move_troop(&self, mut counts: Move, generator: &mut Generator) -> Move {
        let takes = |from: usize, to: usize| to != from && counts[to] < self.room[to];
        let gives = |from: usize| counts[from] > 0 && (0..TILES).any(|to| takes(from, to));
        if let Some(from) = pick(generator, gives)
            && let Some(to) = pick(generator, |to| takes(from, to))
        {
            counts[from] -= 1;
            counts[to] += 1;
        }
        counts
    }
}

#[inline]
pub(super) fn total(counts: Move) -> u32 {
    counts.into_iter().map(u32::from).sum()
}

/// A random one of the tiles that pass `test`.
fn pick(generator: &mut Generator, test: impl Fn(usize) -> bool) -> Option<usize> {
    let passing = || (0..TILES).filter(|&tile| test(tile));
    passing().nth(generator.below(passing().count()))
}
