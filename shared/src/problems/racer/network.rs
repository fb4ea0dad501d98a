//! The driver: one hidden layer, whose answer is averaged with its answer to the mirror image. So it
//! learns left and right corners at once.
//!
//! A genome has a row for each input, with a weight for each unit. Unit 0 is linear, and passes
//! straight to the outputs. Then come two rows of the hidden units' weights for the outputs.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::motion::Controls;
use super::senses::{Senses, Sensors};
use super::view::{LANES, Lanes};
use crate::genome::{Gene, Space};

const HEAVIEST: f64 = 5.0;
/// A network of zeros drives straight ahead with this share of the grip.
const IDLE_PEDAL: f32 = 0.3;
/// The rows of the constant 1 and of the speed come before those of the sensors.
const FIRST_ROWS: usize = 2;

/// The weights of eight units at a time.
pub(super) struct Network(Vec<Units>);

struct Units {
    count: usize,
    bias: Lanes,
    pace: Lanes,
    /// For each pair of sensors, the weights of its sum and of its difference.
    pairs: Vec<[Lanes; 2]>,
    /// The least that each gives: 0, or for the linear one no limit.
    floor: Lanes,
    steering: Lanes,
    pedal: Lanes,
}

pub(super) fn space(sensors: &Sensors, hidden: usize) -> Space {
    let weight = Gene::Real { min: -HEAVIEST, max: HEAVIEST, log: false };
    let genes = vec![weight; input_rows(sensors) * (hidden + 1) + 2 * hidden];
    Space::Genes { genes, names: Vec::new() }
}

fn input_rows(sensors: &Sensors) -> usize {
    FIRST_ROWS + 2 * (sensors.ray_pairs + sensors.arc_pairs)
}

impl Network {
    pub(super) fn decode(genome: &[u8], sensors: &Sensors, hidden: usize) -> Self {
        let (genes, rows, width) = (genome.as_chunks().0, input_rows(sensors), hidden + 1);
        // Whatever the bytes, the weight is finite.
        let weight = |index: usize| {
            let value = f64::from_le_bytes(genes[index]);
            if value.is_nan() { 0.0 } else { value.clamp(-HEAVIEST, HEAVIEST) as f32 }
        };
        let units = |first: usize| {
            let count = LANES.min(width - first);
            let lanes = |of_unit: &dyn Fn(usize) -> f32| -> Lanes {
                std::array::from_fn(|lane| if lane < count { of_unit(first + lane) } else { 0.0 })
            };
            let input = |row: usize| lanes(&|unit| weight(row * width + unit));
            let output = |row: usize| {
                let own = |unit| weight(rows * width + row * hidden + unit - 1);
                lanes(&|unit| if unit == 0 { 0.5 } else { 0.5 * own(unit) })
            };
            Units {
                count,
                bias: input(0),
                pace: input(1),
                pairs: (FIRST_ROWS..rows).step_by(2).map(|row| [row, row + 1].map(input)).collect(),
                floor: lanes(&|unit| if unit == 0 { f32::NEG_INFINITY } else { 0.0 }),
                steering: output(0),
                pedal: output(1),
            }
        };
        Self((0..width).step_by(LANES).map(units).collect())
    }

    #[inline(always)]
    pub(super) fn decide<S: Simd>(&self, simd: S, sensors: &Sensors, senses: &Senses) -> Controls {
        let (mut steering, mut pedal) = (0.0, IDLE_PEDAL);
        for units in &self.0 {
            let mut alike = load(simd, &units.bias) + load(simd, &units.pace) * senses.pace;
            let mut opposed = f32x8::splat(simd, 0.0);
            for ((pairs, lane), [of_sum, of_difference]) in
                sensors.each_pair(senses).zip(&units.pairs)
            {
                alike += load(simd, of_sum) * pairs.sums[lane];
                opposed += load(simd, of_difference) * pairs.differences[lane];
            }
            let floor = load(simd, &units.floor);
            let (direct, mirrored) = ((alike + opposed).max(floor), (alike - opposed).max(floor));
            let turns = ((direct - mirrored) * load(simd, &units.steering)).to_array();
            let pushes = ((direct + mirrored) * load(simd, &units.pedal)).to_array();
            for (turn, push) in turns.iter().zip(pushes).take(units.count) {
                (steering, pedal) = (steering + turn, pedal + push);
            }
        }
        Controls { steering: steering.into(), pedal: pedal.into() }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}
