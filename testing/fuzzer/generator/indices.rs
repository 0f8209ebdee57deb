//! Indices into arrays and buffers, in the forms that range analysis and unrolling look for, and near misses.

use super::{Access, Generator, INTEGERS, Type, Variable};

impl Generator {
    /// A scalar variable, or an element of an array.
    pub(super) fn place(&mut self, variable: &Variable, depth: u32) -> String {
        variable.dimensions.iter().fold(variable.name.clone(), |place, &length| {
            let index = match self.random.u32(..4) {
                0 => self.random.usize(..length).to_string(),
                1 if !self.scope.offsets.is_empty() => format!("({}) % {length}", self.offset()),
                _ if depth == 0 => (length - 1).to_string(),
                _ => self.computed_index(&length.to_string(), depth),
            };
            format!("{place}[{index}]")
        })
    }

    /// A value read from a buffer.
    pub(super) fn buffer_value(&mut self, name: &str, ty: Type, access: &Access, depth: u32) -> String {
        if let Access::Own(index) = access {
            return format!("{name}[{index}]");
        }
        let (step, other) = (self.random.u32(1..4), self.literal(ty));
        match (self.random.u32(..12), self.scope.flat.clone(), self.scope.cell.clone()) {
            (0, Some(i), _) => format!("(if {i} >= {step} {{ {name}[{i} - {step}] }} else {{ {other} }})"),
            (1, Some(i), _) => format!("{name}.get({i} * {step} - 1).copied().unwrap_or({other})"),
            (2, _, Some((row, col))) => {
                format!(
                    "(if {row} > 0 && {col} + {step} < w {{ {name}[({row} - 1) * w + {col} + {step}] }} else {{ {other} }})"
                )
            }
            _ => format!("{name}[{}]", self.buffer_index(name, depth)),
        }
    }

    /// An index that is in range, unless the buffer is short or a risk is taken.
    pub(super) fn buffer_index(&mut self, name: &str, depth: u32) -> String {
        let offset = self.offset();
        match (self.random.u32(..12), self.scope.flat.clone(), self.scope.cell.clone()) {
            (0..=5, _, Some((row, col))) => {
                let (row, col) = (self.neighbour(&row, "h"), self.neighbour(&col, "w"));
                match self.random.u32(..8) {
                    0 => format!("{col} * h + {row}"),
                    1 => format!("({row} as u32 * w as u32 + {col} as u32) as usize"),
                    _ => format!("{row} * w + {col}"),
                }
            }
            (0..=6, Some(i), _) => self.neighbour(&i, "n"),
            (7, Some(i), _) if self.takes_risk() => format!("{i} + {}", self.random.u32(8..11)),
            (7 | 8, Some(i), _) => format!("{i} + {offset}"),
            _ if depth == 0 => offset,
            (9, ..) => self.computed_index("8", depth),
            _ => self.computed_index(&format!("{name}.len()"), depth),
        }
    }

    /// An expression below 6.
    fn offset(&mut self) -> String {
        let counter = self.pick_where(self.scope.offsets.clone(), |_| true).filter(|_| self.chance(80));
        counter.unwrap_or_else(|| format!("{}usize", self.random.u32(..6)))
    }

    /// A place near `at` that is below `length`, as `at` is.
    fn neighbour(&mut self, at: &str, length: &str) -> String {
        let (offset, back) = (self.offset(), self.random.u32(..4));
        match self.random.u32(..14) {
            0 => format!("{at}.saturating_sub({offset})"),
            1 => format!("({at} + {offset}).min({length} - 1)"),
            2 => format!("({at} + {offset}).saturating_sub({back}).min({length} - 1)"),
            3 => format!(
                "(({at} as isize + {offset} as isize - {back}).clamp(0, {length} as isize - 1) as usize)"
            ),
            4 => {
                format!("(({at} as i32 + {offset} as i32 - {back}).max(0).min({length} as i32 - 1) as usize)")
            }
            5 => format!("(if {at} == 0 {{ 0 }} else {{ {at} - 1 }})"),
            6 => format!("(if {at} + {offset} < {length} {{ {at} + {offset} }} else {{ {at} }})"),
            7 => format!("(({at} + {offset}) % {length})"),
            8 => format!("({length} - 1 - {at})"),
            // The subtraction wraps at the edge.
            9 => format!("({at} - {back}).min({length} - 1)"),
            10 => format!("({at} / 2)"),
            _ => at.into(),
        }
    }

    fn computed_index(&mut self, length: &str, depth: u32) -> String {
        let ty = self.pick(&INTEGERS);
        let value = self.expression(ty, depth - 1);
        match self.random.u32(..4) {
            _ if self.takes_risk() => format!("({value} as usize) % ({length} + 1)"),
            0 => format!("({value} as usize).min({length} - 1)"),
            1 => format!("({value} as i32).rem_euclid({length} as i32) as usize"),
            _ => format!("({value} as usize) % {length}"),
        }
    }
}
