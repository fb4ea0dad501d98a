//! The racer: its fast simulation, its paths, its circuits, its settings and its replays.

mod circuits;
mod exact;
mod model;
mod replay;
mod settings;
mod stepper;
mod steward;
mod support;
