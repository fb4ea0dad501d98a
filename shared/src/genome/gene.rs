//! One gene that is not a bit.

use std::fmt;

use serde_json::Value;

use super::Ladder;
use crate::random::Generator;

pub const GENE_BYTES: usize = 8;

/// A packed gene: an `f64` for a real, and otherwise an `i64`.
pub type Cell = [u8; GENE_BYTES];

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
    /// A real or an integer with a step, or an integer with `log`.
    Ladder(Ladder),
    /// One of these values, packed as its index.
    Choice(Vec<Value>),
    Bool,
}

impl Gene {
    /// One of a vector of bits among named genes.
    pub const BIT: Self = Self::Integer { min: 0, max: 1 };

    pub fn draw(&self, generator: &mut Generator) -> Cell {
        match self {
            Self::Integer { min, max } => generator.between(*min, *max).to_le_bytes(),
            Self::Real { .. } => self.at_share(generator.unit()),
            Self::Ladder(ladder) => ladder.draw(generator),
            Self::Choice(values) => (generator.below(values.len()) as i64).to_le_bytes(),
            Self::Bool => generator.between(0, 1).to_le_bytes(),
        }
    }

    pub fn holds(&self, cell: Cell) -> bool {
        let integer = i64::from_le_bytes(cell);
        match self {
            Self::Integer { min, max } => (*min..=*max).contains(&integer),
            Self::Real { min, max, .. } => (*min..=*max).contains(&f64::from_le_bytes(cell)),
            Self::Ladder(ladder) => ladder.at_level(ladder.level(cell)) == cell,
            Self::Choice(values) => (0..values.len() as i64).contains(&integer),
            Self::Bool => matches!(integer, 0 | 1),
        }
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real { .. }) || matches!(self, Self::Ladder(own) if own.is_real())
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Integer { .. }) || matches!(self, Self::Ladder(own) if !own.is_real())
    }

    /// How many values it may take. A real with no step has no levels.
    pub fn levels(&self) -> Option<u64> {
        match self {
            Self::Integer { min, max } => Some(max.abs_diff(*min) + 1),
            Self::Real { .. } => None,
            Self::Ladder(ladder) => Some(ladder.levels()),
            Self::Choice(values) => Some(values.len() as u64),
            Self::Bool => Some(2),
        }
    }

    /// Which of its levels a value is, counted from 0. Those of a number rise with it.
    pub fn level(&self, cell: Cell) -> Option<u64> {
        match self {
            Self::Integer { min, .. } => Some(i64::from_le_bytes(cell).abs_diff(*min)),
            Self::Real { .. } => None,
            Self::Ladder(ladder) => Some(ladder.level(cell)),
            Self::Choice(_) | Self::Bool => Some(u64::from_le_bytes(cell)),
        }
    }

    /// The value of a level, if it has that level.
    pub fn at_level(&self, level: u64) -> Option<Cell> {
        (level < self.levels()?).then(|| match self {
            Self::Integer { min, .. } => (min + level as i64).to_le_bytes(),
            Self::Ladder(ladder) => ladder.at_level(level),
            _ => level.to_le_bytes(),
        })
    }

    /// Where a number lies in its range, from 0 to 1. Choices and bools have no order.
    #[inline]
    pub fn share(&self, cell: Cell) -> Option<f64> {
        match *self {
            Self::Real { min, max, log: false } if max > min => {
                Some((f64::from_le_bytes(cell) - min) / (max - min))
            }
            _ => self.share_of_any(cell),
        }
    }

    fn share_of_any(&self, cell: Cell) -> Option<f64> {
        let (value, min, max) = match *self {
            Self::Integer { min, max } => (i64::from_le_bytes(cell) as f64, min as f64, max as f64),
            Self::Real { min, max, log: false } => (f64::from_le_bytes(cell), min, max),
            Self::Real { min, max, log: true } => {
                (libm::log(f64::from_le_bytes(cell)), libm::log(min), libm::log(max))
            }
            Self::Ladder(ref ladder) => return Some(ladder.share(cell)),
            Self::Choice(_) | Self::Bool => return None,
        };
        Some(if max > min { (value - min) / (max - min) } else { 0.0 })
    }

    /// The allowed value nearest to `share` of the way through the range.
    #[inline]
    pub fn at_share(&self, share: f64) -> Cell {
        // Most genes are plain reals, and their callers' loops should hold no call.
        match *self {
            Self::Real { min, max, log: false } => {
                (min + share.clamp(0.0, 1.0) * (max - min)).clamp(min, max).to_le_bytes()
            }
            _ => self.at_share_of_any(share),
        }
    }

    fn at_share_of_any(&self, share: f64) -> Cell {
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
            Self::Ladder(ref ladder) => ladder.at_share(share),
            Self::Choice(ref values) => whole(0, values.len() as i64 - 1),
            Self::Bool => whole(0, 1),
        }
    }

    #[inline]
    pub(super) fn distance(&self, a: Cell, b: Cell) -> f64 {
        if let Self::Real { min, max, log: false } = *self
            && max > min
        {
            let share = |cell| (f64::from_le_bytes(cell) - min) / (max - min);
            return (share(a) - share(b)).abs();
        }
        match (self.share(a), self.share(b)) {
            (Some(a), Some(b)) => (a - b).abs(),
            _ => f64::from(u8::from(a != b)),
        }
    }

    pub fn write(&self, cell: Cell) -> Value {
        let integer = i64::from_le_bytes(cell);
        match self {
            Self::Integer { .. } => integer.into(),
            Self::Real { .. } => f64::from_le_bytes(cell).into(),
            Self::Ladder(ladder) => ladder.write(cell),
            Self::Choice(values) => values.get(integer as usize).cloned().unwrap_or_default(),
            Self::Bool => (integer != 0).into(),
        }
    }

    /// Takes a value as other languages hand it on: 2.0 for 2, 1 for true, and `[2]` for 2.
    pub(super) fn read(&self, value: &Value) -> Option<Cell> {
        self.read_bare(value).or_else(|| match value.as_array()?.as_slice() {
            [only] => self.read_bare(only),
            _ => None,
        })
    }

    fn read_bare(&self, value: &Value) -> Option<Cell> {
        Some(match self {
            Self::Bool | Self::Integer { min: 0, max: 1 } if value.is_boolean() => {
                i64::from(value.as_bool()?).to_le_bytes()
            }
            Self::Bool => whole(value).filter(|bit| matches!(bit, 0 | 1))?.to_le_bytes(),
            Self::Real { .. } => value.as_f64()?.to_le_bytes(),
            Self::Ladder(ladder) if ladder.is_real() => ladder.snap(value.as_f64()?)?,
            Self::Integer { .. } | Self::Ladder(_) => whole(value)?.to_le_bytes(),
            Self::Choice(values) => {
                let exact = values.iter().position(|choice| choice == value);
                let alike = || values.iter().position(|choice| is_alike(choice, value));
                (exact.or_else(alike)? as i64).to_le_bytes()
            }
        })
    }
}

/// A whole number, also if it is written as a real that is too small to have been rounded.
pub(super) fn whole(value: &Value) -> Option<i64> {
    let is_exact = |real: &f64| real.fract() == 0.0 && real.abs() < (1_u64 << 53) as f64;
    value.as_i64().or_else(|| Some(value.as_f64().filter(is_exact)? as i64))
}

/// Whether two values differ at most in how their whole numbers are written.
fn is_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_alike(a, b)))
        }
        _ => a == b || whole(a).is_some_and(|a| Some(a) == whole(b)),
    }
}

impl fmt::Display for Gene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { min, max } => write!(f, "a whole number from {min} to {max}"),
            Self::Real { min, max, .. } => write!(f, "a number from {min} to {max}"),
            Self::Ladder(ladder) => ladder.fmt(f),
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
