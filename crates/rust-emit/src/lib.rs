//! Prints the CPU's IR as Rust text, over the helpers in `kernel_runtime::__private::cpu`.
//!
//! Text, because rustc's lexer is much faster than building tokens in a macro that is itself unoptimised. Names
//! are a letter and a number, and the text goes into a module of its own, so it cannot meet a name of the user's.

mod expression;
mod function;
mod statement;
mod usage;

use function::Role;
use kernel_compiler::cpu::CpuModule;

/// `write!` to a `String`.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        write!($text, $($format)*).expect("writing to a string succeeds")
    }};
}
use emit;

/// The function `sequential`, and the constant `LOOPS` with the general and the fast function of each loop.
pub fn print(module: &CpuModule) -> String {
    let mut text = String::new();
    let mut print =
        |name: &str, function, role| function::print(&mut text, name, function, &module.info, role);
    print("sequential", &module.sequential, Role::Sequential);
    let mut table = String::new();
    for (index, (general, fast)) in module.functions.iter().enumerate() {
        let (general_name, fast_name) = (format!("general{index}"), format!("fast{index}"));
        print(&general_name, general, Role::Loop);
        if let Some(fast) = fast {
            print(&fast_name, fast, Role::Loop);
        }
        emit!(table, "[{general_name}, {}],", if fast.is_some() { &fast_name } else { &general_name });
    }
    emit!(text, "const LOOPS: &[[LoopFn; 2]] = &[{table}];\n");
    text
}
