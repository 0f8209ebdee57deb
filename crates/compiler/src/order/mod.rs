//! Keeps the plain function's result where a parallel loop's iterations, or its lanes, may meet in memory.
//!
//! It runs once a kernel's identity is fixed, so it may learn to prove more without harm to any snapshot.
//!
//! 1. `accesses` gives each index as a `linear` form, and `pairs` compares those. What they cannot prove is left for
//!    the host, as [`kernel_abi::order`] describes. For lanes, `enumerate` also tries every value.
//! 2. `folds` finds the loads and stores that only accumulate, which may then meet.
//! 3. `inspector` makes the code that checks the rest as it runs, and `glance` a quicker check to try first.
//!
//! Before those, `atomics` deals with the buffers of atomics, and `scans` with the reductions that the loop reads.

mod accesses;
mod atomics;
mod enumerate;
mod folds;
mod glance;
pub(crate) mod inspector;
mod linear;
mod pairs;
mod scans;

pub use scans::Scan;

use crate::ir::{Area, Function, Label, Memory, ParallelLoop, Statement, any_statement};
use crate::optimize::{Assumptions, count_loops, simplify, simplify_loops_kept};
use crate::resume::load_scalar;
use accesses::{Accesses, Effect, Iterations};
use kernel_abi::order::{Doubt, Glance, Order};
use kernel_abi::{Guard, KernelInfo};
use pairs::Unproved;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// What it takes to run one parallel loop as the plain function does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dependences {
    /// What the runtime is told, where one thread runs all lanes.
    pub order: Order,
    /// The same where lanes run side by side.
    pub order_with_lanes: Order,
    /// Marks what an iteration would touch, in `Area::Marks`. Its one reduction is a verdict.
    pub inspector: Option<ParallelLoop>,
    /// As [`kernel_abi::order::Glance`] describes. Its one reduction is a verdict.
    pub glance: Option<ParallelLoop>,
    /// The iteration, without the stores that a later one overwrites.
    pub last_stores: Option<ParallelLoop>,
    /// For each lanes loop that must check itself, the memory in which its lanes may meet.
    pub lanes: BTreeMap<Label, BTreeSet<Memory>>,
    /// The loop's iteration starts by setting each one's running variable. Those here expect it to be set.
    pub scans: Vec<Scan>,
    /// Works out what an iteration adds to the scans. Its reductions are a verdict, and then theirs.
    pub sums: Option<ParallelLoop>,
    /// The same with checks where those give up, for a guard to settle.
    pub checked_sums: Option<ParallelLoop>,
}

/// The most bytes that a workgroup scans at once.
const MOST_SCANNED_BYTES: u32 = 48;

impl Dependences {
    /// The loop's iteration, for whoever sets the running variables.
    pub(crate) fn open(&self, body: &ParallelLoop) -> ParallelLoop {
        let mut body = body.clone();
        body.function.body.drain(..self.scans.len());
        body
    }
}

/// Analyses the loop with this index, and rewrites its scans and those accumulations that may meet.
pub(crate) fn secure(
    body: &mut ParallelLoop,
    info: &KernelInfo,
    index: usize,
    is_unordered: bool,
    atomics: &[u32],
) -> Dependences {
    let has_atomics = atomics::lower(body, atomics);
    atomics::lower(body, info.log().map(|log| log as u32).as_slice());
    let scans = scans::open(body, &info.context.loops[index]);
    let sums = if scans.is_empty() { None } else { scans::sums(body, &scans, info) };
    let mut found = memory(body, &scans, info, is_unordered, has_atomics);
    let names: Vec<_> = scans.iter().map(|scan| format!("`{}`", body.function[scan.running].name)).collect();
    let in_order = |reason| Doubt { reason, at_most: Vec::new(), overlaps: None, is_inspected: false };
    let has_lanes =
        any_statement(&body.function.body, |statement| matches!(statement, Statement::Parallel(_)));
    if !scans.is_empty() && sums.is_none() {
        let doubt =
            in_order(format!("what an iteration adds to {} may depend on earlier ones", names.join(" or ")));
        found.order.doubts.push(doubt.clone());
        found.order_with_lanes.doubts.push(doubt);
    } else if !scans.is_empty() && has_lanes {
        found
            .order_with_lanes
            .doubts
            .push(in_order(format!("it has lanes, and also scans {}", names.join(" and "))));
    } else if scans.iter().map(|scan| scan.start.ty.bytes().max(4)).sum::<u32>() > MOST_SCANNED_BYTES {
        found
            .order_with_lanes
            .doubts
            .push(in_order(format!("its scans take more than {MOST_SCANNED_BYTES} bytes")));
    }
    found.order.scans = scans.iter().map(|scan| scan.index as u32).collect();
    found.order_with_lanes.scans.clone_from(&found.order.scans);
    // Not `Captured`, since it changes from one iteration to the next.
    let start = |scan: &Scan| {
        let slot = info.context.loops[index].reductions[scan.index];
        Statement::Assign(scan.running, load_scalar(slot.offset, slot.ty))
    };
    body.function.body.splice(..0, scans.iter().map(start));
    Dependences { scans, sums: sums.clone().map(scans::bounded), checked_sums: sums, ..found }
}

/// Deals with the memory in which iterations may meet. An unordered loop only has its accumulations rewritten. One with
/// atomics may run in any order, so any of the stores that meet may win.
fn memory(
    body: &mut ParallelLoop,
    scans: &[Scan],
    info: &KernelInfo,
    is_unordered: bool,
    has_atomics: bool,
) -> Dependences {
    let may_meet = |statement: &Statement| {
        matches!(statement, Statement::Parallel(_))
            || matches!(statement.written_memory(), Some(Memory::Area(_)))
    };
    if !any_statement(&body.function.body, may_meet) {
        return Dependences::default();
    }
    let terms = &mut Assumptions::guarded(&info.parameters, body);
    let mut flat = body.clone();
    simplify_loops_kept(&mut flat.function);
    if scans.is_empty() {
        count_loops(&mut flat.function);
    }
    let accesses = Accesses::of(&mut flat, terms);
    let mut unproved = pairs::unproved(&accesses, &accesses.device, terms);
    scans::compacted(&flat, scans, &accesses, terms).iter().for_each(|memory| _ = unproved.remove(memory));
    let is_output = |iterations: &Iterations, memory: Memory| {
        has_atomics
            && matches!(memory, Memory::Area(_))
            && accesses.to(iterations, memory).all(|access| matches!(access.effect, Effect::Store(_)))
    };
    unproved.retain(|&memory, _| !is_output(&accesses.device, memory));

    let irregular = |unproved: &BTreeMap<Memory, Unproved>| -> BTreeSet<Memory> {
        unproved.iter().filter(|(_, found)| !found.is_exact).map(|(&memory, _)| memory).collect()
    };
    let (mut unfolded, doubted) = (body.clone(), irregular(&unproved));
    if !doubted.is_empty() {
        simplify(&mut unfolded.function);
    }
    let mut folded = unfolded.clone();
    let mut accumulated = doubted;
    accumulated.retain(|&memory| folds::rewrite(&mut folded.function, memory));
    if !accumulated.is_empty() {
        *body = folded.clone();
        simplify(&mut folded.function);
        let accesses = Accesses::of(&mut folded, terms);
        let mut left = pairs::unproved(&accesses, &accesses.device, terms);
        for memory in accumulated {
            unproved.remove(&memory);
            unproved.extend(left.remove_entry(&memory));
        }
    }
    if is_unordered {
        return Dependences::default();
    }

    let mut found = Dependences::default();
    let checked = irregular(&unproved);
    if !checked.is_empty() {
        let marks = inspector::Marks::of(&unfolded, &checked, info);
        found.inspector = marks.inspector(&unfolded);
        found.last_stores = found.inspector.as_ref().and_then(|_| marks.last_stores(&folded));
        let marks = found.inspector.as_ref().map(|_| &marks);
        found.order.marks = marks.map(inspector::Marks::counts).unwrap_or_default();
        if scans.is_empty() {
            (found.glance, found.order.glance) = glance::of(&unfolded, &checked, marks, info).unzip();
        }
    }
    let (mut exported, mut placed) = (Guard::default(), FxHashMap::default());
    let mut doubt = |terms: &Assumptions, unproved: &Unproved, reason: String, is_inspected: bool| {
        let mut place = |term| terms.place(term, &mut exported, &mut placed);
        let at_most = unproved.needs.iter().map(|&(low, high)| (place(low), place(high))).collect();
        let overlaps = unproved.overlaps.as_ref().and_then(|overlaps| {
            overlaps.iter().map(|overlap| overlap.map(|term| Some((place(term), place(term))))).collect()
        });
        Doubt { reason, at_most, overlaps, is_inspected }
    };
    for (&memory, unproved) in &unproved {
        let name = name(memory, &flat.function, info);
        let reason = match (unproved.is_exact, &found.inspector) {
            (true, _) => format!("with these arguments two iterations reach one element of {name}"),
            _ if found.order.glance == Some(Glance::Ranges) => {
                format!("iterations keep to their own ranges of {name} if those rise")
            }
            (false, Some(_)) => {
                format!("the compiler cannot show that iterations keep to their own elements of {name}")
            }
            (false, None) => format!("iterations may meet in {name}, and their own stores may decide where"),
        };
        found.order.doubts.push(doubt(
            terms,
            unproved,
            reason,
            !unproved.is_exact && (found.inspector.is_some() || found.glance.is_some()),
        ));
    }

    found.order_with_lanes = found.order.clone();
    for lanes in &accesses.lanes {
        for (memory, unproved) in pairs::unproved(&accesses, lanes, terms) {
            let (name, order) = (name(memory, &flat.function, info), &mut found.order_with_lanes);
            if is_output(lanes, memory) || enumerate::are_apart(&flat.function, &accesses, lanes, memory) {
                continue;
            }
            if unproved.is_exact && !unproved.is_constant && matches!(memory, Memory::Area(_)) {
                let reason = format!("with these arguments two lanes reach one element of {name}");
                order.doubts.push(doubt(terms, &unproved, reason, false));
            } else {
                let Iterations { label: Some(label), .. } = lanes else {
                    unreachable!("a lanes loop has a label")
                };
                found.lanes.entry(*label).or_default().insert(memory);
                let note =
                    format!("may meet in {name}, and take turns unless a check shows that they do not");
                order.lanes.extend((!order.lanes.contains(&note)).then_some(note));
            }
        }
    }
    found.order.terms = if found.order.doubts.is_empty() { Vec::new() } else { exported.terms.clone() };
    found.order_with_lanes.terms = exported.terms;
    found
}

fn name(memory: Memory, function: &Function, info: &KernelInfo) -> String {
    match memory {
        Memory::Array(array) => format!("`{}`", function[array].name),
        Memory::Area(Area::Buffer(index)) => format!("`{}`", info.parameters[index as usize].name),
        Memory::Area(_) => "an array from outside the loop".into(),
    }
}
