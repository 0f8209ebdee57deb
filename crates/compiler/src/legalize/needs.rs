//! What legal code asks of a device.

use crate::ir::{Expr, ExprKind, GpuModule, MathFn, Memory, Query, Storage, for_each_access, for_each_expr};
use kernel_abi::gpu::Need;
use std::collections::BTreeSet;

/// `lowered` is the module before any float function became a call, or was written out.
pub(super) fn of(module: &GpuModule, lowered: &GpuModule) -> Vec<Need> {
    let mut needs = BTreeSet::new();
    for function in lowered.functions.iter().filter(|_| !module.fast_math) {
        for_each_expr(&function.body, &mut |expr| {
            if matches!(expr.kind, ExprKind::Math(MathFn::MulAdd, _)) {
                needs.insert(Need::FusedSubnormals(expr.ty.bits()));
            }
        });
    }
    for function in module.all_functions() {
        for_each_expr(&function.body, &mut |expr| {
            if expr.ty.is_float() {
                needs.insert(Need::Floats(expr.ty.bits()));
            }
            if matches!(expr.kind, ExprKind::Math(MathFn::MulAdd, _)) {
                needs.insert(Need::FusedMultiplyAdd);
            }
            let only_moves =
                matches!(expr.kind, ExprKind::Load(_) | ExprKind::Select(_) | ExprKind::Bitcast(_));
            if module.fast_math || only_moves || expr.is_atom() {
                return;
            }
            let mut computes_with = |value: &Expr| {
                if value.ty.is_float() {
                    needs.extend([Need::NearestRounding(value.ty.bits()), Need::Subnormals(value.ty.bits())]);
                }
            };
            computes_with(expr);
            expr.for_each_operand(computes_with);
        });
        for_each_access(function, |place, ty, is_atomic| {
            let in_workgroup =
                matches!(place.memory, Memory::Array(id) if function[id].storage == Storage::Workgroup);
            match ty.bits() {
                bits @ ..32 if in_workgroup => needs.extend([Need::NarrowWorkgroupElements(bits)]),
                bits @ ..32 => needs.extend([Need::NarrowElements(bits)]),
                64 if is_atomic && in_workgroup => {
                    needs.extend([Need::WideAtomics, Need::WideWorkgroupAtomics])
                }
                64 if is_atomic => needs.extend([Need::WideAtomics]),
                _ => {}
            }
        });
    }
    needs.into_iter().collect()
}

/// The settings that it reads.
pub(super) fn settings(module: &GpuModule) -> Vec<u32> {
    let mut settings = BTreeSet::new();
    for function in module.all_functions() {
        for_each_expr(&function.body, &mut |expr| {
            if let ExprKind::Query(Query::Setting(id)) = expr.kind {
                settings.insert(id);
            }
        });
    }
    settings.into_iter().collect()
}
