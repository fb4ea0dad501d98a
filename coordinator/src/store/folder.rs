//! Where the store lies, and who may read it there.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::statfs::{Statfs, statfs};

use super::{FILE, INDEX_OF_LOG, LOG};

/// Keeps a store that anyone could read to its user, since a token would otherwise guard nothing.
/// One that only a group can read was made so on purpose.
pub(crate) fn make_private(folder: &Path) {
    for file in [FILE, LOG, INDEX_OF_LOG].map(|name| folder.join(name)) {
        let Ok(mode) = file.metadata().map(|own| own.permissions().mode()) else { continue };
        if mode & 0o007 != 0
            && let Err(error) =
                std::fs::set_permissions(&file, Permissions::from_mode(mode & 0o700))
        {
            tracing::warn!("other users can read {} without the token: {error}", file.display());
        }
    }
}

pub(crate) fn warn_of_network(folder: &Path) {
    if let Some(name) = statfs(folder).ok().as_ref().and_then(network_name) {
        tracing::warn!(
            "{} is on {name}, where using it from two machines can damage the store; \
             give --data a folder on a local disk",
            folder.display()
        );
    }
}

#[cfg(target_os = "linux")]
fn network_name(system: &Statfs) -> Option<&'static str> {
    name_of_magic(system.filesystem_type().0 as u32)
}

#[cfg(target_os = "linux")]
fn name_of_magic(magic: u32) -> Option<&'static str> {
    match magic {
        0x6969 => Some("NFS"),
        0x0BD0_0BD0 => Some("Lustre"),
        0x4750_4653 => Some("GPFS"),
        0x00C3_6400 => Some("CephFS"),
        0xFF53_4D42 | 0xFE53_4D42 => Some("SMB"),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn network_name(system: &Statfs) -> Option<&'static str> {
    match system.filesystem_type_name() {
        "nfs" => Some("NFS"),
        "smbfs" => Some("SMB"),
        _ => None,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use nix::sys::statfs::{EXT4_SUPER_MAGIC, NFS_SUPER_MAGIC, TMPFS_MAGIC};

    #[test]
    fn a_network_file_system_is_told_from_a_local_one() {
        let names = [NFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, TMPFS_MAGIC]
            .map(|kind| super::name_of_magic(kind.0 as u32));
        assert_eq!(names, [Some("NFS"), None, None]);
    }
}
