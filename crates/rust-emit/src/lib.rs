//! Prints the CPU's IR as Rust text, over the helpers in `kernel_runtime::__private::cpu`.
//!
//! Text, because rustc's lexer is much faster than building tokens in a macro that is itself unoptimised. Names
//! are a letter and a number, and the text goes into a module of its own, so it cannot meet a name of the user's.

mod expression;
mod function;
mod statement;
mod usage;

use function::Role;
use kernel_abi::cpu::FORMS;
use kernel_compiler::cpu::CpuModule;

/// `write!` to a `String`.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        write!($text, $($format)*).expect("writing to a string succeeds")
    }};
}
use emit;

/// The function `sequential`, and the constant `LOOPS` with each loop's forms. The general one stands for any it lacks.
pub fn print(module: &CpuModule) -> String {
    let mut text = String::new();
    let mut print =
        |name: &str, function, role| function::print(&mut text, name, function, &module.info, role);
    print("sequential", &module.sequential, Role::Sequential);
    let mut table = String::new();
    for (index, forms) in module.functions.iter().enumerate() {
        table.push('[');
        for (kind, form) in [
            "general",
            "fast",
            "inspector",
            "last_stores",
            "sums",
            "finishing",
            "glance",
            "tiled",
            "fast_sums",
        ]
        .into_iter()
        .zip(forms)
        {
            let name = format!("{}{index}", if form.is_some() { kind } else { "general" });
            form.iter().for_each(|form| print(&name, form, Role::Loop));
            emit!(table, "{name},");
        }
        table.push_str("],");
    }
    emit!(text, "const LOOPS: &[[LoopFn; {FORMS}]] = &[{table}];\n");
    text
}
