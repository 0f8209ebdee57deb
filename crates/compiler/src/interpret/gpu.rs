//! The host's side of [`kernel_abi::gpu`], one dispatch at a time.

use super::device::Device;
use super::task::{JUNK, Task, Trap};
use super::workgroup;
use crate::ir::{Area, GpuModule, ScalarType};
use kernel_abi::gpu::pause::{self, Roster};
use kernel_abi::gpu::{Dispatch, Input, Role, control, fault_record, report, setting};
use kernel_abi::halves::{self, Ending};
use kernel_abi::order::{Verdict, Windows, mark};
use kernel_abi::{ContextLayout, LaunchValues, ParameterKind, context};

/// So one draws claims while another has only its first.
const GROUPS: u32 = 2;
/// So some iterations find no room to stop in.
const MOST_RECORDS: u64 = 6;

/// Runs a GPU's entry points, before or after any pass of [`crate::legalize`], from the task's context until the code
/// stops or is done. The `flags` are the settings that are 1. Each read of the stop flag is a poll.
pub fn gpu(module: &GpuModule, layout: &ContextLayout, flags: &[u32], task: &mut Task) -> Result<(), Trap> {
    let mut settings: Vec<_> = flags.iter().map(|&id| (id, 1)).collect();
    let lengths: Vec<_> = task.buffers.iter().map(Vec::len).collect();
    for (index, parameter) in module.parameters.iter().enumerate() {
        match parameter.kind {
            ParameterKind::Scalar { ty, .. } => {
                let bits = task.arguments[index] & ty.mask();
                settings.extend(
                    setting::argument(index as u32).into_iter().zip([bits as u32, (bits >> 32) as u32]),
                );
            }
            ParameterKind::Buffer { element_bytes, .. } => {
                task.buffers[index]
                    .resize(lengths[index].max(element_bytes as usize).next_multiple_of(4), JUNK as u8);
            }
        }
    }
    let outcome = walk(module, layout, &mut Device::new(module, &settings), task);
    task.buffers.iter_mut().zip(lengths).for_each(|(buffer, length)| buffer.truncate(length));
    outcome
}

fn walk(
    module: &GpuModule,
    layout: &ContextLayout,
    device: &mut Device<'_>,
    task: &mut Task,
) -> Result<(), Trap> {
    *device.area(Area::Tables) = module.program.tables.clone();
    let (mut windows, mut epoch) = (Windows::default(), 0_u32);
    loop {
        task.spoil_dead_slots(layout);
        let values = LaunchValues { arguments: &task.arguments, context: &task.context };
        let index = layout.loop_at(context::position(&task.context));
        let plan = index.and_then(|index| {
            let (forms, slots) = (&module.program.loops[index], &layout.loops[index]);
            match task.halves.count(&task.context) {
                0 => Some((slots, forms.next(slots, values, u32::MAX, &mut windows)?)),
                records => Some((slots, forms.finish(records, u32::MAX))),
            }
        });
        let Some((slots, plan)) = plan else {
            dispatch(module, None, [0; 2], device, task)?;
            if layout.loop_at(context::position(&task.context)).is_none() {
                return Ok(());
            }
            continue;
        };
        if plan.clear_marks > 0 {
            (*device.area(Area::Marks), epoch) =
                (vec![0; 4 * plan.clear_marks as usize], 0u32.wrapping_sub(mark::EPOCH));
        }
        if let (Role::Sums | Role::Inspection | Role::Glance, Some(index)) = (plan.role, index) {
            let order = &module.program.loops[index].checks.order;
            let bytes = 4 * order.marks(&task.arguments) as usize;
            epoch = epoch.wrapping_add(if plan.role == Role::Glance { 0 } else { mark::EPOCH });
            if plan.role != Role::Glance && (epoch == 0 || device.area(Area::Marks).len() != bytes) {
                (*device.area(Area::Marks), epoch) = (vec![0; bytes], mark::EPOCH);
            }
            let report = dispatch(module, Some(&plan), [1 + order.scans.len() as u32, epoch], device, task)?;
            let claims = report[report::LIMIT as usize].checked_sub(1).unwrap_or(plan.claims);
            let partial = |claim: usize, place: usize| {
                let offset = 8 * (place as u32 * plan.claims + claim as u32);
                context::read_scalar(&device.area(Area::Partials), offset, ScalarType::U64)
            };
            let worst =
                (0..claims as usize).map(|claim| partial(claim, 0)).max().expect("a claim always finishes");
            let window = plan.iterations.start..plan.finished_after(claims);
            if plan.role != Role::Sums {
                let judge = if plan.role == Role::Glance { Windows::glanced } else { Windows::inspected };
                judge(&mut windows, window, Verdict::from_bits(worst));
                continue;
            }
            let carries =
                order.carries(slots, &task.context, claims as usize, |block, scan| partial(block, 1 + scan));
            *device.area(Area::Carries) = carries.into_iter().flat_map(u64::to_le_bytes).collect();
            windows.summed(window, Verdict::from_bits(worst));
            continue;
        }
        let (given, (head, capacity)) =
            (task.halves.count(&task.context), task.halves.area(&task.context, MOST_RECORDS));
        *device.area(Area::Halves) =
            [head, vec![JUNK as u8; MOST_RECORDS as usize * task.context.len()]].concat();
        device.halting = if task.halves.fault.is_none() { capacity } else { 0 };
        let ended = dispatch(module, Some(&plan), [slots.reductions.len() as u32, epoch], device, task);
        let area = device.area(Area::Halves).clone();
        let count = context::read_scalar(&area, 0, ScalarType::U32) as u32;
        let added = &area[halves::added(count, given, capacity, task.context.len())];
        let report = match ended {
            Err(Trap::Fault(fault)) => {
                let records = words(device, Area::Faults);
                let (_, record) = fault_record::earliest(&records).expect("a fault has a record");
                let forms = &module.program.loops[index.expect("the plan is a loop's")];
                let ending =
                    Ending::Failed(fault, forms.iteration(&plan, record[fault_record::ITERATION as usize]));
                task.halves.absorb(slots, &task.context, added, ending).map_err(Trap::Fault)?;
                continue;
            }
            ended => ended?,
        };
        let claims = report[report::LIMIT as usize].checked_sub(1).unwrap_or(plan.claims);
        task.halves
            .absorb(slots, &task.context, added, Ending::Before(plan.finished_after(claims)))
            .map_err(Trap::Fault)?;
        for (reduction, place) in slots.reductions.iter().zip(0..) {
            let partial = |claim| {
                context::read_scalar(
                    &device.area(Area::Partials),
                    8 * (place * plan.claims + claim),
                    ScalarType::U64,
                )
            };
            reduction.fold(&mut task.context, (0..claims).map(partial));
        }
        if plan.role != Role::Finishing {
            slots.set_finished(&mut task.context, plan.finished_after(claims));
        }
        if report[report::HALTED as usize] != 0 && !layout.is_hidden(context::position(&task.context)) {
            return Ok(());
        }
    }
}

fn words(device: &Device<'_>, area: Area) -> Vec<u32> {
    device.area(area).as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Runs part of a loop, or else the sequential code, and gives the report.
fn dispatch(
    module: &GpuModule,
    plan: Option<&Dispatch>,
    [reductions, epoch]: [u32; 2],
    device: &mut Device<'_>,
    task: &mut Task,
) -> Result<Vec<u32>, Trap> {
    let (index, claims) = plan.map_or((0, 1), |plan| (plan.entry as usize, plan.claims));
    let is_alone = plan.is_some_and(|plan| plan.role == Role::InOrder);
    let (entry, groups) = (&module.program.entries[index], if is_alone { 1 } else { claims.min(GROUPS) });
    let invocations = groups * entry.group_size;
    let areas = [
        (Area::Pauses, pause::bytes(groups, entry.pause_words) as u32, JUNK as u8),
        (Area::Faults, 4 * fault_record::WORDS * invocations, 0),
        (Area::Partials, 8 * reductions * claims, JUNK as u8),
        (Area::Scratch, entry.scratch_bytes * invocations, JUNK as u8),
    ];
    areas.into_iter().for_each(|(area, bytes, byte)| *device.area(area) = vec![byte; bytes as usize]);
    let values = LaunchValues { arguments: &task.arguments, context: &task.context };
    let value = |input| match (input, plan) {
        (Input::Value(source, ty), _) => values.get(source, ty),
        // Every other buffer is aligned for no wide load.
        (Input::Address(Area::Buffer(index)), _) => 8 * u64::from(index),
        (Input::Serial, _) => 1,
        (Input::Resumed | Input::Address(_), _) => 0,
        (Input::Groups, _) => groups.into(),
        (Input::Claims, _) => claims.into(),
        (Input::Epoch, _) => epoch.into(),
        (Input::Fuel, _) => u32::MAX.into(),
        (Input::Origin, Some(plan)) => plan.origin,
        (Input::End, Some(plan)) => plan.iterations.end,
        _ => JUNK,
    };
    device.inputs = entry
        .inputs
        .iter()
        .map(|field| (field.input, value(field.input) & u64::MAX >> (64 - 8 * field.bytes)))
        .collect();

    let (mut roster, mut fault_records, mut is_settling) = (None::<Roster>, 0, false);
    loop {
        *device.area(Area::Control) = vec![0; 4 * control::WORDS as usize];
        *device.area(Area::Report) = vec![0; 4 * report::WORDS as usize];
        device.resumes = roster.is_some();
        for group in (0..groups).rev() {
            device.start_group(group);
            workgroup::run(&module.functions[index], entry.group_size, device, task)?;
        }
        let mut report = words(device, Area::Report);
        fault_records = fault_records.max(report[report::FAULT_RECORDS as usize]);
        let records = &words(device, Area::Faults)[..(fault_records * fault_record::WORDS) as usize];
        if report[report::IS_PAUSED as usize] == 0 {
            if let (Some(roster), 0) = (roster, report[report::LIMIT as usize]) {
                report[report::LIMIT as usize] = roster.claims + 1;
                report[report::HALTED as usize] |= u32::from(is_settling);
            }
            return fault_record::first(records).map_or(Ok(report), |fault| Err(Trap::Fault(fault)));
        }
        let lines = &words(device, Area::Pauses)[..pause::roster_words(groups) as usize];
        let roster = roster.insert(Roster::read(lines, (!device.resumes).then_some(claims)));
        let failing =
            fault_record::earliest(records).map(|(_, record)| record[fault_record::ITERATION as usize]);
        (task.pauses, task.polls_before_stop) = (task.pauses + 1, task.polls_after_pause.unwrap_or(u64::MAX));
        is_settling = task.polls_after_pause.is_none();
        if is_settling || failing.is_some() {
            roster.settle(plan.map_or(1, Dispatch::band_claims));
        }
        if is_settling {
            device.inputs.entry(Input::Fuel).and_modify(|fuel| *fuel = 0);
        }
        let lines = roster
            .write(failing, pause::FIRST_POLLS, if is_settling { device.halting } else { 0 })
            .into_iter()
            .flat_map(u32::to_le_bytes);
        device.area(Area::Pauses).iter_mut().zip(lines).for_each(|(byte, new)| *byte = new);
    }
}
