//! Fits jumps into SPIR-V's rule that only the innermost loop may be left or continued. Loops that pause in PTX follow it too.
//!
//! A scope is printed as a loop that runs once, so most are first turned into plain `If`s. A jump that still
//! crosses a construct sets a flag, which is tested after each construct that it leaves.

use crate::ir::{Block, Expr, Function, Label, ScalarType, Statement, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Below this depth nothing more is moved into an `If`'s arm, since drivers limit nesting.
const MOST_NESTING: u32 = 48;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Jump {
    Break(Label),
    Continue(Label),
}

impl Jump {
    fn of(statement: &Statement) -> Option<Self> {
        match *statement {
            Statement::Break(label) => Some(Self::Break(label)),
            Statement::Continue(label) => Some(Self::Continue(label)),
            _ => None,
        }
    }

    fn label(self) -> Label {
        let (Self::Break(label) | Self::Continue(label)) = self;
        label
    }

    fn statement(self) -> Statement {
        match self {
            Self::Break(label) => Statement::Break(label),
            Self::Continue(label) => Statement::Continue(label),
        }
    }
}

/// The same function, ending in `Return`, in which every jump names the innermost scope or loop.
pub fn structured(function: &Function) -> Function {
    let mut function = function.clone();
    let mut body = std::mem::take(&mut function.body);
    body.push(Statement::Return);
    let body = drop_needless_jumps(body, &[], 0, &mut FxHashSet::default());
    let mut flags = Flags { function: &mut function, variables: FxHashMap::default() };
    function.body = flags.block(body, None, &mut Vec::new());
    function
}

/// `needless` are the jumps that go where the end of `block` leads. `targets` gains the labels still jumped to.
fn drop_needless_jumps(block: Block, needless: &[Jump], depth: u32, targets: &mut FxHashSet<Label>) -> Block {
    let mut kept = Block::with_capacity(block.len());
    let mut rest = block.into_iter();
    while let Some(mut statement) = rest.next() {
        if let Some(jump) = Jump::of(&statement) {
            if !needless.contains(&jump) {
                targets.insert(jump.label());
                kept.push(statement);
            }
            break;
        }
        if let Statement::If { then, otherwise, .. } = &mut statement
            && depth < MOST_NESTING
        {
            let leaves =
                |arm: &Block| arm.last().and_then(Jump::of).is_some_and(|jump| needless.contains(&jump));
            if leaves(then) {
                otherwise.extend(rest.by_ref());
            } else if leaves(otherwise) {
                then.extend(rest.by_ref());
            }
        }
        let mut inner = if rest.len() == 0 { needless.to_vec() } else { Vec::new() };
        match statement {
            Statement::Scope { label, .. } => {
                targets.remove(&label);
                inner.push(Jump::Break(label));
            }
            Statement::Loop { label, .. } | Statement::For { label, .. } => {
                inner = vec![Jump::Continue(label)]
            }
            _ => {}
        }
        for block in statement.blocks_mut() {
            *block = drop_needless_jumps(std::mem::take(block), &inner, depth + 1, targets);
        }
        match statement {
            Statement::Scope { label, body } if !targets.contains(&label) => kept.extend(body),
            statement => kept.push(statement),
        }
    }
    kept
}

struct Flags<'a> {
    function: &'a mut Function,
    variables: FxHashMap<Jump, VariableId>,
}

impl Flags<'_> {
    /// `crossing` gains the jumps that leave `innermost` on their way further out.
    fn block(&mut self, block: Block, innermost: Option<Label>, crossing: &mut Vec<Jump>) -> Block {
        let mut result = Block::with_capacity(block.len());
        for mut statement in block {
            match (&mut statement, innermost) {
                (
                    Statement::Scope { label, body }
                    | Statement::Loop { label, body }
                    | Statement::For { label, body, .. },
                    _,
                ) => {
                    let mut leaving = Vec::new();
                    *body = self.block(std::mem::take(body), Some(*label), &mut leaving);
                    let mut tests = Block::new();
                    for jump in leaving {
                        let innermost = innermost.expect("a jump names an enclosing label");
                        let flag = self.variables[&jump];
                        let next = if jump.label() == innermost {
                            result.push(Statement::Assign(flag, Expr::boolean(false)));
                            jump.statement()
                        } else {
                            Self::cross(jump, innermost, crossing)
                        };
                        tests.push(Statement::when(self.function.read(flag), vec![next]));
                    }
                    result.push(statement);
                    result.extend(tests);
                }
                (Statement::Break(label) | Statement::Continue(label), Some(innermost))
                    if *label != innermost =>
                {
                    let jump = Jump::of(&statement).expect("matched as a jump");
                    let new_flag = || self.function.add_variable("leaving", ScalarType::Bool);
                    let flag = *self.variables.entry(jump).or_insert_with(new_flag);
                    result.push(Statement::Assign(flag, Expr::boolean(true)));
                    result.push(Self::cross(jump, innermost, crossing));
                }
                _ => {
                    for arm in statement.blocks_mut() {
                        *arm = self.block(std::mem::take(arm), innermost, crossing);
                    }
                    result.push(statement);
                }
            }
        }
        result
    }

    fn cross(jump: Jump, innermost: Label, crossing: &mut Vec<Jump>) -> Statement {
        if !crossing.contains(&jump) {
            crossing.push(jump);
        }
        Statement::Break(innermost)
    }
}
