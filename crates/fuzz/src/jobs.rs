//! Runs a command's job in this process.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use mrtools_cli::Command;
use mrtools_io::Input;
use mrtools_job::InputScope;
use mrtools_record::stats::Counter;
use mrtools_record::{Error, Result};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};

const SETTINGS: [&[u8]; 4] = [b"fuzzed", b"--bad=skip", b"-j1", b"-S16M"];

/// What the command prints. It checks that every line is counted.
pub fn try_run<C: Command>(flags: &[&[u8]], input: &[u8], block_size: usize) -> Result<Vec<u8>> {
    let arguments = SETTINGS.iter().chain(flags).map(|word| OsStr::from_bytes(word));
    let flags = C::try_parse_from(arguments).map_err(|error| Error::new(error.kind()))?;
    let mut job = flags.job()?;
    let stage = flags.stage()?;
    job.setup.resources.block_size = Some(block_size);
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC).expect("there is memory"));
    file.write_all(input).expect("there is memory");
    let inputs = [Input::of_file("input", file)?];
    let printed = Mutex::new(Vec::new());
    let keep = |bytes: &[u8]| {
        printed.lock().extend(bytes);
        Ok(())
    };
    let report = job.setup.run("fuzzed", &[], |context| {
        job.run_on(&*stage, context, &inputs, InputScope::Whole, None, &keep)
    })?;
    let [read, by_outcome @ ..] = Counter::OF_LINES.map(|counter| report.stats.get(counter));
    assert_eq!(read, by_outcome.iter().sum::<u64>());
    Ok(printed.into_inner())
}

/// What the command prints, unless it fails. Neither may depend on where blocks end.
pub fn same_in_any_blocks<C: Command>(flags: &[&[u8]], input: &[u8]) -> Option<Vec<u8>> {
    let [whole, cut] = [4096, 7].map(|size| try_run::<C>(flags, input, size).ok());
    assert_eq!(whole.as_deref().map(<[u8]>::as_bstr), cut.as_deref().map(<[u8]>::as_bstr));
    whole
}
