//! Iterators whose items cannot be found from their positions, and those that are used a little at a time.
//!
//! A loop has the items *pushed* to its body, so that counted parts stay counted loops. `next` *pulls* one, for which each
//! counted part needs a variable for its position. It gets that when the iterator is first put where it can be borrowed
//! mutably, and from then on loops pull too.

use super::folding::not;
use super::holding::Keep;
use super::value::{Iterable, Iteration, Shared, Stream};
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::{For, Node, Target};
use crate::front::types::{Head, Type};
use crate::ir::{Expr, Statement};
use proc_macro2::Span;
use std::rc::Rc;

/// The innermost loop or scope that is made here. No target of the user's has this number.
const INNERMOST: Target = Target(u32::MAX);

/// What a loop does with each item.
type Body<'a, 'u> = &'a mut dyn FnMut(&mut Lowerer<'u>, Value) -> Flow<()>;

fn option_of(item: &Type) -> Type {
    Type::new(Head::Option, [item.clone()])
}

fn some(item: Value) -> Value {
    Value::Fields(vec![Value::Scalar(Expr::boolean(true)), item])
}

impl<'u> Lowerer<'u> {
    /// The library's function with this name that makes a stream, if it is one. `types` are those of the arguments.
    pub(super) fn stream(&mut self, name: &str, values: &[Value], types: &[Type]) -> Option<Iterable> {
        let iterable =
            |value: &Value| if let Value::Iterator(own) = value { Some(own.clone()) } else { None };
        Some(Iterable::stream(match (name, values) {
            ("iter_from_fn", [next]) => Stream::Generated(next.clone()),
            ("chain", [first, second]) => Stream::Chain([iterable(first)?, iterable(second)?], None),
            ("flat_map", [outer, expand]) => Stream::Flat(iterable(outer)?, types[0].inner(), expand.clone()),
            ("staged", [inner, Value::Scalar(starts), step]) => Stream::Staged {
                inner: iterable(inner)?,
                item: types[0].inner(),
                going: self.define("", starts.clone(), true),
                step: step.clone(),
            },
            _ => return None,
        }))
    }

    /// The same iterator, ready for [`Self::pull`].
    pub(super) fn advancing(&mut self, iterable: Iterable, span: Span) -> Iterable {
        let stream = match &iterable {
            Iterable::Counted(Shared(counted)) => {
                let count = self.exact_count(counted, span);
                Stream::Cursor(counted.clone(), self.define("", Expr::constant(count.ty, 0), true))
            }
            Iterable::Stream(Shared(stream)) => match &**stream {
                Stream::Generated(_)
                | Stream::Borrowed(_)
                | Stream::Cursor(..)
                | Stream::Chain(_, Some(_))
                | Stream::Flat(..) => return iterable,
                Stream::Chain(parts, None) => Stream::Chain(
                    parts.clone().map(|part| self.advancing(part, span)),
                    Some(self.define("", Expr::boolean(true), true)),
                ),
                Stream::Staged { inner, item, going, step } => Stream::Staged {
                    inner: self.advancing(inner.clone(), span),
                    item: item.clone(),
                    going: going.clone(),
                    step: step.clone(),
                },
            },
        };
        Iterable::stream(stream)
    }

    /// `clone()`, which is right only for what has no variables of its own.
    pub(super) fn duplicate(&mut self, original: &Node) -> Flow<Value> {
        fn is_counted(value: &Value) -> bool {
            match value {
                Value::Fields(fields) => fields.iter().all(is_counted),
                other => !matches!(other, Value::Iterator(Iterable::Stream(_))),
            }
        }
        let value = self.value(original)?;
        if !is_counted(&value) {
            return Err(self.refuse(
                original.span,
                "kernels cannot clone an iterator that keeps state",
                "make it anew",
            ));
        }
        Ok(value)
    }

    /// The flag and the payload of an `Option`.
    fn opened(&mut self, option: Value, item: &Type, span: Span) -> Flow<(Expr, Value)> {
        let option = self.hold(option, &option_of(item), span)?;
        let flag = self.field(option.clone(), 0, span)?;
        Ok((self.as_scalar(flag, span)?, self.field(option, 1, span)?))
    }

    /// Runs `then` if the condition holds.
    fn when(&mut self, condition: Expr, span: Span, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        let then = |lowerer: &mut Self| then(lowerer).map(|()| Value::unit());
        self.choose(condition, &Type::unit(), span, then, |_| Ok(Value::unit())).map(drop)
    }

    /// A loop with a value of type `ty`. `body` is given the index of its exit.
    fn repeat(
        &mut self,
        ty: &Type,
        span: Span,
        body: impl FnOnce(&mut Self, usize) -> Flow<()>,
    ) -> Flow<Value> {
        let (exit, outer) = (self.exits.len(), std::mem::replace(&mut self.guarded, u32::MAX));
        let (label, exit, body, result) =
            self.within(Some(INNERMOST), ty, span, |lowerer| body(lowerer, exit));
        self.guarded = outer;
        if result == Err(Stop::Refused) {
            return Err(Stop::Refused);
        }
        self.close(exit.join, Statement::Loop { label, body })
    }

    /// Gives a stage its item, and gives what that becomes.
    fn step(
        &mut self,
        step: &Value,
        given: Value,
        going: &Expr,
        item: &Type,
        span: Span,
    ) -> Flow<(Expr, Value)> {
        let outcome = self.call_closure(step.clone(), vec![given], span)?;
        let outcome =
            self.hold(outcome, &Type::new(Head::Tuple, [option_of(item), Type::boolean()]), span)?;
        let goes_on = self.field(outcome.clone(), 1, span)?;
        let goes_on = self.as_scalar(goes_on, span)?;
        if goes_on != Expr::boolean(true) {
            self.set(going, goes_on, span)?;
        }
        let option = self.field(outcome, 0, span)?;
        self.opened(option, item, span)
    }

    /// `next()` of an iterator that is [`Self::advancing`].
    pub(super) fn pull(&mut self, iterable: &Iterable, item: &Type, span: Span) -> Flow<Value> {
        let (ty, none) = (option_of(item), self.zero(&option_of(item)));
        let stream = if let Iterable::Stream(Shared(stream)) = iterable { Some(&**stream) } else { None };
        self.limited(span, |lowerer| match stream {
            Some(Stream::Generated(next)) => lowerer.call_closure(next.clone(), Vec::new(), span),
            Some(Stream::Borrowed(inner)) => lowerer.pull(inner, item, span),
            Some(Stream::Cursor(counted, position)) => lowerer.repeat(&ty, span, |lowerer, exit| {
                let own = lowerer.define("", position.clone(), false);
                lowerer.when(not(own.clone().less(counted.count.clone())), span, |lowerer| Err(lowerer.leave(exit, none)))?;
                lowerer.set(position, own.clone() + Expr::constant(own.ty, 1), span)?;
                let found = lowerer.item(counted, own, INNERMOST, span)?;
                Err(lowerer.leave(exit, some(found)))
            }),
            Some(Stream::Staged { inner, item: given, going, step }) => lowerer.repeat(&ty, span, |lowerer, exit| {
                lowerer.when(not(going.clone()), span, |lowerer| Err(lowerer.leave(exit, none.clone())))?;
                let pulled = lowerer.pull(inner, given, span)?;
                let (present, pulled) = lowerer.opened(pulled, given, span)?;
                lowerer.when(not(present), span, |lowerer| Err(lowerer.leave(exit, none)))?;
                let (present, found) = lowerer.step(step, pulled, going, item, span)?;
                lowerer.when(present, span, |lowerer| Err(lowerer.leave(exit, some(found))))
            }),
            Some(Stream::Chain([first, second], Some(in_first))) => lowerer.scope(None, &ty, span, |lowerer| {
                let exit = lowerer.exits.len() - 1;
                lowerer.when(in_first.clone(), span, |lowerer| {
                    let pulled = lowerer.pull(first, item, span)?;
                    let (present, pulled) = lowerer.opened(pulled, item, span)?;
                    lowerer.when(present, span, |lowerer| Err(lowerer.leave(exit, some(pulled))))?;
                    lowerer.set(in_first, Expr::boolean(false), span)
                })?;
                lowerer.pull(second, item, span)
            }),
            Some(Stream::Flat(..)) => {
                let problem = "in a kernel `flat_map` and `flatten` must be used whole, and not by `next` or as the argument of `zip`";
                Err(lowerer.refuse(span, problem, "write nested loops"))
            }
            _ => {
                let problem = "a kernel can advance an iterator only in a variable or a struct's field";
                Err(lowerer.refuse(span, problem, "move it into a `let mut` of its own"))
            }
        })
    }

    /// Emits loops that run `body` with each item.
    fn push(&mut self, iterable: &Iterable, item: &Type, span: Span, body: Body<'_, 'u>) -> Flow<()> {
        let stream = match iterable {
            Iterable::Counted(Shared(counted)) => return self.push_counted(counted, span, body),
            Iterable::Stream(Shared(stream)) => &**stream,
        };
        self.limited(span, |lowerer| match stream {
            Stream::Chain(parts, None) => {
                parts.iter().try_for_each(|part| lowerer.push(part, item, span, body))
            }
            Stream::Flat(outer, given, expand) => {
                lowerer.push(outer, given, span, &mut |lowerer, given| match lowerer.call_closure(
                    expand.clone(),
                    vec![given],
                    span,
                )? {
                    Value::Iterator(inner) => lowerer.push(&inner, item, span, body),
                    _ => Err(lowerer.mistyped(span)),
                })
            }
            Stream::Staged { inner, item: given, going, step } => {
                let stage = |lowerer: &mut Self| {
                    let exit = lowerer.exits.len() - 1;
                    let end = |lowerer: &mut Self| {
                        lowerer
                            .when(not(going.clone()), span, |lowerer| Err(lowerer.leave(exit, Value::unit())))
                    };
                    end(lowerer)?;
                    let pushed = lowerer.push(inner, given, span, &mut |lowerer, given| {
                        let (present, found) = lowerer.step(step, given, going, item, span)?;
                        lowerer.when(present, span, |lowerer| body(lowerer, found))?;
                        end(lowerer)
                    });
                    pushed.map(|()| Value::unit())
                };
                lowerer.scope(None, &Type::unit(), span, stage).map(drop)
            }
            Stream::Generated(_) | Stream::Borrowed(_) | Stream::Cursor(..) | Stream::Chain(..) => {
                let pulling = |lowerer: &mut Self, exit| {
                    let pulled = lowerer.pull(iterable, item, span)?;
                    let (present, pulled) = lowerer.opened(pulled, item, span)?;
                    lowerer.when(not(present), span, |lowerer| Err(lowerer.leave(exit, Value::unit())))?;
                    body(lowerer, pulled)
                };
                lowerer.repeat(&Type::unit(), span, pulling).map(drop)
            }
        })
    }

    fn push_counted(&mut self, counted: &Rc<Iteration>, span: Span, body: Body<'_, 'u>) -> Flow<()> {
        let end = self.atom("", counted.count.clone());
        let (counter, outer) =
            (self.variable("", end.ty, false), std::mem::replace(&mut self.guarded, u32::MAX));
        let (label, _, block, result) = self.within(Some(INNERMOST), &Type::unit(), span, |lowerer| {
            let item = lowerer.item(counted, lowerer.function.read(counter), INNERMOST, span)?;
            body(lowerer, item)
        });
        self.guarded = outer;
        self.emit(Statement::For { label, counter, start: Expr::constant(end.ty, 0), end, body: block });
        if result == Err(Stop::Refused) { result } else { Ok(()) }
    }

    /// A `for` or `for_save!` over a stream. Its `break` leaves a scope around all the loops, and its `continue` one inside them.
    pub(super) fn stream_loop(&mut self, counted: &For, iterable: &Iterable, span: Span) -> Flow<Value> {
        let item = self.type_of(&counted.source).inner();
        self.scope(Some(counted.target), &Type::unit(), span, |lowerer| {
            let exit = lowerer.exits.len() - 1;
            let pushed = lowerer.push(iterable, &item, span, &mut |lowerer, item| {
                let iteration = |lowerer: &mut Self| {
                    lowerer.exits[exit].iteration = Some(lowerer.exits.len() - 1);
                    lowerer.bind(&counted.pattern, item, Keep::Passed, span)?;
                    if counted.saves {
                        lowerer.checkpoint(span)?;
                    }
                    lowerer.value(&counted.body)
                };
                lowerer.scope(None, &Type::unit(), span, iteration).map(drop)
            });
            pushed.map(|()| Value::unit())
        })
    }
}
