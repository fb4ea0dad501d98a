//! Wakes the engine between ticks.

use std::time::Instant;

use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::Input;

pub(super) struct Alarm {
    runtime: Handle,
    inputs: mpsc::Sender<Input>,
    set_for: Option<Instant>,
}

impl Alarm {
    /// It must be made within a runtime, whose timers it uses.
    pub(super) fn new(inputs: mpsc::Sender<Input>) -> Self {
        Self { runtime: Handle::current(), inputs, set_for: None }
    }

    /// Does nothing if it is to ring by then already.
    pub(super) fn set(&mut self, at: Instant) {
        if self.set_for.is_some_and(|set_for| set_for <= at && set_for > Instant::now()) {
            return;
        }
        self.set_for = Some(at);
        let inputs = self.inputs.clone();
        self.runtime.spawn(async move {
            tokio::time::sleep_until(at.into()).await;
            // If the queue is full, the engine is awake already.
            let _ = inputs.try_send(Input::Call(Box::new(|_| {})));
        });
    }
}
