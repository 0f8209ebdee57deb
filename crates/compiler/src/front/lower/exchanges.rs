//! Pairs of slice variables that `mem::swap` exchanges. Each keeps its place, and a flag says which name is whose.

use super::folding::not;
use super::value::Exchange;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::Node;
use crate::ir::Expr;
use proc_macro2::Span;

impl Lowerer<'_> {
    fn pair_of(&self, local: usize) -> Option<usize> {
        self.frame.body.exchanged.iter().position(|pair| pair.contains(&local))
    }

    /// Makes a pair's flag when its second variable is declared.
    pub(super) fn note_declared(&mut self, local: usize) {
        let Some(pair) = self.pair_of(local) else { return };
        let complete = self.frame.body.exchanged[pair][1] == local;
        self.frame.exchanges[pair] = match complete {
            true => Exchange::Flag(self.define("swapped", Expr::boolean(false), true)),
            false => Exchange::Settled,
        };
    }

    pub(super) fn local(&mut self, local: usize, span: Span) -> Flow<Value> {
        if self.pair_of(local).is_some_and(|pair| matches!(self.frame.exchanges[pair], Exchange::Flag(_))) {
            let problem =
                "this variable is exchanged with `mem::swap`, so which buffer it leads to is not known here";
            return Err(self.refuse(span, problem, "use it in a statement that does not hold the swap"));
        }
        self.frame.locals[local].as_deref().cloned().ok_or(Stop::Refused)
    }

    pub(super) fn exchange(&mut self, pair: usize, span: Span) -> Flow<Value> {
        let Exchange::Flag(flag) = self.frame.exchanges[pair].clone() else { return Err(Stop::Refused) };
        self.set(&flag, not(flag.clone()), span).map(|()| Value::unit())
    }

    /// Lowers code that uses these locals and exchanges none, once for each way that they may lie.
    pub(super) fn using(&mut self, locals: &[usize], node: &Node) -> Flow<Value> {
        let open = locals.iter().filter_map(|&local| self.pair_of(local)).find_map(|pair| {
            match &self.frame.exchanges[pair] {
                Exchange::Flag(flag) => Some((pair, flag.clone())),
                Exchange::Settled => None,
            }
        });
        let Some((pair, flag)) = open else { return self.value(node) };
        let [first, second] = self.frame.body.exchanged[pair];
        let swapped = |lowerer: &mut Self| {
            lowerer.frame.locals.swap(first, second);
            let value = lowerer.using(locals, node);
            lowerer.frame.locals.swap(first, second);
            value
        };
        self.frame.exchanges[pair] = Exchange::Settled;
        let value = self.choose(flag.clone(), &self.type_of(node), node.span, swapped, |lowerer| {
            lowerer.using(locals, node)
        });
        self.frame.exchanges[pair] = Exchange::Flag(flag);
        value
    }
}
