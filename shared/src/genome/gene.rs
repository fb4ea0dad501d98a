//! One gene that is not a bit.

use std::fmt;

use serde_json::Value;

use crate::random::Generator;

pub const GENE_BYTES: usize = 8;

/// A packed gene: an `f64` for a real, and otherwise an `i64`.
type Cell = [u8; GENE_BYTES];

/// The values that one gene may take. Bounds are inclusive.
#[derive(Clone, Debug, PartialEq)]
pub enum Gene {
    Integer {
        min: i64,
        max: i64,
    },
    /// With `log`, draws and steps are even in the logarithm.
    Real {
        min: f64,
        max: f64,
        log: bool,
    },
    /// One of these values, packed as its index.
    Choice(Vec<Value>),
    Bool,
}

impl Gene {
    pub fn draw(&self, generator: &mut Generator) -> Cell {
        match self {
            Self::Integer { min, max } => generator.between(*min, *max).to_le_bytes(),
            Self::Real { .. } => self.at_share(generator.unit()),
            Self::Choice(values) => (generator.below(values.len()) as i64).to_le_bytes(),
            Self::Bool => generator.between(0, 1).to_le_bytes(),
        }
    }

    pub fn holds(&self, cell: Cell) -> bool {
        let integer = i64::from_le_bytes(cell);
        match self {
            Self::Integer { min, max } => (*min..=*max).contains(&integer),
            Self::Real { min, max, .. } => (*min..=*max).contains(&f64::from_le_bytes(cell)),
            Self::Choice(values) => (0..values.len() as i64).contains(&integer),
            Self::Bool => matches!(integer, 0 | 1),
        }
    }

    /// Where a number lies in its range, from 0 to 1. Choices and bools have no order.
    pub fn share(&self, cell: Cell) -> Option<f64> {
        let (value, min, max) = match *self {
            Self::Integer { min, max } => (i64::from_le_bytes(cell) as f64, min as f64, max as f64),
            Self::Real { min, max, log: false } => (f64::from_le_bytes(cell), min, max),
            Self::Real { min, max, log: true } => {
                (libm::log(f64::from_le_bytes(cell)), libm::log(min), libm::log(max))
            }
            Self::Choice(_) | Self::Bool => return None,
        };
        Some(if max > min { (value - min) / (max - min) } else { 0.0 })
    }

    /// The allowed value nearest to `share` of the way through the range.
    pub fn at_share(&self, share: f64) -> Cell {
        let mix = |min: f64, max: f64| min + share.clamp(0.0, 1.0) * (max - min);
        let whole = |min: i64, max: i64| {
            (mix(min as f64, max as f64).round() as i64).clamp(min, max).to_le_bytes()
        };
        match *self {
            Self::Integer { min, max } => whole(min, max),
            Self::Real { min, max, log: false } => mix(min, max).clamp(min, max).to_le_bytes(),
            Self::Real { min, max, log: true } => {
                libm::exp(mix(libm::log(min), libm::log(max))).clamp(min, max).to_le_bytes()
            }
            Self::Choice(ref values) => whole(0, values.len() as i64 - 1),
            Self::Bool => whole(0, 1),
        }
    }

    pub(super) fn distance(&self, a: Cell, b: Cell) -> f64 {
        match (self.share(a), self.share(b)) {
            (Some(a), Some(b)) => (a - b).abs(),
            _ => f64::from(u8::from(a != b)),
        }
    }

    pub(super) fn write(&self, cell: Cell) -> Value {
        let integer = i64::from_le_bytes(cell);
        match self {
            Self::Integer { .. } => integer.into(),
            Self::Real { .. } => f64::from_le_bytes(cell).into(),
            Self::Choice(values) => values.get(integer as usize).cloned().unwrap_or_default(),
            Self::Bool => (integer != 0).into(),
        }
    }

    pub(super) fn read(&self, value: &Value) -> Option<Cell> {
        Some(match self {
            Self::Integer { .. } => value.as_i64()?.to_le_bytes(),
            Self::Real { .. } => value.as_f64()?.to_le_bytes(),
            Self::Choice(values) => {
                (values.iter().position(|choice| choice == value)? as i64).to_le_bytes()
            }
            Self::Bool => i64::from(value.as_bool()?).to_le_bytes(),
        })
    }
}

impl fmt::Display for Gene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { min, max } => write!(f, "a whole number from {min} to {max}"),
            Self::Real { min, max, .. } => write!(f, "a number from {min} to {max}"),
            Self::Choice(values) => write!(f, "one of {}", Value::from(values.clone())),
            Self::Bool => f.write_str("true or false"),
        }
    }
}

/// The genes of a packed genome of integers.
#[inline]
pub fn integers(genome: &[u8]) -> impl Iterator<Item = i64> {
    genome.as_chunks().0.iter().map(|cell| i64::from_le_bytes(*cell))
}

#[inline]
pub fn set_integers(genome: &mut [u8], values: impl IntoIterator<Item = i64>) {
    for (cell, value) in genome.as_chunks_mut().0.iter_mut().zip(values) {
        *cell = value.to_le_bytes();
    }
}
