//! How much each gene matters: its total effect, by Jansen's estimator, on a model that stands in for
//! the simulator.

use evoherd_shared::random::Generator;

use super::forest::{Forest, mean};
use super::trend::Trend;

const FEWEST_ROWS: usize = 20;
/// Columns of noise, which show how much a model makes of nothing.
const DECOYS: usize = 3;
/// How many predictions the effects rest on, in all.
const PREDICTIONS: usize = 24_000;
const LEAST_SHARE: f64 = 1e-4;

#[derive(Clone, Debug)]
pub struct Importance {
    /// Each gene's part of all their total effects.
    pub shares: Vec<f64>,
    /// A share up to this may be chance.
    pub floor: f64,
    /// The share of the variance that the model explains, in individuals that it was not fitted to.
    pub explained: f64,
}

impl Importance {
    /// `draw` gives a random row from the whole space. There is none if the rows are too few, or
    /// their values do not differ.
    pub(crate) fn estimate(
        mut rows: Vec<Vec<f64>>,
        values: &[f64],
        draw: impl Fn(&mut Generator) -> Vec<f64>,
    ) -> Option<Self> {
        if rows.len() < FEWEST_ROWS || values.iter().all(|value| *value == values[0]) {
            return None;
        }
        let (genes, generator) = (rows[0].len(), &mut Generator::new(0));
        let add_decoys = |row: &mut Vec<f64>, generator: &mut Generator| {
            row.extend((0..DECOYS).map(|_| generator.unit()));
        };
        rows.iter_mut().for_each(|row| add_decoys(row, generator));
        // Squares of the values themselves could overflow.
        let size = values.iter().fold(0.0, |most, value| value.abs().max(most));
        let values = Vec::from_iter(values.iter().map(|value| value / size));
        let model = Model::fit(&rows, &values, generator);

        let mut pairs = Vec::from_iter((0..PREDICTIONS / (genes + DECOYS)).map(|_| {
            let [one, other] = [(); 2].map(|()| {
                let mut row = draw(generator);
                add_decoys(&mut row, generator);
                row
            });
            (model.predict(&one), one, other)
        }));
        let effect = |column: usize| {
            mean(pairs.iter_mut().map(|(before, one, other)| {
                let own = std::mem::replace(&mut one[column], other[column]);
                let change = model.predict(one) - *before;
                one[column] = own;
                change * change
            }))
        };
        let mut effects = Vec::from_iter((0..genes + DECOYS).map(effect));
        let chance = effects.split_off(genes).into_iter().fold(0.0, f64::max);
        let total = Some(effects.iter().sum::<f64>()).filter(|total| *total > 0.0)?;
        let centre = mean(values.iter().copied());
        let variance = mean(values.iter().map(|value| (value - centre).powi(2)));
        let unexplained = (model.forest.error / variance).min(1.0);
        // A gene that drifts while the search improves seems to matter a little, unless the model is exact.
        let drift = (0.1 / genes as f64).min(unexplained / 2.0).max(LEAST_SHARE);
        Some(Self {
            shares: effects.iter().map(|effect| effect / total).collect(),
            floor: (2.0 * chance / total).max(drift),
            explained: 1.0 - unexplained,
        })
    }
}

/// A trend with a forest for its errors, or a forest alone if that predicts better.
struct Model {
    trend: Option<Trend>,
    forest: Forest,
}

impl Model {
    fn fit(rows: &[Vec<f64>], values: &[f64], generator: &mut Generator) -> Self {
        let trend = Trend::fit(rows, values);
        let [alone, beside] = [values, &trend.errors].map(|own| Forest::fit(rows, own, generator));
        if beside.error < alone.error {
            Self { trend: Some(trend), forest: beside }
        } else {
            Self { trend: None, forest: alone }
        }
    }

    fn predict(&self, row: &[f64]) -> f64 {
        self.forest.predict(row) + self.trend.as_ref().map_or(0.0, |trend| trend.predict(row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(function: impl Fn(&[f64], &mut Generator) -> f64) -> Option<Importance> {
        let draw = |generator: &mut Generator| Vec::from_iter((0..4).map(|_| generator.unit()));
        let generator = &mut Generator::new(1);
        let rows = Vec::from_iter((0..400).map(|_| draw(generator)));
        let values = Vec::from_iter(rows.iter().map(|row| function(row, generator)));
        Importance::estimate(rows, &values, draw)
    }

    #[test]
    fn shares_are_those_of_the_variance_whatever_its_size() {
        for size in [1e-300, 1.0, 1e300] {
            let found = of(|x, _| size * (2.0 * x[0] + x[1])).unwrap();
            assert!((found.shares[0] - 0.8).abs() < 0.05 && found.explained > 0.9, "{found:?}");
            assert!(
                found.shares[1] > found.floor
                    && found.shares[2..].iter().all(|own| *own < found.floor)
            );
        }
    }

    #[test]
    fn a_sample_that_closes_in_on_the_optimum_gives_the_shares_of_the_whole_space() {
        let draw = |generator: &mut Generator| Vec::from_iter((0..4).map(|_| generator.unit()));
        let generator = &mut Generator::new(2);
        let rows = Vec::from_iter((0..300).map(|row| {
            let spread = 0.9_f64.powi(row);
            Vec::from_iter(draw(generator).into_iter().map(|own| 0.3 + (own - 0.3) * spread))
        }));
        let cost = |x: &Vec<f64>| 10.0 * (x[2] - 0.3).powi(2) + (x[0] - 0.3).powi(2);
        let values = Vec::from_iter(rows.iter().map(cost));
        let found = Importance::estimate(rows, &values, draw).unwrap();
        assert!((found.shares[0] - 1.0 / 101.0).abs() < 0.002, "{found:?}");
        let matters = Vec::from_iter(found.shares.iter().map(|own| *own > found.floor));
        assert_eq!(matters, [true, false, true, false], "{found:?}");
    }

    #[test]
    fn a_gene_that_drifts_takes_nothing_from_a_choice_of_many_values() {
        let draw = |generator: &mut Generator| vec![generator.below(30) as f64, generator.unit()];
        let (generator, cost) = (&mut Generator::new(3), |place: f64| place * 7.0 % 30.0);
        let mut rows = Vec::from_iter((0..300).map(|_| draw(generator)));
        rows.iter_mut().for_each(|row| row[1] = (row[1] + cost(row[0]) / 10.0) / 4.0);
        let values = Vec::from_iter(rows.iter().map(|row| cost(row[0])));
        let found = Importance::estimate(rows, &values, draw).unwrap();
        assert!(found.shares[1] <= found.floor && found.shares[0] > 0.99, "{found:?}");
    }

    #[test]
    fn a_step_is_found_though_no_trend_fits_it() {
        let found = of(|x, _| f64::from(x[1] > 0.4 && x[2] < 0.9)).unwrap();
        assert!(found.shares[1] > 0.7 && found.shares[2] > found.floor, "{found:?}");
    }

    #[test]
    fn genes_that_act_only_together_matter() {
        let found = of(|x, _| (x[1] - 0.5) * (x[3] - 0.5)).unwrap();
        assert!(found.shares[1] > 0.4 && found.shares[3] > 0.4, "{found:?}");
    }

    #[test]
    fn noise_is_not_explained_and_a_constant_has_no_shares() {
        let found = of(|_, generator| generator.normal()).unwrap();
        assert!(
            found.explained < 0.1 && found.shares.iter().all(|own| *own < found.floor),
            "{found:?}"
        );
        assert!(of(|_, _| 3.0).is_none());
    }
}
