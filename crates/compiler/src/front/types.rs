//! Rust's types, as far as kernels have them.

use crate::ir::ScalarType;
use proc_macro2::Span;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A type constructor and its arguments.
#[derive(Clone, Debug)]
pub(super) struct Type {
    pub head: Head,
    pub arguments: Rc<[Type]>,
    /// Where this type is the argument of a type parameter, the traits that bound the parameter. rustc finds methods in
    /// those and not in the type. It is no part of the type's identity.
    pub bounds: Option<Rc<[TraitId]>>,
}

/// An index into the unit's traits.
pub(super) type TraitId = usize;

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && self.arguments == other.arguments
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.head, &self.arguments).hash(state);
    }
}

/// That a type has a trait.
#[derive(Clone)]
pub(super) struct Bound {
    pub id: TraitId,
    /// `Self`, and then the trait's own arguments.
    pub arguments: Vec<Type>,
    /// What some of its associated types are.
    pub associated: Vec<(String, Type)>,
    /// Where to say so if no `impl` is found. A bound that only helps inference has no such place.
    pub needed: Option<Span>,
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
    /// The generic arguments of a struct, or of an enum with data. The number is an index into the unit's definitions.
    Adt(usize),
    /// Which variant of that enum a value is. An enum without data is only this.
    Tag(usize),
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
    /// In the fields of a definition or the header of an `impl`: its generic parameter with this index.
    Generic(u32),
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

impl Head {
    /// `u128`, which is the first definition: a struct of its high and low halves.
    pub const WIDE: Self = Self::Adt(0);
}

impl Bounds {
    /// Those of `a..b`.
    pub const PLAIN: Self = Self { start: true, end: true, inclusive: false };

    /// The name in `std::ops` of a range with these.
    pub fn type_name(self) -> &'static str {
        match (self.start, self.end, self.inclusive) {
            (true, true, false) => "Range",
            (true, true, true) => "RangeInclusive",
            (true, false, _) => "RangeFrom",
            (false, true, false) => "RangeTo",
            (false, true, true) => "RangeToInclusive",
            (false, false, _) => "RangeFull",
        }
    }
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
        Self { head, arguments: arguments.into_iter().collect(), bounds: None }
    }

    /// The same type with `change` applied to each argument.
    pub fn map(&self, change: impl FnMut(&Type) -> Type) -> Self {
        Self { arguments: self.arguments.iter().map(change).collect(), ..self.clone() }
    }

    /// The type with these arguments for its [`Head::Generic`]s.
    pub fn substitute(&self, arguments: &[Type]) -> Self {
        match self.head {
            Head::Generic(index) => arguments.get(index as usize).cloned().unwrap_or_else(Self::error),
            _ if self.arguments.is_empty() => self.clone(),
            _ => self.map(|argument| argument.substitute(arguments)),
        }
    }

    /// Whether it is a struct or an enum.
    pub fn is_defined(&self) -> bool {
        matches!(self.head, Head::Adt(_) | Head::Tag(_))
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

    pub fn has_variables(&self) -> bool {
        self.any(&|head| matches!(head, Head::Variable(_)))
    }

    pub fn has_error(&self) -> bool {
        self.any(&|head| head == Head::Error)
    }
}
