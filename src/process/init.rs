//! The duties of PID 1, as in a container: reap orphans, and act on signals, which the kernel would otherwise drop.
//!
//! They fall to a process of their own, so that no exit status that the runner waits for is reaped from under it.

use std::mem::MaybeUninit;

use rustix::process::{Pid, WaitOptions, getpid, wait};

const WATCHED: [i32; 7] =
    [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// Returns at once, or in a child of PID 1. There must be no other thread yet.
pub(super) fn serve_if_pid_one() {
    if !getpid().is_init() {
        return;
    }
    let (mut watched, mut before, mut info) = (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (watched, before, info) = (watched.as_mut_ptr(), before.as_mut_ptr(), info.as_mut_ptr());
    // SAFETY: each structure is filled in by one call before the next reads it, and a lone thread may fork freely.
    unsafe {
        libc::sigemptyset(watched);
        for signal in WATCHED {
            libc::sigaddset(watched, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, watched, before);
        let child = libc::fork();
        if child <= 0 {
            libc::sigprocmask(libc::SIG_SETMASK, before, std::ptr::null_mut());
            return;
        }
        loop {
            match libc::sigwaitinfo(watched, info) {
                libc::SIGCHLD => reap(child),
                // What the terminal sends, the child has had too.
                signal if signal > 0 && (*info).si_code != libc::SI_KERNEL => _ = libc::kill(child, signal),
                _ => {}
            }
        }
    }
}

/// Reaps all that have ended, and exits as `child` did if it is among them.
fn reap(child: i32) {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if Some(pid) == Pid::from_raw(child) {
            std::process::exit(status.exit_status().unwrap_or(128 + status.terminating_signal().unwrap_or(0)));
        }
    }
}
