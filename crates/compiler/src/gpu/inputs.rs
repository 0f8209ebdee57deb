//! Lays out what the host passes to an entry point.

use crate::ir::{
    Area, Expr, ExprKind, Function, Memory, Query, ScalarType, Statement, Storage, replace_statements,
};
use crate::ir::{any_statement, for_each_access, for_each_expr};
use kernel_abi::gpu::{DIRECT_INPUT_BYTES, Entry, Input, InputField, setting};
use kernel_abi::{Parameter, ParameterKind, Source};
use std::collections::BTreeSet;

/// Turns arguments and captured scalars into inputs and settings, and describes the entry point.
pub(super) fn describe(
    name: String,
    group_size: u32,
    scratch_bytes: u32,
    function: &mut Function,
    parameters: &[Parameter],
) -> Entry {
    replace_statements(function, |code, mut statement| {
        statement.for_each_own_expr_mut(|expr| read_from_inputs(expr, parameters));
        if let Statement::For { end, .. } = &mut statement {
            *end = code.atom(end.take());
        }
        code.push(statement);
    });
    let mut sizes = Vec::<(Input, u32)>::new();
    for_each_expr(&function.body, &mut |expr| {
        if let ExprKind::Query(Query::Input(input)) = expr.kind {
            match sizes.iter_mut().find(|(known, _)| *known == input) {
                Some((_, bytes)) => *bytes = expr.ty.bytes().max(*bytes),
                None => sizes.push((input, expr.ty.bytes())),
            }
        }
    });
    let (mut memories, mut in_words) = (BTreeSet::new(), BTreeSet::new());
    for_each_access(function, |place, ty, _| {
        memories.insert(place.memory);
        if let Memory::Area(Area::Buffer(index)) = place.memory
            && matches!(parameters[index as usize].kind, ParameterKind::Buffer { element_bytes, .. } if element_bytes % ty.bytes() != 0)
        {
            in_words.insert(index);
        }
    });
    let writes_context = any_statement(&function.body, |statement| {
        statement.written_memory() == Some(Memory::Area(Area::Context))
    });
    let mut workgroup_bytes = 0;
    for memory in memories.into_iter().rev() {
        match memory {
            Memory::Area(area) => {
                sizes.retain(|&(input, _)| input != Input::Address(area));
                sizes.insert(0, (Input::Address(area), 8));
            }
            Memory::Array(id) if function[id].storage == Storage::Workgroup => {
                workgroup_bytes += (function[id].length() * function[id].element.bytes()).next_multiple_of(4);
            }
            Memory::Array(_) => {}
        }
    }
    Entry {
        name,
        group_size,
        workgroup_bytes,
        registers: None,
        extra: None,
        scratch_bytes,
        pause_words: 0,
        updated_in_words: in_words.into_iter().collect(),
        inputs: lay_out(sizes),
        writes_context,
    }
}

fn lay_out(mut sizes: Vec<(Input, u32)>) -> Vec<InputField> {
    sizes.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    if sizes.iter().map(|(_, bytes)| bytes).sum::<u32>() > DIRECT_INPUT_BYTES {
        sizes.insert(0, (Input::Address(Area::Inputs), 8));
    }
    let mut end = 0;
    let field = |(input, bytes)| {
        end += bytes;
        InputField { input, offset: end - bytes, bytes }
    };
    sizes.into_iter().map(field).collect()
}

fn read_from_inputs(expr: &mut Expr, parameters: &[Parameter]) {
    // Where only the low half of a value is wanted, only that is passed.
    let value = match &expr.kind {
        ExprKind::Cast(value)
            if value.ty.is_integer() && expr.ty.is_integer() && expr.ty.bits() <= value.ty.bits() =>
        {
            value
        }
        _ => &*expr,
    };
    let Some(source) = value.as_source() else {
        return expr.for_each_operand_mut(|operand| read_from_inputs(operand, parameters));
    };
    let word = ScalarType::integer(expr.ty.bits().max(32), false);
    let bits = match source {
        Source::Argument(index)
            if matches!(parameters[index as usize].kind, ParameterKind::Scalar { specialize: true, .. }) =>
        {
            let [low, high] = setting::argument(index).map(Expr::setting);
            if word.bits() == 64 { Expr::join_halves([low, high]) } else { low }
        }
        _ => Expr::query(Query::Input(Input::Value(source, value.ty)), word),
    };
    *expr = bits.into_scalar(expr.ty);
}
