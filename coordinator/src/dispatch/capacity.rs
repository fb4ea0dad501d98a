//! How many slots there are for each kind of work.

use std::collections::BTreeMap;

use evoherd_shared::experiment::{Features, Need, Requirement};

/// What a worker says that it can score.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Offer {
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) features: Features,
}

/// The slots of the workers that are not leaving.
#[derive(Default)]
pub(crate) struct Capacity(BTreeMap<Requirement, BTreeMap<Features, usize>>);

impl Offer {
    pub(super) fn meets(&self, need: &Need) -> bool {
        self.requirements.contains(&need.requirement) && self.features.is_superset(&need.features)
    }
}

impl Capacity {
    pub(crate) fn slots(&self, need: &Need) -> usize {
        let offered = self.0.get(&need.requirement).into_iter().flatten();
        let able = offered.filter(|(features, _)| features.is_superset(&need.features));
        able.map(|(_, slots)| slots).sum()
    }

    pub(super) fn add(&mut self, offer: &Offer, slots: usize) {
        for requirement in &offer.requirements {
            let by_features = self.0.entry(requirement.clone()).or_default();
            *by_features.entry(offer.features.clone()).or_default() += slots;
        }
    }

    pub(super) fn remove(&mut self, offer: &Offer, slots: usize) {
        for requirement in &offer.requirements {
            let by_features = self.0.get_mut(requirement).expect("the offer was added");
            *by_features.get_mut(&offer.features).expect("the offer was added") -= slots;
            by_features.retain(|_, slots| *slots > 0);
            if by_features.is_empty() {
                self.0.remove(requirement);
            }
        }
    }
}
