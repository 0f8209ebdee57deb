//! Acting on an exit before glibc has run any handler, whichever thread it comes from.
//!
//! glibc's `exit` runs the calling thread's thread-local destructors and then the handlers, each latest first. A Rust
//! program gets there in two ways:
//!
//! - `main` returns, and glibc calls `exit` internally. The main thread's destructors run at no other time, so one of
//!   ours is registered before `main` begins. Being the earliest, it runs after the program's own.
//! - Any thread calls `std::process::exit`, which calls `exit` by name. A weak definition here takes the call, and
//!   passes it on to glibc's.

use super::wind_down;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static AT_END_OF_MAIN: WindDownOnDrop = const { WindDownOnDrop };
}

struct WindDownOnDrop;

impl Drop for WindDownOnDrop {
    fn drop(&mut self) {
        wind_down();
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = watch_main_thread;

extern "C" fn watch_main_thread() {
    // In a library that is loaded later, this may be another thread, whose end is not the program's.
    // SAFETY: neither call takes an argument.
    if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
        AT_END_OF_MAIN.with(|_| IS_WATCHED.set(true));
    }
}

/// A static glibc has no next `exit` to find, and loads no drivers.
#[cfg(not(target_feature = "crt-static"))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"))]
mod by_name {
    use super::{IS_WATCHED, c_int, wind_down};

    // Weak, which Rust cannot say, so that a program may have its own `exit` or two versions of this crate.
    macro_rules! define_exit {
        ($jump:literal) => {
            std::arch::global_asm!(
                ".ifndef exit",
                ".pushsection .text.exit_by_name, \"ax\"",
                ".weak exit",
                ".type exit, %function",
                ".balign 4",
                "exit:",
                $jump,
                ".popsection",
                ".endif",
                sym exit_after_winding_down,
            );
        };
    }

    #[cfg(target_arch = "x86_64")]
    define_exit!("jmp {}");
    #[cfg(not(target_arch = "x86_64"))]
    define_exit!("b {}");

    extern "C" fn exit_after_winding_down(status: c_int) -> ! {
        if !IS_WATCHED.get() {
            wind_down();
        }
        // SAFETY: glibc is linked dynamically, so the next `exit` exists and is its own, or another that leads there.
        let exit: extern "C" fn(c_int) -> ! =
            unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"exit".as_ptr())) };
        exit(status)
    }
}

/// Has the process end before any handler runs, with the status of its exit.
pub(super) fn skip_handlers() {
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: a null stream stands for all of them.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status)
        }
    }
    // SAFETY: the handler ignores its argument. Being the latest, it runs next.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}
