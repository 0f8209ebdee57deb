//! One simulated core: the process that runs `simulator/region.cpp`, and the messages on its socket.

use crate::device::fpga::emulator::Emulator;
use crate::device::fpga::emulator::process::Process;
use crate::device::fpga::hardware::SimulatedRun;
use kernel_abi::fpga::registers::core;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};

#[derive(Clone, Copy)]
pub(super) enum Request {
    Read(u32),
    Write(u32, u32),
    /// Answered once no transfer is open.
    Isolate,
    Reset,
    StopAt(u64),
    CutOffAt(u64),
}

// What the process sends.
const REPLY: u64 = 0;
const INTERRUPT: u64 = 1;
const CUT_OFF: u64 = 3;

pub(super) struct Core {
    process: Process,
    replies: mpsc::Receiver<u32>,
    last_run: Arc<Mutex<Option<SimulatedRun>>>,
    has_died: bool,
}

impl Core {
    pub fn start(program: &Path, settings: &[OsString], shell: &Emulator, region: usize) -> io::Result<Self> {
        let ((sender, replies), last_run) = (mpsc::channel(), Arc::new(Mutex::new(None)));
        let (chip, ended) = (shell.chip.clone(), last_run.clone());
        let process =
            Process::start(Command::new(program), settings, &shell.memory, region, move |mut socket| {
                let request = |level| chip.change(|registers| registers.request(region, level));
                let mut message = [0_u64; 3];
                while socket.read_exact(bytemuck::cast_slice_mut(&mut message)).is_ok() {
                    match message {
                        [REPLY, word, _] => _ = sender.send(word as u32),
                        [INTERRUPT, level, _] => request(level != 0),
                        [event, cycles, stop_cycles] => {
                            let stop_cycles = Some(stop_cycles).filter(|&cycles| cycles != u64::MAX);
                            *ended.lock().unwrap() =
                                Some(SimulatedRun { cycles, stop_cycles, was_cut_off: event == CUT_OFF });
                            if event == CUT_OFF {
                                request(true);
                            }
                        }
                    }
                }
                request(true);
            })?;
        Ok(Self { process, replies, last_run, has_died: false })
    }

    /// A core whose process has died keeps its interrupt up and reads as all ones, so its run ends without a status.
    pub fn ask(&mut self, request: Request) -> u32 {
        let message: [u64; 3] = match request {
            Request::Read(offset) => [0, offset.into(), 0],
            Request::Write(offset, word) => [1, offset.into(), word.into()],
            Request::Isolate => [2, 0, 0],
            Request::Reset => [3, 0, 0],
            Request::StopAt(cycle) => [4, cycle, 0],
            Request::CutOffAt(cycle) => [5, cycle, 0],
        };
        if let Request::Write(core::CONTROL, _) = request {
            *self.last_run.lock().unwrap() = None;
        }
        let reply =
            self.process.send(bytemuck::cast_slice(&message)).ok().and_then(|()| self.replies.recv().ok());
        self.has_died = reply.is_none();
        reply.unwrap_or(u32::MAX)
    }

    pub fn has_died(&self) -> bool {
        self.has_died
    }

    pub fn last_run(&self) -> Option<SimulatedRun> {
        *self.last_run.lock().unwrap()
    }
}
