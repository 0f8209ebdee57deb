//! Snapshots that restore.

use crate::allocations::counted;
use crate::*;

#[test]
fn a_task_and_its_snapshot_both_finish() -> Result<(), Error> {
    let (rt, folder) = (cpu(), tempfile::tempdir().unwrap());
    let path = folder.path().join("task");
    let (task, values, rounds) = suspended(&rt, 1000)?;
    task.snapshot(&path)?;
    assert_eq!(finish(&cpu(), &path, 1000)?, stirred(1000, rounds));
    assert!(!task.is_finished());
    task.resume()?;
    assert_eq!((values.to_vec()?, task.wait()?), stirred(1000, rounds));
    assert!(task.snapshot(&path).unwrap_err().to_string().ends_with("the task has finished"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    Ok(())
}

/// It spends nearly all its time in loops that the compiler has made parallel, where it can pause but not be saved.
#[kernel]
fn refill(values: &mut [i32], rounds: u32) -> i32 {
    let mut total = 1;
    for_save!(round, 0..rounds, {
        values.fill(total % 7 + round as i32);
        total ^= values.iter().sum::<i32>();
    });
    total
}

#[test]
fn a_task_that_has_paused_in_a_hidden_loop_runs_on_to_be_saved() -> Result<(), Error> {
    let (rt, file, length) = (cpu(), tempfile::NamedTempFile::new().unwrap(), 100_000);
    for rounds in (2..).map(|power| 1 << power) {
        let (mut values, mut restored) = (rt.zeros(length)?, rt.zeros(length)?);
        let task = rt.submit(refill_task(&mut values, rounds))?;
        let is_inside = || (1..length as u64).contains(&task.progress().finished);
        task.suspend()?;
        while !task.is_finished() && !is_inside() {
            task.resume()?;
            std::thread::sleep(std::time::Duration::from_micros(200));
            task.suspend()?;
        }
        if task.is_finished() || task.snapshot(&file).is_err() && task.is_finished() {
            continue;
        }
        let mut expected = vec![0; length];
        let total = refill(&mut expected, rounds);
        assert_eq!(rt.submit(refill_task(&mut restored, 0).restore(&file)?)?.wait()?, total);
        task.resume()?;
        assert_eq!((task.wait()?, values.to_vec()?, restored.to_vec()?), (total, expected.clone(), expected));
        break;
    }
    Ok(())
}

#[test]
fn inputs_come_from_the_file_and_the_given_ones_do_not_change() -> Result<(), Error> {
    let (rt, file) = (cpu(), tempfile::NamedTempFile::new().unwrap());
    let (task, _, rounds) = suspended(&rt, 1000)?;
    task.snapshot(&file)?;
    for given in [weights(1000), vec![9; 1000]] {
        let (input, mut values) = (rt.buffer(&given)?, rt.zeros(1000)?);
        let total = rt.submit(stir_task(&input, &mut values, 1, 1).restore(&file)?)?.wait()?;
        assert_eq!((values.to_vec()?, total), stirred(1000, rounds));
        assert_eq!(input.to_vec()?, given);
    }
    Ok(())
}

#[test]
fn a_task_that_has_not_begun_is_saved_once_its_buffers_are_its_own() -> Result<(), Error> {
    let (rt, file) = (cpu(), tempfile::NamedTempFile::new().unwrap());
    let (input, mut values, mut other) = (rt.buffer(&weights(5))?, rt.buffer(&[1; 5])?, rt.zeros(5)?);
    let _long = rt.submit(stir_task(&input, &mut other, 0, u32::MAX).priority(0))?;
    let waiting = rt.submit(stir_task(&input, &mut values, SHIFT, 7))?;
    let blocked = rt.submit(stir_task(&input, &mut values, SHIFT, 7))?;
    assert!(blocked.snapshot(&file).unwrap_err().to_string().contains("earlier tasks still use its buffers"));
    waiting.snapshot(&file)?;
    assert_eq!(finish(&cpu(), file.path(), 5)?, stirred(5, 7));
    Ok(())
}

#[test]
fn large_buffers_are_streamed() -> Result<(), Error> {
    const LENGTH: usize = 3 << 20;
    let (rt, file) = (cpu(), tempfile::NamedTempFile::new().unwrap());
    let (input, mut values) = (rt.buffer(&vec![2; LENGTH])?, rt.buffer(&vec![1; LENGTH])?);
    let task = rt.submit(stir_task(&input, &mut values, 0, u32::MAX))?;
    let (saved, saving) = counted(|| task.snapshot(&file));
    task.cancel();
    let (restored, restoring) = counted(|| stir_task(&input, &mut values, 0, 0).restore(&file).map(drop));
    saved.and(restored)?;
    assert!(saving < 2 << 20 && restoring < 5 << 20, "{saving} and {restoring} bytes, for buffers of 12 MiB");
    Ok(())
}

#[test]
fn a_version_1_file_restores() -> Result<(), Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, include_bytes!("version-1.snapshot")).unwrap();
    assert_eq!(finish(&cpu(), file.path(), 16)?, stirred(16, 4096));
    Ok(())
}

#[test]
fn a_kill_during_a_save_leaves_the_previous_snapshot_whole() -> Result<(), Error> {
    const LENGTH: usize = 1 << 19;
    let save = |path: &Path, times| -> Result<(), Error> {
        let rt = cpu();
        let (input, mut values, mut other) =
            (rt.buffer(&weights(LENGTH))?, rt.buffer(&vec![1; LENGTH])?, rt.zeros(1)?);
        let long = rt.submit(stir_task(&input, &mut other, 0, u32::MAX).priority(0))?;
        let task = rt.submit(stir_task(&input, &mut values, SHIFT, 1))?;
        task.suspend()?;
        long.cancel();
        (0..times).try_for_each(|_| task.snapshot(path))
    };
    if let Some(path) = std::env::var_os("CHILD") {
        return save(path.as_ref(), 1000);
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, files) = (folder.path().join("task"), || folder.path().read_dir().unwrap().count());
    save(&path, 1)?;
    // A partial file that stays shows that the kill came in mid-save.
    while files() == 1 {
        let test = "snapshots::a_kill_during_a_save_leaves_the_previous_snapshot_whole";
        let mut saver = child(test, &path).stdout(std::process::Stdio::null()).spawn().unwrap();
        while files() == 1 {
            assert!(saver.try_wait().unwrap().is_none(), "it made no partial file");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        saver.kill().and_then(|()| saver.wait()).unwrap();
    }
    assert!(finish(&cpu(), &path, LENGTH)? == stirred(LENGTH, 1));
    save(&path, 1)?;
    assert_eq!(files(), 1, "the next save removes the partial file");
    Ok(())
}
