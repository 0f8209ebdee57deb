//! The float functions that Vulkan lacks, or has with too loose a bound.
//!
//! They are written in `source/` as kernel Rust, once for both types: `Float` is `f32` or `f64`, and `Bits` and
//! `Signed` are the integers of its width. Each is compiled when a module first needs it. The tests give the same
//! text to rustc.

use crate::statement::Body;
use crate::writer::{Value, Writer, ids};
use kernel_compiler::ir::{Function, MathFn, ScalarType};
use kernel_compiler::{front, optimize};
use rspirv::spirv::{Op, Word};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

const COMMON: [&str; 7] = [
    include_str!("source/bits.rs"),
    include_str!("source/estimates.rs"),
    include_str!("source/exact.rs"),
    include_str!("source/exponential.rs"),
    include_str!("source/logarithm.rs"),
    include_str!("source/roots.rs"),
    include_str!("source/trigonometry.rs"),
];
const ONLY_F32: [&str; 2] = [include_str!("source/constants_f32.rs"), include_str!("source/only_f32.rs")];
const ONLY_F64: [&str; 2] = [include_str!("source/constants_f64.rs"), include_str!("source/only_f64.rs")];

/// The most units in the last place by which `function` misses the true result on a GPU, without `fast_math`.
///
/// On Level Zero the driver supplies the functions, so there the bounds are those of OpenCL's specification.
pub fn error_bound(function: MathFn, ty: ScalarType, flavour: crate::Flavour) -> u32 {
    use MathFn::*;
    let (library, opencl) = match function {
        Floor | Ceil | Trunc | Round | RoundTiesEven | Sqrt | MulAdd => (0, 0),
        Exp | Exp2 if ty == ScalarType::F32 => (6, 3),
        Exp | Exp2 => (1, 3),
        Cbrt => (1, 2),
        Ln1p => (2, 2),
        ExpM1 | Ln | Log2 | Log10 => (2, 3),
        Powf => (2, 16),
        Hypot | Sin | Cos | Acos | Cosh => (2, 4),
        Asin | Sinh => (3, 4),
        Atan => (2, 5),
        Atan2 => (2, 6),
        Tanh => (3, 5),
        Tan => (4, 5),
    };
    if flavour == crate::Flavour::LevelZero { opencl } else { library }
}

/// What one module uses of the library.
#[derive(Default)]
pub(crate) struct Library {
    calls: Vec<Call>,
    /// The global variables of the functions written.
    pub tables: Vec<Word>,
}

#[derive(Clone)]
struct Call {
    name: String,
    ty: ScalarType,
    arity: usize,
    id: Word,
}

impl Writer<'_> {
    pub fn call_library(&mut self, name: &str, operands: &[Value]) -> Value {
        self.call_library_for(name, operands[0].ty, operands)
    }

    /// Calls a function whose result has another type than its operands.
    pub fn call_library_for(&mut self, name: &str, result: ScalarType, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let known =
            self.library.calls.iter().find(|call| call.name == name && call.ty == ty).map(|call| call.id);
        let id = known.unwrap_or_else(|| {
            let id = self.id();
            self.library.calls.push(Call { name: name.into(), ty, arity: operands.len(), id });
            id
        });
        let all: Vec<Word> = [id].into_iter().chain(operands.iter().map(|operand| operand.id)).collect();
        let type_id = self.value_type(result);
        Value { id: self.result(Op::FunctionCall, type_id, ids(&all)), ty: result }
    }

    /// Writes every function that has been called, and those that they call.
    pub fn library_functions(&mut self) {
        let mut written = 0;
        while let Some(Call { name, ty, arity, id }) = self.library.calls.get(written).cloned() {
            self.body = Body::default();
            self.function(id, &compiled(&name, ty), &vec![ty; arity]);
            self.name(id, &format!("{name}_{}", ty.name()));
            self.library.tables.append(&mut self.body.interface);
            written += 1;
        }
    }
}

fn compiled(name: &str, ty: ScalarType) -> Arc<Function> {
    static COMPILED: Mutex<BTreeMap<(String, ScalarType), Arc<Function>>> = Mutex::new(BTreeMap::new());
    let mut cache = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let compile = || {
        let kernels = front::compile_source(&kernel_source(name, ty));
        let mut function = kernels
            .unwrap_or_else(|error| panic!("the float library's {name}: {error}"))
            .remove(0)
            .kernel
            .function;
        optimize::simplify(&mut function);
        Arc::new(function)
    };
    cache.entry((name.into(), ty)).or_insert_with(compile).clone()
}

/// A module with the kernel `name` and only the items that it needs, since parsing is most of the cost.
fn kernel_source(name: &str, ty: ScalarType) -> String {
    let own = if ty == ScalarType::F32 { ONLY_F32 } else { ONLY_F64 };
    let mut items = BTreeMap::<&str, String>::new();
    let mut current = "";
    for line in COMMON.into_iter().chain(own).flat_map(str::lines) {
        if let Some(rest) = line.strip_prefix("fn ").or_else(|| line.strip_prefix("const ")) {
            current = words(rest).next().expect("an item has a name");
        }
        if !line.trim_start().starts_with("//") {
            items.entry(current).or_default().push_str(line);
        }
    }
    let mut source = String::from("#[kernel] mod library { #[kernel] ");
    let mut needed: Vec<String> = items.remove(name).into_iter().collect();
    while let Some(item) = needed.pop() {
        needed.extend(words(&item).filter_map(|word| items.remove(word)));
        source += &item;
    }
    let [bits, signed] = [false, true].map(|signed| ScalarType::integer(ty.bits(), signed).name());
    source.replace("Float", ty.name()).replace("Bits", bits).replace("Signed", signed) + "}"
}

/// The names in `text`, other than those of methods.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '.')
        .filter_map(|path| path.split('.').next())
}
