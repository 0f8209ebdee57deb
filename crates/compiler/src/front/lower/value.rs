//! What the compiler knows of a value or a place.

use super::folding::{add, fold};
use crate::front::tree::{Body, Instance, Routine};
use crate::front::types::Type;
use crate::ir::{Area, ArrayId, BinaryOp, Expr, ExprKind, Memory, Place, ScalarType};
use kernel_abi::fault::Call;
use proc_macro2::Span;
use std::rc::Rc;

/// A value of any type. A place is a value whose scalars are all variables or loads, as [`stored`] finds them.
#[derive(Clone, PartialEq)]
pub(in crate::front) enum Value {
    /// A number, a `bool`, or the index of an enum's variant.
    Scalar(Expr),
    /// A tuple, a struct, an enum with data, a range, or an `Option`: a flag, and a payload that is zero for `None`.
    Fields(Vec<Value>),
    /// An array or slice in memory.
    Sequence(Sequence),
    /// An array that is not in memory yet.
    List(Vec<Value>),
    /// Likewise, with every element the same.
    Repeat(Box<Value>, u64),
    /// A reference to this place. Only the place's addresses are part of the value.
    Reference(Box<Value>),
    /// A shared reference, as a copy of its target, which cannot change while the reference lives.
    Copied(Box<Value>),
    /// A two-dimensional view: its elements, and the numbers of its rows and columns.
    View(Rc<(Sequence, [Expr; 2])>),
    Iterator(Iterable),
    Closure(Shared<Closure>),
    /// The reference in a `None`.
    Absent,
}

/// Something whose expressions never change, and that equals only itself.
pub(in crate::front) struct Shared<T>(pub Rc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

pub(in crate::front) struct Closure {
    pub(super) routine: Rc<Routine>,
    /// The places that it can name.
    pub(super) frame: Frame,
}

/// One inlined call.
#[derive(Clone)]
pub(super) struct Frame {
    /// An index into the lowerer's `frames`.
    pub id: usize,
    pub body: Rc<Body>,
    pub locals: Vec<Option<Rc<Value>>>,
    pub exchanges: Vec<Exchange>,
    /// The user's functions that lead here.
    pub callers: Vec<Instance>,
    /// In the library: the user's call, which is where faults and errors are shown.
    pub site: Option<Span>,
    /// Whether that code, or else this, is in another module, and so perhaps in another file.
    pub imported: bool,
    /// The user's calls that lead here, innermost first.
    pub calls: Vec<Call>,
}

impl Frame {
    pub fn new(id: usize, body: Rc<Body>, callers: Vec<Instance>, site: Option<Span>) -> Self {
        let exchanges = vec![Exchange::Settled; body.exchanged.len()];
        Self {
            id,
            locals: vec![None; body.locals.len()],
            exchanges,
            body,
            callers,
            site,
            imported: false,
            calls: Vec::new(),
        }
    }
}

/// What is known of one pair of exchanged locals at some point.
#[derive(Clone)]
pub(super) enum Exchange {
    /// Its locals are where their names say.
    Settled,
    /// They have changed places if this variable is true.
    Flag(Expr),
}

/// An iterator of either kind.
#[derive(Clone, PartialEq)]
pub(in crate::front) enum Iterable {
    Counted(Shared<Iteration>),
    Stream(Shared<Stream>),
}

impl Iterable {
    pub(super) fn stream(stream: Stream) -> Self {
        Self::Stream(Shared(Rc::new(stream)))
    }
}

/// An iterator whose items follow from their positions. Its expressions never change.
pub(in crate::front) struct Iteration {
    /// A `usize`, or a `u64` where a range of 64-bit integers may need one.
    pub count: Expr,
    pub(super) extent: Extent,
    pub(super) rule: Rule,
}

/// How far `count` can be trusted.
#[derive(Clone)]
pub(super) enum Extent {
    Exact,
    /// It is one short unless this holds, because the range covers its whole type.
    ExactIf(Expr),
    Endless,
}

pub(super) enum Rule {
    /// Counting from this number.
    Numbers(Expr),
    Elements {
        sequence: Sequence,
        borrowed: bool,
    },
    /// Sub-slices of `size` elements, `step` apart. Unless `full`, the last may be shorter.
    Pieces {
        sequence: Sequence,
        size: Expr,
        step: Expr,
        full: bool,
    },
    /// The item of another iterator at `first + step * position`, or counting down from `first`.
    Picked {
        inner: Rc<Iteration>,
        first: Expr,
        step: Option<Expr>,
        down: bool,
    },
    Enumerate(Rc<Iteration>),
    Zip([Rc<Iteration>; 2]),
    Copied(Rc<Iteration>),
    /// Its items over and over.
    Cycled(Rc<Iteration>),
    Map(Rc<Iteration>, Value),
    /// With the type of the items.
    Filter(Rc<Iteration>, Value, Type),
}

/// An iterator that keeps state.
pub(in crate::front) enum Stream {
    /// What this closure gives, up to a `None`.
    Generated(Value),
    /// The items from the position in this variable on.
    Cursor(Rc<Iteration>, Expr),
    /// What is pulled from another, which is advancing.
    Borrowed(Iterable),
    /// Once it is advancing, with the variable that says whether the first may have more.
    Chain([Iterable; 2], Option<Expr>),
    /// The items of what the closure makes of each item, which has this type.
    Flat(Iterable, Type, Value),
    /// The library's `staged` of items of type `item`. The variable `going` says whether to take more.
    Staged { inner: Iterable, item: Type, going: Expr, step: Value },
}

/// Consecutive elements. Its expressions are *addresses*, which never read memory.
#[derive(Clone, PartialEq)]
pub(in crate::front) struct Sequence {
    pub element: Rc<Cells>,
    /// The indices of the arrays around this one.
    pub outer: Vec<Expr>,
    pub start: Expr,
    pub length: Expr,
}

/// Where the scalars of an element lie, given its indices.
#[derive(PartialEq)]
pub(in crate::front) enum Cells {
    Local(ArrayId, ScalarType),
    /// The offset, and the stride of each index, count in units of `ty`.
    Buffer {
        parameter: u32,
        ty: ScalarType,
        offset: u64,
        strides: Vec<u64>,
    },
    /// A `bool` in a buffer: whether this byte is not zero.
    Flag(Box<Cells>),
    /// An enum's tag in a buffer: this number, or the last variant's if it is greater. A buffer may hold any bits.
    Tag(Box<Cells>, u32),
    Fields(Vec<Cells>),
    Array(Rc<Cells>, u64),
    /// Arrays of this many of those. The index before the last says where the first array starts.
    Grouped(Rc<Cells>, u64),
    /// The first or the second, as the first index says. The next ones, this many, are the first's alone, and then come the
    /// second's. They share the last.
    Either([Rc<Cells>; 2], usize),
}

impl Cells {
    fn at(&self, indices: &[Expr]) -> Value {
        let number = |number| Expr::constant(indices[indices.len() - 1].ty, number);
        match self {
            Self::Local(array, ty) => {
                Value::Scalar(Expr::load(*ty, Place::element(*array, indices.to_vec())))
            }
            Self::Buffer { parameter, ty, offset, strides } => {
                let scale = |(index, &stride): (&Expr, _)| {
                    if stride == 1 { index.clone() } else { fold(index.clone() * number(stride)) }
                };
                let index = indices.iter().zip(strides).map(scale).fold(number(0), add);
                Value::Scalar(Expr::load(
                    *ty,
                    Place::area(Area::Buffer(*parameter), add(index, number(*offset))),
                ))
            }
            Self::Flag(stored) | Self::Tag(stored, _) => match (stored.at(indices), self) {
                (Value::Scalar(stored), Self::Tag(_, last)) => {
                    Value::Scalar(stored.binary(BinaryOp::Min, Expr::word(*last)))
                }
                (Value::Scalar(stored), _) => {
                    Value::Scalar(stored.differs(Expr::constant(ScalarType::U8, 0)))
                }
                (other, _) => other,
            },
            Self::Fields(fields) => Value::Fields(fields.iter().map(|field| field.at(indices)).collect()),
            Self::Grouped(element, length) => {
                let [outer @ .., start, index] = indices else { return Value::Absent };
                let start = add(start.clone(), fold(index.clone() * number(*length)));
                Value::Sequence(Sequence {
                    element: element.clone(),
                    outer: outer.to_vec(),
                    start,
                    length: number(*length),
                })
            }
            Self::Either([first, second], count) => {
                let [flag, own @ .., index] = indices else { return Value::Absent };
                let at =
                    |cells: &Cells, outer: &[Expr]| cells.at(&[outer, std::slice::from_ref(index)].concat());
                Value::either(flag, at(first, &own[..*count]), at(second, &own[*count..]))
            }
            Self::Array(element, length) => {
                let (element, outer) = (element.clone(), indices.to_vec());
                Value::Sequence(Sequence { element, outer, start: number(0), length: number(*length) })
            }
        }
    }

    /// The memory of each scalar.
    pub fn memories(&self) -> Vec<Memory> {
        match self {
            Self::Local(array, _) => vec![Memory::Array(*array)],
            Self::Buffer { parameter, .. } => vec![Memory::Area(Area::Buffer(*parameter))],
            Self::Fields(fields) => fields.iter().flat_map(Self::memories).collect(),
            Self::Array(element, _) | Self::Grouped(element, _) => element.memories(),
            Self::Either(both, _) => both.iter().flat_map(|own| own.memories()).collect(),
            Self::Flag(stored) | Self::Tag(stored, _) => stored.memories(),
        }
    }
}

impl Sequence {
    pub fn whole(element: Cells, length: Expr) -> Self {
        Self { element: Rc::new(element), outer: Vec::new(), start: Expr::constant(length.ty, 0), length }
    }

    /// The place of an element, with no check.
    pub fn at(&self, index: Expr) -> Value {
        self.element.at(&[&self.outer[..], &[add(self.start.clone(), index)]].concat())
    }

    /// A sub-slice, with no check.
    pub fn part(&self, start: Expr, length: Expr) -> Self {
        Self { start: add(self.start.clone(), start), length, ..self.clone() }
    }
}

impl Value {
    pub fn unit() -> Self {
        Self::Fields(Vec::new())
    }

    pub fn reference(self) -> Self {
        Self::Reference(Box::new(self))
    }

    /// The place that is the second if the flag holds, and else the first.
    pub fn either(flag: &Expr, first: Self, second: Self) -> Self {
        match (first, second) {
            (Self::Scalar(first), Self::Scalar(second)) => {
                let marked = Expr { ty: ScalarType::Bool, kind: ExprKind::Bitcast(Box::new(flag.clone())) };
                Self::Scalar(Expr { ty: first.ty, kind: ExprKind::Select(Box::new([marked, second, first])) })
            }
            (Self::Fields(first), Self::Fields(second)) => Self::Fields(
                first
                    .into_iter()
                    .zip(second)
                    .map(|(first, second)| Self::either(flag, first, second))
                    .collect(),
            ),
            (Self::Sequence(first), Self::Sequence(second)) => {
                let choose = |first: Expr, second: Expr| {
                    if first == second { first } else { flag.clone().select(second, first) }
                };
                Self::Sequence(Sequence {
                    element: Rc::new(Cells::Either([first.element, second.element], first.outer.len())),
                    outer: [vec![flag.clone()], first.outer, second.outer].concat(),
                    start: choose(first.start, second.start),
                    length: choose(first.length, second.length),
                })
            }
            (first, _) => first,
        }
    }

    /// What lies behind all references, to be read at once.
    pub fn peeled(self) -> Self {
        match self {
            Self::Reference(target) | Self::Copied(target) => target.peeled(),
            value => value,
        }
    }

    /// Calls `change` on each expression that says where this place lies.
    pub fn for_each_address(&mut self, change: &mut impl FnMut(&mut Expr)) {
        match self {
            Self::Scalar(place) => for_each_address(place, change),
            Self::Fields(fields) => fields.iter_mut().for_each(|field| field.for_each_address(change)),
            Self::Sequence(own) => {
                own.outer.iter_mut().chain([&mut own.start, &mut own.length]).for_each(change)
            }
            _ => {}
        }
    }

    /// This place's addresses.
    pub fn addresses(&self) -> Vec<Expr> {
        let mut addresses = Vec::new();
        self.clone().for_each_address(&mut |address| addresses.push(address.clone()));
        addresses
    }

    /// The same place with every address zero, which is equal for any two places in one memory.
    pub fn without_addresses(&self) -> Self {
        let mut place = self.clone();
        place.for_each_address(&mut |address| *address = Expr::constant(address.ty, 0));
        place
    }

    /// Calls `visit` on each variable and memory that the value reads.
    pub fn for_each_source(&self, visit: &mut impl FnMut(Source)) {
        match self {
            Self::Scalar(expr) => for_each_source(expr, visit),
            Self::Fields(parts) | Self::List(parts) => {
                parts.iter().for_each(|part| part.for_each_source(visit))
            }
            Self::Repeat(inner, _) | Self::Copied(inner) => inner.for_each_source(visit),
            Self::Sequence(sequence) => {
                sequence.element.memories().into_iter().for_each(|memory| visit(Source::Memory(memory)));
                self.addresses().iter().for_each(|address| for_each_source(address, visit));
            }
            Self::Reference(place) => {
                place.addresses().iter().for_each(|address| for_each_source(address, visit))
            }
            Self::View(_) | Self::Iterator(_) | Self::Closure(_) | Self::Absent => {}
        }
    }
}

fn for_each_address(place: &mut Expr, change: &mut impl FnMut(&mut Expr)) {
    match &mut place.kind {
        ExprKind::Load(place) => place.indices.iter_mut().for_each(change),
        ExprKind::Binary(_, stored, _) if matches!(stored.kind, ExprKind::Load(_)) => {
            for_each_address(stored, change)
        }
        ExprKind::Select(parts) => {
            if let [Expr { kind: ExprKind::Bitcast(flag), .. }, second, first] = &mut **parts {
                change(flag);
                for_each_address(first, change);
                for_each_address(second, change);
            }
        }
        _ => {}
    }
}

/// The flag and the two places of a scalar that [`Value::either`] made. It is a `Select` whose condition is marked by a
/// `Bitcast`, and is no valid IR: only one of its sides may be read.
pub(super) fn choice(place: &Expr) -> Option<(&Expr, [&Expr; 2])> {
    match &place.kind {
        ExprKind::Select(parts) => match &**parts {
            [Expr { kind: ExprKind::Bitcast(flag), .. }, second, first] => Some((flag, [first, second])),
            _ => None,
        },
        _ => None,
    }
}

/// The load or variable behind a scalar place. It is another only for a [`Cells::Flag`] or a [`Cells::Tag`].
pub(super) fn stored(place: &Expr) -> &Expr {
    match &place.kind {
        ExprKind::Binary(BinaryOp::NotEqual | BinaryOp::Min, stored, _)
            if matches!(stored.kind, ExprKind::Load(_)) =>
        {
            stored
        }
        _ => place,
    }
}

/// Something that can be written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::front) enum Source {
    Variable(crate::ir::VariableId),
    Memory(Memory),
}

pub(super) fn for_each_source(expr: &Expr, visit: &mut impl FnMut(Source)) {
    expr.walk(&mut |expr| match &expr.kind {
        ExprKind::Variable(variable) => visit(Source::Variable(*variable)),
        ExprKind::Load(place) => visit(Source::Memory(place.memory)),
        _ => {}
    });
}
