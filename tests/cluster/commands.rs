//! The commands, on a folder and on a cluster.

mod folder;
