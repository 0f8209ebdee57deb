//! A program that gets its kernel code from a path, a git repository and a `cargo package` archive, each of another edition.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGED: &str = "#[kernel_runtime::kernel]
pub mod code {
    fn private() -> u32 { 3 }
    pub static STEPS: [u32; 2] = [10, 20];
    pub fn triple(n: u32) -> u32 { n * private() }

    #[kernel]
    pub fn add_steps(values: &mut [u32]) {
        #[parallel]
        for (index, value) in values.iter_mut().enumerate() { *value += STEPS[index]; }
    }
}";

const FROM_GIT: &str = "pub use packaged::code as inner;

#[kernel_runtime::kernel]
pub mod code {
    use packaged::code::*;
    fn private() -> u32 { 1 }
    pub trait Grow: Copy + Into<u32> {
        fn grown(self) -> u32 { triple(self.into()) + private() }
    }
    impl Grow for u8 {}
}";

const FROM_PATH: &str = "#[kernel_runtime::kernel]
pub mod code {
    pub const OFFSET: u32 = 100;
}";

const PROGRAM: &str = r#"use kernel_runtime::prelude::*;

#[kernel]
fn mixed(n: u8) -> u32 {
    use from_git::{code::Grow, inner::STEPS};
    n.grown() + STEPS[1] + renamed::code::OFFSET
}

fn main() -> Result<(), kernel_runtime::Error> {
    let rt = Runtime::builder().devices("cpu,fpga-emu").build()?;
    for device in rt.devices() {
        let (mut values, mut too_many) = (rt.buffer(&[1, 2])?, rt.zeros(3)?);
        rt.submit(from_git::inner::add_steps_task(&mut values).on(device))?;
        let fault = rt.submit(from_git::inner::add_steps_task(&mut too_many).on(device))?.wait().unwrap_err();
        assert!(fault.to_string().contains("packaged-1.0.0/src/lib.rs:10"), "{fault}");
        println!("{} {} {:?}", mixed(2), rt.submit(mixed_task(2).on(device))?.wait()?, values.to_vec()?);
    }
    Ok(())
}"#;

fn run(folder: &Path, program: &str, arguments: &str) -> String {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(folder);
    // Other crates' builds are shared with the workspace.
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."));
    // Every run then makes the same commit, so Cargo keeps one checkout.
    for role in ["AUTHOR", "COMMITTER"] {
        let values = [("NAME", "test"), ("EMAIL", "test@localhost"), ("DATE", "2020-01-01T00:00:00Z")];
        command.envs(values.map(|(name, value)| (format!("GIT_{role}_{name}"), value)));
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{program} {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// `rest` goes on from the table of dependencies.
fn package(root: &Path, name: &str, edition: u32, rest: &str, (file, source): (&str, &str)) -> PathBuf {
    let folder = root.join(name);
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nversion = '1.0.0'\nedition = '{edition}'\n\
         [dependencies]\nkernel-runtime = {{ version = '>=0.1', default-features = false, features = ['fpga'] }}\n{rest}"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src").join(file), source).unwrap();
    folder
}

#[test]
fn libraries_from_every_source_serve_the_cpu_and_an_fpga() {
    let (cargo, checkout) = (env!("CARGO"), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dependencies");
    _ = fs::remove_dir_all(&root);

    let packaged = package(&root, "packaged", 2018, "", ("lib.rs", PACKAGED));
    run(&packaged, cargo, "package --no-verify --exclude-lockfile --allow-dirty --offline");
    run(&root, "tar", "-xzmf ../../package/packaged-1.0.0.crate");
    fs::remove_dir_all(packaged).unwrap();

    let from_git = package(&root, "from-git", 2021, "packaged = '1'", ("lib.rs", FROM_GIT));
    for arguments in ["init", "add .", "commit --no-gpg-sign -m library"] {
        run(&from_git, "git", arguments);
    }
    let from_path = package(&root, "from-path", 2024, "", ("lib.rs", FROM_PATH));

    let rest = format!(
        "from-git = {{ git = 'file://{}' }}\nrenamed = {{ package = 'from-path', path = '../from-path' }}\n\
         [build-dependencies]\nkernel-build = {{ path = {:?} }}\n\
         [patch.crates-io]\nkernel-runtime = {{ path = {:?} }}\npackaged = {{ path = '../packaged-1.0.0' }}\n\
         [profile.dev]\ndebug = false\noverflow-checks = false",
        from_git.display(),
        checkout.join("kernel-build"),
        checkout.join("kernel-runtime"),
    );
    let program = package(&root, "user-of-libraries", 2021, &rest, ("main.rs", PROGRAM));
    fs::write(program.join("build.rs"), "fn main() { kernel_build::compile().unwrap() }").unwrap();
    fs::copy(checkout.join("Cargo.lock"), program.join("Cargo.lock")).unwrap();
    assert_eq!(run(&program, cargo, "run"), "127 127 [11, 22]\n".repeat(2));

    fs::write(from_path.join("src/lib.rs"), FROM_PATH.replace("100", "500")).unwrap();
    assert_eq!(
        run(&program, cargo, "run"),
        "527 527 [11, 22]\n".repeat(2),
        "an edit reaches the library's users"
    );
}
