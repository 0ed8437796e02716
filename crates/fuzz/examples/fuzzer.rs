//! Fuzzes the target that the variable `FUZZ_TARGET` names. `make fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use mrtools_fuzz::{FuzzTarget, TARGETS};

static CHOSEN: LazyLock<FuzzTarget> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target");
    TARGETS.iter().find(|(known, _)| *known == name).expect("there is such a target").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    CHOSEN(data);
});
