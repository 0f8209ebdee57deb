//! Kernels that must be reshaped before they can be staged, and some that only look as if they could be.

use super::{Generator, INPUTS, OUTPUTS};
use std::ops::Range;

pub(super) const SEEDS: Range<u64> = 2_700_000..2_800_000;
/// Seeds take these in turn.
pub(super) const KINDS: [fn(&mut Generator); 7] = [
    Generator::counted_by_hand,
    Generator::under_conditions,
    Generator::nested_steps,
    Generator::many_axes,
    Generator::recurrence,
    Generator::chosen_place,
    Generator::whole_rows,
];

impl Generator {
    /// Declares `sum`, and has `steps` write loops around a call of its second argument, which adds to it.
    fn summing(&mut self, steps: impl FnOnce(&mut Self, &dyn Fn(&mut Self))) {
        let ty = self.pick(&["f32", "f32", "f64", "i32", "u64"]);
        self.line(&format!("let mut sum = 1 as {ty};"));
        steps(self, &|this| {
            let term = this.term(ty);
            let sign = this.pick(&["+", "+", "-"]);
            this.line(&format!("sum = {term} {sign} sum;"));
        });
        self.declare("sum", ty, false);
    }

    /// Declares the element of an input at this index.
    fn element(&mut self, index: &str) {
        let ((input, ty), name) = (self.pick(&INPUTS), self.name("x"));
        self.line(&format!("let {name} = {input}[{index}];"));
        self.declare(&name, ty, false);
    }

    fn finish_cell(&mut self) {
        let (output, ty) = self.pick(&OUTPUTS[1..]);
        self.finish(&format!("{output}[i * w + j]"), ty);
    }

    /// A contraction whose loop is a `while`, or whose indices are variables that rise.
    fn counted_by_hand(&mut self) {
        self.declare_steps();
        self.over_grid(|this| {
            let (ty, start) =
                (this.pick(&["usize", "usize", "u32", "i32", "u8"]), this.pick(&["0", "0", "1", "40"]));
            this.line(&format!(
                "let (mut n, mut along, mut down, mut back) = ({start} as {ty}, i * k, j, 200u8);"
            ));
            this.summing(|this, add| {
                let is_while = this.chance(60);
                let head =
                    if is_while { format!("while n < k as {ty}") } else { format!("for _ in n..k as {ty}") };
                this.braces(&head, |this| {
                    let mut rises = vec!["along += 1;", "down += w;", "back -= 3;"];
                    rises.extend(is_while.then(|| this.pick(&["n += 1;", "n += 1;", "n += 1;", "n += 2;"])));
                    this.random.shuffle(&mut rises);
                    let early = this.pick(&[0, 0, 0, 1]);
                    rises[..early].iter().for_each(|line| this.line(line));
                    let along = this.pick(&["along", "i * k + n as usize"]);
                    this.element(along);
                    this.element("down");
                    if this.chance(30) {
                        this.declare("back", "u8", false);
                    }
                    add(this);
                    let odd = [
                        "if sum as i64 > 900 { break; }",
                        "if down % 5 == 0 { along += 1; }",
                        "if down % 7 == 0 { n += 1; continue; }",
                    ];
                    if let Some(line) = odd.get(this.random.usize(..12)) {
                        this.line(line);
                    }
                    rises[early..].iter().for_each(|line| this.line(line));
                });
            });
            for (name, ty) in [("n", ty), ("along", "usize"), ("back", "u8")] {
                if this.chance(30) {
                    this.declare(name, ty, false);
                }
            }
            this.finish_cell();
        });
    }

    /// A contraction of which some iterations, columns or steps are left out.
    fn under_conditions(&mut self) {
        self.declare_steps();
        let conditions =
            ["j <= i", "i != j", "j > i + 2", "i != j && i > 1", "i == j", "j + 3 < w", "a[i] > 3"];
        let product = |this: &mut Self| {
            this.summing(|this, add| {
                this.steps("z", "k", |this| {
                    this.operand(["i", "h"], ["z", "k"]);
                    match this.random.u32(..5) {
                        0 => this.braces("if a[i * k + z] != 2", |this| {
                            this.operand(["j", "w"], ["z", "k"]);
                            add(this)
                        }),
                        1 => {
                            this.line("if j + z < 3 || j + z >= w { continue; }");
                            this.element("j + z - 3");
                            add(this)
                        }
                        2 => this.braces("if z > 0", |this| {
                            this.element("(z - 1) * w + j + 7 % z");
                            add(this)
                        }),
                        _ => {
                            this.operand(["j", "w"], ["z", "k"]);
                            add(this)
                        }
                    }
                })
            })
        };
        let condition = self.pick(&conditions);
        if self.chance(35) {
            return self.over_rows(|this| {
                this.line("let mut least = 99i64;");
                this.braces("for j in 0..w", |this| {
                    this.line(&format!("if !({condition}) {{ continue; }}"));
                    product(this);
                    this.line("least = (sum as i64).min(least) ^ 1;");
                });
                this.declare("least", "i64", false);
                this.finish("p[i]", "i32");
            });
        }
        self.over_grid(|this| {
            this.braces(&format!("if {condition}"), |this| {
                product(this);
                this.finish_cell();
            });
            if this.chance(40) {
                this.braces("else", Self::finish_cell);
            }
        });
    }

    /// A contraction, or a walk along a row, whose steps are those of loops in loops.
    fn nested_steps(&mut self) {
        self.declare_steps();
        let (is_row, inner) = (self.chance(25), self.pick(&["3", "1 + h % 4"]));
        self.line(&format!(
            "let (run, all) = {};",
            if is_row { "(1 + w / 3, w)".into() } else { format!("({inner}, k)") }
        ));
        let inside = |this: &mut Self| {
            this.summing(|this, add| {
                this.steps("y", "all / run", |this| {
                    let between =
                        ["if (i + y) % 4 == 1 { continue; }", "sum = sum + sum;", "let _ = a[y * w];"];
                    if let Some(line) = between.get(this.random.usize(..9)) {
                        this.line(line);
                    }
                    let range = this.pick(&["0..run", "0..run", "-1..run as i32 - 1", "0..run.min(y)"]);
                    this.braces(&format!("for x in {range}"), |this| {
                        this.line(&format!(
                            "let z = y * run + (x + {}) as usize;",
                            u32::from(range.starts_with('-'))
                        ));
                        if is_row {
                            this.operand(["i", "h"], ["z", "w"])
                        } else {
                            this.contraction_operands()
                        }
                        add(this);
                    });
                })
            });
            if is_row { this.finish("p[i]", "i32") } else { this.finish_cell() }
        };
        if is_row { self.over_rows(inside) } else { self.over_grid(inside) }
    }

    /// A contraction or a transpose whose rows or columns are two loops each, of which any first few are parallel.
    fn many_axes(&mut self) {
        self.declare_steps();
        self.line("let (tall, wide, mut total) = (1 + h / 3, 2 + w % 9, 0i64);");
        let mut axes = vec![("i", "h"), ("j", "w")];
        let mut places = String::new();
        if self.chance(60) {
            axes.splice(1.., [("y", "(w / wide)"), ("x", "wide")]);
            places += "let j = y * wide + x;";
        }
        if axes.len() == 2 || self.chance(30) {
            axes.splice(..1, [("plane", "(h / tall)"), ("row", "tall")]);
            places += "let i = plane * tall + row;";
        }
        let inside = |this: &mut Self| {
            this.line(&places);
            match this.random.u32(..5) {
                0 => this.operand(["i", "h"], ["j", "w"]),
                _ => this.accumulate("k", Self::contraction_operands),
            }
            this.finish_cell();
        };
        if self.chance(30) {
            let counts: Vec<_> = axes.iter().map(|axis| axis.1).collect();
            self.braces(&format!("#[parallel] for at in 0..{}", counts.join(" * ")), |this| {
                for (number, (name, count)) in axes.iter().enumerate() {
                    let below = [&counts[number + 1..], &["1"]].concat();
                    let quotient = if this.chance(50) {
                        format!("({})", below.join(" * "))
                    } else {
                        below.into_iter().rev().collect::<Vec<_>>().join(" / ")
                    };
                    let remainder = if number == 0 { String::new() } else { format!(" % {count}") };
                    this.line(&format!("let {name} = at / {quotient}{remainder};"));
                }
                inside(this)
            });
        } else {
            let parallel = self.random.usize(1..=axes.len());
            self.loops(&axes, parallel, &inside);
        }
        self.line("(total as u64, 0.0)");
    }

    fn loops(&mut self, axes: &[(&str, &str)], parallel: usize, inside: &dyn Fn(&mut Self)) {
        let Some(((name, count), rest)) = axes.split_first() else { return inside(self) };
        let mark = if parallel > 0 { "#[parallel] " } else { "" };
        self.braces(&format!("{mark}for {name} in 0..{count}"), |this| {
            this.loops(rest, parallel.saturating_sub(1), inside)
        });
    }

    /// Steps along a row or down a column that load what an earlier one has stored.
    fn recurrence(&mut self) {
        let (is_row, (output, ty)) = (self.chance(50), self.pick(&OUTPUTS[1..]));
        let ([own, count], length) = if is_row { (["i", "h"], "w") } else { (["j", "w"], "h") };
        let place =
            |step: &str| if is_row { format!("i * w + ({step})") } else { format!("({step}) * w + j") };
        self.line("let mut total = 0i64;");
        self.braces(&format!("#[parallel] for {own} in 0..{count}"), |this| {
            for _ in 0..this.random.u32(1..3) {
                let (range, earlier) = this.pick(&[
                    ("1..N", "z - 1"),
                    ("1..N", "z - 1"),
                    ("(1..N).rev().map(|z| z - 1)", "z + 1"),
                    ("2..N", "z - 2"),
                    ("1..N", "z"),
                    ("(1..N).map(|z| z - 1)", "z + 1"),
                    ("1 + OWN % 9..N", "z - 1"),
                ]);
                this.braces(
                    &format!("for z in {}", range.replace("OWN", own).replace('N', length)),
                    |this| {
                        this.line(&format!("let earlier = {output}[{}];", place(earlier)));
                        this.declare("earlier", ty, false);
                        this.element(&place("z"));
                        this.finish(&format!("{output}[{}]", place("z")), ty);
                    },
                );
            }
        });
        self.line("(total as u64, 0.0)");
    }

    /// A search of a row that loads its best element again in each step.
    fn chosen_place(&mut self) {
        self.over_rows(|this| {
            let ((input, _), first) = (this.pick(&INPUTS), this.pick(&["0", "0", "w / 2", "w + 9"]));
            this.line(&format!("let (mut best, row) = ({first}, &{input}[i * w..(i + 1) * w]);"));
            this.steps("z", "w", |this| {
                let test = this.pick(&[
                    "row[z] > row[best]",
                    "row[best] >= row[z]",
                    "a[i * w + z] > a[i * w + best] && b[best] != b[z]",
                    "c[i * w + z] < c[best * 2]",
                ]);
                let (candidate, kept) =
                    (this.pick(&["z", "z", "w - 1 - z", "z + 1"]), this.pick(&["best", "best", "best / 2"]));
                let line = if this.chance(50) {
                    format!("if {test} {{ best = {candidate}; }}")
                } else {
                    format!("best = if {test} {{ {kept} }} else {{ {candidate} }};")
                };
                this.line(&line);
            });
            this.declare("best", "usize", false);
            if this.chance(50) {
                let place = this.pick(&["best", "i * w + b[i] as usize / 9", "p[i] as u8 as usize * h / 2"]);
                this.element(place);
            }
            this.finish("p[i]", "i32");
        });
    }

    /// Iterations that each fill a row, with loops, places that come from memory, and checks that may fail.
    fn whole_rows(&mut self) {
        self.over_rows(|this| {
            let from = this.pick(&["i", "b[i] as usize % h", "(b[i] as usize).min(h)", "b[i] as usize / 3"]);
            this.line(&format!("let from = {from};"));
            if this.chance(30) {
                this.line("let _ = &a[from * w..][..w];");
            }
            for _ in 0..this.pick(&[1, 1, 1, 2]) {
                let columns = this.pick(&["0..w", "0..w", "2..w", "1..w.max(1) - 1"]);
                this.steps("j", columns, |this| {
                    let place = this.pick(&["from * w + j", "from * w + j", "b[i * w + j] as usize * h / 2"]);
                    this.element(place);
                    if this.chance(40) {
                        this.line("let mut rounds = 0u32; while rounds < 9 && (j as u32 + 3) >> rounds > 2 { rounds += 1; }");
                        this.declare("rounds", "u32", false);
                    }
                    if this.chance(10) {
                        this.line("if j > i + 70 { break; }");
                    }
                    this.finish_cell();
                });
            }
        });
    }
}
