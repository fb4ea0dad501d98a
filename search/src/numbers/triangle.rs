//! The lower triangle of a square matrix.

use evoherd_shared::genome::vectorise;
use serde::{Deserialize, Serialize};

use super::{add_scaled, dot};

/// It stands for a triangular matrix, or for a symmetric one. Its rows lie end to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Triangle {
    size: usize,
    cells: Vec<f64>,
}

impl Triangle {
    pub(crate) fn zero(size: usize) -> Self {
        Self { size, cells: vec![0.0; size * (size + 1) / 2] }
    }

    pub(crate) fn identity(size: usize) -> Self {
        let mut identity = Self::zero(size);
        identity.add_to_diagonal(1.0);
        identity
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.cells[..])
    }

    /// A row up to and with its cell on the diagonal.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * (row + 1) / 2..][..=row]
    }

    #[inline]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.cells[row * (row + 1) / 2..][..=row]
    }

    pub(crate) fn cells_mut(&mut self) -> &mut [f64] {
        &mut self.cells
    }

    pub(crate) fn add_to_diagonal(&mut self, value: f64) {
        (0..self.size).for_each(|row| self.row_mut(row)[row] += value);
    }

    /// Adds `factor` times the outer product of a vector with itself.
    #[inline(always)]
    pub(crate) fn add_outer(&mut self, factor: f64, vector: &[f64]) {
        for (row, own) in vector.iter().enumerate() {
            add_scaled(self.row_mut(row), factor * own, vector);
        }
    }

    /// Adds several outer products, four in each pass over the cells.
    pub(crate) fn add_outers(&mut self, terms: &[(f64, &[f64])]) {
        let (fours, rest) = terms.as_chunks::<4>();
        for four in fours {
            vectorise(
                #[inline(always)]
                || self.add_four_outers(four),
            );
        }
        rest.iter().for_each(|(factor, vector)| self.add_outer(*factor, vector));
    }

    #[inline(always)]
    fn add_four_outers(&mut self, four: &[(f64, &[f64]); 4]) {
        for row in 0..self.size {
            let factors = four.map(|(factor, vector)| factor * vector[row]);
            let [a, b, c, d] = four.map(|(_, vector)| &vector[..=row]);
            for (at, cell) in self.row_mut(row).iter_mut().enumerate() {
                *cell += (factors[0] * a[at] + factors[1] * b[at])
                    + (factors[2] * c[at] + factors[3] * d[at]);
            }
        }
    }

    /// The Cholesky factor of a symmetric matrix, if no pivot is at or below `least`.
    #[inline(always)]
    pub(crate) fn factor(mut self, least: f64) -> Option<Self> {
        for row in 0..self.size {
            let (above, own) = self.cells.split_at_mut(row * (row + 1) / 2);
            for column in 0..row {
                let other = &above[column * (column + 1) / 2..][..=column];
                own[column] = (own[column] - dot(&other[..column], own)) / other[column];
            }
            let pivot = own[row] - dot(&own[..row], own);
            own[row] = (pivot > least && pivot.is_finite()).then(|| pivot.sqrt())?;
        }
        Some(self)
    }

    /// Replaces a vector by the matrix times it.
    #[inline]
    pub(crate) fn apply(&self, vector: &mut [f64]) {
        for row in (0..self.size).rev() {
            vector[row] = dot(self.row(row), vector);
        }
    }

    /// The same for four vectors at once, which lie side by side.
    #[inline]
    pub(crate) fn apply_to_four(&self, vectors: &mut [[f64; 4]]) {
        const ROWS: usize = 6;
        vectorise(
            #[inline(always)]
            || {
                let odd = self.size % ROWS;
                for first in (odd..self.size).step_by(ROWS).rev() {
                    self.apply_rows::<ROWS>(first, vectors);
                }
                for row in (0..odd).rev() {
                    self.apply_rows::<1>(row, vectors);
                }
            },
        );
    }

    /// Each row adds up in its own order, but several go side by side, so that no addition waits.
    #[inline(always)]
    fn apply_rows<const ROWS: usize>(&self, first: usize, vectors: &mut [[f64; 4]]) {
        let common: [_; ROWS] = std::array::from_fn(|row| &self.row(first + row)[..first]);
        let mut sums = [[0.0; 4]; ROWS];
        for (column, four) in vectors[..first].iter().enumerate() {
            for row in 0..ROWS {
                add_scaled_four(&mut sums[row], common[row][column], four);
            }
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            for (cell, four) in self.row(first + row).iter().zip(&*vectors).skip(first) {
                add_scaled_four(sums, *cell, four);
            }
        }
        vectors[first..][..ROWS].copy_from_slice(&sums);
    }

    pub(crate) fn apply_transposed(&self, vector: &mut [f64]) {
        for row in 0..self.size {
            let own = std::mem::take(&mut vector[row]);
            add_scaled(vector, own, self.row(row));
        }
    }

    /// Undoes [`Triangle::apply`].
    #[inline]
    pub(crate) fn solve(&self, vector: &mut [f64]) {
        for row in 0..self.size {
            let cells = self.row(row);
            vector[row] = (vector[row] - dot(&cells[..row], vector)) / cells[row];
        }
    }

    pub(crate) fn solve_transposed(&self, vector: &mut [f64]) {
        for row in (0..self.size).rev() {
            let cells = self.row(row);
            let own = vector[row] / cells[row];
            vector[row] = own;
            add_scaled(vector, -own, &cells[..row]);
        }
    }

    /// Solves the equations of the symmetric matrix whose factor this is.
    pub(crate) fn solve_both(&self, vector: &mut [f64]) {
        self.solve(vector);
        self.solve_transposed(vector);
    }

    /// Replaces itself by itself times another triangular matrix.
    pub(crate) fn multiply_by(&mut self, other: &Self) {
        for row in 0..self.size {
            let cells = self.row_mut(row);
            for column in 0..=row {
                let own = std::mem::take(&mut cells[column]);
                add_scaled(cells, own, other.row(column));
            }
        }
    }
}

#[inline(always)]
fn add_scaled_four(sums: &mut [f64; 4], factor: f64, four: &[f64; 4]) {
    for lane in 0..4 {
        sums[lane] += factor * four[lane];
    }
}

#[cfg(test)]
mod tests {
    use evoherd_shared::random::Generator;

    use super::*;

    fn normals(count: usize, generator: &mut Generator) -> Vec<f64> {
        (0..count).map(|_| generator.normal()).collect()
    }

    #[test]
    fn a_factor_solves_its_matrix_and_products_compose() {
        let generator = &mut Generator::new(1);
        let (mut matrix, vector) = (Triangle::zero(7), normals(7, generator));
        let mut product = vec![0.0; 7];
        for _ in 0..12 {
            let part = normals(7, generator);
            matrix.add_outer(1.0, &part);
            add_scaled(&mut product, dot(&part, &vector), &part);
        }
        let is_near = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-9);
        let factor = matrix.factor(0.0).unwrap();
        let mut again = vector.clone();
        factor.apply_transposed(&mut again);
        factor.apply(&mut again);
        assert!(is_near(&again, &product));
        factor.solve_both(&mut product);
        assert!(is_near(&product, &vector));

        let (mut square, mut once, mut twice) = (factor.clone(), vector.clone(), vector);
        square.multiply_by(&factor);
        square.apply(&mut once);
        (0..2).for_each(|_| factor.apply(&mut twice));
        assert!(is_near(&once, &twice));
        assert!(Triangle::zero(2).factor(0.0).is_none());
    }
}
