//! Making and matching the values of structs and enums.

use super::Checker;
use crate::front::items::Resolved;
use crate::front::syntax::name_of;
use crate::front::tree::{Kind, Node, Pattern};
use crate::front::types::{Head, Type};
use proc_macro2::Span;
use syn::spanned::Spanned;

impl Checker<'_> {
    /// The indices and types of a variant's fields. A struct is its own variant zero.
    pub(super) fn variant_fields(&self, ty: &Type, variant: usize) -> Vec<(usize, Type)> {
        let (Some(definition), Some(fields)) = (self.unit.definition(ty), self.unit.fields(ty)) else {
            return Vec::new();
        };
        definition.variants[variant].indices().map(|index| (index, fields[index].clone())).collect()
    }

    /// The tag of an enum with data.
    fn tag(&self, ty: &Type, variant: usize, span: Span) -> Option<Node> {
        let Head::Adt(id) = ty.head else { return None };
        self.unit.definitions[id]
            .is_enum
            .then(|| Node::new(Kind::Bits(variant as u64), Head::Tag(id).into(), span))
    }

    /// A variant with these values for its fields, in order.
    pub(super) fn variant_value(&self, ty: &Type, variant: usize, values: Vec<Node>, span: Span) -> Node {
        let indices = self.variant_fields(ty, variant).into_iter().map(|(index, _)| index);
        self.with_fields(ty, variant, indices.zip(values).collect(), None, span)
    }

    fn with_fields(
        &self,
        ty: &Type,
        variant: usize,
        fields: Vec<(usize, Node)>,
        rest: Option<Box<Node>>,
        span: Span,
    ) -> Node {
        let kind = match ty.head {
            Head::Tag(_) => Kind::Bits(variant as u64),
            _ => Kind::Fields(
                self.tag(ty, variant, span).map(|tag| (0, tag)).into_iter().chain(fields).collect(),
                rest,
            ),
        };
        Node::new(kind, ty.clone(), span)
    }

    pub(super) fn variant_pattern(
        &self,
        ty: &Type,
        variant: usize,
        fields: Vec<(usize, Pattern)>,
        span: Span,
    ) -> Pattern {
        if matches!(ty.head, Head::Tag(_)) {
            return Pattern::Equals(Box::new(self.variant_value(ty, variant, Vec::new(), span)));
        }
        let tag = self.tag(ty, variant, span).map(|tag| (0, Pattern::Equals(Box::new(tag))));
        Pattern::Fields(tag.into_iter().chain(fields).collect())
    }

    /// The struct or enum that a literal or pattern with braces names, and its variant.
    pub(super) fn named_variant(&mut self, path: &syn::Path) -> (Type, usize) {
        let (ty, variant) = match self.resolve_path(path, false) {
            Resolved::Type(ty) => (self.unit.usable(ty), Some(0)),
            Resolved::Member(ty, name) => match self.unit.variant(&ty, &name) {
                Some(variant) => (self.unit.usable(ty), Some(variant)),
                None => (self.written_type(&syn::parse_quote!(#path)), Some(0)),
            },
            _ => (self.unit.refuse_outside(path, "type"), None),
        };
        match variant.filter(|_| ty.is_defined()) {
            Some(variant) => (ty, variant),
            None => (self.unsuitable(&ty, path.span(), "is not a struct").ty, 0),
        }
    }

    /// A field's index and type.
    pub(super) fn member(
        &mut self,
        ty: &Type,
        variant: usize,
        member: &syn::Member,
    ) -> Option<(usize, Type)> {
        let index = match (ty.head, member) {
            (Head::Adt(id), _) => self.unit.definitions[id].variants[variant].field(member),
            (Head::Tuple, syn::Member::Unnamed(index)) => Some(index.index as usize),
            (Head::Range(_), syn::Member::Named(name)) => {
                ["start", "end"].iter().position(|own| name_of(name) == *own)
            }
            _ => None,
        };
        let found = index.and_then(|index| Some((index, self.unit.fields(ty)?.get(index)?.clone())));
        if found.is_none() {
            self.unsuitable(ty, member.span(), "has no such field");
        }
        found
    }

    pub(super) fn struct_literal(&mut self, literal: &syn::ExprStruct, hint: Option<&Type>) -> Node {
        let (ty, variant) = self.named_variant(&literal.path);
        self.guide(&ty, hint);
        let fields = literal.fields.iter().map(|field| {
            let (index, ty) = self.member(&ty, variant, &field.member).unwrap_or((0, Type::error()));
            (index, self.expect(&field.expr, &ty))
        });
        let fields = fields.collect();
        let rest = literal.rest.as_ref().map(|rest| Box::new(self.expect(rest, &ty)));
        self.with_fields(&ty, variant, fields, rest, literal.path.span())
    }

    /// Gives a struct or enum that is being made the generic arguments of the type that is expected.
    pub(super) fn guide(&mut self, ty: &Type, hint: Option<&Type>) {
        if let Some(hint) = hint.filter(|hint| ty.is_defined() && hint.head == ty.head) {
            self.inference.unify(ty, hint);
        }
    }
}
