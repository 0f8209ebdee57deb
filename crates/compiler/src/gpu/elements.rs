//! Brings the loads of one element's fields together, where the first of them stands.
//!
//! If one field is in bounds then so are the others, so they need wait for no check, and an emitter can fetch them
//! at once.

use crate::ir::{Area, Block, Expr, ExprKind, Function, Memory, Place, Statement, for_each_statement};
use crate::optimize::Offsets;
use kernel_abi::{Parameter, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// Fields further apart gain nothing from being loaded together.
const MOST_BYTES: u32 = 16;

struct Gathering<'a> {
    parameters: &'a [Parameter],
    offsets: Offsets,
    written: FxHashSet<Memory>,
    has_moved: bool,
}

/// For a flat body. Returns whether any load moved, which leaves it not flat.
pub(super) fn gather_loads(function: &mut Function, parameters: &[Parameter]) -> bool {
    let mut written = FxHashSet::default();
    for_each_statement(&function.body, &mut |statement| written.extend(statement.written_memory()));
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

    /// For a load from an aligned part of an element: a name for that part, and the load in terms of the part's base.
    fn part_of_element(&self, value: &Expr) -> Option<(impl Eq + std::hash::Hash + use<>, Expr)> {
        let ExprKind::Load(Place { memory, indices }) = &value.kind else { return None };
        let &Memory::Area(area @ Area::Buffer(parameter)) = memory else { return None };
        let ParameterKind::Buffer { element_bytes, .. } = self.parameters[parameter as usize].kind else {
            return None;
        };
        let (base, offset) = self.offsets.split(&indices[0]);
        let (bytes, ty) = (value.ty.bytes(), base.ty);
        let alignment = bytes << self.offsets.low_zeros(&base).min(MOST_BYTES.ilog2());
        let scalars = (1 << (element_bytes | alignment | MOST_BYTES).trailing_zeros()) / bytes;
        if scalars < 2 || self.written.contains(memory) {
            return None;
        }
        let part = (area, base.clone(), bytes, offset / u64::from(scalars));
        Some((part, Expr::load(value.ty, Place::area(area, base + Expr::constant(ty, offset)))))
    }
}
