//! MAP-Elites: each child is bred from the elites of the archive.
//!
//! After Mouret and Clune, 2015. It breeds in the mix of ways that has been gaining, as Cully's
//! multi-emitter form does, 2021.

mod breeder;
mod driver;
mod steady;

use std::sync::Arc;

use evoherd_shared::method::{Aim, MethodId, Request, Settled};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::SettingError;

use crate::strategy::saving::{decode, encode, part};
use crate::strategy::settings::batch_size;
use crate::variation::Variation;
use crate::{Archive, Method, Parts, Setup};
pub(crate) use breeder::{Breeder, any_elite};
pub(crate) use driver::{Explorer, FIRST_OWN_PART, Told, prepare};

const NAME: &str = "map-elites";
pub(crate) const METHOD: Method = Method {
    id: MethodId { settle: Some(settle), aims: &[Aim::Archive], ..MethodId::new(NAME, 1) },
    prepare: prepare::<MapElites>,
    prepare_steady: Some(crate::steady::prepare::<steady::SteadyElites>),
};

#[derive(Clone)]
struct MapElites(Breeder);

pub(crate) fn settle(request: &Request<'_>) -> Result<Settled, SettingError> {
    let usual = (request.budget / 1000).clamp(4, 100) as usize;
    let usual = usual.max(batch_size(request.problem, request.budget).unwrap_or(1));
    let population = request.population.unwrap_or(usual as u32);
    Ok(Settled { kind: NAME, population, settings: Default::default() })
}

impl Explorer for MapElites {
    type Rules = (Arc<Setup>, Variation);

    fn rules(setup: &Arc<Setup>) -> Result<Self::Rules, String> {
        Ok((setup.clone(), Variation::new(setup)?))
    }

    fn new((_, variation): &Self::Rules) -> Self {
        Self(Breeder::new(variation))
    }

    fn propose(
        &mut self,
        (setup, variation): &Self::Rules,
        archive: &Archive,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    ) {
        self.0.propose((setup, variation), archive, (setup.population(), genomes), generator);
    }

    fn learn(&mut self, _: &Self::Rules, told: Told<'_>) {
        self.0.learn(told);
    }

    fn save(&mut self, changed: &mut Parts) {
        changed.insert(FIRST_OWN_PART, encode(&self.0));
    }

    fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        self.0 = decode(part(parts, FIRST_OWN_PART)?)?;
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}
