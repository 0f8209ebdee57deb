//! A stack that is deep enough for any kernel within the limits. Tokens cannot leave rustc's thread, so the thread
//! changes stacks.

/// Runs `work` on a deep stack, or on rustc's own where this host cannot have one.
pub(crate) fn deep<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", unix)))]
    if let Ok(stack) = corosensei::stack::DefaultStack::new(kernel_compiler::front::STACK_BYTES) {
        return corosensei::on_stack(stack, work);
    }
    work()
}
