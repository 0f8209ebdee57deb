//! Lays each array out flat, and gives those of `bool` a byte for each element.

use crate::ir::{
    Array, Expr, ExprKind, Function, Memory, Place, ScalarType, Statement, for_each_statement_mut,
};

pub(super) fn run(function: &mut Function) {
    let Function { arrays, body, .. } = function;
    if arrays.is_empty() {
        return;
    }
    for_each_statement_mut(body, &mut |statement| {
        statement.for_each_own_expr_mut(|expr| {
            expr.rewrite(&mut |expr| {
                if let ExprKind::Load(place) = &mut expr.kind {
                    flatten(place, arrays);
                    if expr.ty == ScalarType::Bool {
                        *expr = Expr { ty: ScalarType::U8, ..expr.take() }.cast(ScalarType::Bool);
                    }
                }
            })
        });
        statement.place_mut().into_iter().for_each(|place| flatten(place, arrays));
        if let Statement::Store(_, value @ Expr { ty: ScalarType::Bool, .. }) = statement {
            *value = value.take().cast(ScalarType::U8);
        }
    });
    for array in arrays {
        array.dimensions = vec![array.length()];
        if array.element == ScalarType::Bool {
            array.element = ScalarType::U8;
        }
    }
}

fn flatten(place: &mut Place, arrays: &[Array]) {
    if let Memory::Array(id) = place.memory {
        place.indices = vec![arrays[id.0 as usize].flat_index(std::mem::take(&mut place.indices))];
    }
}
