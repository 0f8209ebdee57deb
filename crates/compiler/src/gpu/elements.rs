//! Brings the loads of one element's fields together, where the first of them stands.
//!
//! If one field is in bounds then so are the others, so they need wait for no check, and can be fetched at once.

use crate::ir::{Block, Expr, ExprKind, Function, Memory, Place, Statement, written_memories};
use crate::optimize::{Offsets, Pack};
use kernel_abi::Parameter;
use rustc_hash::{FxHashMap, FxHashSet};

struct Gathering<'a> {
    parameters: &'a [Parameter],
    offsets: Offsets,
    written: FxHashSet<Memory>,
    has_moved: bool,
}

/// For a flat body. Returns whether any load moved, which leaves it not flat.
pub(super) fn gather_loads(function: &mut Function, parameters: &[Parameter]) -> bool {
    let written = written_memories(&function.body);
    let mut gathering = Gathering { parameters, offsets: Offsets::of(function), written, has_moved: false };
    let mut body = std::mem::take(&mut function.body);
    gathering.block(function, &mut body);
    function.body = body;
    gathering.has_moved
}

impl Gathering<'_> {
    fn block(&mut self, function: &mut Function, block: &mut Block) {
        let (mut groups, mut firsts) = (Vec::<Block>::new(), FxHashMap::default());
        for mut statement in std::mem::take(block) {
            statement.blocks_mut().for_each(|inner| self.block(function, inner));
            if let Statement::Assign(_, value) = &mut statement
                && let Some((part, load)) = self.part_of_element(value)
            {
                let first = *firsts.entry(part).or_insert(groups.len());
                if let Some(group) = groups.get_mut(first) {
                    let early = function.add_variable("", load.ty);
                    group.push(Statement::Assign(early, load));
                    *value = function.read(early);
                    self.has_moved = true;
                }
            }
            groups.push(vec![statement]);
        }
        *block = groups.concat();
    }

    /// For a load from a pack: that pack, and the load in terms of its base.
    fn part_of_element(&self, value: &Expr) -> Option<(Pack, Expr)> {
        let ExprKind::Load(place) = &value.kind else { return None };
        let (pack, within) = self
            .offsets
            .pack(place, value.ty, self.parameters)
            .filter(|_| !self.written.contains(&place.memory))?;
        let offset = i128::from(pack.offset) + i128::from(within / value.ty.bytes());
        let index = pack.base.clone() + Expr::integer(pack.base.ty, offset);
        Some((pack, Expr::load(value.ty, Place { memory: place.memory, indices: vec![index] })))
    }
}
