//! Kernels of many short expressions that repeat their own parts, which is what a driver's peephole rules look for.

use super::{FLOATS, Generator, INTEGERS, Scope, Type};

/// The seeds from here up give such kernels.
pub(super) const FIRST_SEED: u64 = 1_000_000;
const LINES: usize = 24;

impl Generator {
    pub(super) fn dense_body(&mut self) {
        self.line("let n = h * w;");
        self.line("#[parallel]");
        self.braces("for i in 0..n", |this| {
            this.line("let mut digest = 0u64;");
            (0..LINES).for_each(|line| this.braces("", |this| this.dense_line(line)));
            this.line("p[i] = (digest ^ digest >> 32) as i32;");
        });
        self.line("(0, 0.0)");
    }

    /// Each line has operands of its own, since a driver rewrites only what has no other use.
    fn dense_line(&mut self, line: usize) {
        self.scope = Scope { parts: Some(Vec::new()), ..Scope::default() };
        let ty = self.number_type();
        for (name, offset) in ["x", "y", "z"].into_iter().zip(3 * line..) {
            let buffer = match ty {
                "f32" => "c",
                "f64" => "r",
                _ => self.pick(&["a", "a", "b", "u", "u"]),
            };
            self.line(&format!("let {name} = {buffer}[(i + {offset}).min(n)] as {ty};"));
            self.declare(name, ty, false);
        }
        let other = self.pick(&INTEGERS);
        let (result, depth) = (self.pick(&[ty, ty, other, "bool"]), self.random.u32(2..5));
        let value = self.expression(result, depth);
        self.line(&format!("let value = {value};"));
        let bits = if FLOATS.contains(&result) {
            "if value.is_nan() { 1 } else { value.to_bits() }"
        } else {
            "value"
        };
        self.line(&format!("digest = digest * 31 + ({bits}) as u64;"));
    }

    /// In a dense line, often an expression of this type that it already has.
    pub(super) fn repeated_part(&mut self, ty: Type) -> Option<String> {
        let parts = self.scope.parts.clone().filter(|_| self.chance(25))?;
        self.pick_where(parts, |part| part.0 == ty).map(|(_, text)| text)
    }
}
