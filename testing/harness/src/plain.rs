//! Calling a plain function, whose panic is an answer like any other.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

/// A plain function's panic, or a task's fault.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Panic {
    /// The source file, which for a panic may be one of `std`'s.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// What was said.
    pub message: String,
}

thread_local! {
    /// Set while a plain function runs, whose panic is recorded here and not printed.
    static EXPECTED: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Gives the function's result or its panic.
pub fn call_plain<R>(function: impl FnOnce() -> R) -> Result<R, Panic> {
    expect_panic();
    let result = catch_unwind(AssertUnwindSafe(function));
    let panic = EXPECTED.take().expect("it was set above");
    result.map_err(|_| panic)
}

fn expect_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |info| {
            EXPECTED.with_borrow_mut(|expected| match (expected, info.location()) {
                (Some(panic), Some(location)) => {
                    let text = info.payload().downcast_ref::<String>().map(String::as_str);
                    let message = text.or(info.payload().downcast_ref::<&str>().copied()).unwrap_or_default();
                    *panic = Panic {
                        file: location.file().into(),
                        line: location.line(),
                        message: message.into(),
                    };
                }
                _ => usual(info),
            })
        }));
    });
    EXPECTED.set(Some(Panic::default()));
}
