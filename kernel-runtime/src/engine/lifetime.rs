//! Starting the engine, retiring lost devices, and closing.

use super::Engine;
use super::core::Core;
use super::open_device::OpenDevice;
use super::orders::{Order, Slot};
use crate::device::backend::{Backend, Description, RunControl};
use crate::memory::{HOST, Heap, Residence};
use crate::trace::Trace;
use crate::{Error, exit};
use kernel_scheduler::{DeviceSpec, Event, Policy, Scheduler};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

/// The engine's threads. Dropping this cancels every task, joins them and closes the devices.
pub(crate) struct Threads {
    pub engine: Arc<Engine>,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub(crate) fn start(
        backends: Vec<Box<dyn Backend>>,
        policy: Policy,
        trace: Option<&Path>,
    ) -> Result<Self, Error> {
        let backends: Vec<Arc<dyn Backend>> = backends.into_iter().map(Arc::from).collect();
        let engine = Arc::new(Engine::new(&backends, policy, trace)?);
        exit::watch(Arc::<Engine>::downgrade(&engine));
        exit::go_first();
        let mut threads = Self { engine: engine.clone(), handles: Vec::new() };
        for (device, backend) in engine.devices.iter().zip(&backends) {
            for slot in 0..device.all_slots().len() {
                let (backend, index) = (exit::DriverOwned::from(backend.clone()), device.first_slot + slot);
                threads.spawn(format!("{} slot {slot}", device.name), move |engine| {
                    engine.serve(index);
                    drop(backend);
                })?;
            }
        }
        threads.spawn("kernel timer".into(), Engine::keep_time)?;
        Ok(threads)
    }

    fn spawn(&mut self, name: String, body: impl FnOnce(&Engine) + Send + 'static) -> Result<(), Error> {
        let engine = self.engine.clone();
        // Sequential kernel code runs here, with its local arrays, so it gets a main thread's stack.
        let builder = std::thread::Builder::new().name(name.clone()).stack_size(8 << 20);
        let handle = builder.spawn(move || body(&engine)).map_err(|error| Error::Unavailable {
            device: name,
            reason: format!("its thread could not be started: {error}"),
        })?;
        self.handles.push(handle);
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        // The slots' threads would never answer.
        if exit::has_begun() {
            return;
        }
        // An executor that runs futures as it wakes them can drop the runtime on a slot's own thread, which must
        // go on serving until the tasks are gone.
        let current = std::thread::current().id();
        let is_own_thread = self.handles.iter().any(|handle| handle.thread().id() == current);
        let (engine, handles) = (self.engine.clone(), std::mem::take(&mut self.handles));
        let close = move || {
            engine.close();
            // A thread that panicked has already said so.
            handles.into_iter().for_each(|handle| drop(handle.join()));
        };
        if is_own_thread { drop(std::thread::spawn(close)) } else { close() }
    }
}

impl exit::Unfinished for Engine {
    /// The CPU needs no driver, so its task runs on.
    fn abandon(&self) {
        self.locked(|locked| {
            let running = locked.core.tasks.values().filter_map(|entry| entry.slot);
            let running: Vec<_> = running.filter(|&(device, _)| self.devices[device].place != HOST).collect();
            for (device, slot) in running {
                locked.stop_slot(device, slot, RunControl::ABANDON);
            }
        });
    }
}

impl Engine {
    fn new(backends: &[Arc<dyn Backend>], policy: Policy, trace: Option<&Path>) -> Result<Self, Error> {
        if backends.len() >= Heap::MAX_PLACES {
            return Err(Error::usage(format!("a runtime opens at most {} devices", Heap::MAX_PLACES - 1)));
        }
        let descriptions: Vec<&Description> = backends.iter().map(|backend| backend.description()).collect();
        let mut places = vec![Residence::host("cpu")];
        let mut place_of = |backend: &Arc<dyn Backend>| {
            if backend.description().kind == "cpu" {
                return HOST;
            }
            places.push(Residence::device(&backend.description().name(), backend));
            places.len() - 1
        };
        let device_places: Vec<usize> = backends.iter().map(&mut place_of).collect();
        let heap = Heap::new(places.into());

        let mut devices = Vec::new();
        let mut slot_names = Vec::new();
        for (index, &description) in descriptions.iter().enumerate() {
            let is_twin =
                |other: &&Description| (other.kind, &other.model) == (description.kind, &description.model);
            devices.push(OpenDevice {
                name: description.name(),
                description: description.clone(),
                place: device_places[index],
                class: descriptions.iter().position(is_twin).unwrap_or(index),
                first_slot: slot_names.len(),
                finishes_halves: backends[index].finishes_halves(),
                has_spare: backends[index].has_spare_slot(),
                heap: heap.clone(),
                backend: Arc::downgrade(&backends[index]),
                support: Mutex::default(),
                have_run: Mutex::default(),
                preparing: Default::default(),
            });
            slot_names.extend(
                (0..devices[index].all_slots().len())
                    .map(|slot| format!("{} slot {slot}", description.name())),
            );
        }

        let spec = |OpenDevice { description, has_spare, .. }: &OpenDevice| DeviceSpec {
            has_spare: *has_spare,
            ..DeviceSpec::new(description.slots, description.reconfiguration)
        };
        let specs: Vec<_> = devices.iter().map(spec).collect();
        let core = Core {
            scheduler: Scheduler::new(&specs, policy),
            tasks: Default::default(),
            kernels: Default::default(),
            load_errors: vec![None; devices.len()],
            retired: vec![false; devices.len()],
            speeds: Default::default(),
            is_closed: false,
            commands: Vec::new(),
        };
        Ok(Self {
            measures_speeds: (policy.migration && devices.len() > 1) || !policy.nearly_finished.is_zero(),
            devices,
            heap,
            core: Mutex::new(core),
            slots: slot_names.iter().map(|_| Slot::default()).collect(),
            alarm: Default::default(),
            next_task: Default::default(),
            epoch: Instant::now(),
            stand_in: Default::default(),
            trace: trace.map(|path| Trace::open(path, slot_names)).transpose()?,
        })
    }

    /// The body of the timer's thread.
    fn keep_time(&self) {
        let mut alarm = self.alarm.lock();
        while !alarm.is_closed {
            let left = alarm.time.map(|time| time.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                alarm.time = None;
                drop(alarm);
                self.locked(|locked| locked.handle(Event::Tick));
                alarm = self.alarm.lock();
            } else {
                alarm = self.alarm.sleep(alarm, left);
            }
        }
    }

    /// Tells the scheduler of each device that a call has found to be lost. The caller holds no lock.
    pub(super) fn retire_lost_devices(&self) {
        for (index, device) in self.devices.iter().enumerate() {
            if device.place().lost().is_none() {
                continue;
            }
            // Its tasks are about to give up their buffers, so none may still be moving them.
            drop(device.preparing.write().unwrap_or_else(PoisonError::into_inner));
            self.locked(|locked| {
                if !std::mem::replace(&mut locked.core.retired[index], true) {
                    (0..device.all_slots().len())
                        .for_each(|slot| locked.stop_slot(index, slot, RunControl::ABANDON));
                    locked.handle(Event::DeviceLost(index));
                }
            });
        }
    }

    fn close(&self) {
        let mut tasks: Vec<_> = self.locked(|locked| {
            locked.core.is_closed = true;
            let kernel_tasks = locked.core.tasks.values().filter(|entry| entry.work.is_some());
            kernel_tasks.map(|entry| entry.task.clone()).collect()
        });
        // The latest first, so that cancelling one does not start the next.
        tasks.sort_by_key(|task| std::cmp::Reverse(task.id));
        tasks.iter().for_each(|task| self.cancel(task));
        tasks.iter().for_each(|task| drop(task.wait()));
        self.locked(|locked| (0..self.slots.len()).for_each(|slot| locked.send(slot, Order::Exit)));
        self.alarm.lock().is_closed = true;
        self.alarm.notify();
    }
}
