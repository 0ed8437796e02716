//! Link settings for glibc, which make the commands start sooner and take less space.

use std::path::Path;
use std::{env, fs, io};

/// A linker script that leaves out the unwind tables, which are 8% of a command. A panic aborts
/// without a backtrace, so only a debugger or a profiler would read them.
const WITHOUT_UNWIND_TABLES: &str = "SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    if !setting("TARGET").ends_with("-linux-gnu") {
        return Ok(());
    }
    // Loading GCC's unwinder as a library takes a tenth of a small job's time.
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");

    // Custom flags may choose a linker, such as mold or gold, that cannot read the script.
    let is_customized = ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER"].map(setting) != ["", ""];
    if setting("PROFILE") == "release" && setting("DEBUG") == "false" && !is_customized {
        let script = Path::new(&setting("OUT_DIR")).join("without-unwind-tables.ld");
        fs::write(&script, WITHOUT_UNWIND_TABLES)?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}
