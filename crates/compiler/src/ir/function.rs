//! Functions, and the variables, arrays and labels that they declare.

use super::{Block, Expr, ExprKind, Lines, Origin, ScalarType};

/// An index into [`Function::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub u32);

/// An index into [`Function::arrays`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(pub u32);

/// Names a scope or loop. No two that are nested share a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// A body and all that it declares. Declarations that the body never mentions mean nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// Each is visible in the whole body. In source IR every path to a read passes an assignment; later, a read
    /// on a path that cannot run may see any value.
    pub variables: Vec<Variable>,
    /// Local arrays and constant tables.
    pub arrays: Vec<Array>,
    /// The number of labels given out.
    pub labels: u32,
    /// The variables that hold the return value's scalars when the body returns or ends.
    pub results: Vec<VariableId>,
    /// What it does.
    pub body: Block,
    /// Where that came from.
    pub lines: Lines,
}

/// A scalar that may be assigned any number of times.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The user's name, with a suffix for part of an aggregate; empty for a temporary. Names may repeat.
    pub name: String,
    /// Its type.
    pub ty: ScalarType,
    /// Where it came from.
    pub origin: Origin,
    /// Whether a sequential loop's float sum or product into it may take another order. It is no part of the identity.
    pub is_unordered: bool,
    /// For a loop's counter, the line of that loop in the user's code; else 0.
    pub line: u32,
}

/// An array of scalars. An array of structs or tuples is one array for each field.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// As for a variable.
    pub name: String,
    /// The type of an element.
    pub element: ScalarType,
    /// Outermost first; at least one, and none is zero.
    pub dimensions: Vec<u32>,
    /// Where it lives.
    pub storage: Storage,
}

/// Where an array lives.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// With the code that declares it.
    Local,
    /// Shared by a GPU workgroup.
    Workgroup,
    /// A table that is never written: each element's bits, in row-major order.
    Constant(Vec<u64>),
}

impl Array {
    /// The number of elements.
    pub fn length(&self) -> u32 {
        self.dimensions.iter().product()
    }

    /// The row-major place of an element, as a `u32`.
    pub(crate) fn flat_index(&self, indices: Vec<Expr>) -> Expr {
        let mut axes = indices.into_iter().map(|index| index.cast(ScalarType::U32)).zip(&self.dimensions);
        let (first, _) = axes.next().expect("an array has a dimension");
        axes.fold(first, |outer, (index, &length)| outer * Expr::word(length) + index)
    }

    /// The row-major place of an element whose indices are constants in range.
    pub(crate) fn constant_offset(&self, indices: &[Expr]) -> Option<u32> {
        indices.iter().zip(&self.dimensions).try_fold(0, |outer, (index, &length)| {
            Some(outer * length + index.as_constant().filter(|&index| index < length.into())? as u32)
        })
    }
}

impl Function {
    /// Declares a variable.
    pub fn add_variable(&mut self, name: impl Into<String>, ty: ScalarType) -> VariableId {
        self.add_variable_from(name, ty, self.lines.origin())
    }

    /// Declares a variable that stands for another, and has its origin.
    pub(crate) fn add_variable_from(
        &mut self,
        name: impl Into<String>,
        ty: ScalarType,
        origin: Origin,
    ) -> VariableId {
        self.variables.push(Variable { name: name.into(), ty, origin, is_unordered: false, line: 0 });
        VariableId(self.variables.len() as u32 - 1)
    }

    /// Declares an array.
    pub(crate) fn add_array(&mut self, array: Array) -> ArrayId {
        self.arrays.push(array);
        ArrayId(self.arrays.len() as u32 - 1)
    }

    /// Gives out a new label.
    pub(crate) fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The expression that reads a variable.
    pub fn read(&self, variable: VariableId) -> Expr {
        Expr { ty: self[variable].ty, kind: ExprKind::Variable(variable) }
    }
}

impl std::ops::Index<VariableId> for Function {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}

impl std::ops::Index<ArrayId> for Function {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0 as usize]
    }
}
