//! C's names for scalar types, and its constants.

use kernel_abi::ScalarType;
use kernel_compiler::ir::Storage;

/// The fixed-width type that stands for `usize` or `isize`; any other type as it is.
pub(super) fn fixed(ty: ScalarType) -> ScalarType {
    if ty.is_pointer_sized() { ScalarType::integer(ty.bits(), ty.is_signed()) } else { ty }
}

pub(super) fn type_name(ty: ScalarType) -> String {
    match ty {
        ScalarType::Bool => "bool".into(),
        ScalarType::F32 => "float".into(),
        ScalarType::F64 => "double".into(),
        _ => format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, ty.bits()),
    }
}

/// The name of the function in the headers that does `operation` on `ty`.
pub(super) fn helper(operation: &str, ty: ScalarType) -> String {
    format!("rs_{operation}_{}", fixed(ty).name())
}

/// Whether the value can be written in an initialiser.
fn is_constant_expression(ty: ScalarType, bits: u64) -> bool {
    !ty.is_float() || ty.float(bits).is_finite()
}

/// The value, with the type that C promotes `ty` to.
pub(super) fn literal(ty: ScalarType, bits: u64) -> String {
    match fixed(ty) {
        _ if !is_constant_expression(ty, bits) => format!("{}({bits:#x}u)", helper("from_bits", ty)),
        // Rust prints the shortest digits that read back as the same float.
        ScalarType::F32 => ty.format(bits) + "f",
        // C has no negative constants, and the magnitude of these does not fit.
        ScalarType::I32 | ScalarType::I64 if ty.number(bits) == ty.limits().0 => {
            format!("INT{}_MIN", ty.bits())
        }
        ScalarType::I64 => ty.format(bits) + "ll",
        ScalarType::U32 => ty.format(bits) + "u",
        ScalarType::U64 => ty.format(bits) + "ull",
        _ => ty.format(bits),
    }
}

/// Whether a table of floats is declared as their bits, because C cannot write some of them.
pub(super) fn is_table_of_bits(ty: ScalarType, storage: &Storage) -> bool {
    matches!(storage, Storage::Constant(table) if ty.is_float() && !table.iter().all(|&bits| is_constant_expression(ty, bits)))
}
