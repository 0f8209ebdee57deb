//! What a task does: kernels with their arguments, in order.

use crate::Error;
use crate::kernel::Kernel;
use crate::memory::{Scratch, Storage};
use kernel_abi::{ParameterKind, context};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// One kernel and its arguments.
#[derive(Clone)]
pub(crate) struct Step {
    pub kernel: &'static Kernel,
    /// One for each parameter.
    pub arguments: Vec<u64>,
    /// One for each parameter: an index into [`Work::buffers`], or `None` for a scalar or a buffer that is absent.
    pub buffers: Vec<Option<usize>>,
    /// One for each parameter: the byte of its buffer at which the argument starts.
    pub starts: Vec<usize>,
}

impl Step {
    pub(crate) fn context_words(&self) -> usize {
        self.kernel.info().context.bytes as usize / 8
    }

    /// The bytes of its buffer that the argument with this index covers.
    pub(crate) fn bytes(&self, parameter: usize) -> Range<usize> {
        let length = match self.kernel.info().parameters[parameter].kind {
            ParameterKind::Buffer { element_bytes, .. } => {
                self.arguments[parameter] as usize * element_bytes as usize
            }
            ParameterKind::Scalar { .. } => 0,
        };
        self.starts[parameter]..self.starts[parameter] + length
    }

    /// The memory that each absent buffer needs: one element, or all of a log.
    pub(crate) fn absent_bytes(&self) -> impl Iterator<Item = usize> {
        self.kernel.info().parameters.iter().enumerate().filter_map(|(index, parameter)| {
            match parameter.kind {
                ParameterKind::Buffer { element_bytes, .. } if self.buffers[index].is_none() => {
                    Some(self.bytes(index).len().max(element_bytes as usize))
                }
                _ => None,
            }
        })
    }
}

/// A buffer that some step uses.
#[derive(Clone)]
pub(crate) struct BufferUse {
    pub storage: Arc<Storage>,
    pub writes: bool,
    /// If it is a step's scratch memory, which no run expects anything of.
    pub scratch: Option<Arc<Scratch>>,
}

/// The one step of a plain launch, or all those of a graph. Their contexts lie end to end in one block of words.
#[derive(Clone, Default)]
pub(crate) struct Work {
    pub steps: Vec<Step>,
    /// Each buffer once.
    pub buffers: Vec<BufferUse>,
    /// Whether some step takes one buffer twice, as it can through parts.
    pub repeats_a_buffer: bool,
}

impl Work {
    /// Adds a use of one of a plain launch's few buffers, and returns its index.
    pub(crate) fn add_buffer(&mut self, storage: &Arc<Storage>, writes: bool) -> usize {
        debug_assert!(self.steps.is_empty(), "this search is too slow for a graph");
        let known = self.buffers.iter().position(|used| Arc::ptr_eq(&used.storage, storage));
        self.repeats_a_buffer |= known.is_some();
        let index = known.unwrap_or_else(|| {
            self.buffers.push(BufferUse { storage: storage.clone(), writes, scratch: None });
            self.buffers.len() - 1
        });
        self.buffers[index].writes |= writes;
        index
    }

    /// Adds a kernel's scratch memory to a step that has all its other arguments. Buffers that are absent need none.
    pub(crate) fn add_scratch(&mut self, step: &mut Step) {
        for scratch in &step.kernel.info().scratch {
            let length = scratch.length(&step.arguments);
            let served = scratch.sources.iter().find_map(|&(parameter, _)| step.buffers[parameter as usize]);
            let index = served.map(|served| {
                let own = Scratch::new(
                    &self.buffers[served].storage,
                    length as usize,
                    scratch.element_bytes as usize,
                );
                self.buffers.push(BufferUse {
                    storage: own.storage.clone(),
                    writes: true,
                    scratch: Some(Arc::new(own)),
                });
                self.buffers.len() - 1
            });
            step.arguments.push(length);
            step.buffers.push(index);
        }
    }

    /// Adds a copy of `other`'s steps at the end. `known` has the index of each buffer so far, by its id.
    pub(crate) fn append(&mut self, other: &Self, known: &mut FxHashMap<u64, usize>) {
        let add = |used: &BufferUse| {
            let index = *known.entry(used.storage.id).or_insert_with(|| {
                self.buffers.push(used.clone());
                self.buffers.len() - 1
            });
            self.buffers[index].writes |= used.writes;
            index
        };
        let indices: Vec<usize> = other.buffers.iter().map(add).collect();
        self.repeats_a_buffer |= other.repeats_a_buffer;
        for step in &other.steps {
            let buffers = step.buffers.iter().map(|buffer| buffer.map(|index| indices[index])).collect();
            self.steps.push(Step { buffers, ..step.clone() });
        }
    }

    /// What messages and traces call it.
    pub(crate) fn name(&self) -> &'static str {
        match self.steps[..] {
            [Step { kernel, .. }] => &kernel.info().name,
            _ => "graph",
        }
    }

    /// The contexts at the start.
    pub(crate) fn new_contexts(&self) -> Vec<u64> {
        vec![0; self.steps.iter().map(Step::context_words).sum()]
    }

    /// Poisons every buffer that it writes, as touched if one of the first `begun` steps may write it.
    pub(crate) fn poison_outputs(&self, error: &Error, begun: usize) {
        for (index, step) in self.steps.iter().enumerate() {
            for (parameter, buffer) in step.kernel.info().parameters.iter().zip(&step.buffers) {
                if let (ParameterKind::Buffer { mutable: true, .. }, Some(buffer)) = (parameter.kind, buffer)
                    && self.buffers[*buffer].scratch.is_none()
                {
                    self.buffers[*buffer].storage.add_poison(error, index < begun);
                }
            }
        }
    }

    /// The bits of what a finished plain launch returned.
    pub(crate) fn results(&self, contexts: &[u64]) -> Vec<u64> {
        let [step] = &self.steps[..] else { return Vec::new() };
        let (layout, bytes) = (&step.kernel.info().context, crate::element::bytes_of(contexts));
        let slots = layout.results.iter().map(|&slot| &layout.slots[slot as usize]);
        slots.map(|slot| context::read_scalar(bytes, slot.offset, slot.ty)).collect()
    }

    /// Fails if a buffer borrows memory elsewhere than in `place`, or if a step writes memory that it also takes as
    /// another argument.
    pub(crate) fn check_memory(&self, place: usize, device: &str) -> Result<(), Error> {
        let mut may_overlap = self.repeats_a_buffer;
        for (index, BufferUse { storage, .. }) in self.buffers.iter().enumerate() {
            let Some((home, _)) = storage.borrowed() else { continue };
            if home != place {
                let (name, owner) = (self.buffer_name(index), &storage.heap.places[home].name);
                return Err(Error::usage(format!(
                    "buffer `{name}` borrows memory of {owner}, so its tasks cannot run on {device}"
                )));
            }
            may_overlap = true;
        }
        self.steps.iter().filter(|_| may_overlap).try_for_each(|step| self.check_overlaps(step))
    }

    fn check_overlaps(&self, step: &Step) -> Result<(), Error> {
        // Borrowed memory is told apart by its addresses, and any other by its buffer.
        let memories = || {
            step.buffers.iter().enumerate().filter_map(|(parameter, &buffer)| {
                let (bytes, borrowed) = (step.bytes(parameter), self.buffers[buffer?].storage.borrowed());
                let (owner, base) = borrowed.map_or((buffer, 0), |(_, addresses)| (None, addresses.start));
                Some((parameter, owner, base + bytes.start as u64..base + bytes.end as u64))
            })
        };
        let parameters = &step.kernel.info().parameters;
        for (output, owner, written) in memories() {
            let meets = |(other, own, used): &(usize, _, Range<u64>)| {
                *other != output && *own == owner && used.start.max(written.start) < used.end.min(written.end)
            };
            if let ParameterKind::Buffer { mutable: true, .. } = parameters[output].kind
                && let Some((other, ..)) = memories().find(meets)
            {
                let (output, other) = (&parameters[output].name, &parameters[other].name);
                return Err(Error::usage(format!("output `{output}` overlaps `{other}` in memory")));
            }
        }
        Ok(())
    }

    /// The name of the first parameter that a buffer is passed as.
    pub(crate) fn buffer_name(&self, index: usize) -> &'static str {
        let name_in = |step: &Step| {
            let parameter = step.buffers.iter().position(|&buffer| buffer == Some(index))?;
            Some(&*step.kernel.info().parameters[parameter].name)
        };
        self.steps.iter().find_map(name_in).expect("each buffer is some step's argument")
    }
}
