//! Kernels that sort, search, scan, walk the rows of a sparse matrix and use atomics.

use super::{Access, FLOATS, Generator, INPUTS, INTEGERS, Type};

/// The seeds from here up give such kernels. They take `u` as atomics.
pub(super) const FIRST_SEED: u64 = 6_000_000;
const BUFFERS: [(&str, Type); 3] = [("p", "i32"), ("q", "u8"), ("r", "f64")];

impl Generator {
    pub(super) fn ordered_body(&mut self) {
        for (name, ty) in [("h", "usize"), ("w", "usize"), ("s", "i64"), ("t", "f32")] {
            self.declare(name, ty, false);
        }
        // Which element a sort fails on is unspecified.
        self.may_fail = false;
        self.line("use std::sync::atomic::Ordering::Relaxed;");
        self.line("let (n, mut digest) = (h * w, 1u64);");
        let stages: [fn(&mut Self); 5] = [Self::search, Self::scan, Self::arg_max, Self::rows, Self::sort];
        let [second, last] = [self.pick(&stages[..4]), self.pick(&stages[2..])];
        for stage in [Self::atomics, second, last] {
            self.braces("", stage);
        }
        self.line("(digest, 0.0)");
    }

    fn note(&mut self, value: &str) {
        self.line(&format!("digest = digest * 31 + ({value}) as u64;"));
    }

    /// An expression of a variable `v`. A float is no NaN unless it `may_be_nan`.
    fn key(&mut self, element: Type, ty: Type, may_be_nan: bool) -> String {
        let outer = self.scope.clone();
        self.declare("v", element, false);
        let (depth, mixes) = (self.random.u32(..3), self.chance(70));
        let other = self.expression(ty, depth);
        self.scope = outer;
        let key = if mixes { format!("(v as {ty} + {other})") } else { other };
        if FLOATS.contains(&ty) && !may_be_nan { format!("({key}.max(-9e9) + 0.0)") } else { key }
    }

    /// Declares `key`, and gives the rest of a method's name and its closure, for items that lead to an element by `path`.
    fn order(&mut self, element: Type, path: &str) -> (&'static str, String) {
        let (ty, second) = (self.number_type(), self.pick(&INTEGERS));
        let (first, second) = (self.key(element, ty, false), self.key(element, second, false));
        self.line(&format!("let (key, second) = (|v: {element}| {first}, |v: {element}| {second});"));
        let [x, y] = self.pick(&[["x", "y"], ["y", "x"]]).map(|item| path.replace('@', item));
        let (own, is_float) = (path.replace('@', "x"), FLOATS.contains(&ty));
        let compared = format!("key({x}).{}(&key({y}))", if is_float { "total_cmp" } else { "cmp" });
        match self.random.u32(..5) {
            0 if !is_float => ("by_key", format!("|x| key({own})")),
            1 if !is_float => ("by_key", format!("|x| (key({own}), second({own}))")),
            0..=2 => ("by", format!("|x, y| {compared}")),
            3 => ("by", format!("|x, y| key({x}).partial_cmp(&key({y})).unwrap()")),
            _ => ("by", format!("|x, y| {compared}.then(second({x}).cmp(&second({y})))")),
        }
    }

    fn sort(&mut self) {
        let ((buffer, element), part) = (self.pick(&BUFFERS), self.pick(&["", "", "[..n]", "[w..]"]));
        if !FLOATS.contains(&element) && self.chance(25) {
            return self.line(&format!("{buffer}{part}.sort_unstable();"));
        }
        let (chunks, path) = self.pick(&[
            ("", "*@"),
            ("", "*@"),
            (".as_chunks_mut::<2>().0", "@[1]"),
            (".as_chunks_mut::<3>().0", "@[0]"),
        ]);
        let (method, closure) = self.order(element, path);
        self.line(&format!("{buffer}{part}{chunks}.sort_{method}({closure});"));
    }

    fn search(&mut self) {
        let ((buffer, element), end) = (self.pick(&INPUTS), self.pick(&["min", "max"]));
        let (method, closure) = self.order(element, "@.1");
        let adaptor = self.pick(&["", "", ".rev()", ".filter(|x| x.1 as i32 % 3 == 1)"]);
        // More items than are searched in sequence.
        let items = format!("(0..{buffer}.len() * 4).map(|i| (i, {buffer}[i / 4])){adaptor}");
        self.note(&format!("{items}.{end}_{method}({closure}).map_or(7, |x| x.0)"));
    }

    /// A parallel loop over an input's elements `v`.
    fn over_input(&mut self, body: impl FnOnce(&mut Self, Type)) {
        let (buffer, element) = self.pick(&INPUTS);
        self.line("#[parallel]");
        self.braces("for i in 0..n", |this| {
            this.line(&format!("let v = {buffer}[i];"));
            this.declare("i", "usize", false);
            if this.chance(25) {
                this.scope.buffers.extend(INPUTS.map(|(name, ty)| (name, ty, Access::Read)));
            }
            if this.chance(25) {
                let skips = this.key(element, "i32", false);
                this.line(&format!("if {skips} % 4 == 0 {{ continue; }}"));
            }
            body(this, element);
        });
    }

    fn arg_max(&mut self) {
        let (ty, relation) = (self.number_type(), self.pick(&["<", "<=", ">", ">="]));
        let start = self.literal(ty);
        self.line(&format!("let (mut best, mut at) = ({start}, None);"));
        self.over_input(|this, element| {
            let value = this.key(element, ty, true);
            this.line(&format!("let value = {value};"));
            let (also, companion) =
                (this.pick(&["", "i % 3 != 1 && "]), this.pick(&["i", "i + v as usize", "b[i] as usize"]));
            this.line(&format!("if {also}value {relation} best {{ best = value; at = Some({companion}); }}"));
        });
        self.note("at.unwrap_or(5) + best as usize");
    }

    fn scan(&mut self) {
        let ty = self.pick(&INTEGERS);
        let (start, fold) = (
            self.literal(ty),
            self.pick(&["total + @", "total + @", "total ^ @", "total.max(@)", "total * (@ | 1)"]),
        );
        self.line(&format!("let (mut total, mut kept) = ({start}, {});", self.names % 3));
        self.over_input(|this, element| {
            let (value, keeps) = (this.key(element, ty, false), this.key(element, "i32", false));
            let mut lines =
                vec![format!("total = {};", fold.replace('@', &value)), "p[i] = total as i32;".into()];
            lines.extend(
                this.chance(50).then(|| format!("if {keeps} % 2 == 0 {{ q[kept] = v as u8; kept += 1; }}")),
            );
            this.random.shuffle(&mut lines);
            lines.iter().for_each(|line| this.line(line));
        });
        self.note("total as usize + kept");
    }

    /// Ranges from loaded offsets, which rise unless they are jittered by more than a row's length.
    fn rows(&mut self) {
        let jitter = self.pick(&["w.max(1)", "w.max(1)", "(2 * w + 1)"]);
        let offset = |row| format!("({row} * w + b[{row}] as usize % {jitter}).min(n)");
        let (buffer, element) = self.pick(&BUFFERS[..2]);
        let walk = self.pick(&[
            "for j in first..end { #[j] = #[j] * 3 + row as $; }",
            "for j in first..end { #[j] = #[j + 1] ^ row as $; }",
            "for j in first / 2..end / 2 { #[2 * j + 1] = #[2 * j] - row as $; }",
            "if first < end { #[first..end].fill(row as $); }",
            "if first < end { #[first..end].sort(); }",
        ]);
        self.line("#[parallel]");
        self.braces("for row in 0..h", |this| {
            this.line(&format!("let (first, end) = ({}, {});", offset("row"), offset("(row + 1)")));
            this.line(&walk.replace('#', buffer).replace('$', element));
        });
    }

    /// Each loop has one kind of access, whose results add up to the same in any order.
    fn atomics(&mut self) {
        let (access, cells) = (self.random.u32(..10), self.pick(&["1", "7", "u.len().max(1)"]));
        self.line("let mut sum = 0u64;");
        self.over_input(|this, element| {
            let (place, value) = (this.key(element, "usize", false), this.key(element, "u64", false));
            let cell = format!("u[{place} % {cells}]");
            let method = this.pick(&["add", "sub", "and", "or", "xor", "min", "max"]);
            this.line(&match access {
                0 => format!("sum += {cell}.fetch_{method}(s as u64, Relaxed);"),
                1 => format!("sum += {cell}.fetch_nand(s as u64, Relaxed);"),
                2 => format!("sum += {cell}.swap(s as u64, Relaxed);"),
                3 => format!("sum += {cell}.compare_exchange(3, 4, Relaxed, Relaxed).unwrap_or_else(|old| old * 2);"),
                4 => format!("let value = {value}; _ = {cell}.fetch_update(Relaxed, Relaxed, |old| Some(old * (value | 1)));"),
                5 => format!("if {value} % 2 == 0 {{ {cell}.store(s as u64, Relaxed); }}"),
                6 => format!("sum += {cell}.load(Relaxed);"),
                _ => format!("{cell}.fetch_{method}({value}, Relaxed);"),
            });
        });
        self.note("sum");
    }
}
