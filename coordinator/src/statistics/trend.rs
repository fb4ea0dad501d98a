//! A smooth fit with few terms, chosen one at a time. A search leaves most of the space all but
//! empty, and a trend carries on into those parts, where a forest goes flat.

use super::forest::mean;

/// A column with no more values than this gets a term for each.
const FEW_VALUES: usize = 12;
const MOST_PAIRED_COLUMNS: usize = 32;
const MOST_TERMS: usize = 128;
/// The terms that are tried in all steps together, which bounds the time.
const MOST_TRIALS: usize = 30_000;
/// A part of a sum of squares that is smaller than this is rounding.
const NEGLIGIBLE: f64 = 1e-12;

pub(super) struct Trend {
    level: f64,
    terms: Vec<(Term, f64)>,
    /// For each row, its value less what a fit to all other rows would give.
    pub(super) errors: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Term {
    Power { column: usize, exponent: i32 },
    Hinge { column: usize, knot: f64 },
    Equals { column: usize, value: f64 },
    Product(usize, usize),
}

/// A term's values, less what the chosen terms already give of them.
struct Candidate {
    term: Term,
    rest: Vec<f64>,
    centre: f64,
    /// A rest with a smaller sum of squares than this is only rounding.
    least: f64,
    /// How much of each chosen term's rest was taken away.
    taken: Vec<f64>,
}

struct Fit {
    residuals: Vec<f64>,
    /// How much each row's own value sways the fit there.
    leverages: Vec<f64>,
}

impl Trend {
    pub(super) fn fit(rows: &[Vec<f64>], values: &[f64]) -> Self {
        let mut candidates = Vec::from_iter(terms(rows).into_iter().map(|own| own.over(rows)));
        let (count, level) = (rows.len() as f64, mean(values.iter().copied()));
        let mut fit = Fit {
            residuals: values.iter().map(|value| value - level).collect(),
            leverages: vec![1.0 / count; rows.len()],
        };
        let mut error = fit.errors().map(|own| own * own).sum::<f64>();
        // The best of many useless terms gains about half as much as this asks for.
        let needed = (-4.0 * (candidates.len() as f64).ln() / count).exp();
        let (exact, mut chosen) = (error * NEGLIGIBLE, Vec::new());
        for _ in 0..MOST_TERMS.min(MOST_TRIALS / candidates.len()) {
            let tried = candidates.iter().enumerate();
            let tried = tried.filter_map(|(place, own)| Some((place, fit.error_with(own)?)));
            match tried.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((place, less)) if less < error * needed && error > exact => {
                    let best = candidates.swap_remove(place);
                    candidates.iter_mut().for_each(|own| own.take_away(&best));
                    chosen.push((fit.add(&best), best));
                    error = less;
                }
                _ => break,
            }
        }
        let mut trend = Self { level, terms: Vec::new(), errors: fit.errors().collect() };
        // The weights so far are those of the rests, which hold parts of the earlier terms.
        while let Some((weight, last)) = chosen.pop() {
            chosen.iter_mut().zip(&last.taken).for_each(|(own, part)| own.0 -= weight * part);
            trend.level -= weight * last.centre;
            trend.terms.push((last.term, weight));
        }
        trend
    }

    pub(super) fn predict(&self, row: &[f64]) -> f64 {
        self.level + self.terms.iter().map(|(term, weight)| weight * term.at(row)).sum::<f64>()
    }
}

fn terms(rows: &[Vec<f64>]) -> Vec<Term> {
    let (columns, mut terms) = (rows[0].len(), Vec::new());
    for column in 0..columns {
        let mut values = Vec::from_iter(rows.iter().map(|row| row[column]));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        terms.push(Term::Power { column, exponent: 1 });
        if values.len() > FEW_VALUES {
            terms.push(Term::Power { column, exponent: 2 });
            terms.extend([0.25, 0.5, 0.75].map(|knot| Term::Hinge { column, knot }));
        } else if values.len() > 2 {
            terms.extend(values.into_iter().map(|value| Term::Equals { column, value }));
        }
        if columns <= MOST_PAIRED_COLUMNS {
            terms.extend((0..column).map(|other| Term::Product(column, other)));
        }
    }
    terms
}

impl Term {
    fn at(self, row: &[f64]) -> f64 {
        // A choice is given by its place, which can be above 1.
        let centred = |column: usize| row[column].min(1.0) - 0.5;
        match self {
            Self::Power { column, exponent } => centred(column).powi(exponent),
            Self::Hinge { column, knot } => (row[column].min(1.0) - knot).abs(),
            Self::Equals { column, value } => f64::from(row[column] == value),
            Self::Product(one, other) => centred(one) * centred(other),
        }
    }

    fn over(self, rows: &[Vec<f64>]) -> Candidate {
        let mut rest = Vec::from_iter(rows.iter().map(|row| self.at(row)));
        let (centre, least) = (mean(rest.iter().copied()), dot(&rest, &rest) * NEGLIGIBLE);
        rest.iter_mut().for_each(|own| *own -= centre);
        Candidate { term: self, rest, centre, least, taken: Vec::new() }
    }
}

impl Candidate {
    fn take_away(&mut self, chosen: &Self) {
        let part = dot(&self.rest, &chosen.rest) / dot(&chosen.rest, &chosen.rest);
        self.rest.iter_mut().zip(&chosen.rest).for_each(|(own, other)| *own -= part * other);
        self.taken.push(part);
    }
}

impl Fit {
    fn errors(&self) -> impl Iterator<Item = f64> {
        self.residuals.iter().zip(&self.leverages).map(|(own, leverage)| own / (1.0 - leverage))
    }

    /// The sum of the squared errors with one more term. There is none for a term that adds nothing,
    /// or that rests on a single row.
    fn error_with(&self, candidate: &Candidate) -> Option<f64> {
        let rest = &candidate.rest;
        let square = Some(dot(rest, rest)).filter(|square| *square > candidate.least)?;
        let (weight, mut sum) = (dot(rest, &self.residuals) / square, 0.0);
        for ((own, residual), leverage) in rest.iter().zip(&self.residuals).zip(&self.leverages) {
            let free = Some(1.0 - leverage - own * own / square).filter(|free| *free > 1e-6)?;
            sum += ((residual - weight * own) / free).powi(2);
        }
        Some(sum)
    }

    /// It returns the weight of the term's rest.
    fn add(&mut self, Candidate { rest, .. }: &Candidate) -> f64 {
        let square = dot(rest, rest);
        let weight = dot(rest, &self.residuals) / square;
        for (row, own) in rest.iter().enumerate() {
            self.residuals[row] -= weight * own;
            self.leverages[row] += own * own / square;
        }
        weight
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}
