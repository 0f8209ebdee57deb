//! Kernels that a GPU stages through workgroup memory: contractions, loops along rows or columns, and transposes.

use super::{Generator, INPUTS, OUTPUTS, Type};

/// The seeds from here up give such kernels.
pub(super) const FIRST_SEED: u64 = 2_000_000;

impl Generator {
    pub(super) fn contraction(&mut self) {
        self.declare_steps();
        self.over_grid(|this| {
            let (output, ty) = this.pick(&OUTPUTS);
            let own = format!("{output}[{}]", this.cell(["i", "h"], ["j", "w"]));
            if this.chance(25) {
                return this.steps("z", "k", |this| {
                    this.contraction_operands();
                    let term = this.term(ty);
                    this.line(&format!("{own} += {term};"));
                });
            }
            for _ in 0..this.pick(&[1, 1, 1, 2]) {
                this.accumulate("k", Self::contraction_operands);
            }
            if this.chance(40) {
                this.operand(["0", "1"], ["j", "w"]);
            }
            this.finish(&own, ty);
        });
    }

    /// Contractions whose columns are a sequential loop: around the steps to fold their results, or inside them.
    pub(super) fn nested_loops(&mut self) {
        self.declare_steps();
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        self.braces("for i in 0..h", |this| {
            let (output, ty) = this.pick(&OUTPUTS[1..]);
            if this.chance(60) {
                this.accumulate_over("j", "w", |this| {
                    this.accumulate("k", Self::contraction_operands);
                    if this.chance(30) {
                        this.finish(&format!("{output}[i * w + j]"), ty);
                    }
                });
                return this.finish("p[i]", "i32");
            }
            // One in a few has steps that meet, and must keep their order.
            let own = format!("{output}[i * w + {}]", this.pick(&["j", "j", "j", "j / 2"]));
            if this.chance(50) {
                this.braces("for j in 0..w", |this| this.finish(&own, ty));
            }
            this.steps("z", "k", |this| {
                this.operand(["i", "h"], ["z", "k"]);
                this.braces("for j in 0..w", |this| {
                    this.operand(["j", "w"], ["z", "k"]);
                    this.finish(&own, ty);
                });
            });
        });
        self.line("(total as u64, 0.0)");
    }

    /// So few that each operand fits its buffer.
    fn declare_steps(&mut self) {
        let most = self.pick(&["5 + w / 4", "3 + w / 3", "w / 2"]);
        self.line(&format!("let k = h.min(w).min({most});"));
    }

    fn contraction_operands(&mut self) {
        self.operand(["i", "h"], ["z", "k"]);
        self.operand(["j", "w"], ["z", "k"]);
        if self.chance(30) {
            let side = self.pick(&[["i", "h"], ["j", "w"], ["0", "1"]]);
            self.operand(side, ["z", "k"]);
        }
    }

    pub(super) fn row_loops(&mut self) {
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        self.braces("for i in 0..h", |this| {
            let operands = |this: &mut Self| {
                this.operand(["i", "h"], ["z", "w"]);
                if this.chance(40) {
                    this.operand(["0", "1"], ["z", "w"]);
                }
            };
            let ((output, ty), mut is_written) = (this.pick(&OUTPUTS[1..]), false);
            for _ in 0..this.random.u32(1..4) {
                if this.chance(55) {
                    this.accumulate("w", operands);
                    continue;
                }
                // Reading the row backwards takes what another lane has stored.
                let place = if is_written && this.chance(30) { "i * w + (w - 1 - z)" } else { "i * w + z" };
                let own = format!("{output}[{place}]");
                is_written = true;
                match this.chance(50) {
                    true => this.steps("z", "w", |this| {
                        operands(this);
                        this.finish(&own, ty);
                    }),
                    false => this.accumulate("w", |this| {
                        operands(this);
                        this.finish(&own, ty);
                        this.line(&format!("let kept = {own};"));
                        this.declare("kept", ty, false);
                    }),
                }
            }
            this.finish("p[i]", "i32");
        });
        self.line("(total as u64, 0.0)");
    }

    pub(super) fn transpose(&mut self) {
        self.over_grid(|this| {
            (0..this.random.u32(1..4)).for_each(|_| this.operand(["i", "h"], ["j", "w"]));
            let ((output, ty), place) = (this.pick(&OUTPUTS), this.cell(["i", "h"], ["j", "w"]));
            this.finish(&format!("{output}[{place}]"), ty);
        });
    }

    /// A whole body, whose loop has `i` below `h` and `j` below `w`.
    pub(super) fn over_grid(&mut self, inside: impl FnOnce(&mut Self)) {
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        if self.chance(25) {
            self.braces("for at in 0..h * w", |this| {
                this.line("let (i, j) = (at / w, at % w);");
                inside(this);
            });
        } else {
            self.braces("for i in 0..h", |this| {
                if this.chance(70) {
                    this.line("#[parallel]");
                }
                this.braces("for j in 0..w", inside);
            });
        }
        self.line("(total as u64, 0.0)");
    }

    /// The index of a matrix's element, from two counters and their counts, in either layout.
    pub(super) fn cell(&mut self, first: [&str; 2], second: [&str; 2]) -> String {
        let ([row, _], [column, columns]) = if self.chance(50) { (first, second) } else { (second, first) };
        format!("{row} * {columns} + {column}")
    }

    /// Declares an element of an input.
    fn operand(&mut self, first @ [row, _]: [&str; 2], second @ [column, columns]: [&str; 2]) {
        let ((input, ty), name) = (self.pick(&INPUTS), self.name("x"));
        let element = match self.random.u32(..8) {
            0 => format!("{input}[{row} * {columns}..({row} + 1) * {columns}][{column}]"),
            1 => format!("{input}[{row} * {columns} + ({columns} - 1 - {column})]"),
            2 => format!("{input}[{} + 3]", self.cell(first, second)),
            _ => format!("{input}[{}]", self.cell(first, second)),
        };
        self.line(&format!("let {name} = {element};"));
        self.declare(&name, ty, false);
    }

    fn steps(&mut self, counter: &str, count: &str, inside: impl FnOnce(&mut Self)) {
        let start = self.pick(&["0", "0", "0", "1"]);
        self.braces(&format!("for {counter} in {start}..{count}"), inside);
    }

    /// Something of type `ty` that depends on every variable in scope.
    fn term(&mut self, ty: Type) -> String {
        let names: Vec<_> =
            self.scope.variables.iter().map(|variable| format!("({} as {ty})", variable.name)).collect();
        let mut term = if self.chance(40) { self.expression(ty, 1) } else { format!("(3 as {ty})") };
        for name in names {
            term = format!("({term} {} {name})", self.pick(&["+", "-", "*"]));
        }
        term
    }

    /// Declares the result of a loop over what `operands` declares.
    fn accumulate(&mut self, count: &str, operands: impl FnOnce(&mut Self)) {
        self.accumulate_over("z", count, operands);
    }

    fn accumulate_over(&mut self, counter: &str, count: &str, operands: impl FnOnce(&mut Self)) {
        let (ty, name, kind) =
            (self.pick(&["f32", "f32", "f64", "i32", "u64", "u8"]), self.name("sum"), self.random.u32(..6));
        let place = self.name("at");
        self.line(&format!("let (mut {name}, mut {place}) = (1 as {ty}, 0u32);"));
        self.steps(counter, count, |this| {
            operands(this);
            let term = this.term(ty);
            this.line(&match kind {
                0 => format!("if {term} > {name} {{ ({name}, {place}) = ({term}, {counter} as u32); }}"),
                1 => format!("{name} = {term} - {name};"),
                _ => format!("{name} += {term};"),
            });
        });
        self.declare(&name, ty, false);
        if kind == 0 {
            self.declare(&place, "u32", false);
        }
    }

    /// Ends with an effect on the iteration's own element.
    fn finish(&mut self, own: &str, ty: Type) {
        let term = self.term(ty);
        match self.random.u32(..6) {
            0 => self.line(&format!("{own} += {term};")),
            1 => self.line(&format!("if {term} > {own} {{ {own} = {term}; }}")),
            2 => self.line(&format!("{own} = {term}; total += {term} as i64;")),
            _ => self.line(&format!("{own} = {term};")),
        }
    }
}
