//! Sums of products of 16-bit floats, for tensor cores. Operands are small integers, so that `fast_math` changes no bit.

use super::{Generator, INPUTS};

/// The seeds from here up give such kernels.
pub(super) const FIRST_SEED: u64 = 9_000_000;

impl Generator {
    pub(super) fn tensor_entry(&mut self) {
        self.line("#[kernel(fast_math)]");
        self.braces(&format!("pub fn fuzzed({}) -> (u64, f64)", super::SIGNATURE), |this| {
            let most = this.pick(&["8 + w / 4", "w"]);
            this.line(&format!("let k = h.min(w).min({most});"));
            this.over_grid(Self::sums_of_products);
        });
    }

    fn sums_of_products(&mut self) {
        let half = format!("kernel_runtime::half::{}", self.pick(&["f16", "bf16"]));
        self.line("let mut sums = [1.0f32, (a[j] % 9) as f32];");
        self.braces("for z in 0..k", |this| {
            for (name, side) in [("x", ["i", "h"]), ("y", ["j", "w"]), ("v", ["j", "w"])] {
                let ((input, _), place) = (this.pick(&INPUTS[..2]), this.cell(side, ["z", "k"]));
                let value = match name != "x" && this.chance(25) {
                    true => format!("b[{place}] as f32"),
                    false => format!("{half}::from(({input}[{place}] % 7) as i8).to_f32()"),
                };
                this.line(&format!("let {name} = {value};"));
            }
            for _ in 0..this.random.u32(1..4) {
                let (sum, other) = (this.pick(&["sums[0]", "sums[1]"]), this.pick(&["y", "y", "v"]));
                let factor = this.pick(&["", "", "-", "2.0 * ", "(b[i] % 3) as f32 * "]);
                let steps = [
                    format!("{sum} += {factor}x * {other};"),
                    format!("{sum} -= {factor}{other} * x;"),
                    format!("{sum} = x.mul_add({other}, {sum});"),
                    format!("{sum} = x * y + ({sum} - x * v);"),
                ];
                let step = this.pick(&steps);
                this.line(&step);
            }
        });
        let own = format!("p[{}]", self.cell(["i", "h"], ["j", "w"]));
        let effect = self.pick(&["=", "+="]);
        self.line(&format!("{own} {effect} sums[0] as i32 * 3 + sums[1] as i32;"));
        if self.chance(30) {
            self.line("total += sums[0] as i64;");
        }
    }
}
