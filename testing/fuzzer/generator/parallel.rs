//! Parallel loops. In most the iterations are independent by construction, and in the rest they meet at will.

use super::{Access, FLOATS, Generator, OUTPUTS, Type, Variable};

impl Generator {
    pub(super) fn parallel_loop(&mut self) {
        let reductions: Vec<_> = (0..self.pick(&[0, 0, 1, 1, 2])).map(|_| self.reduction()).collect();
        let outer = self.scope.clone();
        self.scope.variables.iter_mut().for_each(|variable| variable.mutable = false);
        self.scope.reductions.clone_from(&reductions);
        (self.scope.in_parallel, self.scope.loops) = (true, Vec::new());
        match self.random.u32(..20) {
            0..=6 => self.over_elements(),
            7..=17 => self.over_cells(),
            _ => self.over_blocks(),
        }
        self.scope = outer;
        for (name, ty, _) in reductions {
            let (buffer, element) = self.pick(&OUTPUTS);
            let value = self.convert(&name, ty, element);
            self.line(&format!("{buffer}[{buffer}.len() - 1] += {value};"));
            self.declare(&name, ty, true);
        }
    }

    fn reduction(&mut self) -> (String, Type, &'static str) {
        let (name, ty) = (self.name("total"), self.any_type());
        let start = if FLOATS.contains(&ty) { format!("2.0{ty}") } else { self.expression(ty, 1) };
        self.line(&format!("let mut {name} = {start};"));
        // With no operator it is assigned, and the last value wins.
        let operator = if ty != "bool" && self.chance(25) {
            self.pick(&["", ">", "<="])
        } else {
            self.fold_operator(ty)
        };
        (name, ty, operator)
    }

    fn fold_operator(&mut self, ty: Type) -> &'static str {
        match ty {
            "bool" => self.pick(&["&", "|", "^"]),
            "f32" | "f64" => self.pick(&["+", "min", "max"]),
            _ => self.pick(&["+", "+", "+", "*", "min", "max", "&", "|", "^"]),
        }
    }

    fn header(&mut self, counter: &str, length: &str, body: impl FnOnce(&mut Self)) {
        let range = match self.random.u32(..12) {
            0 => format!("1..{length}"),
            1 => format!("1..{length}.saturating_sub(1)"),
            2 => format!("(0..{length}).rev()"),
            3 => format!("(1..{length}).step_by(2)"),
            4 => format!("0..{length}.min(3)"),
            _ => format!("0..{length}"),
        };
        let body = |this: &mut Self| {
            this.declare(counter, "usize", false);
            body(this);
        };
        self.line("#[parallel]");
        if self.chance(25) {
            self.saved_loop(counter, &range, body)
        } else {
            self.braces(&format!("for {counter} in {range}"), body)
        }
    }

    fn over_elements(&mut self) {
        self.header("i", "n", |this| {
            this.scope.flat = Some("i".into());
            this.iteration(&["i", "i", "i + 3", "n - 1 - i"]);
        });
    }

    fn over_cells(&mut self) {
        self.header("row", "h", |this| {
            // Code between the levels sees no output, as it runs beside other rows.
            let buffers = this.scope.buffers.clone();
            this.scope.buffers.retain(|(_, _, access)| *access == Access::Read);
            if this.chance(30) {
                this.let_scalar(false);
                this.scope.variables.iter_mut().for_each(|variable| variable.mutable = false);
            }
            this.scope.buffers = buffers;
            let width = this.pick(&["w", "w", "w", "w", "w", "w.min(row + 1)"]);
            this.header("col", width, |this| {
                this.scope.cell = Some(("row".into(), "col".into()));
                this.scope.flat = Some("(row * w + col)".into());
                this.iteration(&[
                    "row * w + col",
                    "row * w + col",
                    "col * h + row",
                    "(h - 1 - row) * w + col + 1",
                ]);
            });
        });
    }

    /// Lanes fill an array, and then read each other's elements.
    fn over_blocks(&mut self) {
        let (lanes, ty, shared) = (self.pick(&[2, 4, 7, 32]), self.number_type(), self.name("shared"));
        self.line("#[parallel]");
        self.braces(&format!("for block in 0..n / {lanes}"), |this| {
            let zero = this.literal(ty);
            this.line(&format!("let mut {shared} = [{zero}; {lanes}];"));
            let lanes_loop = |this: &mut Self, body: &dyn Fn(&mut Self)| {
                this.line("#[parallel(lanes)]");
                this.braces(&format!("for lane in 0..{lanes}usize"), |this| {
                    this.line(&format!("let i = block * {lanes} + lane;"));
                    (this.scope.flat, this.scope.in_lanes) = (Some("i".into()), true);
                    this.declare("lane", "usize", false);
                    body(this);
                });
            };
            lanes_loop(this, &|this| {
                this.scope.buffers.retain(|(_, _, access)| *access == Access::Read);
                this.assign(&format!("{shared}[lane]"), ty);
            });
            this.scope.variables.push(Variable {
                name: shared.clone(),
                ty,
                dimensions: vec![lanes],
                mutable: false,
            });
            lanes_loop(this, &|this| this.iteration(&["i"]));
        });
    }

    /// A body in which each of `own` is an index that no other iteration has.
    fn iteration(&mut self, own: &[&str]) {
        if self.chance(70) {
            return self.accesses(own, None);
        }
        // Sums of floats that meet may be regrouped. Under a branch, no race is evident enough to be refused.
        let shared = self.pick_where(OUTPUTS.to_vec(), |(_, ty)| !FLOATS.contains(ty)).map(|(name, _)| name);
        let flat = self.scope.flat.clone().expect("an iteration has a number");
        self.braces(&format!("if {flat} % 7 != 6"), |this| this.accesses(own, shared));
    }

    /// Any iteration may touch any element of `shared`.
    fn accesses(&mut self, own: &[&str], shared: Option<&str>) {
        let surely_written = self.pick(&OUTPUTS).0;
        let mut buffers = std::mem::take(&mut self.scope.buffers);
        for (name, ty, access) in buffers.iter_mut().filter(|(_, _, access)| *access == Access::Free) {
            *access = match self.random.u32(..10) {
                _ if Some(*name) == shared => Access::Free,
                0 | 1 if !FLOATS.contains(ty) => Access::Fold(self.fold_operator(ty)),
                _ if *name == surely_written || self.chance(30) => Access::Own(self.pick(own).into()),
                _ => Access::Read,
            };
        }
        self.scope.buffers = buffers.clone();
        if self.chance(40) {
            // A stencil.
            self.let_scalar(true);
            self.short_loop(1);
        } else if self.chance(75) {
            self.statements(2);
        }
        self.effect();
        if shared.is_some() {
            self.effect();
        }
        for (name, ty, operator) in self.scope.reductions.clone() {
            self.fold(&name, ty, operator);
        }
        if let Some((name, ty, _)) = self
            .pick_where(self.scope.reductions.clone(), |(.., operator)| !operator.is_empty())
            .filter(|_| self.chance(40))
        {
            // A scan.
            let seen = self.name("seen");
            self.line(&format!("let mut {seen} = {name};"));
            self.declare(&seen, ty, true);
        }
        let (integers, floats) = self.digest();
        if let Some((name, ty, Access::Own(index))) =
            self.pick_where(buffers, |(_, _, access)| matches!(access, Access::Own(_)))
        {
            self.line(&format!("{name}[{index}] += {integers} as {ty} + ({floats}) as {ty};"));
        }
    }
}
