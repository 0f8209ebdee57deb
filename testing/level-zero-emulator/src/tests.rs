//! Shows that the emulator's checks can fail. None of these needs OpenCL.

use crate::bindings::*;
use crate::context::Context;
use crate::device::MODELS;
use crate::{SUCCESS, Status, context, destroy, list, memory, queue};
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};

/// A context with 256 bytes of device memory, as many of host memory, and a queue.
struct Bench {
    context: &'static Context,
    device: usize,
    host: usize,
    queue: &'static mut queue::Queue,
}

impl Bench {
    fn new() -> Self {
        let (mut context, mut device, mut host, mut queue) = (null_mut(), null_mut(), null_mut(), null_mut());
        context::new(null(), null(), &mut context);
        unsafe {
            memory::allocate_device(&*context, &Default::default(), 256, 0, &MODELS[0], &mut device);
            memory::allocate_host(&*context, &Default::default(), 256, 0, &mut host);
            queue::new(&*context, &MODELS[0], &Default::default(), &mut queue);
            Self { context: &*context, device: device as usize, host: host as usize, queue: &mut *queue }
        }
    }

    /// Executes one list of copies, given as destination and source, where `None` is a barrier.
    fn execute(&mut self, commands: &[Option<(usize, usize)>]) -> Status {
        let mut list = null_mut();
        list::new(self.context, &MODELS[0], &ze_command_list_desc_t::default(), &mut list);
        unsafe {
            for command in commands {
                match *command {
                    Some((to, from)) => list::copy(&mut *list, to, from, 16, None, 0, null()),
                    None => list::barrier(&mut *list, None, 0, null()),
                };
            }
            list::close(&mut *list);
            let status = queue::execute(self.queue, 1, &&*list, None);
            assert_eq!(queue::synchronize(self.queue, u64::MAX), SUCCESS);
            destroy(list);
            status
        }
    }
}

#[test]
fn a_missing_barrier_is_refused_within_a_list_and_between_lists() {
    let mut bench = Bench::new();
    let (up, down) = (Some((bench.device, bench.host)), Some((bench.host + 64, bench.device)));
    let refused = Status::ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT;
    assert_eq!(bench.execute(&[up, down]), refused);
    unsafe { (bench.host as *mut u64).write(77) };
    assert_eq!(bench.execute(&[up, None, down]), SUCCESS);
    assert_eq!(unsafe { ((bench.host + 64) as *const u64).read() }, 77);
    assert_eq!(bench.execute(&[up]), refused);
}

#[test]
fn a_copy_past_an_allocation_is_refused() {
    let mut bench = Bench::new();
    assert_eq!(
        bench.execute(&[Some((bench.device + 241, bench.host))]),
        Status::ZE_RESULT_ERROR_INVALID_ARGUMENT
    );
    assert_eq!(bench.execute(&[Some((bench.device + 240, bench.host))]), SUCCESS);
}

#[test]
fn the_host_cannot_read_device_memory() {
    // The operating system reports a bad address where a plain read would end the process.
    let (_reader, writer) = std::io::pipe().unwrap();
    let readable = |address: usize| unsafe { libc::write(writer.as_raw_fd(), address as *const _, 1) } == 1;
    let mut bench = Bench::new();
    assert!(readable(bench.host) && !readable(bench.device));
    assert_eq!(bench.execute(&[Some((bench.device, bench.host))]), SUCCESS);
    assert!(!readable(bench.device));
}
