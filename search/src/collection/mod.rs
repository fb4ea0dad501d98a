//! What a run collects from all that it sees, whatever its method: the best few, a front or an archive.

mod archive;
mod pool;
mod shortlist;
mod solutions;

use evoherd_shared::algorithm::Algorithm;
use evoherd_shared::problems::Problem;

pub use archive::{Archive, Coverage, Placing};
pub(crate) use pool::Pool;
pub(crate) use shortlist::Shortlist;
pub use solutions::Solutions;

use crate::Parts;

/// A collection's parts are numbered from here on, and its method's below.
pub(crate) const FIRST_PART: u32 = 1 << 31;

#[derive(Clone)]
pub(crate) enum Collection {
    Best(Shortlist),
    Front(Box<Pool>),
    Archive(Box<Archive>),
}

/// What the quality of a front or an archive is worked out from, once the reference is known.
#[derive(Clone, Debug, PartialEq)]
pub enum Spread {
    /// The objectives of one feasible solution after another.
    Front(Vec<f64>),
    Archive(Coverage),
}

impl Collection {
    pub(crate) fn new(algorithm: &Algorithm, problem: &dyn Problem) -> Self {
        if problem.declared().has_front() {
            Self::Front(Pool::new(algorithm, problem).into())
        } else if let Some(axes) = algorithm.axes(problem.declared()) {
            Self::Archive(Archive::new(axes, problem).into())
        } else {
            Self::Best(Shortlist::new(algorithm, problem))
        }
    }

    pub(crate) fn archive(&self) -> Option<&Archive> {
        if let Self::Archive(archive) = self { Some(archive) } else { None }
    }

    /// About how much memory it may come to take.
    #[inline]
    pub(crate) fn most_bytes(&self) -> usize {
        match self {
            Self::Best(shortlist) => shortlist.most_bytes(),
            Self::Front(pool) => pool.most_bytes(),
            Self::Archive(archive) => archive.most_bytes(),
        }
    }

    /// Adds the parts that have changed. A shortlist is small, and is saved whole as its solutions.
    pub(crate) fn save(&mut self, changed: &mut Parts) {
        match self {
            Self::Best(_) => {}
            Self::Front(pool) => pool.save(changed),
            Self::Archive(archive) => archive.save(changed),
        }
    }
}

impl Spread {
    /// The memory that it points to.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Front(objectives) => size_of_val(&objectives[..]),
            Self::Archive(coverage) => size_of_val(&coverage.mean_merits[..]),
        }
    }
}
