//! A TCP relay on loopback that is slow, or that spoils what it passes on.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

pub(super) struct Relay {
    pub(super) url: String,
    connections: Arc<AtomicUsize>,
}

#[derive(Clone, Copy)]
enum Effect {
    BitsPerSecond(f64),
    Replace(&'static [u8], &'static [u8]),
}

impl Relay {
    /// Each direction of each connection has this rate, behind the system's deep buffers.
    pub(super) fn slow(url: &str, megabits: f64) -> Self {
        Self::start(url, Effect::BitsPerSecond(megabits * 1e6))
    }

    /// Replaces a word with another of the same length.
    pub(super) fn replacing(url: &str, old: &'static str, new: &'static str) -> Self {
        Self::start(url, Effect::Replace(old.as_bytes(), new.as_bytes()))
    }

    pub(super) fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    fn start(url: &str, effect: Effect) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (upstream, connections) = (url.replace("http://", ""), Arc::<AtomicUsize>::default());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let counted = connections.clone();
        spawn(move || -> io::Result<()> {
            loop {
                let (near, far) = (listener.accept()?.0, TcpStream::connect(&upstream)?);
                counted.fetch_add(1, Ordering::Relaxed);
                for (from, to) in [(near.try_clone()?, far.try_clone()?), (far, near)] {
                    spawn(move || {
                        let _ = pass(&from, &to, effect);
                        to.shutdown(Shutdown::Both)
                    });
                }
            }
        });
        Self { url, connections }
    }
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, effect: Effect) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (mut buffer, mut due) = ([0; 8192], Instant::now());
    while let length @ 1.. = from.read(&mut buffer)? {
        let bytes = &mut buffer[..length];
        match effect {
            Effect::BitsPerSecond(rate) => {
                // It makes up for a sleep that ran over, but saves nothing up while it is idle.
                due = due.max(Instant::now() - Duration::from_millis(50));
                due += Duration::from_secs_f64(8.0 * length as f64 / rate);
                sleep(due.saturating_duration_since(Instant::now()));
            }
            Effect::Replace(old, new) => {
                if let Some(start) = bytes.windows(old.len()).position(|word| word == old) {
                    bytes[start..][..new.len()].copy_from_slice(new);
                }
            }
        }
        to.write_all(bytes)?;
    }
    Ok(())
}
