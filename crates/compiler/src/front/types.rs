//! Rust's types, as far as kernels have them.

use crate::ir::ScalarType;
use std::rc::Rc;

/// A type constructor and its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Type {
    pub head: Head,
    pub arguments: Rc<[Type]>,
}

/// What kind of type it is. Each line names the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Scalar(ScalarType),
    /// The fields.
    Tuple,
    /// The element and the length.
    Array,
    /// The element.
    Slice,
    /// The target.
    Reference {
        mutable: bool,
    },
    /// The payload.
    Option,
    /// An index into the unit's structs.
    Struct(usize),
    /// An index into the unit's enums.
    Enum(usize),
    /// The type of the bounds.
    Range(Bounds),
    /// The element of a two-dimensional view.
    View {
        mutable: bool,
    },
    /// The item. Which iterator it is matters only once its value is known.
    Iterator,
    /// The parameters of a closure, then its result.
    Closure,
    /// An array's length, or the argument of a const generic.
    Constant(ScalarType, u64),
    Never,
    /// Not yet inferred.
    Variable(u32),
    /// Stands for something already refused, and agrees with every type.
    Error,
}

/// Which bounds a range has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bounds {
    pub start: bool,
    pub end: bool,
    pub inclusive: bool,
}

impl Bounds {
    /// Those of `a..b`.
    pub const PLAIN: Self = Self { start: true, end: true, inclusive: false };
}

impl From<Head> for Type {
    fn from(head: Head) -> Self {
        Self::new(head, [])
    }
}

impl From<ScalarType> for Type {
    fn from(ty: ScalarType) -> Self {
        Head::Scalar(ty).into()
    }
}

impl Type {
    pub fn new(head: Head, arguments: impl IntoIterator<Item = Type>) -> Self {
        Self { head, arguments: arguments.into_iter().collect() }
    }

    pub fn unit() -> Self {
        Head::Tuple.into()
    }

    pub fn error() -> Self {
        Head::Error.into()
    }

    pub fn boolean() -> Self {
        ScalarType::Bool.into()
    }

    pub fn reference(self, mutable: bool) -> Self {
        Self::new(Head::Reference { mutable }, [self])
    }

    /// The first argument: an element, target, payload, bound or item.
    pub fn inner(&self) -> Type {
        self.arguments.first().cloned().unwrap_or_else(Self::error)
    }

    pub fn scalar(&self) -> Option<ScalarType> {
        if let Head::Scalar(ty) = self.head { Some(ty) } else { None }
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.head, Head::Reference { .. })
    }

    /// The type behind all references.
    pub fn peeled(&self) -> Type {
        if self.is_reference() { self.inner().peeled() } else { self.clone() }
    }

    /// The length of an array, once it is known.
    pub fn length(&self) -> Option<u64> {
        match (self.head, self.arguments.get(1)?.head) {
            (Head::Array, Head::Constant(_, length)) => Some(length),
            _ => None,
        }
    }

    /// Whether `test` holds for this type's head or that of any argument below it.
    pub fn any(&self, test: &impl Fn(Head) -> bool) -> bool {
        test(self.head) || self.arguments.iter().any(|argument| argument.any(test))
    }

    pub fn has_error(&self) -> bool {
        self.any(&|head| head == Head::Error)
    }
}
