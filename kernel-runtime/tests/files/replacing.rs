//! What a snapshot keeps of the file that it replaces.

use crate::*;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

#[test]
fn links_stay_and_the_file_behind_them_is_written() -> Result<(), Error> {
    let (rt, folder) = (cpu(), tempfile::tempdir().unwrap());
    let (task, _, rounds) = suspended(&rt, 100)?;
    let at = |name| folder.path().join(name);
    fs::create_dir_all(at("deep/er")).unwrap();
    // The `..` counts from where the second link really is, not from the way that led to it.
    let links = [("first", at("door/second")), ("door", "deep/er".into()), ("door/second", "../file".into())];
    links.iter().for_each(|(link, target)| symlink(target, at(link)).unwrap());
    for dangles in [true, false] {
        assert_eq!(at("deep/file").exists(), !dangles);
        task.snapshot(at("first"))?;
        assert_eq!(finish(&cpu(), &at("deep/file"), 100)?, stirred(100, rounds));
        links.iter().for_each(|(link, target)| assert_eq!(at(link).read_link().unwrap(), *target));
        fs::write(at("deep/file"), "stale").unwrap();
    }
    Ok(())
}

#[test]
fn what_is_no_file_is_refused_and_stays() -> Result<(), Error> {
    let (rt, folder) = (cpu(), tempfile::tempdir().unwrap());
    let (task, ..) = suspended(&rt, 100)?;
    let at = |name| folder.path().join(name);
    symlink("circle", at("circle")).unwrap();
    symlink("missing/file", at("nowhere")).unwrap();
    assert!(Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());
    for (name, reason) in
        [("circle", "(os error"), ("nowhere", "No such file"), ("pipe", "not a regular file")]
    {
        let error = task.snapshot(at(name)).unwrap_err().to_string();
        assert!(error.contains("it cannot be written") && error.contains(reason), "{error}");
        assert!(!at(name).symlink_metadata().unwrap().is_file());
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    Ok(())
}

#[test]
fn mode_and_owner_stay() -> Result<(), Error> {
    let (rt, folder) = (cpu(), tempfile::tempdir().unwrap());
    let (task, ..) = suspended(&rt, 100)?;
    let (path, plain) = (folder.path().join("task"), folder.path().join("plain"));
    let access = |path: &Path| path.metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    task.snapshot(&path)?;
    fs::write(&plain, "").unwrap();
    assert_eq!(access(&path), access(&plain), "a new snapshot is like any new file");
    if access(&path).1 == 0 {
        chown(&path, Some(1234), Some(5678)).unwrap();
    }
    for mode in [0o600, 0o666, 0o640, 0o400] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let before = (access(&path), path.metadata().unwrap().ino());
        task.snapshot(&path)?;
        assert_eq!(access(&path), before.0);
        assert_ne!(path.metadata().unwrap().ino(), before.1);
    }
    Ok(())
}
