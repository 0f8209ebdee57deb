//! Runs a kernel on a device or the interpreter, and compares it with its plain function. The conformance suite and
//! the fuzzer share it.

mod argument;
mod compare;
mod disturb;
mod gpu_forms;
mod interpreted;
mod plain;
mod target;
mod trial;

pub use argument::Scalars;
pub use plain::Panic;
pub use target::Target;

/// What the macros expand to.
#[doc(hidden)]
pub mod expansion {
    pub use crate::argument::{Atomics, Input, Output, Value};
    pub use crate::plain::call_plain;
    pub use crate::trial::Trial;
    pub use pastey::paste;
}

/// `check!(target, kernel(&input, &mut output, scalar))` is the call of the plain function, which must not panic.
/// It also runs the kernel on the [`Target`] from the same starting values, and panics unless the results agree.
/// Write `&raw mut numbers` for a parameter that is a slice of atomics.
///
/// The interpreter finds the kernel in the constant `SOURCE`, which must be the text of the kernel's file.
#[macro_export]
macro_rules! check {
    ($($call:tt)*) => {
        $crate::attempt!($($call)*).expect("the plain function should not panic")
    };
}

/// As [`check!`], but the plain function may panic, and then the target must report the same fault.
#[macro_export]
macro_rules! attempt {
    (@bind $on:expr, $kernel:ident, [$($done:ident)*], &raw mut $elements:expr $(, $($rest:tt)*)?) => {
        match &mut $crate::expansion::Atomics($crate::expansion::Output::new(&mut $elements[..])) {
            argument => $crate::attempt!(@bind $on, $kernel, [$($done)* argument], $($($rest)*)?),
        }
    };
    (@bind $on:expr, $kernel:ident, [$($done:ident)*], &mut $elements:expr $(, $($rest:tt)*)?) => {
        match &mut $crate::expansion::Output::new(&mut $elements[..]) {
            argument => $crate::attempt!(@bind $on, $kernel, [$($done)* argument], $($($rest)*)?),
        }
    };
    (@bind $on:expr, $kernel:ident, [$($done:ident)*], & $elements:expr $(, $($rest:tt)*)?) => {
        match &mut $crate::expansion::Input::new(&$elements[..]) {
            argument => $crate::attempt!(@bind $on, $kernel, [$($done)* argument], $($($rest)*)?),
        }
    };
    (@bind $on:expr, $kernel:ident, [$($done:ident)*], $value:expr $(, $($rest:tt)*)?) => {
        match &mut $crate::expansion::Value($value) {
            argument => $crate::attempt!(@bind $on, $kernel, [$($done)* argument], $($($rest)*)?),
        }
    };
    (@bind $on:expr, $kernel:ident, [$($argument:ident)*],) => {{
        let expected = $crate::expansion::call_plain(|| $kernel($($argument.plain()),*));
        let target: &$crate::Target = &$on;
        let mut trial = $crate::expansion::Trial::new(target, stringify!($kernel), SOURCE, &expected);
        while trial.wants_launch(&mut [$(&mut *$argument),*]) {
            trial.run($crate::expansion::paste!([<$kernel _task>])($($argument.launched()),*));
        }
        expected
    }};
    ($on:expr, $kernel:ident($($arguments:tt)*)) => {
        $crate::attempt!(@bind $on, $kernel, [], $($arguments)*)
    };
}
