//! A smooth fit with few terms, chosen one at a time. A search leaves most of the space all but
//! empty, and a trend carries on into those parts, where a forest goes flat.

use std::cmp::Reverse;

use super::forest::mean;

/// A column with no more values than this gets a term for each.
const FEW_VALUES: usize = 12;
const MOST_CHOICES: usize = 64;
const MOST_PAIRED_COLUMNS: usize = 32;
const MOST_TERMS: usize = 128;
/// The terms that are tried in all steps together, which bounds the time.
const MOST_TRIALS: usize = 20_000;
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
    /// A column holds shares from 0 to 1, or the places of a choice's values.
    pub(super) fn fit(rows: &[Vec<f64>], values: &[f64]) -> Self {
        // Where few rows are far apart, a rich choice of terms fits them by chance before the right ones.
        let all = terms(rows);
        let is_plain = |term: &Term| matches!(term, Term::Power { .. } | Term::Equals { .. });
        let plain = Vec::from_iter(all.iter().copied().filter(is_plain));
        let [plain, rich] = [plain, all].map(|terms| Self::choose(&terms, rows, values));
        if plain.0 <= rich.0 { plain.1 } else { rich.1 }
    }

    /// It also gives the sum of its squared errors, with a charge for each term.
    fn choose(terms: &[Term], rows: &[Vec<f64>], values: &[f64]) -> (f64, Self) {
        let mut candidates = Vec::from_iter(terms.iter().map(|own| own.over(rows)));
        let (count, level) = (rows.len() as f64, mean(values.iter().copied()));
        let mut fit = Fit {
            residuals: values.iter().map(|value| value - level).collect(),
            leverages: vec![1.0 / count; rows.len()],
        };
        let (mut chosen, mut errors) = (Vec::new(), Vec::from_iter(fit.errors()));
        let (mut least, mut kept) = (dot(&errors, &errors), 0);
        let exact = least * NEGLIGIBLE;
        // The best of many useless terms gains about half as much as each term is charged.
        let charge = (4.0 * (candidates.len() as f64).ln() / count).exp();
        // Some terms pay only together, so it goes on past a step that gains little.
        for step in 1..=MOST_TERMS.min(MOST_TRIALS / candidates.len()).min(rows.len() / 2) {
            let tried = candidates.iter().enumerate();
            let tried = tried.filter_map(|(place, own)| Some((place, fit.gain(own)?)));
            let Some((place, _)) = tried.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let best = candidates.swap_remove(place);
            let square = dot(&best.rest, &best.rest);
            candidates.iter_mut().for_each(|own| own.take_away(&best.rest, square));
            chosen.push((fit.add(&best), best));
            let error = fit.errors().map(|own| own * own).sum::<f64>();
            let charged = error * charge.powi(step as i32);
            if charged < least {
                (least, kept, errors) = (charged, step, fit.errors().collect());
            }
            if error < exact {
                break;
            }
        }
        chosen.truncate(kept);
        let mut trend = Self { level, terms: Vec::new(), errors };
        // The weights so far are those of the rests, which hold parts of the earlier terms.
        while let Some((weight, last)) = chosen.pop() {
            chosen.iter_mut().zip(&last.taken).for_each(|(own, part)| own.0 -= weight * part);
            trend.level -= weight * last.centre;
            trend.terms.push((last.term, weight));
        }
        (least, trend)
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
        let is_choice = values.last().is_some_and(|highest| *highest > 1.0);
        let mut values = Vec::from_iter(values.chunk_by(|a, b| a == b));
        values.sort_by_key(|same| Reverse(same.len()));
        terms.push(Term::Power { column, exponent: 1 });
        if values.len() > FEW_VALUES && !is_choice {
            terms.push(Term::Power { column, exponent: 2 });
            terms.extend([0.25, 0.5, 0.75].map(|knot| Term::Hinge { column, knot }));
        } else if values.len() > 2 {
            let commonest = values.iter().take(MOST_CHOICES);
            terms.extend(commonest.map(|same| Term::Equals { column, value: same[0] }));
        }
        if columns <= MOST_PAIRED_COLUMNS {
            terms.extend((0..column).map(|other| Term::Product(column, other)));
        }
    }
    terms
}

impl Term {
    fn at(self, row: &[f64]) -> f64 {
        // A choice's place can be far above 1.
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
    /// `square` is the sum of the squares of `chosen`.
    fn take_away(&mut self, chosen: &[f64], square: f64) {
        let part = dot(&self.rest, chosen) / square;
        self.rest.iter_mut().zip(chosen).for_each(|(own, other)| *own -= part * other);
        self.taken.push(part);
    }
}

impl Fit {
    fn errors(&self) -> impl Iterator<Item = f64> {
        self.residuals.iter().zip(&self.leverages).map(|(own, leverage)| own / (1.0 - leverage))
    }

    /// By how much a term would lower the sum of the squared residuals. There is none for a term that
    /// adds nothing, or that rests on a single row.
    fn gain(&self, Candidate { rest, least, .. }: &Candidate) -> Option<f64> {
        let square = Some(dot(rest, rest)).filter(|square| square > least)?;
        let is_free = |(own, leverage): (&f64, &f64)| own * own < square * (1.0 - leverage - 1e-6);
        let gain = dot(rest, &self.residuals).powi(2) / square;
        rest.iter().zip(&self.leverages).all(is_free).then_some(gain)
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
