//! The coordinator: it owns the populations, breeds them, and has workers score them.

pub mod evolution;
