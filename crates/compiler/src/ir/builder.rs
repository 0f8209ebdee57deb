//! Writing new statements into a function.

use super::{
    ArrayId, AtomicOp, Block, Expr, Function, Place, ScalarType, Statement, VariableId, coordinates,
};

/// Writes statements into a block of a function.
pub(crate) struct Builder<'a> {
    pub function: &'a mut Function,
    pub block: Block,
}

impl<'a> Builder<'a> {
    /// The block that `write` makes.
    pub fn block(function: &'a mut Function, write: impl FnOnce(&mut Builder<'_>)) -> Block {
        let mut code = Self { function, block: Block::new() };
        write(&mut code);
        code.block
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    pub fn assign(&mut self, variable: VariableId, value: Expr) {
        self.push(Statement::Assign(variable, value));
    }

    /// Declares a variable with a first value.
    pub fn variable(&mut self, name: &str, value: Expr) -> VariableId {
        let variable = self.function.add_variable(name, value.ty);
        self.assign(variable, value);
        variable
    }

    /// Evaluates `value` here, once.
    pub fn value(&mut self, name: &str, value: Expr) -> Expr {
        let variable = self.variable(name, value);
        self.function.read(variable)
    }

    /// `value` in a form that the next statement can use several times at no cost.
    pub fn atom(&mut self, value: Expr) -> Expr {
        if value.is_atom() { value } else { self.value("", value) }
    }

    /// The earlier value of a place that is accessed atomically.
    pub fn fetch(&mut self, ty: ScalarType, place: Place, op: AtomicOp) -> Expr {
        let result = self.function.add_variable("", ty);
        self.push(Statement::Atomic { place, op, result: Some(result) });
        self.function.read(result)
    }

    pub fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Builder<'_>)) {
        let then = Builder::block(self.function, write);
        self.push(Statement::when(condition, then));
    }

    /// `if condition { then() } else { otherwise() }`, of which only one is evaluated.
    pub fn choose(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Builder<'_>) -> Expr,
        otherwise: Expr,
    ) -> Expr {
        let chosen = self.function.add_variable("", otherwise.ty);
        let then = Builder::block(self.function, |code| {
            let value = then(code);
            code.assign(chosen, value);
        });
        self.push(Statement::If { condition, then, otherwise: vec![Statement::Assign(chosen, otherwise)] });
        self.function.read(chosen)
    }

    /// A counted loop, whose body `write` makes from the counter.
    pub fn count(&mut self, start: Expr, end: Expr, write: impl FnOnce(&mut Builder<'_>, Expr)) {
        let end = if end.as_constant().is_some() { end } else { self.value("", end) };
        let (label, counter) = (self.function.add_label(), self.function.add_variable("", start.ty));
        let index = self.function.read(counter);
        let body = Builder::block(self.function, |code| write(code, index));
        self.push(Statement::For { label, counter, start, end, body });
    }

    /// Sets the element of an array that has this row-major number.
    pub fn store_element(&mut self, array: ArrayId, number: Expr, value: Expr) {
        let lengths: Vec<Expr> = self.function[array].dimensions.iter().copied().map(Expr::word).collect();
        self.push(Statement::Store(Place::element(array, coordinates(number, &lengths)), value));
    }

    /// Passes each expression of `statement`, operands first, to `change`, which may write what must come before.
    pub fn rewrite(&mut self, statement: &mut Statement, mut change: impl FnMut(&mut Self, &mut Expr)) {
        statement.for_each_own_expr_mut(|expr| expr.rewrite(&mut |expr| change(self, expr)));
        if let Statement::For { end, .. } = statement {
            *end = self.atom(end.take());
        }
    }
}

/// Passes each statement of a function, children first, to `replace`, which writes what stands in its place.
pub(crate) fn replace_statements(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder<'_>, Statement),
) {
    fn visit(
        function: &mut Function,
        block: Block,
        replace: &mut impl FnMut(&mut Builder<'_>, Statement),
    ) -> Block {
        let mut code = Builder { function, block: Block::with_capacity(block.len()) };
        for mut statement in block {
            for inner in statement.blocks_mut() {
                *inner = visit(code.function, std::mem::take(inner), replace);
            }
            code.function.follow(&statement);
            replace(&mut code, statement);
        }
        code.block
    }
    let (body, line) = (std::mem::take(&mut function.body), function.lines.current);
    function.body = visit(function, body, &mut replace);
    function.lines.current = line;
}
