//! What a user implements to have their own simulation scored.

use crate::genome::Genome;

/// The experiment's `params` table, as typed.
pub type Params = serde_json::Value;

/// Why a genome could not be scored. Any error or string converts into it with `?` or `.into()`.
pub type EvaluationError = Box<dyn std::error::Error + Send + Sync>;

/// A simulation that a worker offers by name, for experiments with `kind = "custom"`.
///
/// The score must depend only on the genome, the seed and the params. Every slot of a worker calls
/// the same evaluator from its own thread. An error, a panic or a fitness that is not finite fails
/// that genome alone.
pub trait Evaluator: Send + Sync + 'static {
    /// Scores one genome. `seed` is below 2³¹, and is 0 unless the problem is noisy.
    fn evaluate(
        &self,
        genome: &Genome<'_>,
        seed: u64,
        params: &Params,
    ) -> Result<Score, EvaluationError>;
}

/// How well one genome did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    fitness: f64,
    solved: bool,
}

impl Score {
    /// A score with one objective, which does not solve the problem.
    #[inline]
    pub fn new(fitness: f64) -> Self {
        Self { fitness, solved: false }
    }

    /// Says whether the genome solves the problem.
    #[inline]
    #[must_use]
    pub fn solved(self, solved: bool) -> Self {
        Self { solved, ..self }
    }

    /// The first objective.
    #[inline]
    pub fn fitness(&self) -> f64 {
        self.fitness
    }

    /// Every objective. Today there is one.
    pub fn objectives(&self) -> &[f64] {
        std::slice::from_ref(&self.fitness)
    }

    /// Whether the genome solves the problem.
    #[inline]
    pub fn is_solved(&self) -> bool {
        self.solved
    }
}
