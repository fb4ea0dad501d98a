//! The memory of all experiments' runs and problems, and who is waiting for it.

use std::collections::VecDeque;

use crate::engine::Limits;

/// What memory is for. Each use has a pool of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Use {
    SmallRun,
    LargeRun,
    Problem,
}

pub(super) struct Memory {
    pools: [Pool; 3],
    large_run: usize,
}

struct Pool {
    limit: usize,
    used: usize,
    /// The experiments that can do nothing without it, in the order that they came. Only the first
    /// may take any, so that a large need is not passed over for ever.
    line: VecDeque<u64>,
}

impl Use {
    const ALL: [Self; 3] = [Self::SmallRun, Self::LargeRun, Self::Problem];
}

impl Memory {
    pub(super) fn new(limits: &Limits) -> Self {
        let pools = [limits.small_pool, limits.large_pool, limits.problem_pool].map(|limit| Pool {
            limit,
            used: 0,
            line: VecDeque::new(),
        });
        Self { pools, large_run: limits.large_run }
    }

    pub(super) fn use_of_run(&self, bytes: usize) -> Use {
        if bytes > self.large_run { Use::LargeRun } else { Use::SmallRun }
    }

    /// Takes memory for an experiment, if it is its turn and there is room. An empty pool has room
    /// for anything.
    pub(super) fn try_take(&mut self, id: u64, purpose: Use, bytes: usize) -> bool {
        let pool = &mut self.pools[purpose as usize];
        let fits = pool.used == 0 || pool.used + bytes <= pool.limit;
        let may_take = fits && pool.line.front().is_none_or(|first| *first == id);
        if may_take {
            pool.used += bytes;
        }
        may_take
    }

    /// Counts memory that is in use already, whether or not there is room.
    pub(super) fn take(&mut self, purpose: Use, bytes: usize) {
        self.pools[purpose as usize].used += bytes;
    }

    pub(super) fn release(&mut self, purpose: Use, bytes: usize) {
        let used = &mut self.pools[purpose as usize].used;
        *used = used.checked_sub(bytes).expect("more memory was released than taken");
    }

    /// Keeps or gives the experiment its place in these lines, and takes it out of the others.
    pub(super) fn stand_in_line(&mut self, id: u64, wanted: &[Use]) {
        for (purpose, pool) in Use::ALL.iter().zip(&mut self.pools) {
            if !wanted.contains(purpose) {
                pool.line.retain(|waiting| *waiting != id);
            } else if !pool.line.contains(&id) {
                pool.line.push_back(id);
            }
        }
    }

    pub(super) fn is_in_line(&self, id: u64) -> bool {
        self.pools.iter().any(|pool| pool.line.contains(&id))
    }

    pub(super) fn first_in_lines(&self) -> impl Iterator<Item = u64> {
        self.pools.iter().filter_map(|pool| pool.line.front().copied())
    }

    /// The bytes that are taken for each [`Use`].
    #[cfg(test)]
    pub(super) fn used(&self) -> [usize; 3] {
        self.pools.each_ref().map(|pool| pool.used)
    }
}
