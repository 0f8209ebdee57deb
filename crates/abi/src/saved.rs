//! Checking a saved context and arguments against a kernel's layout, and writing them the same way from any device.

use crate::context::{self, START, Slot, stored_element, stored_scalar};
use crate::{ContextLayout, KernelInfo, LaunchValues, ScalarType};

/// A scalar's bits as a snapshot holds them: an integer is extended to 64 bits by its sign.
pub fn widen(ty: ScalarType, bits: u64) -> u64 {
    ty.number(bits) as u64
}

/// The bits of a saved value of type `ty`, which was stored as `stored`, if it is one on this host.
pub fn narrow(name: &str, ty: ScalarType, stored: ScalarType, bits: u64) -> Result<u64, String> {
    let (number, (least, greatest)) = (stored.number(bits), ty.limits());
    if (least..=greatest).contains(&number) {
        return Ok(bits & ty.mask());
    }
    let width = if ty.is_pointer_sized() { format!("this host's {}-bit", ty.bits()) } else { "a".into() };
    Err(format!("`{name}` is {number}, which does not fit {width} {}", ty.name()))
}

/// The type that a slot's values are stored as, and their offsets.
fn values(slot: &Slot) -> (ScalarType, impl Iterator<Item = std::ops::Range<usize>>) {
    let stored = if slot.length.is_some() { stored_element(slot.ty) } else { stored_scalar(slot.ty) };
    let (start, size) = (slot.offset as usize, stored.bytes() as usize);
    let range = move |index| start + index * size..start + (index + 1) * size;
    (stored, (0..slot.length.unwrap_or(1) as usize).map(range))
}

/// A context with only its position and its live slots; all else is zero. `convert` gives the bits of each value from
/// its slot, its stored type and its stored bits.
fn rebuild(
    layout: &ContextLayout,
    saved: &[u8],
    convert: impl Fn(&Slot, ScalarType, u64) -> Result<u64, String>,
) -> Result<Vec<u8>, String> {
    let position = context::position(saved);
    let live = match position.checked_sub(1).map(|point| layout.stop_points().get(point as usize)) {
        None => &[][..],
        Some(Some(point)) => &point.live,
        Some(None) => return Err(format!("its position, {position}, is not a place where the kernel stops")),
    };
    let mut rebuilt = vec![0; layout.bytes as usize];
    context::write_scalar(&mut rebuilt, 0, ScalarType::U32, position.into());
    for slot in live.iter().map(|&slot| &layout.slots[slot as usize]) {
        let (stored, ranges) = values(slot);
        for range in ranges {
            let (mut bytes, size) = ([0; 8], range.len());
            bytes[..size].copy_from_slice(&saved[range.clone()]);
            let bits = convert(slot, stored, u64::from_le_bytes(bytes))?;
            rebuilt[range].copy_from_slice(&widen(slot.ty, bits).to_le_bytes()[..size]);
        }
    }
    Ok(rebuilt)
}

/// A stopped task's context as a snapshot holds it, without what devices leave in dead slots.
pub fn for_saving(layout: &ContextLayout, stopped: &[u8]) -> Result<Vec<u8>, String> {
    let mut saved = rebuild(layout, stopped, |slot, _, bits| Ok(bits & slot.ty.mask()))?;
    saved.truncate(layout.saved_bytes() as usize);
    Ok(saved)
}

/// A saved context to run from, if it is safe to with these arguments, each of which fits its type.
pub fn for_running(kernel: &KernelInfo, arguments: &[u64], saved: &[u8]) -> Result<Vec<u8>, String> {
    if let Some(buffer) = kernel.invariants.misshapen_view(arguments) {
        let name = &kernel.parameters[buffer as usize].name;
        return Err(format!("the rows and columns of its `{name}` do not match that buffer's length"));
    }
    let context = well_formed(&kernel.context, saved)?;
    if !kernel.invariants.hold(LaunchValues { arguments, context: &context }) {
        return Err(format!(
            "its variables and arguments are in a state that no run of `{}` reaches",
            kernel.name
        ));
    }
    Ok(context)
}

/// A stopped task's [half-done iterations](crate::halves) as a snapshot holds them.
pub fn halves_for_saving(layout: &ContextLayout, stopped: &[u8], records: &[u8]) -> Vec<u8> {
    let Some(index) = layout.loop_at(context::position(stopped)) else { return Vec::new() };
    let blank = vec![0; stopped.len()];
    let clean = |record| for_saving(layout, &with_record(layout, index, &blank, record));
    records.chunks(stopped.len()).flat_map(|record| clean(record).expect("a record has a position")).collect()
}

/// Whether saved records are safe to run beside this context, which is. `can_finish` says whether a loop has a form for that.
pub fn check_halves(
    kernel: &KernelInfo,
    LaunchValues { arguments, context }: LaunchValues<'_>,
    records: &[u8],
    can_finish: impl Fn(usize) -> bool,
) -> Result<(), String> {
    let layout = &kernel.context;
    let index = layout.loop_at(context::position(context)).filter(|&index| can_finish(index));
    let index = index.ok_or("it has half-done iterations, where the kernel can have none")?;
    let (parallel, mut next) = (&layout.loops[index], 0);
    for record in records.chunks(context.len()) {
        let counters =
            parallel.axes.iter().map(|axis| context::read_scalar(record, axis.counter, ScalarType::U64));
        let is_placed = counters.zip(parallel.counts(context)).all(|(counter, count)| counter < count)
            && (next..parallel.finished(context)).contains(&parallel.iteration(context, record));
        if !is_placed || !layout.is_within(index, context::position(record)) {
            return Err("one of its half-done iterations is out of place".into());
        }
        for_running(kernel, arguments, &with_record(layout, index, context, record))?;
        next = parallel.iteration(context, record) + 1;
    }
    Ok(())
}

/// The context in which only a record's iteration of the loop with this index is under way.
fn with_record(layout: &ContextLayout, index: usize, context: &[u8], record: &[u8]) -> Vec<u8> {
    let mut whole = context.to_vec();
    let slots = layout.own_slots(index, context::position(record)).map(|slot| &layout.slots[slot as usize]);
    for range in slots.flat_map(|slot| values(slot).1).chain(std::iter::once(0..4)) {
        whole[range.clone()].copy_from_slice(&record[range]);
    }
    whole
}

/// A saved context without its dead slots, if its position is a stop point and its values fit this host's types.
fn well_formed(layout: &ContextLayout, saved: &[u8]) -> Result<Vec<u8>, String> {
    let rebuilt = rebuild(layout, saved, |slot, stored, bits| narrow(&slot.name, slot.ty, stored, bits))?;
    let position = context::position(&rebuilt);
    if position == START {
        return Ok(rebuilt);
    }
    let read = |offset| context::read_scalar(&rebuilt, offset, ScalarType::U64);
    let live = &layout.points[position as usize - 1].live;
    let is_live = |offset| live.iter().any(|&slot| layout.slots[slot as usize].offset == offset);
    let mut axes = layout.loops.iter().flat_map(|parallel| &parallel.axes);
    let overruns = axes.any(|axis| is_live(axis.count) && read(axis.counter) > read(axis.count));
    let misplaced = layout.loop_at(position).is_some_and(|index| {
        let parallel = &layout.loops[index];
        let (finished, mut expected) = (parallel.finished(&rebuilt), rebuilt.clone());
        parallel.set_finished(&mut expected, finished);
        finished > parallel.total(&rebuilt) || expected != rebuilt
    });
    if overruns || misplaced {
        return Err("a parallel loop's counter is past its end".into());
    }
    Ok(rebuilt)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PointerWidth::{self, Bits32, Bits64};
    use crate::context::{AxisLayout, LoopLayout, Point};

    /// At the head of a 2-D loop, with a live `isize`, two live `bool`s and a dead word.
    fn check(width: PointerWidth, words: [u64; 8]) -> Result<Vec<u64>, String> {
        let slot = |name: &str, offset, ty, length| Slot { name: name.into(), offset, ty, length };
        let counter = |name, offset| slot(name, offset, ScalarType::Usize(width), None);
        let layout = ContextLayout {
            bytes: 64,
            slots: vec![
                counter("row", 8),
                counter("rows", 16),
                counter("column", 24),
                counter("columns", 32),
                slot("shift", 40, ScalarType::Isize(width), None),
                slot("seen", 48, ScalarType::Bool, Some(2)),
                slot("dead", 56, ScalarType::U64, None),
            ],
            results: Vec::new(),
            points: vec![Point { live: (0..6).collect(), parallel_loop: Some(0) }],
            hidden: Default::default(),
            loops: vec![LoopLayout {
                line: 1,
                axes: vec![AxisLayout { counter: 8, count: 16 }, AxisLayout { counter: 24, count: 32 }],
                reductions: Vec::new(),
            }],
        };
        let bytes = well_formed(&layout, words.map(u64::to_le_bytes).as_flattened())?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
    }

    #[test]
    fn live_values_stay_and_dead_ones_are_zeroed() {
        let minus_five = -5i64 as u64;
        for width in [Bits32, Bits64] {
            let restored = check(width, [1 | 9 << 32, 2, 3, 4, 5, minus_five, 1 << 32, 77]);
            assert_eq!(restored.unwrap(), [1, 2, 3, 4, 5, minus_five, 1 << 32, 0]);
        }
        assert!(check(Bits64, [1, 3, 3, 0, 5, 0, 0, 0]).is_ok(), "a finished loop");
        assert!(check(Bits64, [1, 0, 3, 0, 0, 0, 0, 0]).is_ok(), "an empty loop");
    }

    #[test]
    fn impossible_values_are_refused() {
        let large = [1, 0, 1 << 32, 0, 5, 0, 0, 0];
        assert!(check(Bits64, large).is_ok());
        for (width, words, reason) in [
            (Bits32, large, "`rows` is 4294967296, which does not fit this host's 32-bit usize"),
            (Bits32, [1, 0, 3, 0, 5, 1 << 31, 0, 0], "`shift` is 2147483648"),
            (Bits64, [1, 0, 3, 0, 5, 0, 2, 0], "`seen` is 2, which does not fit a bool"),
            (Bits64, [2, 0, 3, 0, 5, 0, 0, 0], "its position, 2,"),
            (Bits64, [u32::MAX.into(), 0, 3, 0, 5, 0, 0, 0], "its position"),
            (Bits64, [1, 4, 3, 0, 5, 0, 0, 0], "past its end"),
            (Bits64, [1, 3, 3, 1, 5, 0, 0, 0], "past its end"),
            (Bits64, [1, 0, 3, 5, 5, 0, 0, 0], "past its end"),
        ] {
            let error = check(width, words).unwrap_err();
            assert!(error.contains(reason), "{words:?} gave: {error}");
        }
    }
}
