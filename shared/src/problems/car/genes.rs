//! The 24 bits of a car, and how they steer it.

use serde::Serialize;

use crate::random::Generator;

pub const BITS: usize = 24;
/// The lowest bit and the width of x, y, Sides, Sides&Forward and Forward.
const FIELDS: [(usize, usize); 5] = [(22, 2), (20, 2), (12, 8), (4, 8), (0, 4)];
const LARGEST_NUDGE: i64 = 4;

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
        let [x, y, sides, sides_forward, forward] =
            FIELDS.map(|(shift, width)| (word >> shift & ((1 << width) - 1)) as u8);
        Self { x, y, sides, sides_forward, forward }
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

/// Changes one gene as a number, picked in proportion to its bits. Half the time it is drawn
/// afresh, and otherwise nudged, wrapping round at the ends of its range.
pub(super) fn mutate(genome: &mut [u8], generator: &mut Generator) {
    let (word, bit) = (word(genome), generator.below(BITS));
    let (shift, width) = FIELDS[FIELDS.partition_point(|&(shift, _)| shift > bit)];
    let largest = (1 << width) - 1;
    let change = if generator.chance(0.5) {
        generator.between(1, largest)
    } else {
        generator.between(1, LARGEST_NUDGE.min(largest)) * [1, -1][generator.below(2)]
    };
    let value = (i64::from(word >> shift) + change) & largest;
    let word = word & !((largest as u32) << shift) | (value as u32) << shift;
    genome.copy_from_slice(&word.to_be_bytes()[1..]);
}

/// Writes a genome in hexadecimal, such as `0xC5A03C`.
pub(super) fn write(genome: &[u8]) -> String {
    format!("0x{:06X}", word(genome))
}

#[inline]
fn word(genome: &[u8]) -> u32 {
    genome.iter().fold(0, |word, byte| word << 8 | u32::from(*byte))
}
