//! The 24 bits of a car, and how they steer it.

use serde::Serialize;

pub const BITS: usize = 24;

/// The bit of each sensor in what a car senses.
pub const LEFT: u8 = 0b100;
pub const FRONT: u8 = 0b010;
pub const RIGHT: u8 = 0b001;

/// A decoded genome. The three turns are in whole degrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Genes {
    pub x: u8,
    pub y: u8,
    pub sides: u8,
    pub sides_forward: u8,
    pub forward: u8,
}

impl Genes {
    #[inline]
    pub fn decode(genome: &[u8]) -> Self {
        let word = word(genome);
        Self {
            x: (word >> 22) as u8 & 3,
            y: (word >> 20) as u8 & 3,
            sides: (word >> 12) as u8,
            sides_forward: (word >> 4) as u8,
            forward: word as u8 & 15,
        }
    }

    /// The clockwise turn, from 0 to 359 degrees, for each value that the sensors can give.
    #[inline]
    pub(super) fn turns(self) -> [usize; 8] {
        let mut turns = [usize::from(self.forward); 8];
        turns[0] = 0;
        for (also, degrees) in [(0, self.sides), (FRONT, self.sides_forward)] {
            turns[usize::from(LEFT | also)] = usize::from(degrees);
            turns[usize::from(RIGHT | also)] = (360 - usize::from(degrees)) % 360;
        }
        turns
    }
}

/// `0xC5A03C`
pub(super) fn write(genome: &[u8]) -> String {
    format!("0x{:06X}", word(genome))
}

#[inline]
fn word(genome: &[u8]) -> u32 {
    genome.iter().fold(0, |word, byte| word << 8 | u32::from(*byte))
}
