//! A workgroup's products as cooperative matrices, whose shape is a setting.
//!
//! Each subgroup has all rows of a band of the columns. Vulkan does not say which invocation holds which of a matrix's
//! elements, so the sums pass between the matrices and the variables through workgroup memory.

use crate::function::Writer;
use crate::module::{Module, Unique};
use crate::statement::Blocks;
use kernel_abi::gpu::setting::MATRIX_SHAPE;
use kernel_compiler::ir::tensor::{PANEL_SIDE, PASSED_ROWS, Product, TensorOp};
use kernel_compiler::ir::{Expr, ExprKind, Half, Place, Query, ScalarType, Statement, for_each_statement};
use spirv::{
    BuiltIn, Capability, CooperativeMatrixLayout, CooperativeMatrixUse, FPEncoding, Op, Scope, StorageClass,
    Word,
};

const WORD: ScalarType = ScalarType::U32;

/// Readies a module for an entry point that has them.
pub(crate) fn declare(module: &mut Module<'_>) {
    module.has_memory_model = true;
    module.extend_with("SPV_KHR_cooperative_matrix");
    [
        Capability::VulkanMemoryModel,
        Capability::VulkanMemoryModelDeviceScope,
        Capability::GroupNonUniform,
        Capability::CooperativeMatrixKHR,
    ]
    .into_iter()
    .for_each(|capability| module.require(capability));
}

/// The ids that a function's products share.
#[derive(Clone, Copy)]
pub(crate) struct Matrices {
    /// A matrix's rows, columns and steps.
    shape: [Word; 3],
    /// The types of the rows' operand, the columns' and the sums.
    types: [Word; 3],
    /// The subgroup's first column, and how many matrices lie side by side from there.
    first: Word,
    across: Word,
    /// Its arrays of the columns' operands, and of all its sums.
    columns: Word,
    sums: Word,
    /// A `bool` variable: whether the sums are in the matrices.
    is_in_flight: Word,
}

impl Writer<'_, '_> {
    /// An operation on two `u32`s that the driver knows.
    fn folded(&mut self, op: Op, left: Word, right: Word) -> Word {
        let ty = self.module.scalar_type(WORD);
        self.module.declare(Op::SpecConstantOp, ty, &[op as Word, left, right])
    }

    fn divided(&mut self, whole: u32, part: Word) -> Word {
        let whole = self.module.word(whole);
        self.folded(Op::UDiv, whole, part)
    }

    fn arithmetic(&mut self, op: Op, left: Word, right: Word) -> Word {
        self.operation(op, WORD, &[left, right]).id
    }

    /// `start + count * each`.
    fn advanced(&mut self, start: Word, count: Word, each: Word) -> Word {
        let distance = self.arithmetic(Op::IMul, count, each);
        self.arithmetic(Op::IAdd, start, distance)
    }

    fn half_type(&mut self, half: Half) -> Word {
        self.module.once(Unique::Half, |module| {
            if half == Half::F16 {
                module.require(Capability::Float16);
                return module.declare_type(Op::TypeFloat, &[16]);
            }
            module.extend_with("SPV_KHR_bfloat16");
            module.require(Capability::BFloat16TypeKHR);
            module.require(Capability::BFloat16CooperativeMatrixKHR);
            module.declare_type(Op::TypeFloat, &[16, FPEncoding::BFloat16KHR as Word])
        })
    }

    fn matrices(&mut self, product: &Product) -> Matrices {
        let unset = [16, 16, 16, 32];
        let [rows, columns, steps, lanes] =
            [0, 1, 2, 3].map(|at| self.setting(MATRIX_SHAPE[at], unset[at]).id);
        let (half, single) = (self.half_type(product.half), self.module.scalar_type(ScalarType::F32));
        let kinds = [
            (half, [rows, steps], CooperativeMatrixUse::MatrixAKHR),
            (half, [steps, columns], CooperativeMatrixUse::MatrixBKHR),
            (single, [rows, columns], CooperativeMatrixUse::MatrixAccumulatorKHR),
        ];
        let types = kinds.map(|(element, [height, width], purpose)| {
            let [scope, purpose] = [Scope::Subgroup as u32, purpose as u32].map(|own| self.module.word(own));
            self.module.declare_type(Op::TypeCooperativeMatrixKHR, &[element, scope, height, width, purpose])
        });
        let each = self.module.word(product.columns() / product.team.size());
        let band = self.folded(Op::IMul, lanes, each);
        let (across, down) = (self.folded(Op::UDiv, band, columns), self.divided(PANEL_SIDE, rows));
        let all = self.folded(Op::IMul, down, across);
        let [operands, sums] =
            [(types[1], across, "columns"), (types[2], all, "sums")].map(|(element, length, name)| {
                let array = self.module.declare_type(Op::TypeArray, &[element, length]);
                self.local_variable(array, name)
            });
        let [word, truth] = [WORD, ScalarType::Bool].map(|ty| self.module.scalar_type(ty));
        let (is_in_flight, no) =
            (self.local_variable(truth, "is_in_flight"), self.module.constant(ScalarType::Bool, 0));
        let first = self.in_prologue(|writer| {
            writer.effect(Op::Store, &[is_in_flight, no]);
            let subgroup = writer.built_in(BuiltIn::SubgroupId, word);
            writer.arithmetic(Op::IMul, subgroup, band)
        });
        Matrices {
            shape: [rows, columns, steps],
            types,
            first,
            across,
            columns: operands,
            sums,
            is_in_flight,
        }
    }

    /// The pointer to one of an array's matrices.
    fn matrix_in(&mut self, array: Word, ty: Word, index: Word) -> Word {
        let pointer = self.module.pointer_type(StorageClass::Function, ty);
        self.result(Op::AccessChain, pointer, &[array, index])
    }

    /// The pointer to a word of the panels' array, and the last operands of an access to the matrix that starts there.
    fn matrix_at(
        &mut self,
        product: &Product,
        word: Word,
        (is_by_rows, stride): (bool, u32),
        is_store: bool,
    ) -> (Word, Vec<Word>) {
        let layout = if is_by_rows {
            CooperativeMatrixLayout::RowMajorKHR
        } else {
            CooperativeMatrixLayout::ColumnMajorKHR
        };
        let pointer = self.array_pointer(product.array, word);
        let placing = [layout as u32, stride].map(|own| self.module.word(own));
        (pointer.id, [&placing[..], &self.access_operands(pointer, is_store)].concat())
    }

    /// Loads the matrix of a side's operand that starts at this row or column, and this step.
    fn operand(
        &mut self,
        product: &Product,
        (side, ty): (usize, Word),
        start: Word,
        [place, step]: [Word; 2],
    ) -> Word {
        let (line_words, is_across) = (product.team.line_words(), product.across[side]);
        let [stride, two, panel] = [line_words, 2, PANEL_SIDE].map(|own| self.module.word(own));
        let (mut line, mut along) = (place, step);
        if is_across {
            along = self.arithmetic(Op::UMod, place, panel);
            let skipped = self.arithmetic(Op::ISub, place, along);
            line = self.arithmetic(Op::IAdd, skipped, step);
        }
        let (line, within) = (self.advanced(start, line, stride), self.arithmetic(Op::UDiv, along, two));
        let word = self.arithmetic(Op::IAdd, line, within);
        let (pointer, rest) = self.matrix_at(product, word, (is_across == (side == 1), line_words), false);
        self.result(Op::CooperativeMatrixLoadKHR, ty, &[&[pointer], &rest[..]].concat())
    }
}

impl Blocks<'_, '_, '_> {
    pub fn tensor(&mut self, op: &TensorOp) {
        match op {
            TensorOp::Multiply(product) => {
                let matrices = self.move_sums(product, true);
                self.multiply(product, matrices);
            }
            TensorOp::AwaitProducts(_) => {
                let mut found = None;
                for_each_statement(&self.writer.function.body, &mut |statement| match statement {
                    Statement::Tensor(op) if let TensorOp::Multiply(product) = &**op => {
                        found = Some(product.clone())
                    }
                    _ => {}
                });
                self.move_sums(&found.expect("the function has a product"), false);
            }
            TensorOp::CommitCopies | TensorOp::AwaitCopies(_) => {}
            TensorOp::Copy { .. } => unreachable!("no copy runs by itself on Vulkan"),
        }
    }

    fn multiply(&mut self, product: &Product, matrices: Matrices) {
        let Matrices { shape: [rows, columns, steps], types, first, across, .. } = matrices;
        let starts = product.starts.each_ref().map(|start| self.writer.expression(start).id);
        let [rounds, down] = [steps, rows].map(|part| self.writer.divided(PANEL_SIDE, part));
        self.unrolled(rounds, |this, round| {
            let step = this.writer.arithmetic(Op::IMul, round, steps);
            this.unrolled(across, |Blocks { writer, .. }, right| {
                let column = writer.advanced(first, right, columns);
                let operand = writer.operand(product, (1, types[1]), starts[1], [column, step]);
                let home = writer.matrix_in(matrices.columns, types[1], right);
                writer.effect(Op::Store, &[home, operand]);
            });
            this.unrolled(down, |this, below| {
                let row = this.writer.arithmetic(Op::IMul, below, rows);
                let operand = this.writer.operand(product, (0, types[0]), starts[0], [row, step]);
                this.unrolled(across, |Blocks { writer, .. }, right| {
                    let (other, index) = (
                        writer.matrix_in(matrices.columns, types[1], right),
                        writer.advanced(right, below, across),
                    );
                    let home = writer.matrix_in(matrices.sums, types[2], index);
                    let factors = [
                        operand,
                        writer.result(Op::Load, types[1], &[other]),
                        writer.result(Op::Load, types[2], &[home]),
                    ];
                    let sum = writer.result(Op::CooperativeMatrixMulAddKHR, types[2], &factors);
                    writer.effect(Op::Store, &[home, sum]);
                });
            });
        });
    }

    /// Moves the sums into the matrices, or out of them, unless they are there.
    fn move_sums(&mut self, product: &Product, inwards: bool) -> Matrices {
        let matrices = *self.matrices.get_or_insert_with(|| self.writer.matrices(product));
        let goal = self.writer.module.constant(ScalarType::Bool, inwards.into());
        let present = self.writer.operation(Op::Load, ScalarType::Bool, &[matrices.is_in_flight]).id;
        let differs = self.writer.operation(Op::LogicalNotEqual, ScalarType::Bool, &[present, goal]).id;
        let start = self.writer.function[product.array].length() - PASSED_ROWS * product.columns();
        self.when(differs, |this| {
            for band in 0..PANEL_SIDE / PASSED_ROWS {
                for stores in [true, false] {
                    match stores == inwards {
                        true => this.move_variables(product, [start, band], stores),
                        false => this.move_matrices(product, matrices, [start, band], stores),
                    }
                    this.barrier(false);
                }
            }
        });
        self.writer.effect(Op::Store, &[matrices.is_in_flight, goal]);
        matrices
    }

    /// Stores or loads the variables of a band of rows, which lies at word `start`.
    fn move_variables(&mut self, product: &Product, [start, band]: [u32; 2], stores: bool) {
        for (index, &sum) in (0..).zip(&product.sums) {
            let ([row, column], writer) = (product.offset(index), &mut *self.writer);
            if row / PASSED_ROWS != band {
                continue;
            }
            let lane = Expr { ty: WORD, kind: ExprKind::Query(Query::LocalIndex) };
            let word = lane + Expr::word(start + row % PASSED_ROWS * product.columns() + column);
            let place = Place::element(product.array, vec![word]);
            if stores {
                writer.store(&place, &writer.function.read(sum));
            } else {
                let value = writer.load(&place, ScalarType::F32);
                writer.assign(sum, value);
            }
        }
    }

    /// The same for its matrices.
    fn move_matrices(
        &mut self,
        product: &Product,
        matrices: Matrices,
        [start, band]: [u32; 2],
        stores: bool,
    ) {
        let Matrices { shape: [rows, columns, _], types: [.., ty], first, across, sums, .. } = matrices;
        let down = self.writer.divided(PASSED_ROWS, rows);
        let [start, band, width] = [start, band, product.columns()].map(|own| self.writer.module.word(own));
        self.unrolled(down, |this, below| {
            this.unrolled(across, |Blocks { writer, .. }, right| {
                let (row, column) =
                    (writer.arithmetic(Op::IMul, below, rows), writer.advanced(first, right, columns));
                let line = writer.advanced(start, row, width);
                let (word, number) =
                    (writer.arithmetic(Op::IAdd, line, column), writer.advanced(below, band, down));
                let index = writer.advanced(right, number, across);
                let home = writer.matrix_in(sums, ty, index);
                let (pointer, rest) = writer.matrix_at(product, word, (true, product.columns()), stores);
                if stores {
                    let matrix = writer.result(Op::Load, ty, &[home]);
                    writer.effect(Op::CooperativeMatrixStoreKHR, &[&[pointer, matrix], &rest[..]].concat());
                } else {
                    let matrix =
                        writer.result(Op::CooperativeMatrixLoadKHR, ty, &[&[pointer], &rest[..]].concat());
                    writer.effect(Op::Store, &[home, matrix]);
                }
            })
        });
    }
}
