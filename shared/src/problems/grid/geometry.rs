//! Cells, the eight moves, and how moves lie in a genome.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::random::Generator;

pub(super) const MOVE_BITS: usize = 3;

/// A column and a row. South is +y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "[i32; 2]", into = "[i32; 2]")]
pub(super) struct Cell {
    pub(super) x: i32,
    pub(super) y: i32,
}

impl Cell {
    #[inline]
    pub(super) fn after(self, step: Move) -> Self {
        let [east, south] = step.offset();
        Self { x: self.x + east, y: self.y + south }
    }

    /// The octile distance, which ignores walls.
    #[inline]
    pub(super) fn distance(self, other: Self) -> Length {
        let (across, down) = (self.x.abs_diff(other.x), self.y.abs_diff(other.y));
        Length { straight: across.abs_diff(down), diagonal: across.min(down) }
    }
}

impl From<[i32; 2]> for Cell {
    fn from([x, y]: [i32; 2]) -> Self {
        Self { x, y }
    }
}

impl From<Cell> for [i32; 2] {
    fn from(cell: Cell) -> Self {
        [cell.x, cell.y]
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}, {}]", self.x, self.y)
    }
}

/// A length as counts of steps, so that the order of the steps cannot change its rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Length {
    pub(super) straight: u32,
    pub(super) diagonal: u32,
}

impl Length {
    pub(super) fn of(steps: &[Move]) -> Self {
        let diagonal = steps.iter().filter(|step| step.is_diagonal()).count() as u32;
        Self { straight: steps.len() as u32 - diagonal, diagonal }
    }

    #[inline]
    pub(super) fn value(self) -> f64 {
        f64::from(self.straight) + f64::from(self.diagonal) * std::f64::consts::SQRT_2
    }
}

/// One move, as its three bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Move(u8);

impl Move {
    pub(super) const ALL: [Self; 8] =
        [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6), Self(7)];

    #[inline]
    pub(super) fn random(generator: &mut Generator) -> Self {
        Self::ALL[generator.below(Self::ALL.len())]
    }

    /// The move whose offset has these signs. Two zeros give east.
    #[inline]
    pub(super) fn with_signs(east: i32, south: i32) -> Self {
        const COMPASS: [u8; 9] = [7, 3, 6, 1, 0, 0, 5, 2, 4];
        Self(COMPASS[(3 * south.signum() + east.signum() + 4) as usize])
    }

    /// The move from a cell to its neighbour.
    #[inline]
    pub(super) fn between(from: Cell, to: Cell) -> Self {
        Self::with_signs(to.x - from.x, to.y - from.y)
    }

    #[inline]
    pub(super) const fn code(self) -> u8 {
        self.0 & 7
    }

    pub(super) fn name(self) -> &'static str {
        ["E", "W", "S", "N", "SE", "SW", "NE", "NW"][usize::from(self.code())]
    }

    /// The change in x and in y.
    #[inline]
    pub(super) const fn offset(self) -> [i32; 2] {
        const OFFSETS: [[i32; 2]; 8] =
            [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]];
        OFFSETS[self.code() as usize]
    }

    #[inline]
    pub(super) fn is_diagonal(self) -> bool {
        self.0 >= 4
    }
}

/// The first `count` moves of a genome.
#[inline]
pub(super) fn unpack(genome: &[u8], count: usize) -> impl Iterator<Item = Move> {
    let (mut bytes, mut buffer, mut bits) = (genome.iter(), 0_u32, 0);
    (0..count).map(move |_| {
        if bits == 0 {
            // Three bytes are eight whole moves.
            for _ in 0..MOVE_BITS {
                buffer = buffer << 8 | u32::from(*bytes.next().unwrap_or(&0));
            }
            bits = 8 * MOVE_BITS;
        }
        bits -= MOVE_BITS;
        Move((buffer >> bits) as u8 & 7)
    })
}

/// Overwrites the first moves of a genome, which has room for `steps`. The other bits stay.
#[inline]
pub(super) fn pack(genome: &mut [u8], steps: impl Iterator<Item = Move>) {
    let (mut buffer, mut bits, mut byte) = (0_u32, 0, 0);
    for step in steps {
        buffer = buffer << MOVE_BITS | u32::from(step.code());
        bits += MOVE_BITS;
        if bits >= 8 {
            bits -= 8;
            genome[byte] = (buffer >> bits) as u8;
            byte += 1;
        }
    }
    if bits > 0 {
        genome[byte] = (buffer << (8 - bits)) as u8 | genome[byte] & (0xFF >> bits);
    }
}

/// Every cell of a path, with both ends.
pub(super) fn cells(start: Cell, steps: &[Move]) -> impl Iterator<Item = Cell> {
    let later = steps.iter().scan(start, |cell, step| {
        *cell = cell.after(*step);
        Some(*cell)
    });
    std::iter::once(start).chain(later)
}
