//! Constant items, array lengths and const generic arguments.

use super::{Constant, ConstantId, Environment, Lazy, Resolved, Unit, name_of, without_parentheses};
use crate::front::inference::Inference;
use crate::front::tree::Known;
use crate::front::types::{Head, Type};
use crate::ir::ScalarType;
use std::rc::Rc;

impl Unit {
    pub(super) fn add_constant(
        &mut self,
        environment: Environment,
        ident: &syn::Ident,
        ty: &syn::Type,
        value: &syn::Expr,
    ) -> Resolved {
        let syntax = Rc::new((ty.clone(), value.clone()));
        self.constants.push(Constant { environment, ident: ident.clone(), syntax, value: Lazy::Waiting });
        Resolved::Constant(self.constants.len() - 1)
    }

    pub fn constant_name(&self, id: ConstantId) -> String {
        name_of(&self.constants[id].ident)
    }

    pub fn constant_type(&mut self, id: ConstantId) -> Type {
        let Constant { environment, syntax, .. } = &self.constants[id];
        let (environment, syntax) = (environment.clone(), syntax.clone());
        self.closed_type(&environment, &syntax.0)
    }

    pub fn constant_value(&mut self, id: ConstantId) -> Option<Known> {
        let Constant { environment, syntax, value, ident } = &self.constants[id];
        match value {
            Lazy::Done(value) => return Some(value.clone()),
            Lazy::Failed => {
                self.diagnostics.ordinary(ident.span(), "this constant has no value");
                return None;
            }
            Lazy::Waiting => {}
        }
        let (environment, syntax) = (environment.clone(), syntax.clone());
        self.constants[id].value = Lazy::Failed;
        let ty = self.constant_type(id);
        let value = (self.evaluator)(self, environment, &syntax.1, ty)?;
        self.constants[id].value = Lazy::Done(value.clone());
        Some(value)
    }

    pub(super) fn evaluate_scalar(
        &mut self,
        environment: &Environment,
        expr: &syn::Expr,
        ty: ScalarType,
    ) -> Option<u64> {
        match (self.evaluator)(self, environment.clone(), expr, ty.into())? {
            Known::Scalar(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// An array's length or a const generic argument, as a type.
    pub fn constant_argument(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        expr: &syn::Expr,
        ty: ScalarType,
    ) -> Type {
        let generic = match without_parentheses(expr) {
            syn::Expr::Infer(_) => return inference.unknown(),
            syn::Expr::Path(path) => {
                path.path.get_ident().and_then(|ident| environment.generic(&name_of(ident)))
            }
            _ => None,
        };
        match generic {
            Some(argument) => argument.clone(),
            None => self
                .evaluate_scalar(environment, expr, ty)
                .map_or(Head::Error, |bits| Head::Constant(ty, bits))
                .into(),
        }
    }
}
