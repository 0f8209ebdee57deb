//! The typed tree to IR, with every call inlined.
//!
//! Lowering an expression emits its effects as statements and gives a [`Value`], whose scalars are IR
//! expressions that are not yet evaluated. They stay right until something that they read is written. So a value
//! that must outlast later effects is *held*: each part that could change is copied to a temporary.

mod arithmetic;
mod arrays;
mod assignments;
mod branches;
mod calls;
mod carried;
mod choices;
mod comparisons;
mod constants;
mod context;
mod evaluation;
mod exchanges;
mod expressions;
mod extremes;
mod facts;
mod faults;
mod folding;
mod holding;
mod intrinsics;
mod iterators;
mod jumps;
mod kernel;
mod loops;
mod parallel;
mod patterns;
mod places;
mod printing;
mod races;
mod ranks;
mod reductions;
mod sorting;
mod streams;
mod value;

pub(super) use constants::constant;
pub(super) use kernel::kernel;

use super::items::Unit;
use super::limits;
use super::tree::{Body, ConstantId, Instance, Node};
use super::types::Type;
use crate::ir::{Block, Expr, Function, Sorts, Statement};
use kernel_abi::{FaultSite, Parameter};
use proc_macro2::Span;
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::rc::Rc;
use value::{Frame, Value};

struct Lowerer<'u> {
    unit: &'u mut Unit,
    function: Function,
    /// Where statements go.
    block: Block,
    facts: facts::Facts,
    faults: Vec<FaultSite>,
    log: printing::Log,
    frame: Frame,
    /// The body of each frame so far.
    frames: Vec<Rc<Body>>,
    /// What a jump may leave, innermost last.
    exits: Vec<jumps::Exit>,
    /// The parallel loops around this point, innermost last. Bit `n` of a mask stands for the one at index `n`.
    parallels: Vec<parallel::Open>,
    /// The parallel loops of which only some iterations may reach this point.
    guarded: u32,
    /// Counts the paths that ended in a panic. In the IR they run on, so what follows must not read unset variables.
    panics: u32,
    tables: FxHashMap<ConstantId, Value>,
    local_bytes: u64,
    size: u32,
    /// That of the outermost function.
    span: Span,
    /// The user's token that stands for the expression being lowered.
    at: Span,
    /// Whether any code was left out because of an error.
    incomplete: bool,
    /// Whether any reference may lead to one of several places.
    has_choices: bool,
    parameters: Vec<Parameter>,
    spreads: Spreads,
    sorts: Sorts,
    /// Whether the closure of the latest `sort_by` takes its second item first.
    sorts_downwards: bool,
    /// While a comparing closure is examined: the calls that it would make.
    caught: Option<Vec<ranks::Comparison>>,
}

/// Which calls of the library become parallel loops, outside any other.
#[derive(Clone, Copy, PartialEq)]
enum Spreads {
    Nothing,
    Searches,
    /// Sorts too.
    All,
}

/// Why there is no value.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    /// The code jumps away or panics, so nothing after it runs.
    Diverged,
    /// It holds an error, which has been reported.
    Refused,
}

type Flow<T> = Result<T, Stop>;

impl<'u> Lowerer<'u> {
    fn new(unit: &'u mut Unit, body: Rc<Body>, callers: Vec<Instance>, span: Span) -> Self {
        Self {
            unit,
            function: Function::default(),
            block: Block::new(),
            facts: facts::Facts::default(),
            faults: Vec::new(),
            log: printing::Log::default(),
            frame: Frame::new(0, body.clone(), callers, None),
            frames: vec![body],
            exits: Vec::new(),
            parallels: Vec::new(),
            guarded: 0,
            panics: 0,
            tables: FxHashMap::default(),
            local_bytes: 0,
            size: 0,
            span,
            at: span,
            incomplete: false,
            has_choices: false,
            parameters: Vec::new(),
            spreads: Spreads::Nothing,
            sorts: Sorts::default(),
            sorts_downwards: false,
            caught: None,
        }
    }

    fn emit(&mut self, statement: Statement) {
        self.size += 1;
        self.facts.note_writes(&statement);
        self.enter_line();
        self.function.note_line(&statement);
        self.block.push(statement);
    }

    /// Makes the present expression's line the function's current one.
    fn enter_line(&mut self) {
        let number = self.at.start().line as u32;
        if number != self.function.lines.current.number {
            self.function.lines.enter(self.at.file(), number);
        }
    }

    /// Gives the statements that `lower` emits, in place of adding them to the current block.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        let result = lower(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// As [`Self::nested`], for code that runs under a condition.
    fn conditional<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::replace(&mut self.guarded, u32::MAX);
        let nested = self.nested(lower);
        self.guarded = outer;
        nested
    }

    /// Runs `lower` one level deeper, if the kernel is still within its limits.
    fn limited<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.size += 1;
        if self.size > limits::INLINED_SIZE {
            let problem =
                format!("with its helpers inlined, this has more than {} operations", limits::INLINED_SIZE);
            self.unit.diagnostics.refuse(
                self.span,
                problem,
                "call helpers from loops instead of repeating the calls",
            );
            return Err(Stop::Refused);
        }
        let shown = self.shown(span);
        if !self.unit.descend(|| shown) {
            return Err(Stop::Refused);
        }
        let outer = std::mem::replace(&mut self.at, shown);
        let result = lower(self);
        self.at = outer;
        self.unit.ascend();
        result
    }

    /// Goes on past an error, so that later ones are found too.
    fn recover<T>(&mut self, result: Flow<T>) -> Flow<()> {
        self.incomplete |= matches!(result, Err(Stop::Refused));
        if matches!(result, Err(Stop::Diverged)) { Err(Stop::Diverged) } else { Ok(()) }
    }

    fn resolve(&self, ty: &Type) -> Type {
        self.frame.body.inference.resolve(ty)
    }

    fn type_of(&self, node: &Node) -> Type {
        self.resolve(&node.ty)
    }

    fn index(&self, number: u64) -> Expr {
        Expr::constant(self.unit.usize(), number)
    }

    /// The user's token that stands for `span`.
    fn shown(&self, span: Span) -> Span {
        self.frame.site.unwrap_or(span)
    }

    fn refuse(&mut self, span: Span, problem: impl Display, fix: impl Display) -> Stop {
        self.unit.diagnostics.refuse(self.shown(span), problem, fix);
        Stop::Refused
    }

    /// Notes an error that rustc will report.
    fn mistyped(&mut self, span: Span) -> Stop {
        self.unit.diagnostics.ordinary(self.shown(span), "this operation does not fit its operands");
        Stop::Refused
    }
}
