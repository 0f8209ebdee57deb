//! Copies to workgroup memory that run by themselves, and the products of tensor cores.

use crate::function::Writer;
use crate::text::Operand;
use kernel_abi::gpu::Extra;
use kernel_compiler::ir::tensor::{LINE_WORDS, PANEL_SIDE, PANEL_WORDS, Product, Team, TensorOp};
use kernel_compiler::ir::{Expr, ExprKind, Memory, Place, Query, ScalarType};

const WORD: ScalarType = ScalarType::U32;
/// The steps of one instruction.
const DEPTH: u32 = 16;
const LINE_BYTES: u32 = 4 * LINE_WORDS;

fn vector(operands: impl IntoIterator<Item = Operand>) -> String {
    format!("{{{}}}", operands.into_iter().map(|operand| operand.to_string()).collect::<Vec<_>>().join(", "))
}

impl Writer<'_> {
    pub fn tensor(&mut self, op: &TensorOp) {
        let has_warpgroups = self.entry.is_some_and(|entry| entry.extra == Some(Extra::WarpgroupProducts));
        match op {
            TensorOp::Copy { array, to, from, is_real } => {
                let to = self.address(&Place::element(*array, vec![to.clone()]), WORD);
                let (from, is_ignored) =
                    (self.address(from, ScalarType::U16), self.expression(&!is_real.clone()));
                self.instruction(&["cp.async.cg.shared.global"], &[&to, &from, &16, &is_ignored]);
            }
            TensorOp::CommitCopies => self.instruction(&["cp.async.commit_group"], &[]),
            TensorOp::AwaitCopies(left) => {
                self.instruction(&["cp.async.wait_group"], &[left]);
                if has_warpgroups {
                    self.instruction(&["fence.proxy.async.shared::cta"], &[]);
                }
            }
            TensorOp::Multiply(product) => {
                let base = self.base(Memory::Array(product.array));
                let starts = product.starts.each_ref().map(|start| {
                    let start = self.expression(start);
                    self.operation(WORD, &["mad.lo.u32"], &[&start, &4, &base])
                });
                match product.team {
                    Team::Warp => self.warp_product(product, starts),
                    Team::Warpgroup => self.warpgroup_product(product, starts),
                    Team::Workgroup(_) => unreachable!("only Vulkan has cooperative matrices"),
                }
            }
            TensorOp::AwaitProducts(left) if has_warpgroups => {
                self.instruction(&["wgmma.wait_group.sync.aligned"], &[left])
            }
            TensorOp::AwaitProducts(_) => {}
        }
    }

    fn warpgroup_product(&mut self, product: &Product, starts: [Operand; 2]) {
        // A descriptor counts in 16 bytes. It has the address, the distance between panels, that between groups of eight
        // lines, and the mode in which chunks lie as a panel's do.
        let (low, high) = ((4 * PANEL_WORDS / 16) << 16, (8 * LINE_BYTES / 16) | 1 << 30);
        let starts = starts.map(|start| self.operation(WORD, &["bfe.u32"], &[&start, &4, &14]));
        let mut descriptors = Vec::new();
        for steps in (0..PANEL_SIDE).step_by(DEPTH as usize) {
            descriptors.push([0, 1].map(|side| {
                let bytes = steps * if product.across[side] { LINE_BYTES } else { 2 };
                let low = self.operation(WORD, &["add.u32"], &[&starts[side], &(low + bytes / 16)]);
                self.operation(ScalarType::U64, &["mov.b64"], &[&format!("{{{low}, {high}}}")])
            }));
        }
        let (shape, half) = (format!("m64n{}k{DEPTH}", product.columns()), product.half.name());
        let sums = vector(product.sums.iter().map(|&sum| self.variable(sum)));
        let [rows_across, columns_across] = product.across.map(u8::from);
        self.instruction(&["wgmma.fence.sync.aligned"], &[]);
        for [rows, columns] in descriptors {
            self.instruction(
                &["wgmma.mma_async.sync.aligned", &shape, "f32", half, half],
                &[&sums, &rows, &columns, &1, &1, &1, &rows_across, &columns_across],
            );
        }
        self.instruction(&["wgmma.commit_group.sync.aligned"], &[]);
    }

    fn warp_product(&mut self, product: &Product, starts: [Operand; 2]) {
        let (word, lane) = (Expr::word, Expr { ty: WORD, kind: ExprKind::Query(Query::LocalIndex) });
        // Each lane names one line of four matrices of 8 x 8: those of two groups of rows or columns, for each half of the steps.
        let (within, [group, later]) =
            (lane.clone() & word(7), [3, 4].map(|bit| lane.clone() >> word(bit) & word(1)));
        let starts = [0, 1].map(|side| {
            let (lines, chunk) = if product.across[side] { (&later, &group) } else { (&group, &later) };
            let line = lines.clone() * word(8) + within.clone();
            let own =
                self.expression(&(line * word(LINE_BYTES) + (chunk.clone() ^ within.clone()) * word(16)));
            self.operation(WORD, &["add.u32"], &[&starts[side], &own])
        });
        let (half, mut sums) = (product.half.name(), Vec::new());
        sums.extend(product.sums.iter().map(|&sum| self.variable(sum)));
        for steps in 0..PANEL_SIDE / DEPTH {
            let [rows, columns] = [(0, PANEL_SIDE), (1, product.columns())].map(|(side, length)| {
                let load = |block: u32| {
                    let (name, lines, chunks) = match product.across[side] {
                        true => ("x4.trans", block / 4 * 4 + steps, block % 4),
                        false => ("x4", block, steps),
                    };
                    let address = self.operation(WORD, &["xor.b32"], &[&starts[side], &(32 * chunks)]);
                    let (matrices, address) = (
                        [(); 4].map(|()| self.register(WORD)),
                        format!("[{address}+{}]", 16 * lines * LINE_BYTES),
                    );
                    self.instruction(
                        &["ldmatrix.sync.aligned.m8n8", name, "shared.b16"],
                        &[&vector(matrices), &address],
                    );
                    matrices
                };
                (0..length / 16).map(load).collect::<Vec<_>>()
            });
            let columns: Vec<_> =
                columns.iter().flat_map(|&[a, b, c, d]| [vector([a, c]), vector([b, d])]).collect();
            for (index, sums) in sums.chunks(4).map(|own| vector(own.iter().copied())).enumerate() {
                self.instruction(
                    &["mma.sync.aligned.m16n8k16.row.col.f32", half, half, "f32"],
                    &[&sums, &vector(rows[index / columns.len()]), &columns[index % columns.len()], &sums],
                );
            }
        }
    }
}
