//! Kernels that a GPU stages through workgroup memory: contractions, loops along rows or columns, and transposes.

use super::{Generator, INPUTS, OUTPUTS, Type};

/// The seeds from here up give such kernels.
pub(super) const FIRST_SEED: u64 = 2_000_000;
/// Seeds take these in turn.
pub(super) const KINDS: [fn(&mut Generator); 8] = [
    Generator::contraction,
    Generator::row_loops,
    Generator::transpose,
    Generator::nested_loops,
    Generator::totals,
    Generator::vector,
    Generator::triangle,
    Generator::whole_buffers,
];

impl Generator {
    fn contraction(&mut self) {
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
    fn nested_loops(&mut self) {
        self.declare_steps();
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        self.braces("for i in 0..h", |this| {
            let (output, ty) = this.pick(&OUTPUTS[1..]);
            if this.chance(60) {
                let columns = if this.chance(30) { this.ragged() } else { "w" };
                this.accumulate_over("j", columns, |this| {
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

    /// Contractions with a triangle for their result or for an operand.
    fn triangle(&mut self) {
        self.declare_steps();
        self.over_rows(|this| {
            let ((output, ty), is_in_place) = (this.pick(&OUTPUTS[1..]), this.chance(40));
            let (columns, steps) = match this.chance(60) {
                true => (this.ragged(), "k"),
                false => ("0..w", this.pick(&["0..(i + 1).min(k)", "i / 2..k", "0..j.min(k)"])),
            };
            let own = format!("{output}[i * w + j]");
            this.steps("j", columns, |this| {
                if !is_in_place {
                    this.accumulate(steps, Self::contraction_operands);
                    return this.finish(&own, ty);
                }
                this.steps("z", steps, |this| {
                    this.contraction_operands();
                    let term = this.term(ty);
                    this.line(&format!("{own} += {term};"));
                });
            });
        });
    }

    /// Iterations that fold a contraction's results into a vector of their own, as attention does.
    fn vector(&mut self) {
        self.declare_steps();
        self.over_rows(|this| {
            let ((output, ty), is_local) = (this.pick(&OUTPUTS[1..]), this.chance(60));
            let (row, length) = (format!("{output}[i * w + d]"), this.pick(&["0..k", "0..k", "1..k"]));
            // One in a few has steps that meet.
            let element = if is_local {
                format!("held[{}]", this.pick(&["d", "d", "d", "d / 2"]))
            } else {
                row.clone()
            };
            this.line(&format!("let (mut held, mut most) = ([i as {ty}; 48], 0 as {ty});"));
            if this.chance(40) {
                this.steps("d", length, |this| this.finish_plainly(&element, ty));
            }
            let columns = if this.chance(70) { this.ragged() } else { "w" };
            this.steps("j", columns, |this| {
                this.accumulate("k", Self::contraction_operands);
                this.declare("most", ty, false);
                let term = this.term(ty);
                this.line(&format!("let next = if {term} > most {{ {term} }} else {{ most }};"));
                this.declare("next", ty, false);
                for _ in 0..this.pick(&[1, 1, 2]) {
                    this.steps("d", length, |this| {
                        let side = this.pick(&[["j", "w"], ["j", "w"], ["i", "h"]]);
                        this.operand(side, ["d", "k"]);
                        let term = this.term(ty);
                        this.line(&format!("{element} = {term} - {element};"));
                    });
                }
                this.line("most = next;");
            });
            this.declare("most", ty, false);
            this.steps("d", length, |this| {
                this.line(&format!("let last = {element};"));
                this.declare("last", ty, false);
                this.finish_plainly(&row, ty);
            });
            this.finish("p[i]", "i32");
        });
    }

    /// One loop along each row or column, whose steps may come in any order.
    fn totals(&mut self) {
        self.over_rows(|this| {
            this.total("w", |this| {
                this.operand(["i", "h"], ["z", "w"]);
                if this.chance(40) {
                    this.operand(["0", "1"], ["z", "w"]);
                }
            });
            this.finish("p[i]", "i32");
        });
    }

    /// Sequential loops that only move a buffer's elements or fold them, and some that look like it.
    fn whole_buffers(&mut self) {
        self.line("let mut total = 0i64;");
        let passes = self.pick(&["for _ in 0..1", "for _ in 0..passes"]);
        self.braces(passes, |this| {
            for _ in 0..this.random.u32(1..5) {
                let ((output, ty), part) =
                    (this.pick(&OUTPUTS), this.pick(&["..", "3..", "..h * w", "w..h * w"]));
                let (input, _) = this.pick(&[("a", "i32"), ("b", "u8"), ("p", "i32"), ("u", "u64")]);
                let items = format!("{input}[{part}].iter()");
                let statement = match this.random.u32(..9) {
                    0 | 1 => format!("{output}[{part}].fill(total as {ty});"),
                    2 => format!("p[{part}].copy_from_slice(&a[{part}]);"),
                    3 => format!("total += {items}.map(|&x| x as i64 * s).sum::<i64>();"),
                    4 => {
                        format!("total ^= {items}.{}().map_or(5, |&x| x as i64);", this.pick(&["min", "max"]))
                    }
                    5 => format!("total -= {items}.filter(|&&x| x > 9).count() as i64;"),
                    6 => format!(
                        "total = {items}.fold(total, |t, &x| {});",
                        this.pick(&["t.max(x as i64)", "x as i64 - t"])
                    ),
                    7 => format!("for z in 1..h * w {{ {output}[z] = {output}[z - 1]; }}"),
                    _ => {
                        return this
                            .braces("#[parallel] for z in 0..w", |this| this.line("p[z] ^= total as i32;"));
                    }
                };
                this.line(&statement);
            }
        });
        self.line("(total as u64, 0.0)");
    }

    /// A whole body, whose loop has `i` below `h`.
    pub(super) fn over_rows(&mut self, inside: impl FnOnce(&mut Self)) {
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        self.braces("for i in 0..h", inside);
        self.line("(total as u64, 0.0)");
    }

    /// Steps below `w` that differ with `i`.
    fn ragged(&mut self) -> &'static str {
        self.pick(&["0..=i", "0..(i + 1).min(w)", "0..i.min(w)", "i..w", "i.saturating_sub(4)..w.min(i + 3)"])
    }

    /// Stores what each step leaves to the next, as a running sum does.
    pub(super) fn running(&mut self, count: &str, operands: impl FnOnce(&mut Self), own: &str, ty: Type) {
        let name = self.name("run");
        self.line(&format!("let mut {name} = 1 as {ty};"));
        self.steps("z", count, |this| {
            operands(this);
            let (term, more) =
                (this.term(ty), if this.chance(50) { format!("+ {own}") } else { String::new() });
            this.line(&format!("{name} = {term} - {name} {more}; {own} = {name};"));
        });
        self.declare(&name, ty, false);
    }

    /// Declares an integer that is folded from what `operands` declares, in a way that no order changes.
    fn total(&mut self, count: &str, operands: impl FnOnce(&mut Self)) {
        let (ty, name) = (self.pick(&["i32", "u64", "u8"]), self.name("sum"));
        if self.chance(30) {
            let (range, method) = (self.range(count), self.pick(&["min", "max"]));
            self.braces(&format!("let {name} = ({range}).map(|z|"), |this| {
                operands(this);
                let term = this.term(ty);
                this.line(&term);
            });
            self.line(&format!(").{method}().unwrap_or(7);"));
            return self.declare(&name, ty, false);
        }
        self.line(&format!("let mut {name} = 3 as {ty};"));
        if self.chance(50) {
            self.line("#[parallel]");
        }
        self.steps("z", count, |this| {
            operands(this);
            let term = this.term(ty);
            let statement = match this.random.u32(..4) {
                0 => format!("{name} = {name}.max({term});"),
                1 => format!("if {term} > 5 {{ {name} ^= {term}; }}"),
                _ => format!("{name} += {term};"),
            };
            this.line(&statement);
        });
        self.declare(&name, ty, false);
    }

    /// So few that each operand fits its buffer.
    pub(super) fn declare_steps(&mut self) {
        let most = self.pick(&["5 + w / 4", "3 + w / 3", "w / 2"]);
        self.line(&format!("let k = h.min(w).min({most});"));
    }

    pub(super) fn contraction_operands(&mut self) {
        self.operand(["i", "h"], ["z", "k"]);
        self.operand(["j", "w"], ["z", "k"]);
        if self.chance(30) {
            let side = self.pick(&[["i", "h"], ["j", "w"], ["0", "1"]]);
            self.operand(side, ["z", "k"]);
        }
    }

    fn row_loops(&mut self) {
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
                let steps = if this.chance(30) { this.ragged() } else { "w" };
                if this.chance(20) {
                    this.total(steps, operands);
                    continue;
                }
                if this.chance(50) {
                    this.accumulate(steps, operands);
                    continue;
                }
                // Reading the row backwards takes what another lane has stored.
                let place = if is_written && this.chance(30) { "i * w + (w - 1 - z)" } else { "i * w + z" };
                let own = format!("{output}[{place}]");
                is_written = true;
                if this.chance(25) {
                    this.running(steps, operands, &own, ty);
                    continue;
                }
                match this.chance(50) {
                    true => this.steps("z", steps, |this| {
                        operands(this);
                        this.finish(&own, ty);
                    }),
                    false => this.accumulate(steps, |this| {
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

    fn transpose(&mut self) {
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
    pub(super) fn operand(&mut self, first @ [row, _]: [&str; 2], second @ [column, columns]: [&str; 2]) {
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

    pub(super) fn steps(&mut self, counter: &str, count: &str, inside: impl FnOnce(&mut Self)) {
        let range = self.range(count);
        self.braces(&format!("for {counter} in {range}"), inside);
    }

    /// The steps below a count, unless that is a range already.
    fn range(&mut self, count: &str) -> String {
        if count.contains("..") {
            count.into()
        } else {
            format!("{}..{count}", self.pick(&["0", "0", "0", "1"]))
        }
    }

    /// Something of type `ty` that depends on every variable in scope.
    pub(super) fn term(&mut self, ty: Type) -> String {
        let names: Vec<_> =
            self.scope.variables.iter().map(|variable| format!("({} as {ty})", variable.name)).collect();
        let mut term = if self.chance(40) { self.expression(ty, 1) } else { format!("(3 as {ty})") };
        for name in names {
            term = format!("({term} {} {name})", self.pick(&["+", "-", "*"]));
        }
        term
    }

    /// Declares the result of a loop over what `operands` declares.
    pub(super) fn accumulate(&mut self, count: &str, operands: impl FnOnce(&mut Self)) {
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

    fn finish_plainly(&mut self, own: &str, ty: Type) {
        let term = self.term(ty);
        self.line(&format!("{own} = {term};"));
    }

    /// Ends with an effect on the iteration's own element.
    pub(super) fn finish(&mut self, own: &str, ty: Type) {
        let term = self.term(ty);
        match self.random.u32(..6) {
            0 => self.line(&format!("{own} += {term};")),
            1 => self.line(&format!("if {term} > {own} {{ {own} = {term}; }}")),
            2 => self.line(&format!("{own} = {term}; total += {term} as i64;")),
            _ => self.line(&format!("{own} = {term};")),
        }
    }
}
