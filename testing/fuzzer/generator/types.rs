//! Generic types, enums with data, traits, the patterns on them, and iterators that keep state.

use super::{Access, FLOATS, Generator, Type};

/// What a kernel that has these may use. It is another module, so that the kernel imports it.
pub(super) const SHARED: &str = "#[kernel]
pub mod shared {
    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    pub enum Choice<A, B> { Neither, One(A), Both { first: A, second: [B; 2] } }
    pub fn choice<A, B: Copy>(which: u8, first: A, second: B) -> Choice<A, B> {
        match which % 3 { 0 => Choice::Neither, 1 => Choice::One(first), _ => Choice::Both { first, second: [second; 2] } }
    }
    pub trait Pick<T> {
        fn first(&self) -> Option<T>;
        fn first_or(&self, other: T) -> T { self.first().unwrap_or(other) }
    }
    impl<A: Copy, B> Pick<A> for Choice<A, B> {
        fn first(&self) -> Option<A> { if let Self::One(first) | Self::Both { first, .. } = *self { Some(first) } else { None } }
    }
    pub fn checked<T, E>(good: bool, value: T, error: E) -> Result<T, E> { if good { Ok(value) } else { Err(error) } }
    pub struct Ring<T, const N: usize> { pub items: [T; N], pub left: usize }
    impl<T: Copy, const N: usize> Iterator for Ring<T, N> {
        type Item = T;
        fn next(&mut self) -> Option<T> { self.left = self.left.checked_sub(1)?; Some(self.items[self.left % N]) }
    }
}
";

/// The start of the kernel's own module.
pub(super) const IMPORTS: &str = "use super::shared::{Choice, Pick, Ring, checked, choice};
    use std::cmp::Reverse;
    macro_rules! either { ($test:expr, $then:expr, $otherwise:expr) => {{ let v1 = $test; if v1 { $then } else { $otherwise } }}; }";

impl Generator {
    /// A `Choice<ty, _>`, with its second type.
    fn choice(&mut self, ty: Type, depth: u32) -> (String, Type) {
        let other = self.number_type();
        let [which, first, second] =
            [("u8", depth), (ty, depth), (other, 0)].map(|(ty, depth)| self.expression(ty, depth));
        (format!("choice({which}, {first}, {second})"), other)
    }

    pub(super) fn typed_expression(&mut self, ty: Type, depth: u32) -> String {
        let ([x, y], test) = ([0, depth].map(|depth| self.expression(ty, depth)), self.expression("bool", 0));
        match self.random.u32(..8) {
            0 => format!("{}.first_or({x})", self.choice(ty, depth).0),
            1 => {
                let (value, other) = self.choice(ty, depth);
                let (second, limit) = (self.convert("z", other, ty), self.literal(ty));
                format!(
                    "(match {value} {{ Choice::One(k) | Choice::Both {{ first: k, .. }} if k > {limit} => k, \
                     Choice::Both {{ second: [_, z], .. }} => {second}, _ => {x} }})"
                )
            }
            2 => format!(
                "checked({test}, {x}, {y}).and_then(|k| Ok([k, checked(k != {x}, {y}, k)?][1])).unwrap_or_else(|k| k)"
            ),
            3 => format!("either!({test}, {x}, {y})"),
            4 if let Some((name, element, _)) =
                self.pick_where(self.scope.buffers.clone(), |own| own.2 == Access::Read) =>
            {
                let (end, last) = (self.expression("usize", 0), self.convert("(*z)", element, ty));
                format!(
                    "(match {name}.get(1..{end} % 5) {{ Some([]) => {x}, Some([z] | [_, _, .., z]) => {last}, _ => {y} }})"
                )
            }
            5 if !FLOATS.contains(&ty) && ty != "bool" => {
                let (operator, shift) = (self.pick(&["*", "+", "-"]), self.random.u32(..128));
                format!("((({x} as u128) {operator} ({y} as u128) >> {shift}u32) as {ty})")
            }
            6 => self.pick(&[
                format!("either!((Reverse({x}), {test}) < (Reverse({y}), true), {x}, {y})"),
                format!(
                    "[{x}, {y}].into_iter().cycle().skip(3).peekable().next_if(|_| {test}).unwrap_or({y})"
                ),
                format!(
                    "[{x}, {y}].into_iter().try_fold({y}, |k, z| checked(k != z, z, k)).unwrap_or_else(|k| k)"
                ),
                format!("(match either!({test}, \"one\", \"other\") {{ \"one\" => {x}, _ => {y} }})"),
            ]),
            _ => self.stream(ty, [x, y]),
        }
    }

    /// One item of a short iterator.
    fn stream(&mut self, ty: Type, [x, y]: [String; 2]) -> String {
        let (count, limit) = (self.expression("usize", 0), self.literal(ty));
        let mut text = format!("(Ring {{ items: [{x}, {y}], left: {count} % 5 }})");
        for _ in 0..self.random.u32(1..4) {
            text += &self.pick(&[
                format!(".chain([{limit}])"),
                format!(".filter(|k| *k != {limit})"),
                format!(".take_while(|k| *k >= {limit})"),
                format!(".filter_map(|k| (k < {limit}).then_some(k))"),
                ".flat_map(|k| [k, k])".into(),
                ".skip(1)".into(),
                ".step_by(2)".into(),
                ".take(3)".into(),
            ]);
        }
        format!("{text}.{}.unwrap_or({limit})", self.pick(&["last()", "nth(1)", "reduce(|k, _| k)"]))
    }

    /// A line that is printed, an enum that lives across other statements, or a write through a reference that a branch chose.
    pub(super) fn typed_statement(&mut self, depth: u32) {
        if self.chance(15) {
            // It is all but never printed. What matters is that the code around it keeps its meaning.
            let ty = self.number_type();
            let (key, shown) = (self.expression("u32", 0), self.expression(ty, 1));
            return self.line(&format!(
                "if {key} == 0x51ed_270b_u32 {{ eprintln!(\"{{:?}}\", Some([{shown}; 2])); }}"
            ));
        }
        let scalars: Vec<_> = self
            .scope
            .variables
            .iter()
            .filter(|own| own.mutable && own.dimensions.is_empty())
            .cloned()
            .collect();
        let Some(first) = self.pick_where(scalars.clone(), |_| true) else { return self.let_scalar(true) };
        let (name, ty) = (self.name("e"), first.ty);
        match self
            .pick_where(scalars, |other| other.ty == ty && other.name != first.name)
            .filter(|_| self.chance(60))
        {
            Some(second) => {
                let (value, test) = (self.expression(ty, 1), self.expression("bool", 1));
                self.line(&format!("let {name} = {value};"));
                self.line(&format!(
                    "*(if {test} {{ &mut {} }} else {{ &mut {} }}) = {name};",
                    first.name, second.name
                ));
            }
            None => {
                let (value, change) = (self.choice(ty, 1).0, self.literal(ty));
                self.line(&format!("let mut {name} = {value};"));
                self.braces("", |this| this.statements(depth));
                self.line(&format!(
                    "if let Choice::Both {{ first, .. }} = &mut {name} {{ *first = {change}; }}"
                ));
                self.line(&format!("{0} = {name}.first_or({0});", first.name));
            }
        }
    }
}
