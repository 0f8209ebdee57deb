//! Giving free slots to ready tasks, and loading their kernels.

use crate::device::{Device, Occupant};
use crate::rule::Rule;
use crate::task::{Standing, TaskIndex};
use crate::{Command, KernelId, LaunchId, Outcome, Reconfiguration, Scheduler, StopReason};
use smallvec::SmallVec;

/// Tasks, most urgent first, each with a slot.
type Assignments = SmallVec<[(TaskIndex, usize); 4]>;

impl Scheduler {
    pub(crate) fn fill_free_slots(&mut self, device: usize) {
        if self.devices[device].reconfiguration == Reconfiguration::Full {
            return self.fill_under_full_reconfiguration(device);
        }
        self.choose_spare(device);
        if self.devices[device].queue.is_empty() || self.devices[device].vacancies() == 0 {
            return;
        }
        for (task, slot) in self.assign_free_slots(device) {
            if self.can_launch(task, device, slot) {
                self.launch(task, device, slot, false);
            } else if self.devices[device].load.is_none() || !self.keeps(Rule::OneLoadAtATime) {
                self.reserve(task, device, slot);
                self.begin_load(device, vec![(slot, self.tasks[task].kernel)]);
            }
        }
    }

    /// Pairs the free slots with as many of the most urgent tasks. Nothing is promised until a load begins, so a
    /// task that waits for the port can still be overtaken.
    fn assign_free_slots(&self, device: usize) -> Assignments {
        let device = &self.devices[device];
        let mut free: SmallVec<[usize; 4]> =
            (0..device.slots.len()).filter(|&slot| device.slots[slot].is_free()).collect();
        let match_kernels = self.policy.prefer_loaded
            || device.load.is_some()
            || device.reconfiguration == Reconfiguration::Full;
        let mut take = |task: TaskIndex| {
            let holds = |&slot: &usize| device.slots[slot].kernel == Some(self.tasks[task].kernel);
            free.iter().position(holds).filter(|_| match_kernels).map(|at| free.remove(at))
        };
        let count = device.slots.iter().filter(|slot| slot.is_free()).count();
        let matched: SmallVec<[_; 4]> =
            device.queue.tasks().take(count).map(|task| (task, take(task))).collect();
        if match_kernels {
            // An empty slot is loaded before one whose kernel may be wanted again.
            free.sort_by_key(|&slot| device.slots[slot].kernel.is_some());
        }
        matched.into_iter().map(|(task, slot)| (task, slot.unwrap_or_else(|| free.remove(0)))).collect()
    }

    /// Keeps no state of its own while the slots stop: each event finds the same need for a load, and so launches
    /// nothing, until the last has stopped or the need has gone.
    fn fill_under_full_reconfiguration(&mut self, device: usize) {
        if self.devices[device].load.is_some() {
            return;
        }
        let mut assignments = self.reservations(device);
        assignments.extend(self.assign_free_slots(device));
        if assignments.iter().all(|&(task, slot)| self.can_launch(task, device, slot)) {
            return assignments.into_iter().for_each(|(task, slot)| self.launch(task, device, slot, false));
        }

        let runs = self.devices[device].slots.iter().filter_map(|slot| slot.run());
        let running: SmallVec<[TaskIndex; 4]> = runs.clone().map(|run| run.task).collect();
        if !running.is_empty() && self.keeps(Rule::StopAllForFullLoad) {
            match runs.filter(|run| run.stop.is_none()).filter_map(|run| run.protected_until).max() {
                Some(time) if time > self.now => self.wake_at(time),
                _ => running
                    .into_iter()
                    .for_each(|task| _ = self.request_stop(task, StopReason::Reconfiguration)),
            }
            return;
        }

        let mut kernels: Vec<_> = self.devices[device].slots.iter().map(|slot| slot.kernel).collect();
        let one_at_a_time = std::mem::take(&mut self.devices[device].one_new_kernel_at_a_time);
        let mut first_new = None;
        for (task, slot) in assignments {
            let kernel = self.tasks[task].kernel;
            if one_at_a_time && kernels[slot] != Some(kernel) && *first_new.get_or_insert(kernel) != kernel {
                self.devices[device].one_new_kernel_at_a_time = true;
            } else {
                kernels[slot] = Some(kernel);
                self.reserve(task, device, slot);
            }
        }
        let kernels = kernels.into_iter().enumerate().filter_map(|(slot, kernel)| Some((slot, kernel?)));
        self.begin_load(device, kernels.collect());
    }

    fn can_launch(&self, task: TaskIndex, device: usize, slot: usize) -> bool {
        self.devices[device].holds(slot, self.tasks[task].kernel) || !self.keeps(Rule::LoadBeforeLaunch)
    }

    fn reserve(&mut self, task: TaskIndex, device: usize, slot: usize) {
        self.withdraw(task);
        self.tasks[task].place = Standing::InSlot { device, slot };
        self.devices[device].slots[slot].occupant = Occupant::Reserved(task);
    }

    fn reservations(&self, device: usize) -> Assignments {
        let slots = self.devices[device].slots.iter().enumerate();
        slots
            .filter_map(|(index, slot)| match slot.occupant {
                Occupant::Reserved(task) => Some((task, index)),
                _ => None,
            })
            .collect()
    }

    fn begin_load(&mut self, device: usize, kernels: Vec<(usize, KernelId)>) {
        let launch = self.next_launch();
        self.devices[device].load = Some(launch);
        self.devices[device].load_began = self.now;
        for &(slot, kernel) in &kernels {
            self.devices[device].slots[slot].loading = Some(kernel);
        }
        self.commands.push(Command::Load { device, launch, kernels });
    }

    pub(crate) fn end_load(&mut self, device: usize, launch: LaunchId, succeeded: bool) {
        if self.devices[device].load.take_if(|current| *current == launch).is_none() {
            return;
        }
        if !succeeded {
            return self.fail_load(device);
        }
        let Device { blank, load_began, load_time, .. } = &mut self.devices[device];
        let took = self.now.saturating_sub(*load_began);
        (*blank, *load_time) = (false, Some(load_time.map_or(took, |shortest| shortest.min(took))));
        for slot in &mut self.devices[device].slots {
            slot.kernel = slot.loading.take().or(slot.kernel);
        }
        for (task, slot) in self.reservations(device) {
            self.launch(task, device, slot, true);
        }
    }

    /// Blames the tasks of the one kernel that was new, or all of the load's tasks if none was. With several new
    /// kernels nobody is blamed yet, so that one bad bitstream cannot fail its neighbours.
    fn fail_load(&mut self, index: usize) {
        let reservations = self.reservations(index);
        let device = &mut self.devices[index];
        let new: Vec<_> =
            device.slots.iter().map(|slot| slot.loading.filter(|_| slot.loading != slot.kernel)).collect();
        let first_new = new.iter().flatten().next();
        let several_new = new.iter().flatten().any(|kernel| Some(kernel) != first_new);
        device.one_new_kernel_at_a_time = several_new;
        device.blank = device.reconfiguration == Reconfiguration::Full;
        for slot in &mut device.slots {
            if slot.loading.take().is_some() && !device.blank {
                slot.kernel = None;
            }
        }
        for (task, slot) in reservations {
            self.withdraw(task);
            if !several_new && (first_new.is_none() || new[slot].is_some()) {
                let choices = &mut self.tasks[task].choices;
                choices.retain(|choice| choice.device != index && !self.devices[choice.device].lost);
                if choices.is_empty() {
                    self.finish(task, Outcome::LoadFailed(index));
                    continue;
                }
            }
            self.advance(task);
        }
    }
}
