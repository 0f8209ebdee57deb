//! Task graphs: launches that are recorded once and replayed as one task.

use crate::engine::Engine;
use crate::memory::HOST;
use crate::work::{Step, Work};
use crate::{Device, Error, Launch, print};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Launches that are recorded once, and then replayed in order as one preemptible task on one device.
///
/// The graph keeps its buffers alive but does not borrow them, so the host can write inputs and read outputs between
/// replays. [`update`](Self::update) changes a launch's scalars.
///
/// ```
/// use kernel_runtime::prelude::*;
///
/// #[kernel]
/// fn double(values: &mut [u32]) {
///     #[parallel]
///     for i in 0..values.len() {
///         values[i] *= 2;
///     }
/// }
///
/// # fn main() -> Result<(), kernel_runtime::Error> {
/// let rt = Runtime::new()?;
/// let mut values = rt.buffer(&[1, 2])?;
/// let mut graph = Graph::new();
/// graph.add(double_task(&mut values))?;
/// graph.add(double_task(&mut values))?;
/// for _ in 0..2 {
///     rt.submit(graph.launch())?;
/// }
/// assert_eq!(values.to_vec()?, [16, 32]);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Default)]
pub struct Graph {
    work: Arc<Work>,
    /// The index of each buffer in the work, by its id.
    indices: FxHashMap<u64, usize>,
    engine: Option<Arc<Engine>>,
}

impl Graph {
    /// A graph with no launches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records a launch after the others. The priority and device belong to a whole replay, so a launch that sets
    /// either is refused, as is a restored one.
    pub fn add(&mut self, launch: Launch<'_, ()>) -> Result<(), Error> {
        self.check(&launch)?;
        self.engine = self.engine.take().or(launch.engine);
        Arc::make_mut(&mut self.work).append(&launch.request.work, &mut self.indices);
        Ok(())
    }

    /// The number of launches, which is the index of the next one to be added.
    pub fn len(&self) -> usize {
        self.work.steps.len()
    }

    /// Whether it has no launches.
    pub fn is_empty(&self) -> bool {
        self.work.steps.is_empty()
    }

    /// Gives the launch at `index` the scalars of another, which has the same kernel and buffers, and its [parts](crate::Slice)
    /// of those. Replays that have been submitted keep the earlier values.
    ///
    /// ```
    /// use kernel_runtime::prelude::*;
    ///
    /// #[kernel]
    /// fn store(cache: &mut [u32], position: usize, token: u32) {
    ///     cache[position] = token;
    /// }
    ///
    /// # fn main() -> Result<(), kernel_runtime::Error> {
    /// let rt = Runtime::new()?;
    /// let (mut cache, mut graph) = (rt.zeros(3)?, Graph::new());
    /// graph.add(store_task(&mut cache, 0, 0))?;
    /// for (position, token) in [7, 8, 9].into_iter().enumerate() {
    ///     graph.update(0, store_task(&mut cache, position, token))?;
    ///     rt.submit(graph.launch())?;
    /// }
    /// assert_eq!(cache.to_vec()?, [7, 8, 9]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn update(&mut self, index: usize, launch: Launch<'_, ()>) -> Result<(), Error> {
        self.check(&launch)?;
        let (work, length) = (&*launch.request.work, self.len());
        let refuse =
            |reason| Err(Error::usage(format!("launch {index} of the graph cannot be updated: {reason}")));
        let (old, new) = match (self.work.steps.get(index), &work.steps[..]) {
            (None, _) => return refuse(format!("it has {length} launches")),
            (Some(old), [new]) if std::ptr::eq(old.kernel, new.kernel) => (old, new),
            (Some(old), _) => {
                return refuse(format!("it is of `{}`, not `{}`", old.kernel.info().name, work.name()));
            }
        };
        let id = |work: &Work, buffer: Option<usize>| buffer.map(|buffer| work.buffers[buffer].storage.id);
        let info = new.kernel.info();
        let passed = &info.parameters[..info.parameters.len() - info.scratch.len()];
        let mut buffers = old.buffers.iter().zip(&new.buffers).zip(passed);
        if let Some((_, parameter)) = buffers.find(|((old, new), _)| id(&self.work, **old) != id(work, **new))
        {
            return refuse(format!("`{}` is another buffer than it was", parameter.name));
        }
        let step = Step { buffers: old.buffers.clone(), ..new.clone() };
        let own = Arc::make_mut(&mut self.work);
        // A longer part needs more scratch memory.
        for (kept, given) in step.buffers.iter().zip(&new.buffers).skip(passed.len()) {
            if let Some((kept, given)) = kept.zip(*given)
                && own.buffers[kept].storage.bytes < work.buffers[given].storage.bytes
            {
                self.indices.remove(&own.buffers[kept].storage.id);
                self.indices.insert(work.buffers[given].storage.id, kept);
                own.buffers[kept] = work.buffers[given].clone();
            }
        }
        own.steps[index] = step;
        Ok(())
    }

    fn check(&self, launch: &Launch<'_, ()>) -> Result<(), Error> {
        let request = &launch.request;
        if request.priority != crate::DEFAULT_PRIORITY
            || request.device.is_some()
            || request.restored.is_some()
        {
            return Err(Error::usage(format!(
                "the launch of `{}` has a priority, a device or a snapshot of its own; set them on `graph.launch()`",
                request.work.name()
            )));
        }
        self.engine
            .as_ref()
            .or(launch.engine.as_ref())
            .map_or(Ok(()), |engine| engine.check_buffers(&request.work))
    }

    /// One replay, to submit. If a launch fails, the replay ends there and poisons every buffer that the graph writes.
    pub fn launch(&self) -> Launch<'_, ()> {
        Launch::new(self.work.clone(), self.engine.clone(), |_| ())
    }

    /// What a replay on `device` would allocate, copy and launch, given where the buffers are now, as lines for people
    /// to read. The wording may change.
    pub fn plan(&self, device: &Device) -> Result<String, Error> {
        device.engine.check_buffers(&self.work)?;
        device.open().check(&self.work)?;
        let (work, place) = (&self.work, device.open().place);
        let name = |index: usize| format!("%{index}");
        let mut lines = Vec::new();
        for (index, used) in work.buffers.iter().enumerate() {
            let (storage, name) = (&used.storage, name(index));
            if !storage.is_allocated(place) {
                lines.push(format!("allocate  {name} on {device}, {} bytes", storage.bytes));
            }
            if storage.is_current(place) {
                lines.push(format!("keep      {name} on {device}"));
            } else if storage.is_zeros() {
                lines.push(format!("zero      {name}"));
            } else {
                let source = storage.sources().next().filter(|&source| source != HOST);
                let source = source.map_or("the host", |source| &storage.heap.places[source].name);
                lines.push(format!("copy in   {name} from {source}, {} bytes", storage.bytes));
            }
        }
        lines.extend(
            work.steps.iter().map(|step| format!("launch    {}", print::call(step, |index, _| name(index)))),
        );
        for (index, used) in work.buffers.iter().enumerate().filter(|(_, used)| used.writes && place != HOST)
        {
            lines.push(format!(
                "copy out  {}, {} bytes, if the host reads it",
                name(index),
                used.storage.bytes
            ));
        }
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.work.steps.iter().map(|step| &step.kernel.info().name)).finish()
    }
}
