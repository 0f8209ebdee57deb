//! Makes each access to a buffer of atomics atomic. Source IR has them as the plain loop runs them: a load into a variable,
//! a store, or the one straight after the other.

use super::folds::exchange;
use crate::ir::{
    Area, Array, AtomicOp, Axis, BinaryOp, Block, Builder, Expr, ExprKind, Level, Memory, Parallel,
    ParallelLoop, Place, ReduceOp, ScalarType, Statement, Storage, VariableId, any_statement,
};

/// Returns whether the iteration has any such access.
pub(super) fn lower(body: &mut ParallelLoop, buffers: &[u32]) -> bool {
    if buffers.is_empty() {
        return false;
    }
    let block = std::mem::take(&mut body.function.body);
    let has_lanes = any_statement(&block, |statement| matches!(statement, Statement::Parallel(_)));
    let lowering = Lowering { buffers, size: body.axes[0].count.ty };
    body.function.body = Builder::block(&mut body.function, |code| lowering.block(code, block, has_lanes));
    any_statement(&body.function.body, |statement| matches!(statement, Statement::Atomic { .. }))
}

struct Lowering<'a> {
    buffers: &'a [u32],
    size: ScalarType,
}

impl Lowering<'_> {
    fn is_atomic(&self, place: &Place) -> bool {
        matches!(place.memory, Memory::Area(Area::Buffer(index)) if self.buffers.contains(&index))
    }

    /// `is_uniform` where every lane of a workgroup would run the block.
    fn block(&self, code: &mut Builder<'_>, block: Block, is_uniform: bool) {
        let mut rest = block.into_iter().peekable();
        while let Some(mut statement) = rest.next() {
            let (result, access) = match statement {
                Statement::Assign(old, Expr { kind: ExprKind::Load(place), .. })
                    if self.is_atomic(&place) =>
                {
                    // The store's own bounds check may stand between them.
                    let is_early = |own: &Statement| {
                        condition_of(own).is_some_and(|own| !own.any(|part| part.as_variable() == Some(old)))
                    };
                    code.block.extend(std::iter::from_fn(|| rest.next_if(is_early)));
                    let earlier = &code.block;
                    let access = Builder::block(code.function, |code| {
                        if rest.next_if(|next| join(code, old, &place, next, earlier).is_some()).is_none() {
                            code.push(Statement::Atomic { place, op: AtomicOp::Load, result: Some(old) });
                        }
                    });
                    (Some(old), access)
                }
                Statement::Store(place, value) if self.is_atomic(&place) => {
                    (None, vec![Statement::Atomic { place, op: AtomicOp::Store(value), result: None }])
                }
                _ => {
                    let is_uniform = is_uniform && !matches!(statement, Statement::Parallel(_));
                    for inner in statement.blocks_mut() {
                        *inner = Builder::block(code.function, |code| {
                            self.block(code, std::mem::take(inner), is_uniform)
                        });
                    }
                    code.push(statement);
                    continue;
                }
            };
            if is_uniform { self.in_one_lane(code, access, result) } else { code.block.extend(access) }
        }
    }

    /// Has one lane make an access, and tell the others its result.
    fn in_one_lane(&self, code: &mut Builder<'_>, mut body: Block, result: Option<VariableId>) {
        let told = result.map(|result| {
            let element = code.function[result].ty;
            let array =
                Array { name: "fetched".into(), element, dimensions: vec![1], storage: Storage::Local };
            let array = code.function.add_array(array);
            let place = Place::element(array, vec![Expr::constant(self.size, 0)]);
            code.push(Statement::Fill(array, Expr::constant(element, 0)));
            body.push(Statement::Store(place.clone(), code.function.read(result)));
            Statement::Assign(result, Expr::load(element, place))
        });
        let (label, counter) = (code.function.add_label(), code.function.add_variable("lane", self.size));
        let (axes, reductions) = (vec![Axis { counter, count: Expr::constant(self.size, 1) }], Vec::new());
        code.push(Statement::Parallel(Parallel {
            label,
            level: Level::Lanes,
            is_unordered: false,
            axes,
            reductions,
            body,
        }));
        code.block.extend(told);
    }
}

/// Writes a load into `old` and the statement after it as one access, if that stores to the same place.
fn join(
    code: &mut Builder<'_>,
    old: VariableId,
    place: &Place,
    next: &Statement,
    earlier: &[Statement],
) -> Option<()> {
    let is_old = |expr: &Expr| expr.as_variable() == Some(old);
    let op = match next {
        Statement::Store(own, value) if own == place && !place.indices[0].any(is_old) => match &value.kind {
            ExprKind::Binary(binary, left, right) if is_old(left) && !right.any(is_old) => {
                use ReduceOp::{Add, And, Max, Min, Or, Xor};
                let op = [Add, Min, Max, And, Or, Xor].into_iter().find(|&op| BinaryOp::from(op) == *binary);
                op.map(|op| AtomicOp::Update(op, (**right).clone())).ok_or(value)
            }
            _ => Err(value),
        },
        Statement::If {
            condition: Expr { kind: ExprKind::Binary(BinaryOp::Equal, left, current), .. },
            then,
            otherwise,
        } => {
            let [checks @ .., Statement::Store(own, new)] = &then[..] else { return None };
            // A bounds check that `safety` gave the store repeats the load's.
            let is_repeated = |own: &Statement| {
                condition_of(own)
                    .is_some_and(|own| earlier.iter().filter_map(condition_of).any(|made| made == own))
            };
            let fits = own == place && checks.iter().all(is_repeated) && otherwise.is_empty() && is_old(left);
            (fits && ![&**current, new, &place.indices[0]].iter().any(|part| part.any(is_old)))
                .then_some(())?;
            Ok(AtomicOp::CompareExchange((**current).clone(), new.clone()))
        }
        _ => return None,
    };
    match op {
        Ok(op) => code.push(Statement::Atomic { place: place.clone(), op, result: Some(old) }),
        Err(value) => {
            let replaced = exchange(code, place.clone(), old, value.clone());
            code.assign(old, replaced.cast(value.ty));
        }
    }
    Some(())
}

fn condition_of(statement: &Statement) -> Option<&Expr> {
    if let Statement::Check { condition, .. } = statement { Some(condition) } else { None }
}
