//! The process that stands for a region. It runs `emulator/region.c`, which `hls-emit` writes.
//!
//! Its standard input is a socket, on which it reads the core's registers for each launch and answers with
//! `return_var`. Its standard output is the shared memory. Linux kills it when the thread that started it ends, so
//! each has a thread of its own, and none outlives the program.

use super::images::Program;
use super::shared_memory::SharedMemory;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc;
use std::thread::JoinHandle;

/// Dropping it kills the process, and returns once that can write no more.
pub(super) struct Process {
    child: Child,
    socket: UnixStream,
    watcher: Option<JoinHandle<()>>,
}

impl Process {
    /// `finish` is called with `return_var` at the end of each run, and with 0 when the process dies.
    pub fn start(
        program: &Program,
        memory: &SharedMemory,
        region: usize,
        finish: impl Fn(u64) + Send + 'static,
    ) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut answers = socket.try_clone()?;
        let mut command = Command::new(&program.region);
        command.arg(&program.kernel).arg(std::process::id().to_string());
        command.args(memory.describe(region).map(|number| number.to_string()));
        // A group of its own keeps the terminal's signals, which are the program's to handle, away from it.
        command.stdin(OwnedFd::from(theirs)).stdout(memory.file.try_clone()?).process_group(0);

        let (sender, receiver) = mpsc::channel();
        let watcher =
            std::thread::Builder::new().name(format!("fpga-emu region {region}")).spawn(move || {
                let child = command.spawn();
                let started = child.is_ok();
                drop(command);
                if sender.send(child).is_ok() && started {
                    let mut value = [0; 8];
                    while answers.read_exact(&mut value).is_ok() {
                        finish(u64::from_ne_bytes(value));
                    }
                    finish(0);
                }
            })?;
        let child = receiver.recv().map_err(io::Error::other)??;
        Ok(Self { child, socket, watcher: Some(watcher) })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn launch(&mut self, registers: &[u32]) -> io::Result<()> {
        self.socket.write_all(bytemuck::cast_slice(registers))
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
