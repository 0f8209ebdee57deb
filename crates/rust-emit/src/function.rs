//! A function's entry points and declarations.
//!
//! The entry point finds the memory and passes it on. Memory that no other thread writes goes as a slice, which tells
//! LLVM that nothing else overlaps it. An optimised build on x86-64 compiles the body again for AVX2, and for
//! AVX-512 if it asks for the width of vectors, and picks at run time.

use super::emit;
use super::usage::Usage;
use kernel_abi::context::stored_scalar;
use kernel_abi::{KernelInfo, ParameterKind};
use kernel_compiler::cpu::WIDEST;
use kernel_compiler::ir::{Area, Function, ScalarType, Storage};

/// The most bytes of local arrays on the stack. The others are allocated for each call.
const STACK_BYTES: u64 = 32 << 10;
const HAS_EXTENSIONS: &str = r#"#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]"#;
/// The test for each copy of a function, its features, and its [`kernel_compiler::cpu::WIDTH`].
const EXTENSIONS: [(&str, &str, u32); 2] = [
    ("has_avx512", "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt", WIDEST),
    ("has_avx2", "avx2,fma,bmi1,bmi2,lzcnt,popcnt", 1),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Sequential,
    Loop,
}

pub(super) struct Printer<'a> {
    pub text: &'a mut String,
    pub function: &'a Function,
    pub role: Role,
}

pub(super) fn print(text: &mut String, name: &str, function: &Function, info: &KernelInfo, role: Role) {
    let usage = Usage::of(function);
    let (entry_parameters, entry_names) = match role {
        Role::Sequential => ("frame: &Frame", "frame"),
        Role::Loop => ("frame: &Frame, iterations: &Iterations", "frame, iterations"),
    };
    let (mut parameters, mut names) = (entry_parameters.to_owned(), entry_names.to_owned());
    let (mut found, mut pointers) = (String::new(), String::new());
    for (&area, &written) in usage.areas.iter().filter(|(area, _)| **area != Area::Pauses) {
        let (start, bytes) = locate(area, info);
        let name = area_name(area);
        let (maker, ty, pointer) = match (written, role) {
            (false, _) => ("shared", "&[u8]", "as_ptr().cast_mut()"),
            (true, Role::Sequential) if !matches!(area, Area::Stop | Area::Report) => {
                ("exclusive", "&mut [u8]", "as_mut_ptr()")
            }
            (true, _) => {
                emit!(pointers, "let {name} = {start};\n");
                continue;
            }
        };
        emit!(found, "let {name} = {maker}({start}, {bytes});\n");
        emit!(parameters, ", {name}: {ty}");
        emit!(names, ", {name}");
        emit!(pointers, "let {name} = {name}.{pointer};\n");
    }
    emit!(text, "unsafe fn {name}({entry_parameters}) -> Outcome {{ unsafe {{\n{found}");
    let mut copies = String::new();
    for &(test, features, width) in &EXTENSIONS[usize::from(!usage.has_width)..] {
        emit!(text, "{HAS_EXTENSIONS} if {test}() {{ return {name}_{width}({names}); }}\n");
        emit!(
            copies,
            "{HAS_EXTENSIONS} #[target_feature(enable = \"{features}\")] #[inline(never)]
            unsafe fn {name}_{width}({parameters}) -> Outcome {{ unsafe {{ {name}_body({names}, {width}) }} }}\n"
        );
    }
    // A debug build has no copies, and takes the same steps as the one that would run.
    let width =
        if usage.has_width { format!("if has_avx512() {{ {WIDEST} }} else {{ 1 }}") } else { "1".into() };
    emit!(
        text,
        "#[cfg(debug_assertions)] return {name}_body({names}, {width});
        #[cfg(not(debug_assertions))] return {name}_plain({names});
        }} }}
        {copies}
        #[cfg(not(debug_assertions))] #[inline(never)]
        unsafe fn {name}_plain({parameters}) -> Outcome {{ unsafe {{ {name}_body({names}, 1) }} }}
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn {name}_body({parameters}, width: u32) -> Outcome {{ unsafe {{\n{pointers}"
    );
    if role == Role::Loop {
        text.push_str("let Iterations { start, end, company, epoch, halting, .. } = *iterations;\n");
    }
    let mut printer = Printer { text, function, role };
    printer.declare(&usage);
    printer.block(&function.body);
    text.push_str("Ok(())\n} }\n");
}

pub(super) fn area_name(area: Area) -> String {
    match area {
        Area::Buffer(index) => format!("b{index}"),
        Area::Context => "context".into(),
        Area::Partials => "partials".into(),
        Area::Marks => "marks".into(),
        Area::Carries => "carries".into(),
        Area::Halves => "halves".into(),
        Area::Stop => "pause".into(),
        Area::Report => "progress".into(),
        Area::Pauses => "frame".into(),
        _ => unreachable!("{area:?} is part of the GPU protocol"),
    }
}

/// Expressions for an area's first byte and its size.
fn locate(area: Area, info: &KernelInfo) -> (String, String) {
    match area {
        Area::Buffer(index) => {
            let ParameterKind::Buffer { element_bytes, .. } = info.parameters[index as usize].kind else {
                unreachable!("parameter {index} is not a buffer")
            };
            (format!("buffer(frame, {index})"), format!("argument(frame, {index}), {element_bytes}"))
        }
        Area::Context => ("frame.context".into(), format!("{}, 1", info.context.bytes)),
        Area::Stop | Area::Report => {
            (format!("frame.{}.cast_mut().cast::<u8>()", area_name(area)), String::new())
        }
        _ => (format!("iterations.{}.cast::<u8>()", area_name(area)), String::new()),
    }
}

/// Turns an unsigned integer with a scalar's bits into the scalar.
fn from_bits(bits: &str, ty: ScalarType) -> String {
    match ty {
        ScalarType::Bool => format!("{bits} & 1 != 0"),
        _ if ty.is_float() => format!("{}::from_bits({bits} as _)", ty.name()),
        _ => format!("{bits} as {}", ty.name()),
    }
}

impl Printer<'_> {
    /// One `let` for all names. Each `let` nests a scope, and LLVM's debug information recurses on those, so a few
    /// thousand would overflow rustc's stack.
    fn declare(&mut self, usage: &Usage) {
        let start = self.text.len();
        let mut names = String::new();
        self.set_up_scalars(usage, &mut names);
        self.set_up_arrays(usage, &mut names);
        self.text.insert_str(start, &format!("let ({names});\n"));
    }

    fn set_up_scalars(&mut self, usage: &Usage, names: &mut String) {
        for &(index, ty) in &usage.arguments {
            let value = from_bits(&format!("argument(frame, {index})"), ty);
            emit!(names, "p{index}{},", ty.name());
            emit!(self.text, "p{index}{} = {value};\n", ty.name());
        }
        for &(offset, ty) in &usage.captured {
            let bytes = stored_scalar(ty).bytes();
            let value = from_bits(&format!("get::<u{}>(frame.context, {})", 8 * bytes, offset / bytes), ty);
            emit!(names, "c{offset}{},", ty.name());
            emit!(self.text, "c{offset}{} = {value};\n", ty.name());
        }
        for (index, used) in usage.variables.iter().enumerate().filter(|(_, used)| used.is_mentioned) {
            emit!(names, "mut v{index},");
            if !used.is_set_before_every_read() {
                emit!(self.text, "v{index} = ");
                self.constant(self.function.variables[index].ty, 0);
                self.text.push_str(";\n");
            }
        }
    }

    fn set_up_arrays(&mut self, usage: &Usage, names: &mut String) {
        let mut stack_left = STACK_BYTES;
        for &id in &usage.arrays {
            let (array, index) = (&self.function[id], id.0);
            let (element, length) = (array.element.name(), array.length());
            let bytes = u64::from(length) * u64::from(array.element.bytes());
            emit!(names, "a{index},");
            if let Storage::Constant(table) = &array.storage {
                emit!(self.text, "static T{index}: [{element}; {length}] = [");
                for &bits in table {
                    self.constant(array.element, bits);
                    self.text.push(',');
                }
                emit!(self.text, "];\na{index} = &raw const T{index} as *mut u8;\n");
                continue;
            }
            emit!(names, "mut s{index},");
            if let Some(rest) = stack_left.checked_sub(bytes) {
                stack_left = rest;
                emit!(self.text, "s{index} = [");
                self.constant(array.element, 0);
                emit!(self.text, "; {length}];\na{index} = &raw mut s{index} as *mut u8;\n");
            } else {
                emit!(self.text, "s{index} = heap({bytes});\na{index} = s{index}.as_mut_ptr() as *mut u8;\n");
            }
        }
    }
}
