use crate::ir::{
    Area, Array, Axis, Block, Expr, ExprKind, Function, Kernel, Label, Level, Parallel, Place, PointerWidth,
    ReduceOp, ScalarType, Statement, Storage, VariableId,
};
use kernel_abi::{Parameter, ParameterKind};

const USIZE: ScalarType = ScalarType::Usize(PointerWidth::Bits64);
const WORD: VariableId = VariableId(0);
const COUNTER: VariableId = VariableId(1);

/// A kernel with one `&[u32]`, a `u32` variable, a `usize` variable and a table.
fn verify(body: Block) -> Result<(), String> {
    let mut function = Function { labels: 2, body, ..Function::default() };
    function.add_variable("word", ScalarType::U32);
    function.add_variable("counter", USIZE);
    function.add_array(Array {
        name: "table".into(),
        element: ScalarType::U32,
        dimensions: vec![1],
        storage: Storage::Constant(vec![7]),
    });
    let parameters = vec![Parameter {
        name: "x".into(),
        kind: ParameterKind::Buffer { element_bytes: 4, mutable: false },
    }];
    super::kernel(&Kernel {
        prints: Vec::new(),
        identity: None,
        name: "k".into(),
        line: 1,
        width: PointerWidth::Bits64,
        fast_math: false,
        parameters,
        views: Vec::new(),
        atomics: Vec::new(),
        sorts: Default::default(),
        faults: Vec::new(),
        function,
    })
}

fn parallel(reductions: &[(VariableId, ReduceOp)], body: Block) -> Statement {
    let axes = vec![Axis { counter: COUNTER, count: Expr::constant(USIZE, 2) }];
    Statement::Parallel(Parallel {
        label: Label(1),
        level: Level::Device,
        is_unordered: false,
        axes,
        reductions: reductions.into(),
        body,
    })
}

#[test]
fn each_broken_invariant_is_named() {
    let one = || Expr::word(1);
    let word = || Expr { ty: ScalarType::U32, kind: ExprKind::Variable(WORD) };
    let set = |value| Statement::Assign(WORD, value);
    let add = || Statement::Reduce(WORD, ReduceOp::Add, one());
    let scope = |body| Statement::Scope { label: Label(0), body };
    let count = |end, body| Statement::For { label: Label(0), counter: WORD, start: one(), end, body };
    let buffer = |index| Place::area(Area::Buffer(0), index);
    let sum = [(WORD, ReduceOp::Add)];
    assert_eq!(
        verify(vec![set(Expr::load(ScalarType::U32, buffer(one()))), parallel(&sum, vec![add()])]),
        Ok(())
    );
    for (body, message) in [
        (vec![Statement::Assign(VariableId(9), one())], "not declared"),
        (vec![set(one() + Expr::constant(ScalarType::U8, 1))], "cannot have type u32"),
        (vec![set(Expr { ty: ScalarType::U32, kind: ExprKind::Constant(1 << 32) })], "cannot have type u32"),
        (
            vec![set(Expr::load(ScalarType::U32, buffer(Expr::constant(ScalarType::I32, 0))))],
            "must be unsigned",
        ),
        (vec![Statement::Store(Place::element(crate::ir::ArrayId(0), vec![one()]), one())], "is written"),
        (vec![set(Expr::boolean(true))], "expected U32 but found Bool"),
        (vec![scope(vec![scope(vec![])])], "in use"),
        (vec![scope(vec![Statement::Continue(Label(0))])], "names no loop"),
        (
            vec![scope(vec![parallel(&[], vec![Statement::Break(Label(0))])])],
            "within the nearest parallel loop",
        ),
        (vec![parallel(&[], vec![Statement::Return])], "leaves a parallel loop"),
        (vec![count(one() + one(), vec![])], "its end is not"),
        (vec![count(one(), vec![set(one())])], "assigns its counter"),
        (
            vec![set(one()), parallel(&sum, vec![Statement::Reduce(WORD, ReduceOp::Max, one())])],
            "other than by its one reduction",
        ),
        (vec![Statement::Commit(1)], "has no such statement"),
        (vec![Statement::Store(buffer(one()), one())], "cannot be written"),
        (
            vec![Statement::Check { condition: Expr::boolean(true), site: 0, operands: vec![] }],
            "no such fault site",
        ),
        (vec![set(one()), parallel(&[], vec![add()])], "no such reduction"),
        (vec![Statement::when(Expr::boolean(true), vec![set(one())]), set(word())], "read before it is set"),
        (vec![set(one()), parallel(&[], vec![set(one())])], "used outside"),
        (vec![set(one()), count(one(), vec![])], "used outside"),
    ] {
        let error = verify(body).unwrap_err();
        assert!(error.contains(message), "`{error}` should say `{message}`");
    }
}
