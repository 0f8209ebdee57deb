//! The regions' processes: one may die or have its files damaged, and none outlives the program or leaves a file.

use crate::kernels::*;
use crate::{open, until};
use kernel_runtime::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The ids of the running regions that `parent` started for the kernel of this name.
fn regions(parent: u32, kernel: &str) -> Vec<String> {
    let is_region = |id: &String| {
        let command = fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        command.contains(&format!("/kernels/{kernel}_")) && command.contains(&format!(".so\0{parent}\0"))
    };
    let ids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    ids.filter(is_region).collect()
}

#[kernel]
fn victim(out: &mut [u32], rounds: u32) {
    for_save!(round, 0..rounds, {
        for_save!(i, 0..out.len(), {
            out[i] = round;
        });
    });
}

#[test]
fn a_region_that_crashes_or_freezes_fails_its_task_and_serves_the_next() {
    let rt = open("regions=1,watchdog_ms=1000");
    let own = || regions(std::process::id(), "victim");
    for (signal, message) in [("KILL", "`victim` crashed"), ("STOP", "`victim` hung")] {
        let mut out = rt.zeros::<u32>(1000).unwrap();
        let task = rt.submit(victim_task(&mut out, u32::MAX)).unwrap();
        until("its process runs", || own().len() == 1);
        let kill = format!("kill -{signal} {}", own()[0]);
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let error = task.wait().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
        assert!(own().is_empty() && out.to_vec().is_err());

        let mut out = rt.zeros::<u32>(2).unwrap();
        rt.submit(victim_task(&mut out, 4)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [3, 3]);
        assert_serves(&rt);
    }
    let mut out = rt.zeros::<u32>(1000).unwrap();
    rt.submit(victim_task(&mut out, u32::MAX)).unwrap();
    until("its process runs", || own().len() == 1);
    drop(rt);
    assert!(own().is_empty());
}

/// This test program, to run only one of the ignored tests below.
fn program(name: &str) -> Command {
    let runner = std::env::var("TEST_RUNNER").unwrap_or("env".into());
    let mut words = runner.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).arg(std::env::current_exe().unwrap());
    command
        .args(["--ignored", "--exact", "--nocapture", &format!("processes::{name}")])
        .stdout(Stdio::null());
    command
}

#[test]
#[ignore = "other tests run it"]
fn program_that_never_ends() {
    let rt = open("");
    let mut out = rt.zeros::<u32>(1000).unwrap();
    rt.submit(endless_task(&mut out)).unwrap().wait().unwrap();
}

#[test]
fn killing_the_program_leaves_no_process_or_file() {
    let temporary = tempfile::tempdir().unwrap();
    let mut child = program("program_that_never_ends").env("TMPDIR", temporary.path()).spawn().unwrap();
    let id = child.id();
    until("its region runs", || !regions(id, "endless").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    until("its region is gone", || regions(id, "endless").is_empty());
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_missing_or_failing_compiler_is_named() {
    for (compiler, reason) in
        [("no-such-cc", "needs a C compiler, and `no-such-cc` did not start"), ("false", "`false` failed on")]
    {
        let output = program("program_that_never_ends").env("CC", compiler).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains(reason), "{said}");
    }
}

/// As where the build's folder is mounted `noexec`.
#[test]
fn a_region_that_cannot_start_gives_the_cause() {
    let script = concat!(env!("CARGO_TARGET_TMPDIR"), "/compile-without-execute-bit");
    std::fs::write(script, "umask 111; exec cc \"$@\"").unwrap();
    let output = program("program_that_never_ends").env("CC", format!("sh {script}")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        said.contains("cannot start a process for region") && said.contains("Permission denied"),
        "{said}"
    );
}

#[kernel]
fn cached(value: u32) -> u32 {
    value * 3
}

/// The files in and below a folder.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
#[ignore = "another test runs it"]
fn program_that_ends() {
    assert_eq!(open("").submit(cached_task(7)).unwrap().wait().unwrap(), 21);
}

#[test]
fn what_was_compiled_and_then_damaged_is_compiled_again() {
    let built = Path::new(env!("KERNEL_BUILD_ARTEFACTS")).join("fpga");
    let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let is_compiled = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("emulated-");
    for path in files_in(&built) {
        if path.extension().is_some_and(|extension| ["c", "h", "toml"].contains(&extension.to_str().unwrap()))
        {
            let to = copy.path().join(path.strip_prefix(&built).unwrap());
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::copy(path, to).unwrap();
        }
    }
    let run = || {
        let output = program("program_that_ends").env("KERNEL_FPGA_DIR", copy.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    run();
    let compiled: Vec<_> = files_in(copy.path()).into_iter().filter(is_compiled).collect();
    let times =
        || compiled.iter().map(|path| path.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>();
    let first = times();
    run();
    assert_eq!((times(), compiled.len()), (first, 4));

    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(1000), Vec::clear, |bytes| bytes[64..].fill(0)];
    for damage in damages {
        for path in compiled.iter().filter(|path| path.extension().unwrap() != "checksum") {
            let mut bytes = fs::read(path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        run();
    }
}
