//! The fourth law and the memory promise, under real faults. `make soak` runs these at full size.

mod budget;
mod hostile;
mod inputs;
mod limits;
mod publishing;
mod rotation;
mod signals;
mod surroundings;
mod writes;

use itertools::Itertools;

use crate::shell::Shell;

/// `quick`, unless the variable `SOAK` is set.
fn size<T>(quick: T, soak: T) -> T {
    if std::env::var_os("SOAK").is_some() { soak } else { quick }
}

/// A job for each way of working. Each reads `in`, whose keys are in order, and writes the file `out`.
const FILE_JOBS: [&str; 12] = [
    "mr-split in -o out",
    "mr-split --lines 9000 --exec 'tr 1 2' in -o out",
    "mr-map --tsv -e '$2, $1' --bad-file bad in -o out",
    "mr-combine median in -o out",
    "mr-sort -k 2n -S 256K in -o out",
    "mr-sort -m in in -o out",
    "mr-reduce -K 0 median:2,distinct:2 -S 256K in -o out",
    "mr-reduce list --sorted --format table -S 256K in -o out",
    "mr-join -K 2 -S 256K in in -o out",
    "mr-run --tsv --reduce count,list --sort-by 2n -S 256K --stats-json stats in -o out",
    "mr-run --tsv --reduce sum --cache cache --split-size 50K --report page in -o out",
    "mr-run --map-exec cat --reduce-exec 'cut -f 2' --maps 3 -R 2 --retries 1 -S 256K in -o out",
];

/// Likewise, but `out` is a directory.
const DIRECTORY_JOBS: [&str; 3] = [
    "mr-split -n 3 --by-key in --overwrite --output-dir out",
    "mr-run --tsv --reduce p99 -R 3 -S 256K in --overwrite --output-dir out",
    "mr-streaming -D mrtools.memory.mb=1 -files in -input in -mapper cat -reducer cat -output out",
];

fn all_jobs() -> impl Iterator<Item = &'static str> {
    FILE_JOBS.into_iter().chain(DIRECTORY_JOBS)
}

fn with_records(count: usize) -> Shell {
    Shell::with((0..count).map(|n| format!("k{:07}\t{}\n", n / 3, n * 7919 % count)).join(""))
}

impl Shell {
    /// Compiles `file_system.c` with this fault. Returns the setting that loads it into a command.
    fn preload(&self, fault: &str) -> String {
        self.ok(&format!(
            "cc -shared -fPIC -D{fault} -o {fault} \"$PROJECT\"/tests/e2e/faults/file_system.c"
        ));
        format!("env LD_PRELOAD=$PWD/{fault}")
    }

    /// Puts an earlier result in the job's way, if it may replace one. Returns [`Shell::result`].
    fn with_earlier_result(&self, job: &str) -> String {
        self.ok("rm -rf out cache");
        if job.contains("-o out") {
            self.write("out", "earlier\n");
        } else if job.contains("--overwrite") {
            self.write("out/part-00000", "earlier\n");
            self.write("out/_SUCCESS", "");
        }
        self.result()
    }

    /// The names and checksums of all that is in `out`.
    fn result(&self) -> String {
        self.ok("[ ! -e out ] || find out -type f -exec cksum {} + | sort").to_string()
    }

    /// Checks that no temporary file and no process of a job is left.
    #[track_caller]
    fn assert_clear(&self, context: &str) {
        let temporaries = "find . -path './tmp/*' -o -name '.?*' -o -name '*.tmp'";
        assert_eq!(self.ok(temporaries), "", "{context}");
        let here = self.path("").canonicalize().unwrap();
        crate::shell::wait_until(&format!("no process is left of {context}"), || {
            let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
            !processes.any(|process| {
                process.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&here))
            })
        });
    }

    /// Checks that the job, run as `script` with `@` for it, fails for `cause` and changes nothing.
    #[track_caller]
    fn fails_whole(&self, job: &str, script: &str, cause: &str) {
        let earlier = self.with_earlier_result(job);
        let script = script.replace('@', job);
        let output = self.assert(&script).failure().get_output().clone();
        let said = String::from_utf8_lossy(&output.stderr);
        let statuses = if job.starts_with("mr-streaming") { &[1, 5][..] } else { &[2] };
        assert!(statuses.contains(&output.status.code().unwrap()), "{script}: {}", output.status);
        assert!(said.contains(cause) && !said.contains("internal error"), "{script}: {said}");
        assert_eq!(self.result(), earlier, "{script}");
        self.assert_clear(&script);
    }

    /// Checks that the job, run as `script` with `@` for it, gives its usual result.
    #[track_caller]
    fn succeeds_alike(&self, job: &str, script: &str) {
        let [usual, result] = ["@", script].map(|script| {
            self.with_earlier_result(job);
            self.both(&script.replace('@', job));
            self.result()
        });
        assert_eq!(result, usual, "{script}: {job}");
        self.assert_clear(job);
    }
}

/// Root may read and write anything, unless it gives that up.
fn without_privilege() -> &'static str {
    let is_root = rustix::process::geteuid().is_root();
    if is_root { "setpriv --bounding-set -dac_override,-dac_read_search" } else { "" }
}
