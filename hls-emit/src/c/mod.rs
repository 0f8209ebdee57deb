//! The C. A kernel is one function with the user's names and loops, called by a top function that is the same for
//! all kernels of a shell. The operators and memory accesses that it uses are in `assets/include`.

mod context;
mod expression;
mod function;
mod interface;
mod literal;
mod names;
mod statement;
mod test_bench;

pub(crate) use context::Context;
pub(crate) use function::kernel_source;
pub(crate) use interface::{blank_source, shell_header};
pub(crate) use test_bench::test_bench;

/// Items with commas between them, on lines that start with `indent` and are not too long.
fn wrapped(items: impl IntoIterator<Item = String>, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < 116 => *line += &format!(", {item}"),
            _ => lines.push(format!("{indent}{item}")),
        }
    }
    lines.join(",\n")
}
