//! The cluster as users meet it: in this process through the library, and as real processes.

mod access;
mod asynchronous;
mod blame;
mod commands;
mod compare;
mod damage;
#[cfg(feature = "dashboard")]
mod dashboard;
#[cfg(feature = "dashboard")]
mod dashboard_fronts;
mod durability;
mod faults;
mod fixture;
mod folder;
mod fronts;
mod imitation;
mod inputs;
mod library;
mod limits;
mod links;
mod measures;
#[cfg(target_os = "linux")]
mod memory;
mod methods;
mod migration;
mod objectives;
mod operators;
mod peers;
mod racer;
mod simulators;
mod stage;
mod stopping;
mod studies;
mod support;
mod uneven;
mod values;
mod whole_answers;
