//! A seeded generator of valid kernels, as Rust text.
//!
//! Every kernel has one signature, ends, and has independent parallel iterations. Its result does not depend on the
//! bits of a NaN, on which zero `min` picks, or on the order of a float sum.

mod dense;
mod expressions;
mod indices;
mod matrices;
mod ordered;
mod parallel;
mod spellings;
mod statements;
mod strips;
mod tensors;
mod totals;
mod types;

use fastrand::Rng;

/// A type's name in Rust.
type Type = &'static str;

/// The common types appear more often.
const INTEGERS: [Type; 14] =
    ["i32", "i32", "i32", "u32", "u32", "usize", "usize", "i8", "u8", "i16", "u16", "i64", "u64", "isize"];
const FLOATS: [Type; 2] = ["f32", "f64"];

/// Each normally has at least `h * w + 8` elements.
const INPUTS: [(&str, Type); 3] = [("a", "i32"), ("b", "u8"), ("c", "f32")];
const OUTPUTS: [(&str, Type); 4] = [("p", "i32"), ("q", "u8"), ("r", "f64"), ("u", "u64")];
const SIGNATURE: &str = "a: &[i32], b: &[u8], c: &[f32], p: &mut [i32], q: &mut [u8], r: &mut [f64], u: &mut [u64], \
                         h: usize, w: usize, passes: u32, s: i64, t: f32";

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    /// Empty for a scalar.
    dimensions: Vec<usize>,
    mutable: bool,
}

/// What the code at hand may do with a buffer.
#[derive(Clone, PartialEq)]
enum Access {
    Read,
    /// Read and write anywhere.
    Free,
    /// Read and write at this index only, which no other iteration has.
    Own(String),
    /// Only fold into elements, with this operator.
    Fold(&'static str),
}

/// What is visible at a place in the kernel.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    buffers: Vec<(&'static str, Type, Access)>,
    /// The labels of the loops that a jump may leave.
    loops: Vec<String>,
    /// The variables that the enclosing parallel loop folds into, and how.
    reductions: Vec<(String, Type, &'static str)>,
    /// Expressions below `h` and below `w`.
    cell: Option<(String, String)>,
    /// An expression below `h * w`.
    flat: Option<String>,
    /// The counters of short loops, each below 6.
    offsets: Vec<String>,
    /// The type of the function, if `return` is allowed.
    returns: Option<Type>,
    /// In a dense line, the expressions so far.
    parts: Option<Vec<(Type, String)>>,
    in_parallel: bool,
    in_lanes: bool,
    in_helper: bool,
}

struct Helper {
    name: String,
    parameters: Vec<Type>,
    /// The type behind a first parameter that is `&mut`.
    changes: Option<Type>,
    result: Type,
}

struct Generator {
    random: Rng,
    text: String,
    indent: usize,
    names: u32,
    scope: Scope,
    helpers: Vec<Helper>,
    /// Whether some operations may go unguarded, so that the kernel may fail.
    may_fail: bool,
    /// Whether it imports [`types::SHARED`].
    has_types: bool,
}

/// The text of a module `generated` with a kernel `fuzzed`, and of any module that it imports.
pub fn kernel(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let may_fail = random.u32(..100) < 15;
    let mut generator = Generator {
        random,
        text: String::new(),
        indent: 0,
        names: 0,
        scope: Scope::default(),
        helpers: Vec::new(),
        may_fail,
        has_types: seed < dense::FIRST_SEED && seed % 3 == 2,
    };
    if generator.has_types {
        generator.text += types::SHARED;
    }
    generator.line("#[kernel]");
    generator.braces("pub mod generated", |this| {
        if seed >= tensors::FIRST_SEED {
            this.tensor_entry();
        } else if seed < dense::FIRST_SEED {
            this.items();
            this.entry(Generator::body);
        } else if seed >= ordered::FIRST_SEED {
            let signature = SIGNATURE.replace("&mut [u64]", "&[std::sync::atomic::AtomicU64]");
            this.line("#[kernel]");
            this.braces(&format!("pub fn fuzzed({signature}) -> (u64, f64)"), Generator::ordered_body);
        } else if seed < matrices::FIRST_SEED {
            this.entry(Generator::dense_body);
        } else if totals::SEEDS.contains(&seed) {
            this.line("#[kernel(fast_math)]");
            this.braces(&format!("pub fn fuzzed({SIGNATURE}) -> (u64, f64)"), Generator::regrouped_sums);
        } else if spellings::SEEDS.contains(&seed) {
            this.entry(spellings::KINDS[seed as usize % spellings::KINDS.len()]);
        } else if strips::SEEDS.contains(&seed) {
            this.entry(strips::KINDS[seed as usize % strips::KINDS.len()]);
        } else {
            this.entry(matrices::KINDS[seed as usize % matrices::KINDS.len()]);
        }
    });
    generator.text
}

impl Generator {
    fn items(&mut self) {
        if self.has_types {
            self.line(types::IMPORTS);
        }
        if self.chance(40) {
            let (ty, length) = (self.number_type(), self.random.usize(1..6));
            let values: Vec<_> = (0..length).map(|_| self.literal(ty)).collect();
            self.line(&format!("const TABLE: [{ty}; {length}] = [{}];", values.join(", ")));
            self.scope.variables.push(Variable {
                name: "TABLE".into(),
                ty,
                dimensions: vec![length],
                mutable: false,
            });
        }
        for _ in 0..self.random.u32(..3) {
            self.helper();
        }
    }

    fn entry(&mut self, body: fn(&mut Self)) {
        self.line("#[kernel]");
        self.braces(&format!("pub fn fuzzed({SIGNATURE}) -> (u64, f64)"), body);
    }

    fn helper(&mut self) {
        let parameters: Vec<_> = (0..self.random.u32(1..3)).map(|_| self.any_type()).collect();
        let changes = self.chance(30).then(|| self.number_type());
        let helper = Helper { name: self.name("f"), parameters, changes, result: self.any_type() };
        let declarations =
            helper.parameters.iter().enumerate().map(|(index, ty)| format!("mut x{index}: {ty}"));
        let declarations: Vec<_> =
            changes.map(|ty| format!("m: &mut {ty}")).into_iter().chain(declarations).collect();
        self.braces(
            &format!("fn {}({}) -> {}", helper.name, declarations.join(", "), helper.result),
            |this| {
                helper
                    .parameters
                    .iter()
                    .enumerate()
                    .for_each(|(index, ty)| this.declare(&format!("x{index}"), ty, true));
                changes.into_iter().for_each(|ty| this.declare("(*m)", ty, true));
                (this.scope.returns, this.scope.in_helper) = (Some(helper.result), true);
                this.statements(1);
                let result = this.expression(helper.result, 2);
                this.line(&result);
            },
        );
        self.helpers.push(helper);
    }

    fn body(&mut self) {
        for (name, ty) in [("h", "usize"), ("w", "usize"), ("s", "i64"), ("t", "f32")] {
            self.declare(name, ty, false);
        }
        self.scope.buffers.extend(INPUTS.map(|(name, ty)| (name, ty, Access::Read)));
        self.scope.buffers.extend(OUTPUTS.map(|(name, ty)| (name, ty, Access::Free)));
        self.line("let n = h * w;");
        for _ in 0..self.random.u32(1..4) {
            self.let_scalar(true);
        }
        if self.chance(30) {
            self.let_array();
        }
        let stages = |this: &mut Self| (0..this.random.u32(1..3)).for_each(|_| this.stage());
        match self.random.u32(..3) {
            0 => stages(self),
            1 => self.braces("for pass in 0..passes", |this| {
                this.declare("pass", "u32", false);
                stages(this)
            }),
            _ => self.saved_loop("pass", "0..passes", |this| {
                this.declare("pass", "u32", false);
                stages(this)
            }),
        }
        let (integers, floats) = self.digest();
        self.line(&format!("({integers}, {floats})"));
    }

    /// One step of the kernel's outermost code.
    fn stage(&mut self) {
        match self.random.u32(..10) {
            0..=5 => self.parallel_loop(),
            6 => {
                let condition = self.expression("bool", 1);
                self.braces(&format!("if {condition}"), Self::parallel_loop);
            }
            7 => self.long_loop(),
            _ => self.statements(2),
        }
    }

    /// A `u64` and an `f64` that depend on every changeable variable in scope.
    fn digest(&mut self) -> (String, String) {
        let (mut integers, mut floats) = ("1u64".to_string(), "0.0f64".to_string());
        for variable in self.scope.variables.clone().iter().filter(|variable| variable.mutable) {
            let place = self.place(variable, 0);
            if FLOATS.contains(&variable.ty) {
                floats = format!("{floats} + {place} as f64");
            } else {
                integers = format!("({integers} * 31 + {place} as u64)");
            }
        }
        (integers, floats)
    }

    fn declare(&mut self, name: &str, ty: Type, mutable: bool) {
        self.scope.variables.retain(|variable| variable.name != name);
        self.scope.variables.push(Variable { name: name.into(), ty, dimensions: Vec::new(), mutable });
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.indent));
    }

    fn braces(&mut self, heading: &str, inside: impl FnOnce(&mut Self)) {
        self.enclosed(&format!("{heading} {{"), "}", inside);
    }

    fn saved_loop(&mut self, counter: &str, range: &str, inside: impl FnOnce(&mut Self)) {
        self.enclosed(&format!("for_save!({counter}, {range}, {{"), "});", inside);
    }

    fn enclosed(&mut self, opening: &str, closing: &str, inside: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.line(opening);
        self.indent += 1;
        inside(self);
        self.indent -= 1;
        self.line(closing);
        self.scope = outer;
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// Whether to leave out a guard here.
    fn takes_risk(&mut self) -> bool {
        self.may_fail && self.chance(8)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize].clone()
    }

    fn pick_where<T: Clone>(&mut self, choices: Vec<T>, test: impl Fn(&T) -> bool) -> Option<T> {
        let choices: Vec<_> = choices.into_iter().filter(test).collect();
        (!choices.is_empty()).then(|| self.pick(&choices))
    }

    fn number_type(&mut self) -> Type {
        if self.chance(20) { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    fn any_type(&mut self) -> Type {
        if self.chance(8) { "bool" } else { self.number_type() }
    }
}
