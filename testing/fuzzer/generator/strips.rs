//! Kernels whose neighbouring iterations a CPU takes through their inner loops together, and some that only look like them.

use super::{Generator, INPUTS, OUTPUTS};
use std::ops::Range;

pub(super) const SEEDS: Range<u64> = 2_600_000..2_700_000;
/// Seeds take these in turn.
pub(super) const KINDS: [fn(&mut Generator); 4] =
    [Generator::window, Generator::escape, Generator::columns, Generator::steps_in_sequence];

impl Generator {
    /// A stencil whose radius is known only at run time, with any treatment of its edges.
    fn window(&mut self) {
        self.line("let radius = (h + w) % 4;");
        self.over_grid(|this| {
            let ((output, ty), (input, element)) = (this.pick(&OUTPUTS), this.pick(&INPUTS));
            let sum = this.pick(&["f32", "f64", "i32", "u64"]);
            // The narrowest types wrap.
            let signed = this.pick(&["i32", "i32", "i64", "isize", "i16", "i8"]);
            let kind = this.random.u32(..5);
            let range = match kind {
                0 | 1 => "0..2 * radius + 1".into(),
                _ => format!("-(radius as {signed})..{}radius as {signed}", this.pick(&["=", ""])),
            };
            this.line(&format!("let mut sum = 1 as {sum};"));
            this.braces(&format!("for y in {range}"), |this| {
                if this.chance(20) {
                    this.line("if (i as i64 + y as i64) % 3 == 0 { continue; }");
                }
                this.braces(&format!("for x in {range}"), |this| {
                    for (name, own, step, count) in [("row", "i", "y", "h"), ("column", "j", "x", "w")] {
                        let moved = format!("({own} as {signed} {} {step})", this.pick(&["+", "+", "-"]));
                        this.line(&match kind {
                            0 => format!(
                                "let {name} = ({own} + {step}).saturating_sub(radius).min({count} - 1);"
                            ),
                            1 => format!("let {name} = ({own} + {step} - radius).min({count} - 1);"),
                            2 => format!("let {name} = ({moved}.max(0) as usize).min({count} - 1);"),
                            3 => {
                                format!("let {name} = {moved}.max(0).min({count} as {signed} - 1) as usize;")
                            }
                            _ => {
                                format!("let {name} = {moved} as usize; if {name} >= {count} {{ continue; }}")
                            }
                        });
                    }
                    this.line(&format!("let near = {input}[row * w + column];"));
                    this.declare("near", element, false);
                    let term = this.term(sum);
                    this.line(&format!("sum = {term} - sum + x as {sum};"));
                });
            });
            this.declare("sum", sum, false);
            this.finish(&format!("{output}[i * w + j]"), ty);
        });
    }

    /// Loops that each iteration leaves in its own time.
    fn escape(&mut self) {
        self.over_grid(|this| {
            let ((output, ty), real) = (this.pick(&OUTPUTS), this.pick(&["f32", "f64"]));
            this.line(&format!("let (start, mut bits) = (b[i * w + j] as {real} / 99.0, a[i * w + j]);"));
            this.line(&format!("let (mut x, mut rounds, mut last) = (0.5 as {real}, 0u32, 0i32);"));
            for _ in 0..this.random.u32(1..3) {
                let head = this.pick(&["while rounds < 40 && x < 9.0", "for z in 0..h as i32", "loop"]);
                this.braces(head, |this| {
                    this.line("rounds += 1;");
                    if head == "loop" {
                        this.line("if rounds > 30 { break; }");
                    }
                    for _ in 0..this.random.u32(1..5) {
                        let line = this.pick(&[
                            "x = (x * x + start - 1.0).min(99.0);",
                            "bits = bits * 3 + j as i32;",
                            "if bits & 7 == 1 { break; }",
                            "if x > 2.0 { last = bits; break; }",
                            "if bits & 1 == 0 { bits /= 2; } else { x = x * 0.5; }",
                            "if x < 0.0 { if bits > 9 { break; } last += 1; }",
                            if head.starts_with("for") { "last ^= z;" } else { "last = rounds as i32;" },
                        ]);
                        this.line(line);
                    }
                });
            }
            for (name, ty) in [("x", real), ("rounds", "u32"), ("last", "i32")] {
                this.declare(name, ty, false);
            }
            this.finish(&format!("{output}[i * w + j]"), ty);
        });
    }

    /// Iterations that walk a column each, or that all read the same elements.
    fn columns(&mut self) {
        self.line("let mut total = 0i64;");
        self.line("#[parallel]");
        self.braces("for j in 0..w", |this| {
            let (output, ty) = this.pick(&OUTPUTS[1..]);
            this.operand(["0", "1"], ["j", "w"]);
            for _ in 0..this.random.u32(1..3) {
                let along = this.pick(&["z * w + j", "z * w + j", "z"]);
                let operands = |this: &mut Self| {
                    let (input, element) = this.pick(&INPUTS);
                    this.line(&format!("let down = {input}[{along}];"));
                    this.declare("down", element, false);
                };
                // In one of a few, neighbours meet.
                let place =
                    this.pick(&["z * w + j", "z * w + j", "z * w + j", "z * w + j / 2", "z * w + j + z % 2"]);
                match this.chance(50) {
                    true => this.running("h", operands, &format!("{output}[{place}]"), ty),
                    false => this.accumulate("h", operands),
                }
            }
            this.finish("p[j]", "i32");
        });
        self.line("(total as u64, 0.0)");
    }

    /// Sequential loops around another, whose steps may depend on each other in several ways.
    fn steps_in_sequence(&mut self) {
        self.line("let k = 1 + (h + w) % 7;");
        self.over_rows(|this| {
            let (output, ty) = this.pick(&OUTPUTS[1..]);
            this.line("let mut seen = 0i32;");
            let columns = this.pick(&["0..w", "0..w", "1..w", "i / 2..w"]);
            this.steps("j", columns, |this| {
                this.accumulate("k", |this| {
                    let (input, element) = this.pick(&INPUTS);
                    this.line(&format!("let near = {input}[i * w + j + z];"));
                    this.declare("near", element, false);
                });
                let term = this.term("i32");
                match this.random.u32(..10) {
                    0 => this.line(&format!("seen = {term};")),
                    1 => this.line(&format!("seen = {term} - seen;")),
                    2 => {
                        this.line(&format!("let left = {output}[i * w + j.saturating_sub(1)];"));
                        this.declare("left", ty, false);
                    }
                    _ => {}
                }
                let place = this.pick(&["j", "j", "j", "w - 1 - j", "j / 2"]);
                this.finish(&format!("{output}[i * w + ({place})]"), ty);
            });
            this.declare("seen", "i32", false);
            this.finish("p[i]", "i32");
        });
    }
}
