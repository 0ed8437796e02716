//! Cleans up a job on the cluster, however the run ends.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

use itertools::Itertools;
use mrtools_io::{CleanupProcess, Discard, Resources};
use mrtools_record::{Context, Result, show};
use parking_lot::Mutex;

use super::client::{Client, call, explained, literal};

/// Kills the Hadoop job and removes its directory when [`ClusterCleanup::end`] is called. If this
/// process dies first, even by SIGKILL, a [`CleanupProcess`] does the same.
pub struct ClusterCleanup {
    pub client: Client,
    /// The job's temporary directory on the cluster.
    pub directory: OsString,
    /// The Hadoop job ID, while the job may be running.
    running: Mutex<Option<String>>,
    /// The command that kills a job (append its ID), and the one that removes the directory.
    commands: [Vec<OsString>; 2],
    cleanup: Mutex<Option<CleanupProcess>>,
}

impl ClusterCleanup {
    pub fn new(client: Client, directory: OsString) -> Result<ClusterCleanup> {
        let remove = ["-rm", "-r", "-f", "-skipTrash"].map(OsString::from);
        let commands = [
            [&client.job[..], &["-kill".into()]].concat(),
            [&client.fs[..], &remove, &[literal(&directory)]].concat(),
        ];
        let start_cleanup = || {
            let [kill, remove] = commands.each_ref().map(|words| {
                shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))
                    .map_err(io::Error::other)
            });
            let script = [
                &br#"export LC_ALL=C.UTF-8; [ -z "$latest" ] || "#[..],
                &kill?,
                br#" "$latest"; "#,
                &remove?,
            ]
            .concat();
            CleanupProcess::start(OsStr::from_bytes(&script))
        };
        let cleanup = Some(start_cleanup().context(|| "cannot start a shell")?).into();
        Ok(ClusterCleanup { client, directory, running: Mutex::default(), commands, cleanup })
    }

    /// Records the ID of the running job, or `None` once it has ended.
    pub fn set_running(&self, id: Option<&str>) {
        // A job under Hadoop's local runner ends with its client, so it needs no kill.
        let id = id.filter(|id| !id.starts_with("job_local"));
        self.cleanup.lock().iter().for_each(|cleanup| cleanup.tell(id.unwrap_or_default()));
        *self.running.lock() = id.map(String::from);
    }

    /// Kills the job if it may still be running, and removes its directory.
    pub fn end(&self) -> Result<()> {
        // Use fresh resources, since the run's own may have been cancelled.
        let resources = &Resources::new(Default::default());
        let [kill, remove] = &self.commands;
        let run = |command, id: Option<&str>, doing: String| {
            let id = id.iter().map(OsStr::new).collect_vec();
            call(command, &id, &Discard, &mut |_| {}, resources)
                .map_err(|error| explained(error, &doing))
        };
        let running = self.running.lock().take();
        let killed = running.map_or(Ok(()), |id| run(kill, Some(&id), format!("kill {id}")));
        let removed = run(remove, None, format!("remove {}", show::path(self.directory.as_ref())));
        *self.cleanup.lock() = None;
        killed.and(removed)
    }
}
