//! Gives a run of `f32` divisions and square roots one branch, where each would have its own.
//!
//! A GPU rounds these correctly by refining an estimate, and branches away for rare operands. It overlaps no work
//! across a branch. So the whole run is first done with the library's branch-free forms, each of which says whether
//! it is sure. If one is not, the run is done again in the ordinary way. A run only assigns variables, and its loads
//! and integer divisions are safe for any floats, so a wrong first try does no harm.

use super::floats::Floats;
use crate::ir::{
    Block, Builder, Expr, ExprKind, Function, GpuModule, MathFn, ScalarType, Statement, VariableId,
};
use crate::ir::{any_statement, for_each_expr};
use crate::optimize::Scoping;
use crate::target::{Instructions, Rounding};
use kernel_abi::gpu::setting;
use std::collections::BTreeMap;

/// The operands of a run stay in registers until its end.
const MOST_ROUNDED: usize = 16;

fn is_rounded(statement: &Statement) -> bool {
    matches!(statement, Statement::Assign(_, value) if value.is_f32_quotient_or_root())
}

/// The length of the run that `block` starts with, if it has at least two such operations. It starts and ends with one.
fn run_length(block: &[Statement]) -> Option<usize> {
    block.first().filter(|first| is_rounded(first))?;
    let assignments = block.iter().take_while(|statement| matches!(statement, Statement::Assign(..)));
    let rounded = assignments.enumerate().filter(|(_, statement)| is_rounded(statement));
    rounded.take(MOST_ROUNDED).skip(1).last().map(|(last, _)| last + 1)
}

fn count_reads(block: &[Statement]) -> BTreeMap<VariableId, u32> {
    let mut reads = BTreeMap::new();
    for_each_expr(block, &mut |expr| {
        expr.as_variable().into_iter().for_each(|id| *reads.entry(id).or_default() += 1)
    });
    reads
}

pub(super) fn run(module: &mut GpuModule, target: &Instructions) {
    let mut floats = Floats { routines: &mut module.routines, target, fast_math: false };
    for function in module.functions.iter_mut().filter(|function| any_statement(&function.body, is_rounded)) {
        let (scoping, reads) = (Scoping::of(function), count_reads(&function.body));
        let (body, line) = (std::mem::take(&mut function.body), function.lines.current);
        function.body = Speculation { floats: &mut floats, scoping, reads }.block(function, body);
        function.lines.current = line;
    }
}

struct Speculation<'a, 'b> {
    floats: &'a mut Floats<'b>,
    scoping: Scoping,
    reads: BTreeMap<VariableId, u32>,
}

impl Speculation<'_, '_> {
    fn block(&mut self, function: &mut Function, block: Block) -> Block {
        let mut rest = block.into_iter();
        Builder::block(function, |code| {
            loop {
                if let Some(length) = run_length(rest.as_slice()) {
                    self.speculate(code, rest.by_ref().take(length).collect());
                    continue;
                }
                let Some(mut statement) = rest.next() else { return };
                for inner in statement.blocks_mut() {
                    *inner = self.block(code.function, std::mem::take(inner));
                }
                code.push(statement);
            }
        })
    }

    fn speculate(&mut self, code: &mut Builder<'_>, run: Block) {
        let is_tested = self.floats.target.rounding[0] == Rounding::Tested;
        // A device whose own square root is exact has these operations in hardware, and drops the first try.
        let in_hardware =
            if is_tested { Expr::setting(setting::exact_root(ScalarType::F32)) } else { Expr::word(0) };
        let (mut is_sure, mut guesses) =
            (in_hardware.equals(Expr::word(0)), BTreeMap::<VariableId, Expr>::new());
        for statement in &run {
            let Statement::Assign(variable, value) = statement else { unreachable!("a run only assigns") };
            code.function.follow(statement);
            let mut value = value.clone();
            value.rewrite(&mut |expr| {
                if let Some(guess) = expr.as_variable().and_then(|id| guesses.get(&id)) {
                    *expr = guess.clone();
                }
            });
            if value.is_f32_quotient_or_root() {
                let name = if matches!(value.kind, ExprKind::Math(..)) { "sqrt" } else { "divide" };
                let mut operands = Vec::new();
                value.for_each_operand_mut(|operand| operands.push(code.atom(operand.take())));
                is_sure =
                    code.value("", is_sure & self.floats.call(&format!("{name}_is_sure"), operands.clone()));
                value = self.floats.call(&format!("{name}_guess"), operands);
            }
            guesses.insert(*variable, code.value("", value));
        }
        let within = count_reads(&run);
        guesses.retain(|id, _| !self.scoping.is_temporary(*id) || within.get(id) != self.reads.get(id));
        let then = guesses.into_iter().map(|(variable, guess)| Statement::Assign(variable, guess)).collect();
        let otherwise = Builder::block(code.function, |code| {
            for mut statement in run {
                // A second try that shared comparisons with the first would keep each in a register.
                if let Statement::Assign(_, value) = &mut statement
                    && let (ScalarType::F32, ExprKind::Math(MathFn::Sqrt, operands)) =
                        (value.ty, &mut value.kind)
                    && is_tested
                {
                    *value = self.floats.rounded(code, "slow_sqrt", std::mem::take(operands));
                }
                code.push(statement);
            }
        });
        code.push(Statement::If { condition: is_sure, then, otherwise });
    }
}
