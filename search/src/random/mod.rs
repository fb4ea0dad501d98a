//! Random search, the baseline: every generation is drawn afresh.

use std::sync::Arc;

use evoherd_shared::method::{Aim, MethodId};
use serde::{Deserialize, Serialize};

use crate::steady::{self, Arrivals, Order, Steady};
use crate::{Brood, Method, Round, Search, Setup};

pub(crate) const METHOD: Method = Method {
    id: MethodId { aims: Aim::ALL, ..MethodId::new("random", 1) },
    prepare: |setup| Ok(Box::new(move |_| Box::new(RandomSearch(setup.clone())))),
    prepare_steady: Some(steady::prepare::<Drawing>),
};

struct RandomSearch(Arc<Setup>);

impl Search for RandomSearch {
    fn next_size(&self) -> usize {
        self.0.population()
    }

    fn ask(&self, round: Round<'_>, mut brood: Brood<'_>) {
        if round.number == 0 {
            brood.draw_first(&self.0, round.generator);
        } else {
            brood.draw(&self.0, round.generator);
        }
    }

    fn fork(&self) -> Option<Box<dyn Search>> {
        Some(Box::new(Self(self.0.clone())))
    }
}

/// It never breeds, so its run draws every genome.
#[derive(Serialize, Deserialize)]
struct Drawing;

impl Steady for Drawing {
    type Rules = ();
    type Tag = ();

    fn rules(_: &Arc<Setup>) -> Result<(), String> {
        Ok(())
    }

    fn new((): &()) -> Self {
        Self
    }

    fn breed(&mut self, (): &(), _: Order<'_>) -> Vec<()> {
        Vec::new()
    }

    fn absorb(&mut self, (): &(), _: Arrivals<'_>, _: Vec<()>) {}

    fn bytes(&self) -> usize {
        0
    }
}
