//! Command lists. What they record is checked and run by [`crate::queue`].

use crate::bindings::*;
use crate::context::Context;
use crate::device::{COPY_GROUP, Model};
use crate::module::{Kernel, Launch};
use crate::signal::{Flag, Signal};
use crate::{SUCCESS, Status, create, fatal, refuse};
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub enum Command {
    Barrier,
    Raise(Arc<Flag>),
    Timestamp(usize),
    Fill { to: Range<usize>, pattern: Vec<u8> },
    Copy { to: Range<usize>, from: Range<usize> },
    Launch(Launch),
}

impl Command {
    /// The bytes that it reads and that it writes, as far as it names them.
    pub fn accesses(&self) -> [Option<Range<usize>>; 2] {
        match self {
            Self::Timestamp(to) => [None, Some(*to..to + 8)],
            Self::Fill { to, .. } => [None, Some(to.clone())],
            Self::Copy { to, from } => [Some(from.clone()), Some(to.clone())],
            _ => [None, None],
        }
    }

    /// Whether the two need a barrier between them. A launch may reach any memory but that of a timestamp.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let ([read, written], [other_read, other_written]) = (self.accesses(), other.accesses());
        let overlap = |a: &Option<Range<usize>>, b: &Option<Range<usize>>| {
            a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
        };
        match (self, other) {
            (Self::Launch(_), second) | (second, Self::Launch(_)) => {
                matches!(second, Self::Launch(_) | Self::Fill { .. } | Self::Copy { .. })
            }
            _ => {
                overlap(&written, &other_written)
                    || overlap(&written, &other_read)
                    || overlap(&read, &other_written)
            }
        }
    }
}

pub struct List {
    _context: Context,
    pub group: u32,
    pub commands: Vec<Command>,
    pub closed: bool,
    /// Cloned by each unfinished execution.
    pub users: Arc<()>,
}

impl List {
    fn assert_idle(&self) {
        if Arc::strong_count(&self.users) > 1 {
            fatal("a command list was reset or destroyed while it was unfinished");
        }
    }

    fn append(&mut self, command: Command, signal: Option<&Signal>, waits: u32) -> Status {
        if self.closed {
            return refuse(
                Status::ZE_RESULT_ERROR_INVALID_ARGUMENT,
                "a command was appended to a closed list",
            );
        }
        if waits > 0 {
            return refuse(
                Status::ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "commands cannot wait for events here",
            );
        }
        self.commands.push(command);
        self.commands.extend(signal.map(|signal| Command::Raise(signal.flag.clone())));
        SUCCESS
    }
}

impl Drop for List {
    fn drop(&mut self) {
        self.assert_idle();
    }
}

pub extern "C" fn new(
    context: &Context,
    _: &Model,
    description: &ze_command_list_desc_t,
    handle: &mut *mut List,
) -> Status {
    let group = description.commandQueueGroupOrdinal;
    create(
        handle,
        List { _context: context.clone(), group, commands: Vec::new(), closed: false, users: Arc::default() },
    )
}

pub extern "C" fn close(list: &mut List) -> Status {
    list.closed = true;
    SUCCESS
}

pub extern "C" fn reset(list: &mut List) -> Status {
    list.assert_idle();
    list.commands.clear();
    list.closed = false;
    SUCCESS
}

pub extern "C" fn barrier(list: &mut List, signal: Option<&Signal>, waits: u32, _: *const c_void) -> Status {
    list.append(Command::Barrier, signal, waits)
}

pub extern "C" fn timestamp(
    list: &mut List,
    to: usize,
    signal: Option<&Signal>,
    waits: u32,
    _: *const c_void,
) -> Status {
    list.append(Command::Timestamp(to), signal, waits)
}

pub extern "C" fn copy(
    list: &mut List,
    to: usize,
    from: usize,
    bytes: usize,
    signal: Option<&Signal>,
    waits: u32,
    _: *const c_void,
) -> Status {
    list.append(Command::Copy { to: to..to + bytes, from: from..from + bytes }, signal, waits)
}

pub unsafe extern "C" fn fill(
    list: &mut List,
    to: usize,
    pattern: *const u8,
    pattern_bytes: usize,
    bytes: usize,
    signal: Option<&Signal>,
    waits: u32,
    _: *const c_void,
) -> Status {
    if list.group == COPY_GROUP && pattern_bytes > 1 {
        return refuse(
            Status::ZE_RESULT_ERROR_INVALID_SIZE,
            "a fill's pattern is too long for the copy engine",
        );
    }
    let pattern = std::slice::from_raw_parts(pattern, pattern_bytes).to_vec();
    list.append(Command::Fill { to: to..to + bytes, pattern }, signal, waits)
}

pub extern "C" fn launch(
    list: &mut List,
    kernel: &Kernel,
    groups: &ze_group_count_t,
    signal: Option<&Signal>,
    waits: u32,
    _: *const c_void,
) -> Status {
    if list.group == COPY_GROUP {
        return refuse(
            Status::ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
            "a kernel was launched on the copy engine",
        );
    }
    match kernel.launch(groups) {
        Ok(launch) => list.append(Command::Launch(launch), signal, waits),
        Err(why) => refuse(Status::ZE_RESULT_ERROR_INVALID_ARGUMENT, why),
    }
}
