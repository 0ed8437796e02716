//! Runs each child in its own process group, so that its descendants can be killed with it.
//!
//! A [`CleanupProcess`] tracks the live groups and kills them if we get SIGKILL.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use parking_lot::ReentrantMutex;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group, waitid,
};

use super::cleanup::CleanupProcess;

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// The leaders of all live groups, and the cleanup process, which starts with the first child.
struct ProcessGroups {
    live: Vec<Pid>,
    cleanup_process: Option<CleanupProcess>,
}

static GROUPS: ReentrantMutex<RefCell<ProcessGroups>> =
    ReentrantMutex::new(RefCell::new(ProcessGroups { live: Vec::new(), cleanup_process: None }));

fn with_groups<T>(work: impl FnOnce(&mut ProcessGroups) -> T) -> T {
    work(&mut GROUPS.lock().borrow_mut())
}

impl ProcessGroups {
    /// Sends the cleanup process the live groups, as arguments for `kill`.
    fn tell_cleanup_process(&self) {
        let line: String = self.live.iter().map(|pid| format!("-{} ", pid.as_raw_pid())).collect();
        self.cleanup_process.iter().for_each(|cleanup_process| cleanup_process.tell(&line));
    }
}

/// A child process and its process group. Dropping it kills the group, unless it was released.
pub struct ProcessGroup {
    pub leader: Child,
    is_released: bool,
}

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<ProcessGroup> {
        with_groups(|groups| {
            if groups.cleanup_process.is_none() {
                groups.cleanup_process =
                    Some(CleanupProcess::start("kill -s KILL -- $latest".as_ref())?);
            }
            let leader = command.process_group(0).spawn()?;
            groups.live.push(Pid::from_child(&leader));
            groups.tell_cleanup_process();
            Ok(ProcessGroup { leader, is_released: false })
        })
    }

    /// Returns the leader's exit status, or `None` if it is still running.
    pub fn exit_status(&self) -> Option<WaitIdStatus> {
        exit_status(Pid::from_child(&self.leader))
    }

    /// Reaps a child that has succeeded, without killing the rest of its group.
    pub fn release(mut self) {
        self.is_released = true;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let pid = Pid::from_child(&self.leader);
        if !self.is_released {
            end(&[pid]);
        }
        with_groups(|groups| {
            groups.live.retain(|&live| live != pid);
            groups.tell_cleanup_process();
        });

        _ = self.leader.wait();
    }
}

/// Polls the leader's exit status without reaping it, so that its group ID cannot be reused.
fn exit_status(leader: Pid) -> Option<WaitIdStatus> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(leader), options).ok().flatten()
}

/// Sends the groups SIGTERM, then SIGKILL once their leaders have exited or `GRACE` has passed.
fn end(groups: &[Pid]) {
    let send = |signal| groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
    let deadline = Instant::now() + GRACE;
    send(Signal::TERM);
    while groups.iter().any(|&leader| exit_status(leader).is_none()) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    send(Signal::KILL);
}

/// Kills all groups and keeps the lock forever. Other threads then block instead of reporting their
/// child's death as a failure, and only this thread can start another child.
pub fn end_all() {
    std::mem::forget(GROUPS.lock());
    with_groups(|groups| {
        end(&std::mem::take(&mut groups.live));
        groups.cleanup_process = None;
    });
}

/// Stops the helper process that kills children after a SIGKILL, if one was started.
pub fn stop_cleanup() {
    with_groups(|groups| groups.cleanup_process = None);
}
