//! Constant items, array lengths and const generic arguments.

use super::{Constant, ConstantId, Environment, Lazy, Unit};
use crate::front::inference::Inference;
use crate::front::syntax::{name_of, without_parentheses};
use crate::front::tree::{Instance, Known};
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
    ) -> ConstantId {
        let syntax = Rc::new((ty.clone(), value.clone()));
        self.constants.push(Constant { environment, ident: ident.clone(), syntax, value: Lazy::Waiting });
        self.constants.len() - 1
    }

    /// The constant of an `impl` or a trait, for these generic arguments.
    pub fn associated_constant(&mut self, instance: &Instance) -> Option<ConstantId> {
        if let Some(&id) = self.associated_constants.get(instance) {
            return Some(id);
        }
        let function = self.functions[instance.function].clone();
        let (syn::ReturnType::Type(_, ty), [syn::Stmt::Expr(value, _)]) =
            (&function.signature.output, function.block.as_ref()?.stmts.as_slice())
        else {
            return None;
        };
        let environment = self.prototype(instance, &mut Inference::default(), true).environment;
        let id = self.add_constant(environment, &function.signature.ident, ty, value);
        self.associated_constants.insert(instance.clone(), id);
        Some(id)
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
            Lazy::Busy | Lazy::Failed => {
                self.diagnostics.ordinary(ident.span(), "this constant has no value");
                return None;
            }
            Lazy::Waiting => {}
        }
        let (environment, syntax) = (environment.clone(), syntax.clone());
        self.constants[id].value = Lazy::Busy;
        let ty = self.constant_type(id);
        let value = (self.evaluator)(self, environment, &syntax.1, ty);
        self.constants[id].value = Lazy::of(value.clone());
        value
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
            syn::Expr::Block(syn::ExprBlock { block, .. }) => match block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => {
                    return self.constant_argument(environment, inference, only, ty);
                }
                _ => None,
            },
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
