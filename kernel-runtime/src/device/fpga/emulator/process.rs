//! The process that stands for a region.
//!
//! Its standard input is a socket to this one, and its standard output is the shared memory. Linux kills it when the
//! thread that started it ends, so each has a thread of its own, and none outlives the program.

use super::shared_memory::SharedMemory;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc;
use std::thread::JoinHandle;

/// Dropping it kills the process, and returns once that can write no more.
pub(in crate::device::fpga) struct Process {
    child: Child,
    socket: UnixStream,
    watcher: Option<JoinHandle<()>>,
}

impl Process {
    /// The command's arguments go on with this process's id, where the memory lies, and `settings`. `listen` reads the
    /// socket until it closes.
    pub fn start(
        mut command: Command,
        settings: &[OsString],
        memory: &SharedMemory,
        region: usize,
        listen: impl FnOnce(UnixStream) + Send + 'static,
    ) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let answers = socket.try_clone()?;
        command.arg(std::process::id().to_string());
        command.args(memory.describe(region).map(|number| number.to_string())).args(settings);
        // A group of its own keeps the terminal's signals, which are the program's to handle, away from it.
        command.stdin(OwnedFd::from(theirs)).stdout(memory.file.try_clone()?).process_group(0);

        let (sender, receiver) = mpsc::channel();
        let watcher = std::thread::Builder::new().name(format!("fpga region {region}")).spawn(move || {
            let child = command.spawn();
            let started = child.is_ok();
            drop(command);
            if sender.send(child).is_ok() && started {
                listen(answers);
            }
        })?;
        let child = receiver.recv().map_err(io::Error::other)??;
        Ok(Self { child, socket, watcher: Some(watcher) })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        self.socket.write_all(message)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the process is already gone.
        drop((self.child.kill(), self.child.wait()));
        drop(self.socket.shutdown(std::net::Shutdown::Both));
        self.watcher.take().map(JoinHandle::join);
    }
}
