//! `debug_assert!` follows the profile, and snapshots do not.

use crate::{run, runtime};
use kernel_runtime::prelude::*;
use kernel_runtime::{Buffer, Error};

/// Three forms of one kernel. The first is what a release build makes of the others.
macro_rules! forms {
    ($($name:ident $x:ident $first:ident { $($assertion:tt)* })*) => {$(
        #[kernel]
        #[allow(unused_variables)]
        fn $name($x: &mut [u32], rounds: u32) {
            let $first = $x[0];
            for_save!(_, 0..rounds, {
                $x[0] += 1;
                $($assertion)*
            });
        }
    )*};
}

forms! {
    unchecked x first {}
    same_context x first { debug_assert!(x[1] == 0, "it is {}", x[1]); }
    larger_context x first { debug_assert!(x[0] > first && x[1] == 0); }
}

type Form = for<'a> fn(&'a mut Buffer<u32>, u32) -> Launch<'a, ()>;

/// What one form gives when it goes on from the other's snapshot.
fn carried(from: Form, to: Form, second: u32) -> Result<(), Error> {
    let (rt, file) = (runtime(), tempfile::NamedTempFile::new().unwrap());
    for rounds in (16..).map(|power| 1 << power) {
        let mut x = rt.buffer(&[0, second])?;
        let task = rt.submit(from(&mut x, rounds))?;
        while task.stats().preemptions == 0 && !task.is_finished() {
            task.resume()?;
            std::thread::sleep(std::time::Duration::from_micros(200));
            task.suspend()?;
        }
        if task.snapshot(&file).is_ok() {
            task.cancel();
            rt.submit(to(&mut x, 0).restore(&file)?)?.wait()?;
            assert_eq!(x.to_vec()?, [rounds, second]);
            break;
        }
    }
    Ok(())
}

#[test]
fn snapshots_restore_in_either_profile() -> Result<(), Error> {
    carried(unchecked_task, same_context_task, 0)?;
    carried(same_context_task, unchecked_task, 0)?;
    carried(unchecked_task, larger_context_task, 0)?;
    carried(larger_context_task, larger_context_task, 0)?;
    let checked = carried(unchecked_task, same_context_task, 7);
    assert_eq!(checked.is_err_and(|error| error.to_string().contains("it is 7")), cfg!(debug_assertions));
    Ok(())
}

/// Only its assertion needs another crate.
#[kernel]
fn imports(x: f32) -> f32 {
    debug_assert_eq!(shapes::halve(x), 1.0);
    x
}

#[test]
fn assertions_follow_the_profile() {
    let rt = runtime();
    let failed = rt.submit(larger_context_task(&mut rt.buffer(&[0, 1]).unwrap(), 1)).unwrap().wait();
    assert_eq!(failed.is_err(), cfg!(debug_assertions));
    assert_eq!(run(&rt, imports_task(2.0)), 2.0);
    assert_eq!(rt.submit(imports_task(3.0)).unwrap().wait().is_err(), cfg!(debug_assertions));
}

#[cfg_attr(debug_assertions, expect(deprecated, reason = "that is the warning"))]
mod beyond_kernels {
    #[kernel_runtime::kernel]
    pub fn first(x: &[u32]) -> u32 {
        debug_assert!(x.to_vec().pop().is_some_and(|last| last > 9));
        x[0]
    }
}

#[test]
fn an_assertion_that_kernels_cannot_run_is_a_warning() {
    let rt = runtime();
    assert_eq!(run(&rt, beyond_kernels::first_task(&rt.buffer(&[4]).unwrap())), 4);
}
