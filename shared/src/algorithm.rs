//! The `[algorithm]` table, with every value resolved. The coordinator holds the operators.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::genome::{Gene, Space};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Algorithm {
    pub kind: Kind,
    pub profile: Profile,
    pub population: u32,
    pub seeding: Seeding,
    pub selection: Selection,
    pub tournament_size: u32,
    pub pairing: Pairing,
    pub crossover: Crossover,
    pub crossover_rate: f64,
    /// For `mask` crossover: the bits that the first child takes from the first parent.
    pub mask: Option<String>,
    pub mutation: Mutation,
    /// For each gene if [`Mutation::is_for_each_gene`], and otherwise for each individual.
    pub mutation_rate: f64,
    /// For `gaussian` mutation: the standard deviation, as a share of the gene's range.
    pub mutation_scale: f64,
    /// Selected parents that pass on uncrossed. They may still mutate.
    pub survivors: u32,
    /// The best individuals, which pass on unchanged.
    pub elites: u32,
    /// Known genomes for generation 0.
    pub initial: Vec<Value>,
    pub cache: bool,
}

impl Algorithm {
    /// The defaults for a kind of genome, which a problem's profiles start from.
    pub fn for_space(space: &Space) -> Self {
        let (crossover, mutation) = match space {
            Space::Bits { .. } => (Crossover::Uniform, Mutation::Flip),
            Space::Genes { genes, .. }
                if genes.iter().any(|gene| matches!(gene, Gene::Real { .. })) =>
            {
                (Crossover::Sbx, Mutation::Polynomial)
            }
            Space::Genes { .. } => (Crossover::Uniform, Mutation::Gaussian),
            Space::Permutation { .. } => (Crossover::Order, Mutation::Reverse),
        };
        Self {
            kind: Kind::Ga,
            profile: Profile::Tuned,
            population: 100,
            seeding: Seeding::Uniform,
            selection: Selection::Tournament,
            tournament_size: 3,
            pairing: Pairing::Random,
            crossover,
            crossover_rate: 0.9,
            mask: None,
            mutation,
            mutation_rate: mutation.usual_rate(space),
            mutation_scale: 0.1,
            survivors: 0,
            elites: 1,
            initial: Vec::new(),
            cache: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Ga,
    /// The baseline: every generation is drawn afresh.
    Random,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    Published,
    #[default]
    Tuned,
}

/// How random genomes are drawn, for generation 0, for `reset` and for random search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seeding {
    Uniform,
    /// The grid's own.
    StraightRuns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    Roulette,
    Tournament,
    RandomSalvationist,
    Rank,
    StochasticUniversal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pairing {
    Random,
    LineBreeding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Crossover {
    Mask,
    OnePoint,
    TwoPoint,
    Uniform,
    Blend,
    Sbx,
    Order,
    Pmx,
}

impl Crossover {
    pub const ALL: [Self; 8] = [
        Self::Mask,
        Self::OnePoint,
        Self::TwoPoint,
        Self::Uniform,
        Self::Blend,
        Self::Sbx,
        Self::Order,
        Self::Pmx,
    ];

    pub fn suits(self, space: &Space) -> bool {
        match self {
            Self::Mask => matches!(space, Space::Bits { .. }),
            Self::OnePoint | Self::TwoPoint | Self::Uniform => {
                !matches!(space, Space::Permutation { .. })
            }
            Self::Blend | Self::Sbx => matches!(space, Space::Genes { .. }),
            Self::Order | Self::Pmx => matches!(space, Space::Permutation { .. }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mutation {
    Reset,
    FlipOne,
    Flip,
    Swap,
    Reverse,
    Gaussian,
    Polynomial,
    /// The grid's own.
    Path,
    /// TileTroop's own.
    MoveTroop,
    /// The car's own.
    OneGene,
}

impl Mutation {
    pub const ALL: [Self; 10] = [
        Self::Reset,
        Self::FlipOne,
        Self::Flip,
        Self::Swap,
        Self::Reverse,
        Self::Gaussian,
        Self::Polynomial,
        Self::Path,
        Self::MoveTroop,
        Self::OneGene,
    ];

    /// Whether it works on any problem with these genomes. A problem's own mutation never does.
    pub fn suits(self, space: &Space) -> bool {
        match (self, space) {
            (Self::Reset, _) => true,
            (Self::FlipOne | Self::Flip, _) => matches!(space, Space::Bits { .. }),
            // Values change places, so every place must take the same values.
            (Self::Swap | Self::Reverse, Space::Genes { genes, .. }) => {
                genes.iter().all(|gene| *gene == genes[0])
            }
            (Self::Swap | Self::Reverse, _) => true,
            (Self::Gaussian | Self::Polynomial, _) => matches!(space, Space::Genes { .. }),
            (Self::Path | Self::MoveTroop | Self::OneGene, _) => false,
        }
    }

    pub fn is_for_each_gene(self) -> bool {
        matches!(self, Self::Flip | Self::Gaussian | Self::Polynomial)
    }

    /// The rate when neither the user nor the profile gives one for this mutation.
    pub fn usual_rate(self, space: &Space) -> f64 {
        if self.is_for_each_gene() { (1.0 / space.length() as f64).min(0.5) } else { 0.2 }
    }
}
