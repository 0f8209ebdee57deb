//! Makes each section one graph. Both sides of a branch are computed, and only their effects depend on its condition.

mod expression;
mod memory;

use crate::Unit;
use crate::flow::{End, Flow, Step};
use crate::graph::Signal;
use crate::logic::{Bits, Builder};
use crate::partition::Partition;
use crate::section::{Design, Exit, Section};
use kernel_abi::KernelInfo;
use kernel_abi::fpga::{Shell, Signature};
use kernel_compiler::ir::VariableId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A variable that is still growing after this many rounds, as a sum does, gets all the bits of its type.
const PATIENT_ROUNDS: usize = 2;

/// What all sections share.
struct Kernel<'a> {
    flow: &'a Flow,
    partition: &'a Partition,
    info: &'a KernelInfo,
    /// For each parameter, the offsets of its ports' registers.
    ports: Vec<Vec<u32>>,
    /// The bits of each variable that may be set.
    widths: Vec<u32>,
}

/// Each variable starts with one bit, and the sections are made again until none is given a value that is wider.
pub(crate) fn design(
    flow: &Flow,
    partition: &Partition,
    info: &KernelInfo,
    shell: &Shell,
) -> Result<Design, String> {
    let offsets = |ports: Vec<_>| ports.into_iter().map(|port| shell.signature().offset(port)).collect();
    let ports = Signature::assign(&info.parameters).into_iter().map(offsets).collect();
    let mut kernel = Kernel { flow, partition, info, ports, widths: vec![1; flow.function.variables.len()] };
    for round in 0.. {
        let (mut sections, mut has_grown) = (Vec::new(), false);
        for index in 0..partition.sections.len() {
            let mut too_narrow = Vec::new();
            sections.push(section(&kernel, index, &mut too_narrow)?);
            for (variable, needed) in too_narrow {
                let width = &mut kernel.widths[variable.0 as usize];
                *width = if round < PATIENT_ROUNDS {
                    needed.max(*width)
                } else {
                    flow.function[variable].ty.bits()
                };
                has_grown = true;
            }
        }
        if !has_grown {
            let names = flow.function.variables.iter().map(|variable| variable.name.clone());
            let sections = sections.iter().map(|section| section.rebuilt(|_| None)).collect();
            return Ok(Design { sections, variables: names.zip(kernel.widths).collect() });
        }
    }
    unreachable!("no variable outgrows its type")
}

/// One way to a block.
#[derive(Clone)]
struct Path<'a> {
    /// Whether the branches lead here, leaving aside those that leave the section. A selection needs no more, and so
    /// a value that goes round a loop waits for no check.
    chosen: Bits<'a>,
    /// The variables that have been set in the section.
    values: FxHashMap<VariableId, Bits<'a>>,
}

struct Lowering<'a> {
    kernel: &'a Kernel<'a>,
    builder: &'a Builder,
    path: Path<'a>,
    /// Whether no branch or check so far has left the section.
    stays: Bits<'a>,
    /// For each block outside, or none for the end of the run: the ways there in order, and whether each is taken.
    leaving: BTreeMap<Option<usize>, Vec<(Path<'a>, Bits<'a>)>>,
}

/// Adds to `too_narrow` each variable that it gives a value of more bits than that has, and how many.
fn section(
    kernel: &Kernel<'_>,
    index: usize,
    too_narrow: &mut Vec<(VariableId, u32)>,
) -> Result<Section, String> {
    let (builder, blocks) = (&Builder::default(), &kernel.partition.sections[index]);
    let start = Path { chosen: builder.bit(true), values: FxHashMap::default() };
    let mut arriving = BTreeMap::from([(blocks[0], vec![start.clone()])]);
    let mut lowering =
        Lowering { kernel, builder, path: start, stays: builder.bit(true), leaving: BTreeMap::new() };
    let is_inside = |target: usize| target != blocks[0] && kernel.partition.section_of[target] == Some(index);
    for &number in blocks {
        let block = &kernel.flow.blocks[number];
        lowering.path = lowering.merge(arriving.remove(&number).expect("its sources come first"));
        block.steps.iter().try_for_each(|step| lowering.step(step))?;
        let conditions = match &block.end {
            End::Branch(condition, _) => lowering.value(condition).map(|taken| vec![taken, !taken])?,
            _ => vec![builder.bit(true)],
        };
        let targets = block.end.targets();
        let both_stay = targets.iter().all(|&target| is_inside(target));
        if targets.is_empty() {
            lowering.leave(None, lowering.path.clone());
        }
        for (&target, condition) in targets.iter().zip(conditions) {
            let chosen = lowering.path.chosen;
            let live = &kernel.partition.live[target];
            let values = live.iter().filter_map(|id| Some((*id, *lowering.path.values.get(id)?))).collect();
            if is_inside(target) {
                let chosen = if both_stay { chosen & condition } else { chosen };
                arriving.entry(target).or_default().push(Path { chosen, values });
            } else {
                lowering.leave(Some(target), Path { chosen: chosen & condition, values });
                if targets.iter().any(|&other| is_inside(other)) {
                    lowering.stays = lowering.stays & !(chosen & condition);
                }
            }
        }
    }
    let leaving = std::mem::take(&mut lowering.leaving);
    let exits =
        leaving.into_iter().filter_map(|(target, ways)| lowering.exit(target, ways, too_narrow)).collect();
    Ok(Section { name: kernel.flow.blocks[blocks[0]].name.clone(), exits, graph: builder.finish() })
}

impl<'a> Lowering<'a> {
    fn register(&self, variable: VariableId) -> Bits<'a> {
        let register =
            self.builder.signal(self.kernel.widths[variable.0 as usize], Signal::Register(variable.0));
        register.resize(self.kernel.flow.function[variable].ty.bits())
    }

    fn read_on(&self, path: &Path<'a>, variable: VariableId) -> Bits<'a> {
        path.values.get(&variable).copied().unwrap_or_else(|| self.register(variable))
    }

    fn read(&self, variable: VariableId) -> Bits<'a> {
        self.read_on(&self.path, variable)
    }

    /// Whether the run is really here.
    fn is_reached(&self) -> Bits<'a> {
        self.path.chosen & self.stays
    }

    /// Takes each value from the first of the paths that is chosen.
    fn merge(&self, paths: Vec<Path<'a>>) -> Path<'a> {
        let merged = Builder::tree(paths, |first, second| {
            let mut variables: Vec<_> = first.values.keys().chain(second.values.keys()).copied().collect();
            variables.sort_unstable();
            let choose = |id| (id, first.chosen.select(self.read_on(&first, id), self.read_on(&second, id)));
            Path { chosen: first.chosen | second.chosen, values: variables.into_iter().map(choose).collect() }
        });
        merged.expect("something leads here")
    }

    fn leave(&mut self, target: Option<usize>, path: Path<'a>) {
        let taken = path.chosen & self.stays;
        if !taken.is(0) {
            self.leaving.entry(target).or_default().push((path, taken));
        }
    }

    fn exit(
        &self,
        target: Option<usize>,
        ways: Vec<(Path<'a>, Bits<'a>)>,
        too_narrow: &mut Vec<(VariableId, u32)>,
    ) -> Option<Exit> {
        let partition = self.kernel.partition;
        let (paths, taken): (Vec<_>, Vec<_>) = ways.into_iter().unzip();
        let (path, condition) = (self.merge(paths), self.builder.any(taken));
        let mut variables = Vec::new();
        for &variable in target.map_or(&partition.outputs, |block| &partition.live[block]) {
            let (value, width) = (self.read_on(&path, variable), self.kernel.widths[variable.0 as usize]);
            too_narrow.extend((value.significant() > width).then(|| (variable, value.significant())));
            variables.push((variable.0, value.resize(width).value));
        }
        let target = target.map(|block| partition.section_of[block].expect("it is reached"));
        (!condition.is(0)).then_some(Exit { target, condition: condition.value, variables })
    }

    fn step(&mut self, step: &Step) -> Result<(), String> {
        let flow = self.kernel.flow;
        let (variable, value) = match step {
            Step::Assign(variable, value) => (variable, self.value(value)?),
            Step::Store(place, value) => return self.store(place, self.value(value)?),
            Step::Set(array, index, value) => {
                let operands = [self.value(index)?, self.value(value)?];
                self.builder.access(Unit::Write(*array), 1, self.is_reached(), &operands);
                return Ok(());
            }
            Step::Check(condition, values) => {
                let fails = self.path.chosen & !self.value(condition)?;
                let values =
                    flow.fault.iter().zip(values).map(|(&part, value)| Ok((part, self.value(value)?)));
                let values = values.collect::<Result<_, String>>()?;
                self.leave(Some(flow.fault_block), Path { chosen: fails, values });
                self.stays = self.stays & !fails;
                return Ok(());
            }
            Step::Poll(stop, progress) => {
                if let Some([finished, total]) = progress.as_deref() {
                    let operands = [self.value(finished)?, self.value(total)?];
                    self.builder.access(Unit::Progress, 1, self.is_reached(), &operands);
                }
                (stop, self.builder.signal(1, Signal::Stop))
            }
            Step::Count(counter, end) => {
                let (count, last) = (self.read(*counter), self.value(end)?);
                let narrow = last.significant().max(crate::dependence::BITS);
                let narrow = if end.ty.is_signed() { count.width() } else { narrow.min(count.width()) };
                let low = count.resize(narrow);
                (counter, (low + low.like(1)).resize(count.width()))
            }
            Step::ReadHeader(variable, word) => {
                (variable, self.header(*word, None).resize(flow.function[*variable].ty.bits()))
            }
            Step::WriteHeader(word, value) => {
                self.header(*word, Some(self.value(value)?));
                return Ok(());
            }
            Step::Fence => {
                self.builder.access(Unit::Fence, 1, self.is_reached(), &[]);
                return Ok(());
            }
        };
        self.path.values.insert(*variable, value);
        Ok(())
    }
}
