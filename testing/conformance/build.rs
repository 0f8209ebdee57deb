//! Makes a kernel for each number type from the lists in `operators/`, and builds the corpus for FPGAs.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const INTEGERS: [&str; 10] = ["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=operators");
    let mut text = String::new();
    for ty in INTEGERS {
        let lists = ["integer", if ty.starts_with('i') { "signed" } else { "unsigned" }];
        let operands = format!(
            "let (a, b, n) = (left[i] as {ty}, right[i] as {ty}, right[i] as u32);\n\
             let d = if b == 0 || (a == {ty}::MIN && b == !0) {{ 3 }} else {{ b }};"
        );
        text += &kernel(&format!("{ty}_operators"), ty, ["u64", "u64"], [&operands, ""], &lists)?;
    }
    for ty in ["f32", "f64"] {
        for (list, output) in [("float", ty), ("fused", ty), ("float_to_integer", "u64"), ("library", ty)] {
            let operands = "let (a, b) = (left[i], right[i]);";
            text += &kernel(&format!("{ty}_{list}"), ty, [ty, output], [operands, ""], &[list])?;
        }
    }
    // A driver joins only operations whose results have no other use, so each idiom has operands of its own.
    for ty in ["i16", "i32", "u64"] {
        let operands = format!("let (a, b) = (left[i + LINE] as {ty}, right[i + LINE] as {ty});");
        text += &kernel(&format!("{ty}_idioms"), ty, ["u64", "u64"], ["", &operands], &["integer_idioms"])?;
    }
    for ty in ["f32", "f64"] {
        let operands = "let (a, b) = (left[i + LINE], right[i + LINE]);";
        text += &kernel(&format!("{ty}_idioms"), ty, [ty, ty], ["", operands], &["float_idioms"])?;
    }
    let path = Path::new(&env::var("OUT_DIR")?).join("operators.rs");
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        fs::write(path, text)?;
    }
    Ok(kernel_build::compile()?)
}

/// A kernel that evaluates each line of the lists on each pair of inputs, and a constant with the lines. In a line,
/// `T` stands for `ty`. `operands` comes before them all, and `own_operands` before each, with `LINE` for its index.
fn kernel(
    name: &str,
    ty: &str,
    [input, output]: [&str; 2],
    [operands, own_operands]: [&str; 2],
    lists: &[&str],
) -> Result<String, Box<dyn Error>> {
    let lists = lists.iter().map(|list| fs::read_to_string(format!("operators/{list}.txt")));
    let lists = lists.collect::<Result<String, _>>()?;
    let lines = lists.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    let lines: Vec<_> = lines
        .map(|line| line.replace("T::", &format!("{ty}::")).replace("as T", &format!("as {ty}")))
        .collect();
    let mut body = String::new();
    for (index, line) in lines.iter().enumerate() {
        body += &own_operands.replace("LINE", &index.to_string());
        writeln!(body, "out[i][{index}] = ({line}) as {output};")?;
    }
    let (count, constant) = (lines.len(), name.to_uppercase());
    Ok(format!(
        "pub const {constant}: [&str; {count}] = {lines:?};\n\
         #[kernel]\npub fn {name}(left: &[{input}], right: &[{input}], out: &mut [[{output}; {count}]]) {{\n\
         #[parallel]\nfor i in 0..out.len() {{\n{operands}\n{body}}}\n}}\n"
    ))
}
