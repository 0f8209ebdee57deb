//! The typed tree: one function with its names resolved, and its coercions and shorthands spelled out.

use super::inference::Inference;
use super::types::Type;
use crate::ir::{BinaryOp, Level, ScalarType, UnaryOp};
use kernel_abi::print;
use proc_macro2::Span;
use std::rc::Rc;

pub(super) type FunctionId = usize;
pub(super) type ConstantId = usize;

/// The value of a constant.
#[derive(Clone)]
pub(super) enum Known {
    Scalar(ScalarType, u64),
    Fields(Vec<Known>),
    List(Vec<Known>),
    Reference(Box<Known>),
    /// The reference in a `None`.
    Absent,
}

/// A checked function or constant.
pub(super) struct Body {
    pub routine: Routine,
    pub locals: Vec<Local>,
    /// Resolves the types in `routine` and `locals`.
    pub inference: Inference,
    /// The `context_vars!` in it, with the names listed.
    pub context: Option<(Span, Vec<syn::Ident>)>,
    /// The pairs of locals that `Exchange` names, each in the order of declaration.
    pub exchanged: Vec<[usize; 2]>,
}

/// What a function or closure does.
pub(super) struct Routine {
    pub parameters: Vec<Pattern>,
    /// What `return` breaks out of.
    pub target: Target,
    pub result: Type,
    pub value: Node,
}

/// A name bound by a pattern.
pub(super) struct Local {
    /// Absent where the compiler made it up.
    pub ident: Option<syn::Ident>,
    pub mutable: bool,
    /// Whether it is ever borrowed mutably, as an iterator is for `next`.
    pub advanced: bool,
    pub ty: Type,
    /// Which block declares it. Parameters belong to the function's own block.
    pub block: u32,
    /// The innermost scope of items around it.
    pub scope: usize,
}

/// Names a loop, a labelled block or a function, within its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Target(pub u32);

/// An expression or statement.
#[derive(Clone)]
pub(super) struct Node {
    pub ty: Type,
    /// Its first token.
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// An integer literal, or the bits of any scalar or enum.
    Bits(u64),
    /// A float literal's digits.
    Float(String),
    Local(usize),
    Constant(ConstantId),
    /// A constant in an `impl` or a trait.
    AssociatedConstant(Instance),
    /// A tuple, struct, range or `Some`: fields by index in the order written, then the source of the others.
    Fields(Vec<(usize, Node)>, Option<Box<Node>>),
    /// The value whose scalars are all zero, such as `None`.
    Zero,
    /// `Default::default()`.
    Default,
    List(Vec<Node>),
    Repeat(Box<Node>),
    Field(Box<Node>, usize),
    /// Of an array, slice or view, by a number, a range or a pair.
    Index(Box<Node>, Box<Node>),
    Deref(Box<Node>),
    Borrow {
        mutable: bool,
        place: Box<Node>,
    },
    Unary(UnaryOp, Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
    /// `&&` as `And`, `||` as `Or`.
    Lazy(BinaryOp, Box<Node>, Box<Node>),
    Cast(Box<Node>),
    Assign(Box<Node>, Box<Node>),
    Compound(BinaryOp, Box<Node>, Box<Node>),
    /// The span is that of the function's name.
    Call(Instance, Vec<Node>, Span),
    Closure(Rc<Routine>),
    /// The closure, then its arguments.
    CallClosure(Vec<Node>),
    /// `into_iter()` of a range, an array, or a reference to an array or slice.
    Iterate(Box<Node>),
    /// `clone()` of a value that may hold an iterator.
    Duplicate(Box<Node>),
    /// Statements, and the value.
    Block(Vec<Node>, Option<Box<Node>>),
    Let {
        pattern: Pattern,
        value: Option<Box<Node>>,
        otherwise: Option<Box<Node>>,
    },
    Labelled(Target, Box<Node>),
    Loop(Target, Box<Node>),
    For(Box<For>),
    Break(Target, Option<Box<Node>>),
    Continue(Target),
    /// `match` with its scrutinee, or a chain of `if`s. The last arm is taken if no other is.
    Branches(Option<Box<Node>>, Vec<Arm>),
    /// The message, and the values that it may show.
    Panic(Vec<Piece>, Vec<Node>),
    /// What is printed, whether to standard error, and the values that it shows.
    Print(Vec<print::Piece>, bool, Vec<Node>),
    Checkpoint,
    /// `mem::swap` of the pair with this index in [`Body::exchanged`].
    Exchange(usize),
    /// Code without an `Exchange` that uses these locals, which may be in such pairs.
    Using(Vec<usize>, Box<Node>),
    /// Something already refused.
    Error,
}

/// A function with its generic arguments: `Self`, those of its `impl` or trait, and its own. `Self` is `()` except in a
/// trait or a file of the library.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    pub function: FunctionId,
    pub arguments: Vec<Type>,
}

/// `a > b` is `Less` with `swapped` set.
#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub op: BinaryOp,
    pub swapped: bool,
}

#[derive(Clone)]
pub(super) struct For {
    pub target: Target,
    pub pattern: Pattern,
    /// A range or an iterator.
    pub source: Node,
    pub body: Node,
    pub parallel: Option<Level>,
    pub is_unordered: bool,
    /// Whether it is a `for_save!`.
    pub saves: bool,
}

#[derive(Clone)]
pub(super) struct Arm {
    /// All must hold, and each is tried only if those before it do.
    pub conditions: Vec<Condition>,
    pub value: Node,
}

#[derive(Clone)]
pub(super) enum Condition {
    Test(Node),
    /// Matches this value, or else the scrutinee.
    Matches(Pattern, Option<Node>),
}

#[derive(Clone)]
pub(super) enum Piece {
    Text(String),
    /// The value with this index.
    Value(usize),
}

#[derive(Clone)]
pub(super) enum Pattern {
    Any,
    /// Binds a local to the value or, with `borrow`, to a reference of that mutability; the rest must match too.
    Bind {
        local: usize,
        borrow: Option<bool>,
        rest: Box<Pattern>,
    },
    Equals(Box<Node>),
    Range {
        start: Option<Box<Node>>,
        end: Option<Box<Node>>,
        inclusive: bool,
    },
    /// Of a tuple, struct, enum or `Option`.
    Fields(Vec<(usize, Pattern)>),
    /// Of an array.
    Elements(Vec<(usize, Pattern)>),
    /// Of a slice, or of an array whose rest is named: the elements, and the rest with its position among them.
    Slice(Vec<Pattern>, Option<(usize, Box<Pattern>)>),
    Deref(Box<Pattern>),
    /// Each case binds the same locals.
    Or(Vec<Pattern>),
}

impl Node {
    pub fn new(kind: Kind, ty: Type, span: Span) -> Self {
        Self { ty, span, kind }
    }

    pub fn error(span: Span) -> Self {
        Self::new(Kind::Error, Type::error(), span)
    }

    pub fn unit(span: Span) -> Self {
        Self::new(Kind::Zero, Type::unit(), span)
    }

    pub fn boolean(value: bool, span: Span) -> Self {
        Self::new(Kind::Bits(value.into()), Type::boolean(), span)
    }

    pub fn borrow(self, mutable: bool) -> Self {
        let (ty, span) = (self.ty.clone().reference(mutable), self.span);
        Self::new(Kind::Borrow { mutable, place: Box::new(self) }, ty, span)
    }

    /// This node inside another, which starts at the same token.
    pub fn wrap(self, ty: Type, kind: impl FnOnce(Box<Node>) -> Kind) -> Self {
        let span = self.span;
        Self::new(kind(Box::new(self)), ty, span)
    }

    /// Whether it names memory that outlives it.
    pub fn is_place(&self) -> bool {
        match &self.kind {
            Kind::Local(_) | Kind::Deref(_) => true,
            Kind::Field(base, _) | Kind::Index(base, _) => base.is_place(),
            _ => false,
        }
    }
}

impl Pattern {
    pub fn bind(local: usize) -> Self {
        Self::Bind { local, borrow: None, rest: Box::new(Self::Any) }
    }

    /// `Some(payload)`, or `None`.
    pub fn option(payload: Option<Pattern>, span: Span) -> Self {
        let flag = Self::Equals(Box::new(Node::boolean(payload.is_some(), span)));
        Self::Fields(vec![(0, flag), (1, payload.unwrap_or(Self::Any))])
    }

    /// Whether `test` holds for this pattern or any inside it.
    pub fn any(&self, test: &impl Fn(&Pattern) -> bool) -> bool {
        test(self)
            || match self {
                Self::Any | Self::Equals(_) | Self::Range { .. } => false,
                Self::Bind { rest: inner, .. } | Self::Deref(inner) => inner.any(test),
                Self::Fields(parts) | Self::Elements(parts) => parts.iter().any(|(_, part)| part.any(test)),
                Self::Or(cases) => cases.iter().any(|case| case.any(test)),
                Self::Slice(parts, rest) => {
                    parts.iter().chain(rest.iter().map(|(_, rest)| &**rest)).any(|part| part.any(test))
                }
            }
    }

    pub fn binds(&self) -> bool {
        self.any(&|part| matches!(part, Self::Bind { .. }))
    }

    /// The patterns directly inside this one.
    pub fn parts_mut(&mut self) -> Vec<&mut Pattern> {
        match self {
            Self::Any | Self::Equals(_) | Self::Range { .. } => Vec::new(),
            Self::Bind { rest: inner, .. } | Self::Deref(inner) => vec![inner],
            Self::Fields(parts) | Self::Elements(parts) => parts.iter_mut().map(|(_, part)| part).collect(),
            Self::Or(cases) => cases.iter_mut().collect(),
            Self::Slice(parts, rest) => {
                parts.iter_mut().chain(rest.iter_mut().map(|(_, rest)| &mut **rest)).collect()
            }
        }
    }

    /// This pattern once for each case of its first `|` that binds names, if it has one.
    pub fn cases(&self) -> Option<Vec<Pattern>> {
        if let Self::Or(cases) = self {
            return self.binds().then(|| cases.clone());
        }
        let (index, cases) = self
            .clone()
            .parts_mut()
            .iter()
            .enumerate()
            .find_map(|(index, part)| Some((index, part.cases()?)))?;
        let with = |case| {
            let mut whole = self.clone();
            *whole.parts_mut().swap_remove(index) = case;
            whole
        };
        Some(cases.into_iter().map(with).collect())
    }
}
