//! Each child leads a process group, so that all that it starts can be ended with it.
//!
//! An heir, the *keeper*, is told which groups are live, and kills them if we get SIGKILL.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use parking_lot::ReentrantMutex;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group, waitid,
};

use super::CleanupProcess;
use crate::process::watch_signals;

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

struct ProcessGroups {
    live: Vec<Pid>,
    keeper: Option<CleanupProcess>,
}

static GROUPS: ReentrantMutex<RefCell<ProcessGroups>> =
    ReentrantMutex::new(RefCell::new(ProcessGroups { live: Vec::new(), keeper: None }));

fn with_groups<T>(work: impl FnOnce(&mut ProcessGroups) -> T) -> T {
    work(&mut GROUPS.lock().borrow_mut())
}

impl ProcessGroups {
    fn tell_keeper(&self) {
        let line: String = self.live.iter().map(|pid| format!("-{} ", pid.as_raw_pid())).collect();
        self.keeper.iter().for_each(|keeper| keeper.tell(&line));
    }
}

/// A child. Dropping it ends its group, unless it has been released.
pub struct ProcessGroup {
    pub leader: Child,
    is_released: bool,
}

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<ProcessGroup> {
        watch_signals();
        with_groups(|groups| {
            if groups.keeper.is_none() {
                groups.keeper = Some(CleanupProcess::start("kill -s KILL -- $latest".as_ref())?);
            }
            let leader = command.process_group(0).spawn()?;
            groups.live.push(Pid::from_child(&leader));
            groups.tell_keeper();
            Ok(ProcessGroup { leader, is_released: false })
        })
    }

    /// How the leader ended, if it has.
    pub fn ending(&self) -> Option<WaitIdStatus> {
        ending(Pid::from_child(&self.leader))
    }

    /// Lets go of a child that has succeeded.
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
            groups.tell_keeper();
        });

        _ = self.leader.wait();
    }
}

/// The leader is not reaped, so its group's number cannot go to a stranger.
fn ending(leader: Pid) -> Option<WaitIdStatus> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(leader), options).ok().flatten()
}

fn end(groups: &[Pid]) {
    let send = |signal| groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
    let deadline = Instant::now() + GRACE;
    send(Signal::TERM);
    while groups.iter().any(|&leader| ending(leader).is_none()) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    send(Signal::KILL);
}

/// Ends all groups. The threads that ran them go no further, so none takes that for a failure. Only
/// this thread can start another.
pub fn end_all() {
    std::mem::forget(GROUPS.lock());
    with_groups(|groups| {
        end(&std::mem::take(&mut groups.live));
        groups.keeper = None;
    });
}

/// Ends the helper process that running children needs, if one was started.
pub fn dismiss_keeper() {
    with_groups(|groups| groups.keeper = None);
}
