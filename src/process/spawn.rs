//! Starts a process as the leader of a new session, and so of a new group, with `posix_spawn`.
//!
//! `std::process` would build the environment anew for each start, and needs a full `fork` to make a session.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use rustix::process::Pid;

use super::Command;

#[derive(Debug, thiserror::Error)]
#[error("cannot start `{program}`: {cause}")]
pub struct StartError {
    pub program: String,
    /// Why, and what to do about it.
    pub cause: String,
}

impl StartError {
    pub(super) fn new(command: &Command, cause: &impl ToString) -> Self {
        let program = command.arguments.first().map(|program| program.to_string_lossy()).unwrap_or_default();
        Self { program: program.into_owned(), cause: cause.to_string() }
    }
}

/// `marker` is one more entry of the environment, and `streams` become stdin, stdout and stderr.
pub(super) fn spawn(command: &Command, marker: &CStr, streams: [BorrowedFd; 3]) -> Result<Pid, StartError> {
    let program = find_program(command).map_err(|cause| StartError::new(command, &cause))?;
    start(command, &program, marker, streams)
        .map_err(|error| StartError::new(command, &explain(command, &program, &error)))
}

fn find_program(command: &Command) -> Result<PathBuf, String> {
    let name = command.arguments.first().filter(|name| !name.is_empty()).ok_or("the command names no program")?;
    let folder = std::path::absolute(Path::new(".").join(&command.folder)).map_err(|error| error.to_string())?;
    if name.as_bytes().contains(&b'/') {
        return Ok(folder.join(name));
    }
    let path = command.environment.get("PATH").unwrap_or(OsStr::new("/usr/local/bin:/usr/bin:/bin"));
    let mut candidates = std::env::split_paths(path).map(|directory| folder.join(directory).join(name));
    candidates.find(|file| rustix::fs::access(file, Access::EXEC_OK).is_ok() && file.is_file()).ok_or_else(|| {
        if folder.join(name).is_file() {
            format!("it is not on the PATH; write `./{}` for the file in `{}`", name.display(), folder.display())
        } else if name.as_bytes().contains(&b' ') {
            "it is not on the PATH; a command is a list, so give each argument an entry of its own".to_owned()
        } else {
            "it is not on the PATH; install it, or give its full path".to_owned()
        }
    })
}

fn explain(command: &Command, program: &Path, error: &io::Error) -> String {
    let shown = program.components().collect::<PathBuf>();
    let shown = shown.display();
    match error.kind() {
        _ if !Path::new(".").join(&command.folder).is_dir() => {
            format!(
                "its folder `{}` does not exist; restore it, or apply the manifests again",
                command.folder.display()
            )
        }
        ErrorKind::NotFound if program.exists() => {
            "the interpreter on its `#!` line was not found; install it, and save the script with LF line ends".into()
        }
        ErrorKind::NotFound => format!("there is no file `{shown}`; correct the path"),
        ErrorKind::PermissionDenied if program.is_dir() => format!("`{shown}` is a folder; name a program"),
        ErrorKind::PermissionDenied => format!("`{shown}` may not be executed; run `chmod +x` on it"),
        ErrorKind::ArgumentListTooLong => "an argument or a variable is too long; pass such data in a file".into(),
        ErrorKind::InvalidData => "an argument or a variable holds a NUL character; remove it".into(),
        _ if error.raw_os_error() == Some(libc::ENOEXEC) => {
            "it is not a program for this machine; give a script a `#!` line, or name its interpreter first".into()
        }
        _ => error.to_string(),
    }
}

fn start(command: &Command, program: &Path, marker: &CStr, streams: [BorrowedFd; 3]) -> io::Result<Pid> {
    let c_string = |text: &OsStr| CString::new(text.as_bytes()).or(Err(ErrorKind::InvalidData));
    let program = c_string(program.as_os_str())?;
    let folder = c_string(Path::new(".").join(&command.folder).as_os_str())?;
    let arguments = command.arguments.iter().map(|text| c_string(text)).collect::<Result<Vec<_>, _>>()?;
    let argv = pointers(arguments.iter().map(CString::as_bytes_with_nul))?;
    let envp = pointers(command.environment.entries().chain([marker.to_bytes_with_nul()]))?;

    let (mut actions, mut attributes, mut signals) =
        (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, signals) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
    let flags = c_int::from(libc::POSIX_SPAWN_SETSID) | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
    let mut pid = 0;
    // SAFETY: each structure is initialised before it is used and destroyed once; the strings and the lists of them
    // end as C expects, and outlive the call. Initialising and setting these attributes cannot fail on Linux.
    unsafe {
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawnattr_init(attributes);
        libc::posix_spawnattr_setflags(attributes, flags as c_short);
        libc::sigemptyset(signals);
        libc::posix_spawnattr_setsigmask(attributes, signals);
        // Signals that this process ignores, such as PIPE, would stay ignored.
        libc::sigfillset(signals);
        libc::posix_spawnattr_setsigdefault(attributes, signals);
        let started = (0..)
            .zip(streams)
            .try_for_each(|(to, from)| check(libc::posix_spawn_file_actions_adddup2(actions, from.as_raw_fd(), to)))
            .and_then(|()| check(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr())))
            .and_then(|()| {
                check(libc::posix_spawn(
                    &raw mut pid,
                    program.as_ptr(),
                    actions,
                    attributes,
                    argv.as_ptr(),
                    envp.as_ptr(),
                ))
            });
        libc::posix_spawnattr_destroy(attributes);
        libc::posix_spawn_file_actions_destroy(actions);
        started?;
    }
    Ok(Pid::from_raw(pid).expect("a started process has an id"))
}

/// A list of C strings that ends with a null pointer.
fn pointers<'s>(strings: impl Iterator<Item = &'s [u8]>) -> Result<Vec<*mut c_char>, ErrorKind> {
    strings
        .map(|bytes| Ok(CStr::from_bytes_with_nul(bytes).or(Err(ErrorKind::InvalidData))?.as_ptr().cast_mut()))
        .chain([Ok(std::ptr::null_mut())])
        .collect()
}

fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
