//! Constant items, array lengths and const generic arguments.

use super::{Constant, ConstantId, Environment, Lazy, Resolved, Unit, name_of};
use crate::front::check::{self, Inference};
use crate::front::lower::{self, Value};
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

    /// The constant's value, which reads no variable or memory.
    pub fn constant_value(&mut self, id: ConstantId) -> Option<Value> {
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
        let value = self.evaluate(&environment, &syntax.1, ty)?;
        self.constants[id].value = Lazy::Done(value.clone());
        Some(value)
    }

    fn evaluate(&mut self, environment: &Environment, expr: &syn::Expr, ty: Type) -> Option<Value> {
        let body = check::constant(self, environment.clone(), expr, ty)?;
        lower::constant(self, Rc::new(body))
    }

    pub(super) fn evaluate_scalar(
        &mut self,
        environment: &Environment,
        expr: &syn::Expr,
        ty: ScalarType,
    ) -> Option<u64> {
        match self.evaluate(environment, expr, ty.into())? {
            Value::Scalar(value) => value.as_constant(),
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
        let generic = match check::without_parentheses(expr) {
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
