//! The environment variables, each in a process of its own.

use crate::*;
use serde_json::Value;

/// Has a long task preempted, and exits without dropping the runtime.
fn program() -> Result<(), Error> {
    let rt = Runtime::new()?;
    let (input, mut long, mut short) = (rt.buffer(&weights(9))?, rt.zeros(9)?, rt.zeros(9)?);
    let background = rt.submit(stir_task(&input, &mut long, 0, u32::MAX))?;
    while background.progress().total == 0 {
        std::thread::yield_now();
    }
    rt.submit(stir_task(&input, &mut short, SHIFT, 2).priority(0))?.wait()?;
    std::process::exit(0)
}

#[test]
fn the_variables_work_on_any_program() {
    if std::env::var_os("CHILD").is_some() {
        return program().unwrap_or_else(|error| panic!("{error}"));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = |print: &str| {
        let mut command = child("environment::the_variables_work_on_any_program", "1");
        let output =
            command.env("KERNEL_DEVICE", "Cpu").env("KERNEL_PRINT", print).env("KERNEL_TRACE", file.path());
        String::from_utf8(output.output().unwrap().stderr).unwrap()
    };
    assert!(run("ir,sass").contains("KERNEL_PRINT has `sass`"));
    assert_eq!(run(""), "");

    let printed = run(" IR, ptx,spirv,hls ,launch");
    let launch =
        "launch stir(weights: &[9 elements], values: &mut [9 elements], shift: -5, rounds: 2) on cpu";
    for once in ["== IR of `stir` ==", "== SPIR-V for Vulkan of `stir` ==", "== HLS C of `stir` ==", launch] {
        assert_eq!(printed.matches(once).count(), 1, "{once} in:\n{printed}");
    }
    let line =
        include_str!("main.rs").lines().position(|line| line.contains("for i in 0..values.len()")).unwrap()
            + 1;
    let summary = |text: &str| text.starts_with(&format!("loop at line {line} of `stir`: form fast, "));
    assert!(printed.lines().any(|text| summary(text) && text.ends_with("s in 2 runs")), "{printed}");
    assert_eq!(printed.contains(".target sm_70"), cfg!(feature = "cuda"));
    assert_eq!(printed.contains("OpEntryPoint GLCompute"), cfg!(feature = "vulkan"));

    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert!(
        events.iter().any(|event| event["name"] == "thread_name" && event["args"]["name"] == "cpu slot 0")
    );
    let of = |category: &str| events.iter().filter(|event| event["cat"] == category).collect::<Vec<_>>();
    let (runs, preemptions) = (of("run"), of("preemption"));
    let end = |event: &Value| event["ts"].as_f64().unwrap() + event["dur"].as_f64().unwrap();
    assert_eq!((runs.len(), preemptions.len(), of("wait").len()), (2, 1, 4));
    assert!(
        runs[0]["name"] == "stir" && runs[0]["args"]["end"] == "stopped" && runs[1]["args"]["end"] == "done"
    );
    let timed = &runs[1]["args"]["loops"][0];
    assert!(timed["line"] == line && timed["form"] == "fast" && timed["runs"] == 2, "{timed}");
    assert!((f64::MIN_POSITIVE..=runs[1]["dur"].as_f64().unwrap()).contains(&timed["us"].as_f64().unwrap()));
    assert!(
        (end(preemptions[0]) - end(runs[0])).abs() < 1e-3 && end(runs[0]) <= runs[1]["ts"].as_f64().unwrap()
    );
}

#[kernel]
fn scatter_then_smear(places: &[u32], out: &mut [u32], stride: usize) {
    #[parallel]
    for (i, &place) in places.iter().enumerate() {
        out[place as usize] = i as u32;
    }
    #[parallel]
    for i in 0..places.len() {
        out[i * stride] = out[i * stride] * 2 + 1;
    }
}

#[test]
fn launches_say_which_loops_are_checked_and_why() {
    if std::env::var_os("CHILD").is_some() {
        let rt = Runtime::new().unwrap();
        let (places, mut out) = (rt.buffer(&[2, 0, 1]).unwrap(), rt.zeros(3).unwrap());
        return (0..2).for_each(|stride| {
            rt.submit(scatter_then_smear_task(&places, &mut out, stride)).unwrap().wait().unwrap()
        });
    }
    let mut command = child("environment::launches_say_which_loops_are_checked_and_why", "1");
    let output = command.env("KERNEL_DEVICE", "cpu").env("KERNEL_PRINT", "launch").output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    let checked = "parallel loop 0 of `scatter_then_smear` is checked as it runs, as the compiler cannot show that \
                   iterations keep to their own elements of `out`";
    let in_order =
        "parallel loop 1 of `scatter_then_smear` runs in order, as with these arguments two iterations reach";
    let lines: Vec<_> = printed.lines().filter(|line| line.starts_with("parallel loop")).collect();
    assert!(
        matches!(lines[..], [first, second, third] if first == checked && second.starts_with(in_order) && third == checked),
        "{printed}"
    );
}
