//! A random forest for regression. It is seeded, so a page shows the same figures each time.

use evoherd_shared::random::Generator;

const TREES: usize = 25;
/// A split looks at no more of the columns than this.
const COLUMNS_IN_SPLIT: usize = 12;
const SMALLEST_LEAF: usize = 2;
/// A few wild values could otherwise make a tree as deep as its rows are many.
const DEEPEST: u32 = 16;

pub(super) struct Forest {
    trees: Vec<Node>,
    /// The mean squared error, of each row by the trees that have not seen it.
    pub(super) error: f64,
}

enum Node {
    Leaf(f64),
    Split { column: usize, threshold: f64, sides: Box<[Node; 2]> },
}

#[derive(Clone, Copy)]
struct Data<'a> {
    rows: &'a [Vec<f64>],
    /// For each column, each row's rank. Sorting by these is most of the work.
    ranks: &'a [Vec<u32>],
    values: &'a [f64],
}

impl Forest {
    pub(super) fn fit(rows: &[Vec<f64>], values: &[f64], generator: &mut Generator) -> Self {
        let (mut trees, mut guesses) = (Vec::new(), vec![Vec::new(); rows.len()]);
        let ranks = Vec::from_iter((0..rows[0].len()).map(|column| whole_ranks(rows, column)));
        for _ in 0..TREES {
            let mut drawn = Vec::from_iter(rows.iter().map(|_| generator.below(rows.len())));
            let tree = Data { rows, ranks: &ranks, values }.grow(&mut drawn, DEEPEST, generator);
            drawn.sort_unstable();
            for row in (0..rows.len()).filter(|row| drawn.binary_search(row).is_err()) {
                guesses[row].push(tree.predict(&rows[row]));
            }
            trees.push(tree);
        }
        let tested = values.iter().zip(&guesses).filter(|(_, own)| !own.is_empty());
        let error = mean(tested.map(|(value, own)| (value - mean(own.iter().copied())).powi(2)));
        Self { trees, error }
    }

    pub(super) fn predict(&self, row: &[f64]) -> f64 {
        mean(self.trees.iter().map(|tree| tree.predict(row)))
    }
}

impl Node {
    fn predict(&self, row: &[f64]) -> f64 {
        let mut node = self;
        loop {
            match node {
                Self::Leaf(value) => return *value,
                Self::Split { column, threshold, sides } => {
                    node = &sides[usize::from(row[*column] > *threshold)];
                }
            }
        }
    }
}

impl Data<'_> {
    fn grow(self, members: &mut [usize], depth: u32, generator: &mut Generator) -> Node {
        let mut columns = Vec::from_iter(0..self.rows[0].len());
        generator.shuffle(&mut columns);
        columns.truncate(if depth > 0 { COLUMNS_IN_SPLIT } else { 0 });
        let splits =
            columns.into_iter().filter_map(|own| Some((own, self.best_cut(members, own)?)));
        let Some((column, (_, cut))) = splits.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else {
            return Node::Leaf(mean(members.iter().map(|member| self.values[*member])));
        };
        self.sort(members, column);
        // Where the samples leave a gap, the trees together make a slope of it.
        let [low, high] = [cut - 1, cut].map(|place| self.rows[members[place]][column]);
        let threshold = low + (high - low) * generator.unit();
        let (below, above) = members.split_at_mut(cut);
        let sides = Box::new([below, above].map(|side| self.grow(side, depth - 1, generator)));
        Node::Split { column, threshold, sides }
    }

    /// By how much the best cut in a column lowers the squared error, and how many lie below it.
    fn best_cut(self, members: &mut [usize], column: usize) -> Option<(f64, usize)> {
        self.sort(members, column);
        let ranks = &self.ranks[column];
        let centre = mean(members.iter().map(|member| self.values[*member]));
        let (count, mut below, mut best) = (members.len(), 0.0, None);
        for cut in 1..count {
            below += self.values[members[cut - 1]] - centre;
            let gain = below * below * count as f64 / (cut * (count - cut)) as f64;
            if cut.min(count - cut) >= SMALLEST_LEAF
                && ranks[members[cut - 1]] < ranks[members[cut]]
                && gain > best.map_or(0.0, |(most, _)| most)
            {
                best = Some((gain, cut));
            }
        }
        best
    }

    fn sort(self, members: &mut [usize], column: usize) {
        let ranks = &self.ranks[column];
        members.sort_unstable_by_key(|member| ranks[*member]);
    }
}

/// Equal values may share half a rank, so the ranks are doubled.
fn whole_ranks(rows: &[Vec<f64>], column: usize) -> Vec<u32> {
    let values = Vec::from_iter(rows.iter().map(|row| row[column]));
    super::ranks(&values).into_iter().map(|rank| (2.0 * rank) as u32).collect()
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
