//! Takes constants out of indices, to be immediate offsets, and loads the fields of a buffer's element up to 16 bytes at
//! a time, since NVIDIA's compilers do not know their alignment.
//!
//! A pack is an aligned part of one element, so it is in bounds whenever one of its scalars is.

use super::neighbours::{self, Neighbours};
use crate::ir::{
    Area, Block, Builder, Expr, ExprKind, Function, GpuModule, MachineOp, Memory, Place, ScalarType,
};
use crate::ir::{Statement, VariableId, written_memories};
use crate::optimize::{Offsets, Pack};
use crate::target::Instructions;
use kernel_abi::Parameter;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn run(module: &mut GpuModule, target: &Instructions) {
    for function in &mut module.functions {
        let addressing = Addressing {
            parameters: target.word_loads.then_some(&module.parameters),
            offsets: Offsets::of(function),
            written: written_memories(&function.body),
        };
        let (body, line) = (std::mem::take(&mut function.body), function.lines.current);
        function.body = addressing.block(function, body);
        function.lines.current = line;
    }
}

struct Addressing<'a> {
    /// `None` where nothing is packed.
    parameters: Option<&'a [Parameter]>,
    offsets: Offsets,
    written: FxHashSet<Memory>,
}

fn displaced(base: Expr, offset: i32) -> Expr {
    if offset == 0 { base } else { Expr::machine(base.ty, MachineOp::Displaced(offset), [base]) }
}

impl Addressing<'_> {
    fn block(&self, function: &mut Function, block: Block) -> Block {
        let mut loaded = FxHashMap::default();
        Builder::block(function, |code| {
            let (mut rest, mut near) = (block.into_iter(), FxHashMap::default());
            while let Some(mut statement) = rest.next() {
                if self.parameters.is_some()
                    && !matches!(&statement, Statement::Assign(variable, _) if near.contains_key(variable))
                    && let Some(Neighbours { words, parts }) =
                        neighbours::load(code, &self.offsets, &self.written, &statement, rest.as_slice())
                {
                    near.extend(
                        parts.into_iter().map(|(variable, within)| (variable, (words.clone(), within))),
                    );
                }
                if let Statement::Assign(variable, value) = &mut statement
                    && let Some((words, within)) = near.remove(variable)
                {
                    *value = field(code.function, &words, within, value.ty);
                }
                for inner in statement.blocks_mut() {
                    *inner = self.block(code.function, std::mem::take(inner));
                }
                code.function.follow(&statement);
                code.rewrite(&mut statement, |code, expr| {
                    let ExprKind::Load(place) = &mut expr.kind else { return };
                    let parameters = self.parameters.filter(|_| !self.written.contains(&place.memory));
                    match parameters.and_then(|parameters| self.offsets.pack(place, expr.ty, parameters)) {
                        Some((pack, within)) if pack.bytes >= 4 => {
                            let words = loaded.entry(pack).or_insert_with_key(|pack| load(code, pack));
                            *expr = field(code.function, words, within, expr.ty);
                        }
                        _ => self.displace(place),
                    }
                });
                statement.place_mut().into_iter().for_each(|place| self.displace(place));
                code.push(statement);
            }
        })
    }

    fn displace(&self, place: &mut Place) {
        if let Memory::Area(area) = place.memory
            && (place.indices[0].as_variable().is_some() || area == Area::Pauses)
        {
            let (base, offset) = self.offsets.split(&place.indices[0]);
            place.indices[0] = displaced(base, offset);
        }
    }
}

fn load(code: &mut Builder<'_>, pack: &Pack) -> Vec<VariableId> {
    let words: Vec<_> =
        (0..pack.bytes / 4).map(|_| code.function.add_variable("", ScalarType::U32)).collect();
    let place = Place::area(Area::Buffer(pack.parameter), displaced(pack.base.clone(), pack.offset));
    code.push(Statement::LoadWords { words: words.clone(), place, unit: pack.unit });
    words
}

/// The scalar that starts `within` bytes into these words.
fn field(function: &Function, words: &[VariableId], within: u32, ty: ScalarType) -> Expr {
    let word = |later: usize| function.read(words[within as usize / 4 + later]);
    let bits = match ty.bytes() {
        8 => Expr::join_halves([word(0), word(1)]),
        4 => word(0),
        _ => word(0) >> Expr::word(within % 4 * 8),
    };
    bits.into_scalar(ty)
}
