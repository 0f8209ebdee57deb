//! Type variables and unification.

use super::limits;
use super::types::{Bound, Head, Type};
use crate::ir::ScalarType;
use std::cell::Cell;

/// What is known of one function's type variables.
#[derive(Default)]
pub(super) struct Inference {
    variables: Vec<(Class, Option<Type>)>,
    /// Counts work, since types can grow exponentially. Past the limit every type is the error type.
    steps: Cell<u32>,
    finished: bool,
    /// The variables that were bound, in order.
    trail: Vec<u32>,
    /// Bounds whose `impl` is still to be chosen.
    pub pending: Vec<Bound>,
}

/// A state of an [`Inference`] to go back to.
pub(super) struct Mark {
    variables: usize,
    trail: usize,
    pending: usize,
}

/// What a variable may become.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Any,
    Integer,
    Float,
}

impl Class {
    /// The type of a literal that nothing decides.
    pub fn fallback(self) -> Option<ScalarType> {
        match self {
            Self::Integer => Some(ScalarType::I32),
            Self::Float => Some(ScalarType::F64),
            Self::Any => None,
        }
    }

    pub fn admits(self, head: Head) -> bool {
        match (self, head) {
            (Self::Any, _) | (_, Head::Error) | (Self::Integer, Head::WIDE) => true,
            (Self::Integer, Head::Scalar(ty)) => ty.is_integer(),
            (Self::Float, Head::Scalar(ty)) => ty.is_float(),
            _ => false,
        }
    }
}

impl Inference {
    pub fn unknown(&mut self) -> Type {
        self.variable(Class::Any)
    }

    pub fn variable(&mut self, class: Class) -> Type {
        self.variables.push((class, None));
        Head::Variable(self.variables.len() as u32 - 1).into()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() >= limits::INFERENCE_STEPS
    }

    /// The class of a type that is still a variable.
    pub fn class(&self, ty: &Type) -> Option<Class> {
        match self.shallow(ty).head {
            Head::Variable(index) => Some(self.variables[index as usize].0),
            _ => None,
        }
    }

    /// The type with its head resolved.
    pub fn shallow<'a>(&'a self, mut ty: &'a Type) -> Type {
        while !self.is_exhausted() {
            self.steps.set(self.steps.get() + u32::from(!self.finished));
            match ty.head {
                Head::Variable(index) => match self.variables.get(index as usize) {
                    Some((_, Some(bound))) => ty = bound,
                    _ => return ty.clone(),
                },
                _ => return ty.clone(),
            }
        }
        Type::error()
    }

    /// The type behind all references, with its head resolved.
    pub fn peeled(&self, ty: &Type) -> Type {
        let mut ty = self.shallow(ty);
        while ty.is_reference() {
            ty = self.shallow(&ty.inner());
        }
        ty
    }

    /// The type with all that is known filled in.
    pub fn resolve(&self, ty: &Type) -> Type {
        self.resolve_within(ty, &mut limits::TYPE_SIZE.clone())
    }

    fn resolve_within(&self, ty: &Type, parts: &mut u32) -> Type {
        let Some(left) = parts.checked_sub(1) else { return Type::error() };
        *parts = left;
        let ty = self.shallow(ty);
        if ty.arguments.is_empty() {
            return ty;
        }
        ty.map(|argument| self.resolve_within(argument, parts))
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, left: &Type, right: &Type) -> bool {
        self.unify_within(left, right, 0)
    }

    fn unify_within(&mut self, left: &Type, right: &Type, depth: u32) -> bool {
        let (left, right) = (self.shallow(left), self.shallow(right));
        match (left.head, right.head) {
            _ if depth > limits::TYPE_SIZE => false,
            (Head::Variable(a), Head::Variable(b)) if a == b => true,
            (Head::Variable(a), Head::Variable(b)) => {
                match (self.variables[a as usize].0, self.variables[b as usize].0) {
                    (Class::Any, _) => self.bind(a, right),
                    (_, Class::Any) => self.bind(b, left),
                    (own, other) if own != other => false,
                    _ if a > b => self.bind(a, right),
                    _ => self.bind(b, left),
                }
            }
            (Head::Variable(index), head) => {
                self.variables[index as usize].0.admits(head) && self.bind(index, right)
            }
            (head, Head::Variable(index)) => {
                self.variables[index as usize].0.admits(head) && self.bind(index, left)
            }
            (Head::Error, _) => {
                right.arguments.iter().all(|inner| self.unify_within(&left, inner, depth + 1))
            }
            (_, Head::Error) => self.unify_within(&right, &left, depth),
            (a, b) => {
                let mut pairs = left.arguments.iter().zip(right.arguments.iter());
                a == b
                    && left.arguments.len() == right.arguments.len()
                    && pairs.all(|(a, b)| self.unify_within(a, b, depth + 1))
            }
        }
    }

    fn bind(&mut self, index: u32, ty: Type) -> bool {
        let resolved = self.resolve(&ty);
        let cyclic = resolved.any(&|head| head == Head::Variable(index));
        if !cyclic {
            self.variables[index as usize].1 = Some(resolved);
            self.trail.push(index);
        }
        !cyclic
    }

    pub fn mark(&self) -> Mark {
        Mark { variables: self.variables.len(), trail: self.trail.len(), pending: self.pending.len() }
    }

    /// Forgets all that was learnt since the mark.
    pub fn go_back(&mut self, mark: Mark) {
        self.trail.drain(mark.trail..).for_each(|index| self.variables[index as usize].1 = None);
        self.variables.truncate(mark.variables);
        self.pending.truncate(mark.pending);
    }

    /// Gives literals that nothing decided the types `i32` and `f64`.
    pub fn fall_back(&mut self) {
        for (class, bound) in self.variables.iter_mut().filter(|(_, bound)| bound.is_none()) {
            *bound = class.fallback().map(Type::from);
        }
    }

    /// Makes what is still unknown `()`, as rustc does for code that never gives a value.
    pub fn finish(&mut self) {
        self.variables.iter_mut().for_each(|(_, bound)| _ = bound.get_or_insert_with(Type::unit));
        self.finished = true;
    }
}
