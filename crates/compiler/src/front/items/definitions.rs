//! Structs and enums, and what follows from a type's fields.

use super::{Environment, Lazy, Resolved, ScopeId, Unit, name_of};
use crate::front::limits;
use crate::front::types::{Head, Type};
use crate::ir::ScalarType;
use proc_macro2::{Span, TokenTree};
use std::rc::Rc;

pub(in crate::front) struct Struct {
    pub item: Rc<syn::ItemStruct>,
    scope: ScopeId,
    fields: Lazy<Rc<[Type]>>,
}

pub(in crate::front) struct Enum {
    pub item: Rc<syn::ItemEnum>,
    scope: ScopeId,
    discriminants: Lazy<Rc<[i128]>>,
}

impl Struct {
    pub fn field(&self, member: &syn::Member) -> Option<usize> {
        self.item.fields.members().position(|own| match (&own, member) {
            (syn::Member::Named(own), syn::Member::Named(name)) => name_of(own) == name_of(name),
            _ => own == *member,
        })
    }

    /// The words inside its `#[repr(..)]` attributes.
    pub fn representation(&self) -> Vec<String> {
        words(&self.item.attrs, "repr")
    }
}

impl Enum {
    pub fn variant(&self, name: &str) -> Option<usize> {
        self.item.variants.iter().position(|variant| name_of(&variant.ident) == name)
    }

    /// The variant marked `#[default]`.
    pub fn default_variant(&self) -> Option<usize> {
        let marked =
            |variant: &syn::Variant| variant.attrs.iter().any(|mark| mark.path().is_ident("default"));
        self.item.variants.iter().position(marked)
    }
}

/// The identifiers directly inside the attributes of this name.
fn words(attributes: &[syn::Attribute], name: &str) -> Vec<String> {
    let lists = attributes
        .iter()
        .filter(|own| own.path().is_ident(name))
        .filter_map(|own| own.meta.require_list().ok());
    let tokens = lists.flat_map(|list| list.tokens.clone());
    tokens.filter(|token| matches!(token, TokenTree::Ident(_))).map(|token| token.to_string()).collect()
}

impl Unit {
    pub(super) fn add_struct(&mut self, scope: ScopeId, item: &syn::ItemStruct) -> Resolved {
        self.structs.push(Struct { item: Rc::new(item.clone()), scope, fields: Lazy::Waiting });
        Resolved::Type(Head::Struct(self.structs.len() - 1).into())
    }

    pub(super) fn add_enum(&mut self, scope: ScopeId, item: &syn::ItemEnum) -> Resolved {
        self.enums.push(Enum { item: Rc::new(item.clone()), scope, discriminants: Lazy::Waiting });
        Resolved::Type(Head::Enum(self.enums.len() - 1).into())
    }

    /// The type itself if kernels can hold its definition, and else the error type.
    pub fn usable(&mut self, ty: Type) -> Type {
        let usable = match ty.head {
            Head::Struct(id) => self.examine_struct(id),
            Head::Enum(id) => self.examine_enum(id),
            _ => true,
        };
        if usable { ty } else { Type::error() }
    }

    fn examine_struct(&mut self, id: usize) -> bool {
        let Struct { item, scope, fields } = &self.structs[id];
        let (item, scope) = (item.clone(), *scope);
        match fields {
            Lazy::Done(_) => return true,
            Lazy::Failed if self.diagnostics.count() > 0 => return false,
            Lazy::Failed => {
                let fix = "link elements by their indices in a slice";
                self.diagnostics.refuse(item.ident.span(), "a kernel's struct cannot refer to itself", fix);
                return false;
            }
            Lazy::Waiting => self.structs[id].fields = Lazy::Failed,
        }
        if item.generics.lifetimes().count() < item.generics.params.len() {
            let fix = "write the struct for one type, with a `type` alias or a `const` for what varies";
            self.diagnostics.refuse_all(&item.generics, "kernels do not support generic structs", fix);
            return false;
        }
        let environment = Environment { scope, generics: vec![("Self".into(), Head::Struct(id).into())] };
        let fields: Vec<_> =
            item.fields.iter().map(|field| self.closed_type(&environment, &field.ty)).collect();
        let all = Type::new(Head::Tuple, fields);
        let usable = !all.has_error() && self.is_small(&all, item.ident.span());
        if usable {
            self.structs[id].fields = Lazy::Done(all.arguments);
        }
        usable
    }

    fn examine_enum(&mut self, id: usize) -> bool {
        let item = self.enums[id].item.clone();
        if let Some(variant) =
            item.variants.iter().find(|variant| !matches!(variant.fields, syn::Fields::Unit))
        {
            let fix = "use a struct that holds a field-less enum and the data, or an `Option`";
            self.diagnostics.refuse_all(&variant.fields, "a kernel's enums cannot have fields", fix);
            return false;
        }
        if item.variants.is_empty() {
            self.diagnostics.refuse(item.ident.span(), "this enum has no values", "give it a variant");
        }
        !item.variants.is_empty()
    }

    /// What `as` gives for each variant.
    pub fn discriminants(&mut self, id: usize) -> Option<Rc<[i128]>> {
        let Enum { item, scope, discriminants } = &self.enums[id];
        let (item, environment) = (item.clone(), Environment::of(*scope));
        match discriminants {
            Lazy::Done(values) => return Some(values.clone()),
            Lazy::Failed => return None,
            Lazy::Waiting => self.enums[id].discriminants = Lazy::Failed,
        }
        let named = words(&item.attrs, "repr")
            .into_iter()
            .find_map(|word| crate::front::library::scalar_named(&word, self.width));
        let ty = named.unwrap_or(ScalarType::Isize(self.width));
        let mut values: Vec<i128> = Vec::new();
        for variant in &item.variants {
            values.push(match &variant.discriminant {
                Some((_, value)) => ty.number(self.evaluate_scalar(&environment, value, ty)?),
                None => values.last().map_or(0, |last| last + 1),
            });
        }
        self.enums[id].discriminants = Lazy::Done(values.as_slice().into());
        Some(values.into())
    }

    /// The fields of a tuple, struct, `Option` or range. An `Option` is a flag and a payload.
    pub fn fields(&self, ty: &Type) -> Option<Rc<[Type]>> {
        match ty.head {
            Head::Tuple => Some(ty.arguments.clone()),
            Head::Never => Some(Rc::new([])),
            Head::Option => Some(Rc::new([Type::boolean(), ty.inner()])),
            Head::Range(_) => Some(Rc::new([ty.inner(), ty.inner()])),
            Head::Struct(id) => match &self.structs[id].fields {
                Lazy::Done(fields) => Some(fields.clone()),
                _ => None,
            },
            _ => None,
        }
    }

    /// What to add to a variable's name for one of its fields.
    pub fn field_name(&self, ty: &Type, index: usize) -> String {
        match ty.head {
            Head::Option => ["some", "value"][index].to_owned(),
            Head::Range(_) => ["start", "end"][index].to_owned(),
            Head::Struct(id) => {
                let field =
                    self.structs[id].item.fields.iter().nth(index).and_then(|field| field.ident.as_ref());
                field.map_or_else(|| index.to_string(), name_of)
            }
            _ => index.to_string(),
        }
    }

    /// Whether `test` holds for the type or anything in it, the fields of structs included.
    pub fn holds(&self, ty: &Type, test: &impl Fn(Head) -> bool) -> bool {
        test(ty.head)
            || self.fields(ty).unwrap_or(ty.arguments.clone()).iter().any(|part| self.holds(part, test))
    }

    /// Whether every struct and enum in the type has `#[derive(name)]`, so that the trait's meaning is known.
    pub fn derives(&self, ty: &Type, name: &str) -> bool {
        let lacks = |attributes| !words(attributes, "derive").iter().any(|word| word == name);
        !self.holds(ty, &|head| match head {
            Head::Struct(id) => lacks(&self.structs[id].item.attrs),
            Head::Enum(id) => lacks(&self.enums[id].item.attrs),
            _ => false,
        })
    }

    /// The sum of `measure` over the scalars in a value of this type.
    pub fn total(&self, ty: &Type, measure: fn(ScalarType) -> u64) -> u64 {
        match (ty.head, self.fields(ty)) {
            (Head::Scalar(ty), _) => measure(ty),
            (Head::Enum(_), _) => measure(ScalarType::U32),
            (Head::Array, _) => {
                ty.length().unwrap_or(0).max(1).saturating_mul(self.total(&ty.inner(), measure).max(1))
            }
            (Head::Reference { .. } | Head::Slice, _) => self.total(&ty.inner(), measure),
            (_, Some(fields)) => {
                fields.iter().fold(0, |sum, field| sum.saturating_add(self.total(field, measure)))
            }
            _ => 0,
        }
    }

    /// Refuses a type with too many parts.
    pub fn is_small(&mut self, ty: &Type, span: Span) -> bool {
        let parts = std::cell::Cell::new(0);
        let large = self.holds(ty, &|_| parts.replace(parts.get() + 1) >= limits::TYPE_SIZE);
        if large {
            let problem = format!("this type has more than {} parts", limits::TYPE_SIZE);
            self.diagnostics.refuse(span, problem, "use arrays in place of repeated fields");
        }
        !large
    }

    /// The type as Rust spells it.
    pub fn describe(&self, ty: &Type) -> String {
        let arguments: Vec<_> = ty.arguments.iter().map(|argument| self.describe(argument)).collect();
        let list = arguments.join(", ");
        match ty.head {
            Head::Scalar(ty) => ty.name().to_owned(),
            Head::Tuple => format!("({list})"),
            Head::Array | Head::Slice => format!("[{}]", arguments.join("; ")),
            Head::Reference { mutable } => format!("&{}{list}", if mutable { "mut " } else { "" }),
            Head::Option => format!("Option<{list}>"),
            Head::Struct(id) => self.structs[id].item.ident.to_string(),
            Head::Enum(id) => self.enums[id].item.ident.to_string(),
            Head::Range(_) => format!("Range<{list}>"),
            Head::View { mutable } => format!("ArrayView{}2<{list}>", if mutable { "Mut" } else { "" }),
            Head::Iterator => format!("impl Iterator<Item = {list}>"),
            Head::Closure => "impl Fn".to_owned(),
            Head::Constant(ty, bits) => ty.format(bits),
            Head::Never => "!".to_owned(),
            Head::Variable(_) | Head::Error => "_".to_owned(),
        }
    }
}
