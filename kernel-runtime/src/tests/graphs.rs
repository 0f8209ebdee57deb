//! Graphs and the low-level layer.

use super::bench::{Bench, FOR_EVER, assert_fails, eventually};
use super::kernels::*;
use crate::device::faults::Operation::{Allocate, Clear, Install, Read, Run, Write};
use crate::{Error, Graph};

#[test]
fn a_replay_does_what_its_plan_says() -> Result<(), Error> {
    let bench = Bench::new();
    let (mut input, mut output) = (bench.rt.buffer(&[1, 2])?, bench.rt.zeros(2)?);
    let mut graph = Graph::new();
    bench.rt.submit(graph.launch())?.wait()?;
    graph.add(copy_task(&input, &mut output))?;
    graph.add(add_task(&mut output, 10))?;
    graph.add(copy_task(&output, &mut input))?;
    let launches = "launch    copy(from: &%0, to: &mut %1)\n\
                    launch    add(values: &mut %1, amount: 10)\n\
                    launch    copy(from: &%1, to: &mut %0)\n\
                    copy out  %0, 8 bytes, if the host reads it\n\
                    copy out  %1, 8 bytes, if the host reads it\n";
    let first = "allocate  %0 on vulkan, 8 bytes\n\
                 copy in   %0 from the host, 8 bytes\n\
                 allocate  %1 on vulkan, 8 bytes\n\
                 zero      %1\n";
    assert_eq!(graph.plan(&bench.first)?, format!("{first}{launches}"));
    bench.rt.submit(graph.launch())?.wait()?;
    assert_eq!(
        graph.plan(&bench.first)?,
        format!("keep      %0 on vulkan\nkeep      %1 on vulkan\n{launches}")
    );
    bench.rt.submit(graph.launch())?;
    assert_eq!(output.to_vec()?, [21, 22]);
    assert_eq!(bench.take_log(), [Allocate(8), Write(8), Allocate(8), Clear, Run, Run, Read(8)]);

    assert_fails(graph.add(add_task(&mut output, 1).priority(0)), "set them on `graph.launch()`");
    assert_fails(graph.add(add_task(&mut Bench::new().rt.zeros(1)?, 1)), "another runtime");
    Ok(())
}

#[test]
fn a_replay_is_preempted_and_moved_without_loss() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    for rounds in (0..).map(|power| 1 << power) {
        let (mut values, mut expected, mut graph) = (rt.zeros(300)?, [0; 300], Graph::new());
        for step in 0..50 {
            graph.add(churn_task(&mut values, rounds))?;
            graph.add(add_task(&mut values, step))?;
            churn(&mut expected, rounds);
            add(&mut expected, step);
        }
        let replay = rt.submit(graph.launch())?;
        for device in rt.devices().iter().cycle().take_while(|_| !replay.is_finished()) {
            replay.resume_on(device)?;
            std::thread::sleep(std::time::Duration::from_micros(200));
            rt.submit(constant_task(0).priority(0).on(device))?.wait()?;
        }
        assert_eq!(values.to_vec()?, expected);
        if replay.stats().preemptions >= 10 {
            break;
        }
    }
    Ok(())
}

#[test]
fn each_low_level_call_does_one_thing() -> Result<(), Error> {
    let bench = Bench::new();
    let mut values = bench.second.allocate::<u32>(2)?;
    assert_eq!(bench.take_log(), [Allocate(8), Clear]);
    let compiled = sum_task(&values).compiled()?;
    assert!(compiled.name() == "sum" && compiled.ir().contains("total"));
    let installed = bench.second.install(&compiled)?;
    values.write(&[3, 4])?;
    assert_eq!(installed.launch(sum_task(&values))?, 7);
    assert_eq!(values.to_vec()?, [3, 4]);
    assert_eq!(bench.take_log(), [Install, Write(8), Run, Read(8)]);

    let elsewhere = bench.rt.buffer(&[5])?;
    assert_fails(installed.launch(sum_task(&elsewhere)), "buffer `values` is not on level-zero");
    bench.second.copy_in(&elsewhere)?;
    assert_eq!(installed.launch(sum_task(&elsewhere))?, 5);
    assert_fails(installed.launch(constant_task(1)), "`sum` was installed");
    assert_fails(installed.launch(sum_task(&values).on(&bench.cpu)), "the launch is for cpu");
    Ok(())
}

#[test]
fn a_low_level_launch_shares_its_device_with_tasks() -> Result<(), Error> {
    let bench = Bench::new();
    let (mut hog, mut values) = (bench.rt.zeros(9)?, bench.first.allocate(2)?);
    let installed = bench.first.install(&sum_task(&values).compiled()?)?;
    let endless = bench.rt.submit(churn_task(&mut hog, FOR_EVER).priority(200))?;
    eventually(|| endless.progress().total != 0);
    bench.rt.submit(add_task(&mut values, 2).priority(255))?;
    assert_eq!(installed.launch(sum_task(&values))?, 4);

    endless.cancel();
    bench.state.lock().capacity = Some(8);
    assert_fails(bench.first.allocate::<u32>(1), "cannot hold 4 more bytes");
    Ok(())
}

#[test]
fn an_update_changes_later_replays_and_only_scalars() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (mut values, mut other, mut graph) = (rt.zeros(1)?, rt.zeros(1)?, Graph::new());
    graph.add(add_task(&mut other, 1))?;
    graph.add(add_task(&mut values, 1))?;
    let earlier = rt.submit(graph.launch())?;
    earlier.suspend()?;
    graph.update(1, add_task(&mut values, 10))?;
    assert_fails(graph.update(2, add_task(&mut values, 5)), "it has 2 launches");
    assert_fails(graph.update(0, add_task(&mut values, 5)), "`values` is another buffer");
    assert_fails(graph.update(1, churn_task(&mut values, 5)), "it is of `add`, not `churn`");
    rt.submit(graph.launch())?;
    earlier.resume()?;
    assert_eq!((values.to_vec()?, other.to_vec()?), (vec![11], vec![2]));
    Ok(())
}
