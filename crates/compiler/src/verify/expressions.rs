//! The invariants of expressions and places.

use super::{Stage, Verifier, require};
use crate::ir::{
    Area, Array, ArrayId, BinaryOp, Expr, ExprKind, MachineOp, Memory, Place, Query, Routine, ScalarType,
    Storage, UnaryOp, VariableId,
};
use kernel_abi::ParameterKind;

impl Verifier<'_> {
    pub(super) fn variable(&self, id: VariableId) -> Result<ScalarType, String> {
        let variable = self.function.variables.get(id.0 as usize);
        variable.map(|variable| variable.ty).ok_or_else(|| format!("variable {} is not declared", id.0))
    }

    pub(super) fn array(&self, id: ArrayId) -> Result<&Array, String> {
        self.function.arrays.get(id.0 as usize).ok_or_else(|| format!("array {} is not declared", id.0))
    }

    pub(super) fn expr(&self, expr: &Expr) -> Result<(), String> {
        let mut result = Ok(());
        expr.walk(&mut |expr| {
            if result.is_ok() {
                result = self.node(expr);
            }
        });
        result
    }

    fn node(&self, expr: &Expr) -> Result<(), String> {
        let ty = expr.ty;
        if let (ScalarType::Usize(width) | ScalarType::Isize(width), Some(expected)) = (ty, self.width) {
            require(width == expected, || format!("`{expr}` has another pointer width than its kernel"))?;
        }
        let well_typed = match &expr.kind {
            ExprKind::Constant(bits) => bits & !ty.mask() == 0,
            ExprKind::Variable(id) => self.variable(*id)? == ty,
            ExprKind::Argument(index) => match self.parameter(*index)? {
                Some(_) if self.stage == Stage::Gpu => return Err(format!("`{expr}` is not an input")),
                Some(ParameterKind::Scalar { ty: declared, .. }) => declared == ty,
                Some(ParameterKind::Buffer { .. }) => matches!(ty, ScalarType::Usize(_)),
                None => true,
            },
            ExprKind::Captured(offset) => {
                require(matches!(self.stage, Stage::Any | Stage::Iteration), || {
                    format!("`{expr}` is outside a parallel loop")
                })?;
                self.layout.is_none_or(|layout| {
                    layout.slots.iter().any(|slot| (slot.offset, slot.ty, slot.length) == (*offset, ty, None))
                })
            }
            ExprKind::Load(place) => return self.place(place, ty, false),
            ExprKind::Unary(op, operand) => match op {
                UnaryOp::Negate => operand.ty == ty && ty != ScalarType::Bool,
                UnaryOp::Not => operand.ty == ty && !ty.is_float(),
                UnaryOp::Abs => operand.ty == ty && (ty.is_float() || ty.is_signed()),
                UnaryOp::ReverseBits => operand.ty == ty && ty.is_integer(),
                // Legal code holds the bits in a word.
                UnaryOp::FromHalf(_) => {
                    matches!(operand.ty, ScalarType::U16 | ScalarType::U32) && ty == ScalarType::F32
                }
                UnaryOp::ToHalf(_) => {
                    operand.ty == ScalarType::F32 && matches!(ty, ScalarType::U16 | ScalarType::U32)
                }
                UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                    operand.ty.is_integer() && ty == ScalarType::U32
                }
            },
            ExprKind::Binary(op, left, right) => {
                let shifts = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft);
                applies(*op, left.ty)
                    && right.ty == if shifts { ScalarType::U32 } else { left.ty }
                    && ty == if op.is_comparison() { ScalarType::Bool } else { left.ty }
            }
            ExprKind::Select(operands) => {
                operands.iter().map(|operand| operand.ty).eq([ScalarType::Bool, ty, ty])
            }
            ExprKind::Cast(_) => ty != ScalarType::Bool,
            ExprKind::Bitcast(operand) => {
                operand.ty.bits() == ty.bits() && operand.ty.is_float() != ty.is_float()
            }
            ExprKind::Math(function, operands) => {
                ty.is_float()
                    && operands.len() == function.arity()
                    && operands.iter().all(|operand| operand.ty == ty)
            }
            ExprKind::Machine(op, operands) => {
                require(matches!(self.stage, Stage::Any | Stage::Gpu), || {
                    format!("`{expr}` is outside device code")
                })?;
                let are =
                    |count: usize| operands.len() == count && operands.iter().all(|operand| operand.ty == ty);
                match op {
                    MachineOp::Reciprocal | MachineOp::InverseRoot | MachineOp::Estimate(_) => {
                        ty.is_float() && are(1)
                    }
                    MachineOp::Quotient => ty.is_float() && are(2),
                    MachineOp::Truncate => {
                        ty.is_integer() && matches!(&operands[..], [one] if one.ty.is_float())
                    }
                    MachineOp::Extend(bits) => ty.is_integer() && *bits < ty.bits() && are(1),
                    MachineOp::Displaced(offset) => {
                        ty.is_integer() && offset.unsigned_abs() <= Place::MOST_OFFSET + 16 && are(1)
                    }
                    MachineOp::Call(index) => self.routines.get(*index as usize).is_some_and(
                        |Routine { parameters, function, .. }| {
                            function[function.results[0]].ty == ty
                                && operands.iter().map(|operand| &operand.ty).eq(parameters)
                        },
                    ),
                }
            }
            ExprKind::Query(query) => {
                require(matches!(self.stage, Stage::Any | Stage::Gpu), || {
                    format!("`{expr}` is outside device code")
                })?;
                ty == ScalarType::U32 || ty == ScalarType::U64 && matches!(query, Query::Input(_))
            }
        };
        require(well_typed, || {
            let mut operands = Vec::new();
            expr.for_each_operand(|operand| operands.push(operand.ty.name()));
            format!("`{expr}` cannot have type {} with operands {operands:?}", ty.name())
        })
    }

    fn parameter(&self, index: u32) -> Result<Option<ParameterKind>, String> {
        let kind = |parameters: &[kernel_abi::Parameter]| {
            parameters.get(index as usize).map(|parameter| parameter.kind)
        };
        self.parameters
            .map(|parameters| kind(parameters).ok_or_else(|| format!("there is no parameter {index}")))
            .transpose()
    }

    /// Checks an access of type `ty`, but not the expressions in its indices.
    pub(super) fn place(&self, place: &Place, ty: ScalarType, writes: bool) -> Result<(), String> {
        let is_index = |index: &Expr| index.ty.is_integer() && !index.ty.is_signed() && index.ty.bits() >= 32;
        require(place.indices.iter().all(is_index), || {
            "an index must be unsigned, with 32 or 64 bits".into()
        })?;
        let area = match place.memory {
            Memory::Array(id) => {
                let array = self.array(id)?;
                require(array.dimensions.len() == place.indices.len(), || {
                    "an array needs one index for each dimension".into()
                })?;
                return self.array_access(array, ty, writes);
            }
            Memory::Area(area) => area,
        };
        require(place.indices.len() == 1, || "an area needs one index".into())?;
        require(ty != ScalarType::Bool && !ty.is_pointer_sized(), || {
            format!("an area cannot hold {}", ty.name())
        })?;
        let allowed = match area {
            Area::Buffer(index) => match self.parameter(index)? {
                Some(ParameterKind::Buffer { element_bytes, mutable }) => {
                    // A GPU may reach a narrow element through the word that holds it.
                    let is_word = self.stage == Stage::Gpu && ty == ScalarType::U32;
                    (mutable || !writes) && (element_bytes % ty.bytes() == 0 || is_word)
                }
                kind => kind.is_none(),
            },
            Area::Context => self.stage != Stage::Source,
            _ => matches!(self.stage, Stage::Any | Stage::Gpu),
        };
        require(allowed, || {
            format!("{area:?} cannot be {} as {} here", if writes { "written" } else { "read" }, ty.name())
        })
    }

    pub(super) fn array_access(&self, array: &Array, ty: ScalarType, writes: bool) -> Result<(), String> {
        require(array.element == ty, || format!("the array `{}` does not hold {}", array.name, ty.name()))?;
        let is_table = matches!(array.storage, Storage::Constant(_));
        require(!(writes && is_table), || format!("the table `{}` is written", array.name))
    }
}

/// Whether an operator is defined for a left operand of this type.
pub(super) fn applies(op: BinaryOp, ty: ScalarType) -> bool {
    match op {
        BinaryOp::Equal | BinaryOp::NotEqual => true,
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !ty.is_float(),
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft => ty.is_integer(),
        _ => ty != ScalarType::Bool,
    }
}
