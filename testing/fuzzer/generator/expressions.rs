//! Expressions of a given type. Each can stand as an operand or before a method call.

use super::{Access, FLOATS, Generator, INTEGERS, Type};

impl Generator {
    pub(super) fn literal(&mut self, ty: Type) -> String {
        if ty == "bool" {
            return self.chance(50).to_string();
        }
        if FLOATS.contains(&ty) {
            return match self.random.u32(..20) {
                0 => format!("{ty}::{}", self.pick(&["NAN", "INFINITY", "NEG_INFINITY", "MAX", "EPSILON"])),
                1..=4 => format!("(-{}{ty})", self.pick(&["0.0", "1.0", "0.5", "2.5", "2147483904.0"])),
                _ => format!(
                    "{}{ty}",
                    self.pick(&[
                        "0.0",
                        "1.0",
                        "2.0",
                        "0.1",
                        "0.75",
                        "3.0",
                        "255.5",
                        "16777217.0",
                        "4294967296.0"
                    ])
                ),
            };
        }
        match self.random.u32(..20) {
            0 => format!("{ty}::MAX"),
            1 => format!("({ty}::MIN + {})", self.random.u32(..2)),
            2 => format!(
                "({:#x}u64 as {ty})",
                self.pick(&[0x80u64, 0xff, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32])
            ),
            3 => format!("({:#x}u64 as {ty})", self.random.u64(..)),
            4..=6 if ty.starts_with('i') => format!("(-{}{ty})", self.random.u32(1..5)),
            _ => format!("{}{ty}", self.pick(&[0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 32, 63, 100])),
        }
    }

    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let text = self.repeated_part(ty).unwrap_or_else(|| self.new_expression(ty, depth));
        self.scope.parts.iter_mut().for_each(|parts| parts.push((ty, text.clone())));
        text
    }

    fn new_expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.chance(10) {
            return self.leaf(ty, depth);
        }
        let depth = depth - 1;
        if self.has_types && self.chance(12) {
            return self.typed_expression(ty, depth);
        }
        match self.random.u32(..20) {
            0 => {
                let (condition, [then, otherwise]) =
                    (self.expression("bool", depth), self.operands(ty, depth));
                format!("(if {condition} {{ {then} }} else {{ {otherwise} }})")
            }
            1 => {
                let over = self.pick(&INTEGERS);
                let (value, [x, y, z]) = (self.expression(over, depth), self.operands(ty, 0));
                format!("(match {value} {{ 0 | 3 => {x}, k @ 1..=40 if k % 2 == 0 => {y}, _ => {z} }})")
            }
            2 | 3 => self.call(ty, depth).unwrap_or_else(|| self.leaf(ty, depth)),
            4..=6 => {
                let from = self.any_type();
                let value = self.expression(from, depth);
                self.convert(&value, from, ty)
            }
            _ if ty == "bool" => self.condition(depth),
            _ if FLOATS.contains(&ty) => self.float_operation(ty, depth),
            _ => self.integer_operation(ty, depth),
        }
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [String; N] {
        std::array::from_fn(|_| self.expression(ty, depth))
    }

    pub(super) fn convert(&mut self, value: &str, from: Type, to: Type) -> String {
        match (from, to) {
            _ if from == to => value.into(),
            (_, "bool") => format!("({value} > {})", self.literal(from)),
            ("bool", "f32" | "f64") => format!("({value} as u8 as {to})"),
            _ => format!("({value} as {to})"),
        }
    }

    fn leaf(&mut self, ty: Type, depth: u32) -> String {
        let wants_same_type = self.chance(60);
        let found = match self.random.u32(..10) {
            0 | 1 => None,
            2..=4 if !self.scope.buffers.is_empty() => {
                let readable = |(_, _, access): &(_, _, Access)| !matches!(access, Access::Fold(_));
                let (name, element, access) =
                    self.pick_where(self.scope.buffers.clone(), readable).expect("inputs can be read");
                Some((self.buffer_value(name, element, &access, depth), element))
            }
            _ => {
                let variables = self.scope.variables.clone();
                let same =
                    self.pick_where(variables.clone(), |variable| wants_same_type && variable.ty == ty);
                let variable = same.or_else(|| self.pick_where(variables, |_| true));
                variable.map(|variable| (self.place(&variable, depth), variable.ty))
            }
        };
        match found {
            Some((value, from)) => self.convert(&value, from, ty),
            None => self.literal(ty),
        }
    }

    fn call(&mut self, ty: Type, depth: u32) -> Option<String> {
        // A helper may hold a checkpoint.
        let index =
            self.pick_where((0..self.helpers.len()).collect(), |_| true).filter(|_| !self.scope.in_lanes)?;
        let helper = &self.helpers[index];
        let (name, parameters, changes, result) =
            (helper.name.clone(), helper.parameters.clone(), helper.changes, helper.result);
        let arguments: Vec<_> = parameters.into_iter().map(|ty| self.expression(ty, depth.min(1))).collect();
        let arguments = arguments.join(", ");
        let call = match changes {
            None => format!("{name}({arguments})"),
            Some(changed) => {
                let start = self.expression(changed, 0);
                let after = self.convert("m1", changed, result);
                format!(
                    "({{ let mut m1 = {start}; let y = {name}(&mut m1, {arguments}); if y == {after} {{ {after} }} else {{ y }} }})"
                )
            }
        };
        Some(self.convert(&call, result, ty))
    }

    fn condition(&mut self, depth: u32) -> String {
        if self.chance(30) {
            let [x, y] = self.operands("bool", depth);
            return format!(
                "({}{x} {} {y})",
                self.pick(&["", "!"]),
                self.pick(&["&&", "||", "&&", "||", "^", "&", "|", "=="])
            );
        }
        let ty = self.number_type();
        let [x, y] = self.operands(ty, depth);
        format!("({x} {} {y})", self.pick(&["<", "<=", ">", ">=", "==", "!="]))
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> String {
        let [x, y] = self.operands(ty, depth);
        match self.random.u32(..22) {
            0..=10 => format!("({x} {} {y})", self.pick(&["+", "+", "-", "*", "*", "/"])),
            20 | 21 => {
                let half = format!("kernel_runtime::half::{}", self.pick(&["f16", "bf16"]));
                let [x, y] = [x, y].map(|own| format!("{half}::from_f32({own} as f32)"));
                let choices = [
                    x.clone(),
                    format!("{x}.max({y})"),
                    format!("({x} {} {y})", self.pick(&["+", "-", "*", "/"])),
                ];
                format!("{ty}::from({})", self.pick(&choices))
            }
            11 => format!("({x} % {y})"),
            12 | 13 => format!("({x}.{}({y}) + 0.0)", self.pick(&["min", "max"])),
            14 => format!("{x}.mul_add({y}, {})", self.expression(ty, 0)),
            15 => format!("(-{x})"),
            16 => format!("{x}.clamp(-100.0, 7.5)"),
            _ => format!(
                "{x}.{}()",
                self.pick(&["abs", "sqrt", "floor", "ceil", "trunc", "round", "round_ties_even", "fract"])
            ),
        }
    }

    fn integer_operation(&mut self, ty: Type, depth: u32) -> String {
        let [x, y] = self.operands(ty, depth);
        let small = self.pick(&[1, 2, 3, 4, 7, 8, 10, 64]);
        match self.random.u32(..30) {
            0..=9 => format!("({x} {} {y})", self.pick(&["+", "+", "-", "-", "*", "&", "|", "^"])),
            10..=14 => format!("({x} {} {small})", self.pick(&["+", "-", "*", "/", "%", "&", ">>", "<<"])),
            15 | 16 if self.takes_risk() => format!("({x} {} {y})", self.pick(&["/", "%"])),
            15 => format!("({x} {} (({y} & 63) + 1))", self.pick(&["/", "%"])),
            16 => format!("{x}.{}({y} | 1)", self.pick(&["wrapping_div", "wrapping_rem"])),
            17 => format!("({x} {} {y})", self.pick(&["<<", ">>"])),
            18..=21 => format!(
                "{x}.{}({y})",
                self.pick(&["min", "max", "min", "max", "saturating_sub", "saturating_add", "midpoint"])
            ),
            22 => format!(
                "{x}.checked_{}({y}).unwrap_or({small})",
                self.pick(&["add", "sub", "mul", "div", "rem"])
            ),
            23 => format!("{x}.{}({y} as u32)", self.pick(&["rotate_left", "rotate_right", "unbounded_shr"])),
            24 => format!(
                "({x}.{}() as {ty})",
                self.pick(&["count_ones", "leading_zeros", "trailing_zeros", "reverse_bits", "swap_bytes"])
            ),
            25 => format!("{x}.{}({small})", self.pick(&["rem_euclid", "div_euclid"])),
            26 => format!("{x}.clamp(1, {small})"),
            27 => format!("({x}.abs_diff({y}) as {ty})"),
            28 if ty.starts_with('i') => {
                format!("({}{x}.{}())", self.pick(&["", "-"]), self.pick(&["abs", "signum", "wrapping_neg"]))
            }
            _ => format!("(!{x})"),
        }
    }
}
