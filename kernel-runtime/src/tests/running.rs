//! Order, priority, suspension and lifetimes.

use super::bench::{Bench, FOR_EVER, assert_fails, eventually, is_run, unblock};
use super::kernels::*;
use crate::{Error, Runtime};
use kernel_scheduler::Policy;
use std::pin::Pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

#[test]
fn tasks_and_host_accesses_take_effect_in_order() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (mut values, mut expected) = (rt.buffer(&[1, 2, 3])?, [1, 2, 3]);
    let mut sums = Vec::new();
    for step in 0..60 {
        let device = &rt.devices()[step as usize % 3];
        rt.submit(churn_task(&mut values, step).on(device).priority(255 - step as u8))?;
        churn(&mut expected, step);
        sums.push((rt.submit(sum_task(&values))?, sum(&expected)));
        if step % 7 == 0 {
            expected = [step as u32; 3];
            values.write(&expected)?;
        }
    }
    assert_eq!(values.to_vec()?, expected);
    sums.iter().for_each(|(task, sum)| assert_eq!(task.wait().unwrap(), *sum));
    Ok(())
}

#[test]
fn readers_run_side_by_side() -> Result<(), Error> {
    let bench = Bench::new();
    let values = bench.rt.buffer(&[1, 2, 3])?;
    let held = bench.block(is_run, || bench.rt.submit(sum_task(&values)))?;
    assert_eq!(bench.rt.submit(sum_task(&values).on(&bench.second))?.wait()?, 6);
    assert_eq!(values.to_vec()?, [1, 2, 3]);
    assert!(!held.is_finished());
    bench.unblock();
    assert_eq!(held.wait()?, 6);
    Ok(())
}

#[test]
fn an_urgent_task_preempts_an_endless_one() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let mut values = rt.zeros(100)?;
    let endless = rt.submit(churn_task(&mut values, FOR_EVER).priority(200))?;
    eventually(|| endless.progress().total == 100);
    assert_eq!(rt.submit(constant_task(-7).priority(0))?.wait()?, -7);
    let stats = endless.stats();
    assert_eq!(stats.preemptions, 1);
    assert!(stats.last_stop_latency.is_some() && stats.first_wait.is_some() && stats.run > Duration::ZERO);
    assert!(!endless.is_finished());
    Ok(())
}

#[test]
fn without_preemption_the_most_urgent_goes_next() -> Result<(), Error> {
    let bench = Bench::with(Policy { preemption: false, migration: false, ..Policy::default() });
    let (rt, mut first, mut second) = (&bench.rt, bench.rt.zeros(9)?, bench.rt.zeros(9)?);
    let running = bench.block(is_run, || rt.submit(churn_task(&mut first, 1000).priority(200)))?;
    let _endless = rt.submit(churn_task(&mut second, FOR_EVER).priority(100))?;
    let urgent = rt.submit(constant_task(1).priority(0))?;
    bench.unblock();
    urgent.wait()?;
    assert!(running.is_finished());
    assert_eq!(running.stats().preemptions, 0);
    Ok(())
}

#[test]
fn a_task_lends_its_priority_to_those_it_waits_for() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (mut hog, mut values) = (rt.zeros(9)?, rt.zeros(4)?);
    let _endless = rt.submit(churn_task(&mut hog, FOR_EVER).priority(100))?;
    rt.submit(add_task(&mut values, 5).priority(200))?;
    assert_eq!(rt.submit(sum_task(&values).priority(0))?.wait()?, 20);
    Ok(())
}

#[test]
fn a_task_moves_between_devices_and_loses_nothing() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    for rounds in (8..).map(|power| 1 << power) {
        let (mut values, mut expected) = (rt.zeros(500)?, [0; 500]);
        let task = rt.submit(churn_task(&mut values, rounds))?;
        for device in rt.devices().iter().cycle().take_while(|_| !task.is_finished()) {
            task.resume_on(device)?;
            std::thread::sleep(Duration::from_micros(300));
            task.suspend()?;
        }
        churn(&mut expected, rounds);
        assert_eq!(values.to_vec()?, expected);
        assert_eq!(task.progress().fraction(), 1.0);
        if task.stats().migrations >= 6 {
            assert!(task.stats().transferred_bytes >= 6 * 2000);
            break;
        }
    }
    Ok(())
}

#[test]
fn a_preempted_task_resumes_on_an_idle_device_once_speeds_are_known() -> Result<(), Error> {
    let bench = Bench::with(Policy::default());
    let (rt, mut values, mut hog) = (&bench.rt, bench.rt.zeros(500)?, bench.rt.zeros(9)?);
    let mut expected = [0; 500];
    for device in [&bench.first, &bench.second] {
        rt.submit(churn_task(&mut values, 2000).on(device))?.wait()?;
        churn(&mut expected, 2000);
    }
    let task = bench.block(is_run, || rt.submit(churn_task(&mut values, 2000).priority(200)))?;
    let busy = bench.state.lock().log.last().unwrap().0.clone();
    let _endless = rt.submit(churn_task(&mut hog, FOR_EVER).priority(0).on(&rt.device(&busy)?))?;
    bench.unblock();
    task.wait()?;
    churn(&mut expected, 2000);
    assert_eq!(values.to_vec()?, expected);
    assert_ne!(task.device().unwrap().name(), busy);
    Ok(())
}

#[test]
fn steering_a_finished_task_does_nothing() -> Result<(), Error> {
    let Bench { rt, second, .. } = Bench::new();
    let task = rt.submit(constant_task(3))?;
    task.wait()?;
    task.suspend()?;
    task.resume()?;
    task.resume_on(&second)?;
    task.cancel();
    assert_eq!(task.wait()?, 3);
    Ok(())
}

#[test]
fn a_dropped_task_runs_on_even_if_suspended() -> Result<(), Error> {
    let bench = Bench::new();
    let held = bench.block(is_run, || bench.rt.submit(constant_task(0)))?;
    let mut values = bench.rt.zeros(2)?;
    let task = bench.rt.submit(add_task(&mut values, 4))?;
    task.suspend()?;
    bench.unblock();
    held.wait()?;
    bench.rt.submit(constant_task(0).priority(255))?.wait()?;
    assert!(!task.is_finished());
    drop(task);
    assert_eq!(values.to_vec()?, [4, 4]);
    drop(values);
    eventually(|| bench.state.lock().held == 0);
    Ok(())
}

#[test]
fn dropping_the_runtime_cancels_and_frees_everything() -> Result<(), Error> {
    let Bench { rt, state, first, second, cpu } = Bench::new();
    let (mut kept, mut running, mut suspended) = (rt.zeros(2)?, rt.zeros(9)?, rt.zeros(9)?);
    rt.submit(add_task(&mut kept, 1))?.wait()?;
    let mut tasks = vec![rt.submit(churn_task(&mut suspended, FOR_EVER))?];
    tasks[0].suspend()?;
    for _ in 0..100 {
        tasks.push(rt.submit(churn_task(&mut running, FOR_EVER))?);
    }
    let engine = Arc::downgrade(&rt.threads.engine);
    drop(rt);
    tasks.iter().for_each(|task| assert_fails(task.wait(), "a task of `churn` was cancelled"));
    assert_eq!(kept.to_vec()?, [1, 1]);
    assert_fails(running.to_vec(), "cancelled");
    assert_fails(first.allocate::<u8>(1), "runtime has been dropped");
    drop((tasks, kept, running, suspended, first, second, cpu));
    assert_eq!((state.lock().held, engine.strong_count(), Arc::strong_count(&state)), (0, 0, 1));
    Ok(())
}

/// Drops what it holds when woken, as an executor that polls at once might.
struct Notifier(mpsc::Sender<()>, Mutex<Option<Runtime>>);

impl Wake for Notifier {
    fn wake(self: Arc<Self>) {
        self.1.lock().unwrap().take();
        self.0.send(()).unwrap();
    }
}

#[test]
fn a_future_wakes_its_latest_waker_which_may_drop_the_runtime() -> Result<(), Error> {
    let bench = Bench::new();
    let mut task = bench.block(is_run, || bench.rt.submit(constant_task(5)))?;
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Notifier(sender, Mutex::new(Some(bench.rt)))));
    for waker in [Waker::noop(), &waker] {
        assert!(Pin::new(&mut task).poll(&mut Context::from_waker(waker)).is_pending());
    }
    unblock(&bench.state);
    woken.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(matches!(Pin::new(&mut task).poll(&mut Context::from_waker(&waker)), Poll::Ready(Ok(5))));
    Ok(())
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Runtime, crate::Buffer<f32>, crate::Task<()>, crate::Launch<'_, ()>, crate::Graph, Error)>();
    shareable::<(crate::Device, crate::low_level::Installed)>();
}

#[test]
fn device_lists_are_forgiving_in_form_and_strict_in_meaning() -> Result<(), Error> {
    let open = |list| Runtime::builder().devices(list).build();
    let rt = open(" CPU : 0 , cpu,\r\n")?;
    assert_eq!(rt.devices(), [rt.device("Cpu")?]);
    assert_fails(rt.device("vulkan"), "the open devices are cpu");
    assert_fails(open("cpu,abacus"), "`abacus` is not available: there is no such kind");
    assert_fails(open("cpu:first"), "must be a number");
    assert_fails(open("cpu:1"), "`cpu:1` is not available");
    Ok(())
}

#[test]
fn misuse_is_refused_with_its_cause() -> Result<(), Error> {
    let (Bench { rt, .. }, other) = (Bench::new(), Bench::new());
    let mut values = rt.zeros::<u32>(6)?;
    assert_fails(values.write(&[1]), "the slice has 1 elements, but the buffer has 6");
    assert_fails(values.read_into(&mut [0; 7]), "the slice has 7 elements");
    assert_fails(values.view(2, 2), "is not 2 rows of 2");
    assert_fails(rt.zeros::<u64>(usize::MAX / 2), "exceed the address space");
    assert_fails(other.rt.submit(sum_task(&values)), "buffer `values` belongs to another runtime");
    assert_fails(rt.submit(sum_task(&values).on(&other.cpu)), "device `cpu` belongs to another runtime");
    assert_fails(rt.submit(sum_task(&values))?.resume_on(&other.cpu), "another runtime");
    Ok(())
}
