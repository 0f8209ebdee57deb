//! Grouping blocks into sections, and finding the variables that each block needs.
//!
//! A section takes as long whichever way its branches go. So a loop's section holds nothing that leaves the loop, and
//! each save or restore starts a section of its own.

use crate::flow::{Block, End, Flow, Step};
use kernel_compiler::ir::{Area, Expr, ExprKind, Memory, Place, VariableId};
use std::collections::BTreeSet;

pub(crate) struct Partition {
    /// The blocks of each section, in order. The first section is where a run starts.
    pub sections: Vec<Vec<usize>>,
    /// For each block that can be reached.
    pub section_of: Vec<Option<usize>>,
    /// For each block, the variables that may be read from its start on.
    pub live: Vec<BTreeSet<VariableId>>,
    /// What is read outside the sections, at any time.
    pub outputs: BTreeSet<VariableId>,
}

impl Partition {
    pub fn new(flow: &Flow) -> Self {
        let count = flow.blocks.len();
        let mut sources = vec![Vec::new(); count];
        let mut reached = vec![false; count];
        (reached[0], reached[flow.fault_block]) = (true, true);
        for (index, block) in flow.blocks.iter().enumerate() {
            for &target in block.end.targets().iter().filter(|_| reached[index]).collect::<Vec<_>>() {
                reached[target] = true;
                sources[target].push(index);
            }
        }

        let (mut sections, mut section_of) = (Vec::<Vec<usize>>::new(), vec![None; count]);
        let mut loops = Vec::<Option<BTreeSet<usize>>>::new();
        for (index, block) in flow.blocks.iter().enumerate().filter(|(index, _)| reached[*index]) {
            let first = sources[index].first().and_then(|&source| section_of[source]);
            let joined = first.filter(|&section: &usize| {
                section != 0
                    && sources[index].iter().all(|&source| section_of[source] == first)
                    && loops[section].as_ref().is_none_or(|inside| inside.contains(&index))
                    && !saves_or_restores(block)
            });
            let section = joined.unwrap_or_else(|| {
                sections.push(Vec::new());
                loops.push(
                    block.latch.filter(|&latch| reached[latch]).map(|latch| cycle(index, latch, &sources)),
                );
                sections.len() - 1
            });
            sections[section].push(index);
            section_of[index] = Some(section);
        }
        let outputs = flow.sizes.values().copied().chain([flow.returned]).collect();
        Self { sections, section_of, live: liveness(flow, &outputs), outputs }
    }
}

/// The blocks on the way from a loop's first block to its latch.
fn cycle(first: usize, latch: usize, sources: &[Vec<usize>]) -> BTreeSet<usize> {
    let (mut inside, mut next) = (BTreeSet::from([first]), vec![latch]);
    while let Some(block) = next.pop() {
        if inside.insert(block) {
            next.extend(&sources[block]);
        }
    }
    inside
}

fn saves_or_restores(block: &Block) -> bool {
    let is_slot = |place: &Place| {
        place.memory == Memory::Area(Area::Context) && place.indices[0].as_constant().is_some()
    };
    block.steps.iter().any(|step| match step {
        Step::Store(place, _) | Step::Assign(_, Expr { kind: ExprKind::Load(place), .. }) => is_slot(place),
        other => matches!(other, Step::Fence),
    })
}

fn liveness(flow: &Flow, outputs: &BTreeSet<VariableId>) -> Vec<BTreeSet<VariableId>> {
    let effects: Vec<_> = flow.blocks.iter().map(|block| reads_and_writes(flow, block)).collect();
    // A run that never ends, or fails, still reads the outputs.
    let mut live: Vec<BTreeSet<_>> = effects.iter().map(|(read, _)| read | outputs).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in flow.blocks.iter().enumerate().rev() {
            let later = block.end.targets().iter().flat_map(|&target| &live[target]);
            let added: Vec<_> = later
                .filter(|id| !effects[index].1.contains(id) && !live[index].contains(id))
                .copied()
                .collect();
            changed |= !added.is_empty();
            live[index].extend(added);
        }
    }
    live
}

/// The variables that a block reads before it sets them, and those that it sets.
fn reads_and_writes(flow: &Flow, block: &Block) -> (BTreeSet<VariableId>, BTreeSet<VariableId>) {
    let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
    let commit = flow.function.read(flow.commit);
    let mut visit = |exprs: Vec<&Expr>, set: Option<&VariableId>| {
        for expr in exprs {
            expr.walk(&mut |part| {
                let variable = match &part.kind {
                    ExprKind::Load(place) if place.memory == Memory::Area(Area::Context) => Some(flow.commit),
                    _ => part.as_variable(),
                };
                read.extend(variable.filter(|variable| !written.contains(variable)));
            });
        }
        written.extend(set.copied());
    };
    for step in &block.steps {
        match step {
            Step::Assign(variable, value) => visit(vec![value], Some(variable)),
            Step::Store(place, value) => {
                let copy = (place.memory == Memory::Area(Area::Context)).then_some(&commit);
                visit(place.indices.iter().chain([value]).chain(copy).collect(), None)
            }
            Step::Set(_, index, value) => visit(vec![index, value], None),
            Step::Check(condition, values) => visit(values.iter().chain([condition]).collect(), None),
            Step::Poll(stop, progress) => {
                visit(progress.iter().flat_map(|both| &**both).collect(), Some(stop))
            }
            Step::Count(counter, end) => visit(vec![&flow.function.read(*counter), end], Some(counter)),
            Step::ReadHeader(variable, _) => visit(Vec::new(), Some(variable)),
            Step::WriteHeader(_, value) => visit(vec![value], None),
            Step::Fence => {}
        }
    }
    if let End::Branch(condition, _) = &block.end {
        visit(vec![condition], None);
    }
    (read, written)
}
