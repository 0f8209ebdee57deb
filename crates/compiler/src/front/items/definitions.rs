//! Structs and enums, and what follows from a type's fields.
//!
//! An enum with data is like a struct: its tag, and then the fields of every variant side by side. Those of the other
//! variants are zero, so that derived comparisons need not look at the tag.

use super::names::{Resolved, Template};
use super::scopes::is_private;
use super::{Environment, Lazy, ScopeId, Unit};
use crate::front::limits;
use crate::front::module::alias_of;
use crate::front::syntax::{last_of, name_of, parameters_of, stated_alignment, view_named};
use crate::front::types::{Head, Type};
use crate::ir::ScalarType;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::punctuated::Punctuated;

/// A struct or an enum.
pub(in crate::front) struct Definition {
    pub ident: syn::Ident,
    /// A struct has one.
    pub variants: Rc<[Variant]>,
    pub is_enum: bool,
    pub generics: Rc<syn::Generics>,
    pub(super) scope: ScopeId,
    private: bool,
    /// How the module that is being compiled names one that it imports.
    alias: Option<syn::Ident>,
    /// That of `#[repr(align(..))]`, or else one.
    pub alignment: u64,
    /// The words inside its `#[repr(..)]` attributes.
    representation: Vec<String>,
    derives: Vec<syn::Path>,
    fields: Lazy<Rc<[Type]>>,
    discriminants: Lazy<Rc<[i128]>>,
}

pub(in crate::front) struct Variant {
    pub syntax: syn::Variant,
    /// The index of its first field among all of the definition's.
    pub first: usize,
}

impl Variant {
    /// The index of a field among all of the definition's.
    pub fn field(&self, member: &syn::Member) -> Option<usize> {
        let position = self.syntax.fields.members().position(|own| match (&own, member) {
            (syn::Member::Named(own), syn::Member::Named(name)) => name_of(own) == name_of(name),
            _ => own == *member,
        });
        position.map(|position| self.first + position)
    }

    pub fn indices(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.syntax.fields.len()
    }
}

impl Definition {
    /// The variant marked `#[default]`.
    pub fn default_variant(&self) -> Option<usize> {
        let marked =
            |variant: &Variant| variant.syntax.attrs.iter().any(|mark| mark.path().is_ident("default"));
        self.variants.iter().position(marked)
    }

    /// Its type, with a [`Head::Generic`] for each parameter.
    pub(super) fn template(&self, id: usize) -> Type {
        let has_data = self.variants.iter().any(|variant| !variant.syntax.fields.is_empty());
        let head = if self.is_enum && !has_data { Head::Tag(id) } else { Head::Adt(id) };
        Type::new(head, parameters_of(&self.generics).zip(0..).map(|(_, index)| Head::Generic(index).into()))
    }

    /// Whether Rust lays its fields out in order, each at its own alignment.
    pub fn is_in_order(&self) -> bool {
        let has = |word: &str| self.representation.iter().any(|own| own == word);
        !self.is_enum && (has("C") || has("transparent")) && !has("packed")
    }

    pub(super) fn derive(&self, name: &str) -> Option<&syn::Path> {
        self.derives.iter().find(|path| last_of(path).ident == name)
    }

    pub(super) fn forget_failures(&mut self) {
        self.fields.forget_failure();
        self.discriminants.forget_failure();
    }
}

/// The contents of the attributes of this name.
fn lists<'a>(attributes: &'a [syn::Attribute], name: &'a str) -> impl Iterator<Item = &'a syn::MetaList> {
    attributes
        .iter()
        .filter(move |own| last_of(own.path()).ident == name)
        .filter_map(|own| own.meta.require_list().ok())
}

impl Unit {
    pub(super) fn add_struct(&mut self, scope: ScopeId, item: &syn::ItemStruct) -> Resolved {
        let (ident, fields) = (item.ident.clone(), item.fields.clone());
        let only = syn::Variant { attrs: Vec::new(), ident, fields, discriminant: None };
        self.add_definition(scope, (&item.attrs, &item.vis, &item.ident, &item.generics), false, [only])
    }

    pub(super) fn add_enum(&mut self, scope: ScopeId, item: &syn::ItemEnum) -> Resolved {
        self.add_definition(
            scope,
            (&item.attrs, &item.vis, &item.ident, &item.generics),
            true,
            item.variants.clone(),
        )
    }

    fn add_definition(
        &mut self,
        scope: ScopeId,
        (attributes, visibility, ident, generics): (
            &[syn::Attribute],
            &syn::Visibility,
            &syn::Ident,
            &syn::Generics,
        ),
        is_enum: bool,
        variants: impl IntoIterator<Item = syn::Variant>,
    ) -> Resolved {
        let mut next = usize::from(is_enum);
        let variants = variants.into_iter().map(|syntax| {
            next += syntax.fields.len();
            Variant { first: next - syntax.fields.len(), syntax }
        });
        let words = lists(attributes, "repr").flat_map(|list| list.tokens.clone());
        let derives = lists(attributes, "derive").filter_map(|list| {
            list.parse_args_with(Punctuated::<syn::Path, syn::Token![,]>::parse_terminated).ok()
        });
        let id = self.definitions.len();
        self.definitions.push(Definition {
            ident: ident.clone(),
            variants: variants.collect(),
            is_enum,
            generics: Rc::new(generics.clone()),
            scope,
            private: is_private(visibility),
            alias: None,
            alignment: stated_alignment(attributes),
            representation: words
                .filter(|word| matches!(word, TokenTree::Ident(_)))
                .map(|word| word.to_string())
                .collect(),
            derives: derives.flatten().collect(),
            fields: Lazy::Waiting,
            discriminants: Lazy::Waiting,
        });
        match self.definitions[id].template(id) {
            ty if ty.arguments.is_empty() => Resolved::Type(ty),
            _ => Resolved::Generic(Template::Definition(id), None),
        }
    }

    pub fn definition(&self, ty: &Type) -> Option<&Definition> {
        if let Head::Adt(id) | Head::Tag(id) = ty.head { Some(&self.definitions[id]) } else { None }
    }

    /// Whether the type is a struct with this field, and code in `scope` may use that.
    pub fn has_field(&self, scope: ScopeId, ty: &Type, member: &syn::Member) -> bool {
        let Some(definition) = self.definition(ty).filter(|own| !own.is_enum) else { return false };
        let only = &definition.variants[0];
        let field = only.field(member).and_then(|index| only.syntax.fields.iter().nth(index));
        field.is_some_and(|field| !is_private(&field.vis) || self.sees_private(scope, definition.scope))
    }

    /// The index of the enum's variant with this name.
    pub fn variant(&self, ty: &Type, name: &str) -> Option<usize> {
        let definition = self.definition(ty).filter(|own| own.is_enum)?;
        definition.variants.iter().position(|variant| name_of(&variant.syntax.ident) == name)
    }

    /// The type itself if kernels can hold its definition, and else the error type.
    pub fn usable(&mut self, ty: Type) -> Type {
        let (Head::Adt(id) | Head::Tag(id)) = ty.head else { return ty };
        let ident = self.definitions[id].ident.clone();
        match self.definitions[id].fields {
            Lazy::Done(_) => return ty,
            Lazy::Failed => self.diagnostics.ordinary(ident.span(), "this type cannot be used"),
            Lazy::Busy => {
                let fix = "link elements by their indices in a slice";
                self.diagnostics.refuse(
                    ident.span(),
                    "a kernel's struct or enum cannot refer to itself",
                    fix,
                );
            }
            Lazy::Waiting => {
                self.definitions[id].fields = Lazy::Busy;
                self.definitions[id].fields = Lazy::of(self.examine(id));
                if matches!(self.definitions[id].fields, Lazy::Done(_)) {
                    return ty;
                }
            }
        }
        Type::error()
    }

    fn examine(&mut self, id: usize) -> Option<Rc<[Type]>> {
        let definition = &self.definitions[id];
        let (variants, span) = (definition.variants.clone(), definition.ident.span());
        if variants.is_empty() {
            self.diagnostics.refuse(span, "this enum has no values", "give it a variant");
            return None;
        }
        let mut environment = Environment::of_template(definition.scope, &definition.generics);
        environment.generics.push(("Self".into(), definition.template(id)));
        let mut fields = Vec::from_iter(definition.is_enum.then(|| Type::from(Head::Tag(id))));
        for field in variants.iter().flat_map(|variant| &variant.syntax.fields) {
            fields.push(self.closed_type(&environment, &field.ty));
        }
        let all = Type::new(Head::Tuple, fields);
        (!all.has_error() && self.is_small(&all, span)).then_some(all.arguments)
    }

    /// What `as` gives for each variant.
    pub fn discriminants(&mut self, id: usize) -> Option<Rc<[i128]>> {
        match &self.definitions[id].discriminants {
            Lazy::Done(values) => return Some(values.clone()),
            Lazy::Busy | Lazy::Failed => return None,
            Lazy::Waiting => self.definitions[id].discriminants = Lazy::Busy,
        }
        let definition = &self.definitions[id];
        let (variants, environment) = (definition.variants.clone(), Environment::of(definition.scope));
        let mut words = definition.representation.iter();
        let named = words.find_map(|word| crate::front::library::scalar_named(word, self.width));
        let (ty, mut next) = (named.unwrap_or(ScalarType::Isize(self.width)), 0);
        let values = variants.iter().map(|variant| {
            if let Some((_, value)) = &variant.syntax.discriminant {
                next = ty.number(self.evaluate_scalar(&environment, value, ty)?);
            }
            next += 1;
            Some(next - 1)
        });
        let values: Option<Rc<[i128]>> = values.collect();
        self.definitions[id].discriminants = Lazy::of(values.clone());
        values
    }

    /// The fields of a tuple, struct, enum with data, `Option` or range. An `Option` is a flag and a payload.
    pub fn fields(&self, ty: &Type) -> Option<Rc<[Type]>> {
        match ty.head {
            Head::Tuple => Some(ty.arguments.clone()),
            Head::Never => Some(Rc::new([])),
            Head::Option => Some(Rc::new([Type::boolean(), ty.inner()])),
            Head::Range(_) => Some(Rc::new([ty.inner(), ty.inner()])),
            Head::Adt(id) => match &self.definitions[id].fields {
                Lazy::Done(fields) if ty.arguments.is_empty() => Some(fields.clone()),
                Lazy::Done(fields) => {
                    Some(fields.iter().map(|field| field.substitute(&ty.arguments)).collect())
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// What to add to a variable's name for one of its fields.
    pub fn field_name(&self, ty: &Type, index: usize) -> String {
        let definition = match ty.head {
            Head::Option => return ["some", "value"][index].to_owned(),
            Head::Range(_) => return ["start", "end"][index].to_owned(),
            Head::Adt(id) => &self.definitions[id],
            _ => return index.to_string(),
        };
        let Some(variant) = definition.variants.iter().find(|variant| variant.indices().contains(&index))
        else {
            return "tag".to_owned();
        };
        let position = index - variant.first;
        let field = variant.syntax.fields.iter().nth(position).and_then(|field| field.ident.as_ref());
        let name = field.map_or_else(|| position.to_string(), name_of);
        if definition.is_enum {
            format!("{}_{name}", name_of(&variant.syntax.ident).to_lowercase())
        } else {
            name
        }
    }

    /// Whether `test` holds for the type or anything in it, the fields of structs and enums included.
    pub fn holds(&self, ty: &Type, test: &impl Fn(Head) -> bool) -> bool {
        test(ty.head)
            || self.fields(ty).unwrap_or(ty.arguments.clone()).iter().any(|part| self.holds(part, test))
    }

    /// Whether every struct and enum in the type has `#[derive(name)]`, so that the trait's meaning is known.
    pub fn derives(&mut self, ty: &Type, name: &str) -> bool {
        (!ty.is_defined() || self.has_derive(ty, name))
            && self.fields(ty).unwrap_or(ty.arguments.clone()).iter().all(|part| self.derives(part, name))
    }

    /// Whether a type with this head is `std`'s of that name.
    pub fn is_standard(&self, head: Head, name: &str) -> bool {
        matches!(head, Head::Adt(id) if self.standard_module(id).is_some() && self.definitions[id].ident == name)
    }

    /// As [`Self::derives`], for a comparison, which also sees through `Reverse`.
    pub fn compares(&mut self, ty: &Type, name: &str) -> bool {
        (!ty.is_defined() || self.is_standard(ty.head, "Reverse") || self.has_derive(ty, name))
            && self.fields(ty).unwrap_or(ty.arguments.clone()).iter().all(|part| self.compares(part, name))
    }

    /// Whether the struct or enum itself has `#[derive(name)]`.
    pub fn has_derive(&mut self, ty: &Type, name: &str) -> bool {
        let found = self.definition(ty).and_then(|own| Some((own.scope, own.derive(name)?.clone())));
        found.map(|(scope, path)| self.confirm_macro(scope, &path)).is_some()
    }

    /// The sum of `measure` over the scalars in a value of this type.
    pub fn total(&self, ty: &Type, measure: fn(ScalarType) -> u64) -> u64 {
        match (ty.head, self.fields(ty)) {
            (Head::Scalar(ty), _) => measure(ty),
            (Head::Tag(_), _) => measure(ScalarType::U32),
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

    /// The path of a struct or enum from the module under the attribute, without its arguments, if it has one.
    pub fn definition_path(&self, ty: &Type) -> Option<TokenStream> {
        // The tag of a generic enum has no arguments.
        let definition =
            self.definition(ty).filter(|own| parameters_of(&own.generics).count() == ty.arguments.len())?;
        if let Some(alias) = &definition.alias {
            return Some(alias.to_token_stream());
        }
        let modules =
            self.module_path(definition.scope).filter(|path| path.is_empty() || !definition.private)?;
        let ident = &definition.ident;
        Some(quote!(#(#modules::)* #ident))
    }

    /// Remembers the path by which an imported item was reached, if it is a struct or an enum.
    pub(super) fn note_imported(&mut self, item: Option<Resolved>, route: &[String]) {
        let id = match item {
            Some(Resolved::Type(Type { head: Head::Adt(id) | Head::Tag(id), arguments, .. }))
                if arguments.is_empty() =>
            {
                id
            }
            Some(Resolved::Generic(Template::Definition(id), None)) => id,
            _ => return,
        };
        if self.is_imported(self.definitions[id].scope) {
            self.definitions[id].alias = self.definitions[id].alias.take().or_else(|| alias_of(route));
        }
    }

    /// The module of `std` that has this definition, or `half`, if it is the library's.
    pub fn standard_module(&self, id: usize) -> Option<&'static str> {
        let definition = Some(&self.definitions[id]).filter(|own| self.is_library(own.scope))?;
        Some(match name_of(&definition.ident).as_str() {
            _ if self.library_types.get("atomic") == Some(&definition.scope) => "sync::atomic",
            "Result" => "result",
            "Ordering" | "Reverse" => "cmp",
            "Wrapping" | "TryFromIntError" => "num",
            "TryFromSliceError" => "array",
            "PhantomData" => "marker",
            "char" | "u128" | "str" => "primitive",
            "f16" | "bf16" => "half",
            _ => return None,
        })
    }

    /// Of one of ndarray's views: its axes, and whether it can write.
    pub fn view_kind(&self, ty: &Type) -> Option<(usize, bool)> {
        if let Head::View { mutable } = ty.head {
            return Some((2, mutable));
        }
        let (axes, _) =
            view_named(&name_of(&self.definition(ty).filter(|own| self.is_library(own.scope))?.ident))?;
        Some((axes, ty.arguments.get(1)?.head == Head::Constant(ScalarType::Bool, 1)))
    }

    /// The view of one axis or of three, with this element.
    pub(super) fn view_type(&mut self, axes: usize, mutable: bool, element: Type) -> Type {
        let scope = self.library_type(crate::front::library::AXES);
        let Resolved::Generic(template, _) = self.resolve(scope, &[format!("ArrayView{axes}")], false) else {
            return Type::error();
        };
        let ty = self
            .template_type(template)
            .substitute(&[element, Head::Constant(ScalarType::Bool, mutable.into()).into()]);
        self.usable(ty)
    }

    /// The type as Rust spells it.
    pub fn describe(&self, ty: &Type) -> String {
        let arguments: Vec<_> = ty.arguments.iter().map(|argument| self.describe(argument)).collect();
        let list = arguments.join(", ");
        match ty.head {
            _ if let Some((axes, mutable)) = self.view_kind(ty) => {
                format!("ArrayView{}{axes}<{}>", if mutable { "Mut" } else { "" }, arguments[0])
            }
            Head::Scalar(ty) => ty.name().to_owned(),
            Head::Tuple => format!("({list})"),
            Head::Array | Head::Slice => format!("[{}]", arguments.join("; ")),
            Head::Reference { mutable } => format!("&{}{list}", if mutable { "mut " } else { "" }),
            Head::Option => format!("Option<{list}>"),
            Head::Adt(id) | Head::Tag(id) if list.is_empty() => name_of(&self.definitions[id].ident),
            Head::Adt(id) | Head::Tag(id) => format!("{}<{list}>", name_of(&self.definitions[id].ident)),
            Head::Range(bounds) => format!("{}<{list}>", bounds.type_name()),
            Head::Iterator => format!("impl Iterator<Item = {list}>"),
            Head::Closure => "impl Fn".to_owned(),
            Head::Constant(ty, bits) => ty.format(bits),
            Head::Never => "!".to_owned(),
            Head::View { .. } | Head::Generic(_) | Head::Variable(_) | Head::Error => "_".to_owned(),
        }
    }
}
