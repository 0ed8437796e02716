//! Sets an output's owner and permissions from the file it replaces and the inputs it quotes.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::Mode;
use rustix::process::umask;

use super::names::part_name;
use crate::Input;
use crate::descriptor::parent_of;

/// The mode of a file that only its owner may use.
pub const PRIVATE: u32 = 0o600;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;
const SEARCH: u32 = 0o111;

/// Gives a new file the owner and mode of the one that it is to replace.
pub fn take_access(new: &File, old: &Metadata) -> io::Result<()> {
    take_owner(new, old);
    new.set_permissions(old.permissions())
}

fn take_owner(new: &File, old: &Metadata) {
    // Only root may change the owner. Others may only change the group, to one of their own.
    _ = fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())));
}

/// Gives each file in the directory `new` the owner and mode of the same-named file in `old`, or
/// else of the first part file there.
pub fn take_access_of_parts(new: &Path, old: &Path) -> io::Result<()> {
    for entry in fs::read_dir(new)? {
        let entry = entry?;
        let namesake = fs::metadata(old.join(entry.file_name()));
        if let Ok(model) = namesake.or_else(|_| fs::metadata(old.join(part_name(0)))) {
            take_access(&File::open(entry.path())?, &model)?;
        }
    }
    Ok(())
}

/// Makes the private `file`, whose final path is `place`, readable by those who may read all of
/// `inputs`. It grants no more than the replaced file's mode, or else the umask, allows.
pub fn open_to_readers(file: &File, place: &Path, inputs: &[Input]) -> io::Result<()> {
    let old = fs::metadata(place).ok();
    old.iter().for_each(|old| take_owner(file, old));
    let usual = old.map_or_else(mode_of_new_files, |old| old.mode());
    let group = file.metadata()?.gid();
    let home = parent_of(place).canonicalize()?;
    let allowed = inputs.iter().fold(GROUP | OTHERS, |allowed, input| {
        allowed & if allowed == 0 { 0 } else { readers_of(input, group, &home) }
    });
    file.set_permissions(Permissions::from_mode(usual & (allowed | !(GROUP | OTHERS))))
}

fn mode_of_new_files() -> u32 {
    // The umask can only be read by setting it. A file that another thread creates meanwhile is
    // private, which is safe.
    let mask = umask(Mode::from_raw_mode(GROUP | OTHERS));
    umask(mask);
    0o666 & !mask.as_raw_mode()
}

/// Returns the mask of permission classes (`GROUP`, `OTHERS`) whose members may all read `input`,
/// for an output with group `group` in the directory `home`. Returns 0 for a pipe, whose permitted
/// readers are unknown.
fn readers_of(input: &Input, group: u32, home: &Path) -> u32 {
    let Some(snapshot) = input.snapshot() else { return 0 };
    let classes = |file: &Metadata, wanted: u32| {
        let has = |class: u32| file.mode() & wanted & class != 0;
        match (has(GROUP), has(OTHERS)) {
            (true, true) => GROUP | OTHERS,
            (true, false) if file.gid() == group => GROUP,
            _ => 0,
        }
    };
    let path = if input.is_stdin() { Path::new("/dev/stdin") } else { &input.path };
    let Ok(path) = path.canonicalize() else { return 0 };
    // Skip common ancestors: they restrict access to the input and the output equally.
    let directories = path.ancestors().skip(1).take_while(|directory| !home.starts_with(directory));
    directories.fold(classes(snapshot.metadata(), READ), |allowed, directory| {
        allowed & directory.metadata().map_or(0, |directory| classes(&directory, SEARCH))
    })
}
