//! Finding kernels in a package, and keeping their files current.

use crate::{dependencies, discover, files, targets};
use kernel_abi::PointerWidth;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Writes the files, in which `@name` stands for a kernel, and finds the package's kernels.
fn find(package: &Path, files: &[(&str, &str)]) -> discover::Found {
    let expand = |word: &str| match word.strip_prefix('@') {
        Some(name) => format!("#[kernel] fn {name}(x: &mut [i32]) {{ x[0] = 1; }}"),
        None => word.to_owned(),
    };
    for (path, text) in files {
        let path = package.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.split(' ').map(expand).collect::<Vec<_>>().join(" ")).unwrap();
    }
    discover::kernels(
        &dependencies::crates(&targets::find(package).unwrap(), None, &mut Vec::new()),
        PointerWidth::Bits64,
    )
}

fn check(files: &[(&str, &str)], expected: &str) {
    let found = find(tempfile::tempdir().unwrap().path(), files);
    let names: BTreeSet<_> = found.kernels.values().map(|kernel| &*kernel.name).collect();
    assert_eq!(names, expected.split(' ').collect());
}

#[test]
fn every_kind_of_target_is_searched() {
    let files = [
        ("Cargo.toml", "[lib]\r\npath = 'code/root.rs'\r\n[[test]]\r\nname = 't'\r\npath = 'odd.rs'"),
        ("code/root.rs", "\u{feff} @library \r\n"),
        ("odd.rs", "@listed"),
        ("src/main.rs", "fn main() { @nested }"),
        ("src/bin/one.rs", "@binary"),
        ("examples/two/main.rs", "@example"),
        ("tests/three.rs", "#[cfg(test)] @test"),
        ("benches/four.rs", "#[kernel_runtime::kernel] mod m { @bench }"),
        ("src/stray.rs", "@stray"),
    ];
    check(&files, "library listed nested binary example test bench");
}

#[test]
fn modules_are_found_where_rustc_finds_them() {
    let files = [
        ("Cargo.toml", ""),
        (
            "src/lib.rs",
            "mod a; mod r#in; #[cfg_attr(unix, path = \"os/unix.rs\")] mod os; include!(concat!(env!(\"CARGO_PKG_NAME\"), \".rs\"));",
        ),
        ("src/a.rs", "mod b; #[path = \"c.rs\"] mod x; mod inline { mod d; #[path = \"e.rs\"] mod y; }"),
        ("src/a/b.rs", "@b"),
        ("src/c.rs", "@c mod beside; #[path = \"lib.rs\"] mod cycle;"),
        ("src/beside.rs", "@beside"),
        ("src/a/inline/d.rs", "@d"),
        ("src/a/inline/e.rs", "@e"),
        ("src/in/mod.rs", "mod f;"),
        ("src/in/f.rs", "@f"),
        ("src/os/unix.rs", "@unix"),
        ("src/kernel-build.rs", "@included"),
    ];
    check(&files, "b c beside d e f unix included");
}

#[test]
fn errors_are_left_to_the_macro() {
    let files = [
        ("Cargo.toml", ""),
        ("src/lib.rs", "mod absent; mod broken; #[kernel] fn heap(x: Vec<i32>) {} @sound"),
        ("src/broken.rs", "#[kernel] fn ("),
    ];
    check(&files, "sound");
}

#[test]
fn only_a_change_of_meaning_replaces_a_kernels_files() {
    let package = tempfile::tempdir().unwrap();
    let build = |constant: &str| {
        let source = format!(
            "@fixed #[kernel] fn step(x: &mut [i32]) {{ const STEP: i32 = {constant}; x[0] = STEP; }}"
        );
        let found = find(package.path(), &[("Cargo.toml", ""), ("src/lib.rs", &source)]);
        let written = files::write(package.path(), &found.kernels).unwrap();
        let folders = package.path().join("gpu").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let [_, step] = &Vec::from_iter(folders.collect::<BTreeSet<_>>())[..] else {
            panic!("not two folders")
        };
        (written, fs::read(step.join("step.spv")).unwrap())
    };
    let (first, moved, edited) = (build("1"), build("\n\n1"), build("2"));
    assert_eq!([first.0, moved.0, edited.0], [2, 0, 1]);
    assert!(first.1.starts_with(&0x0723_0203_u32.to_le_bytes()));
    assert!(first.1 == moved.1 && first.1 != edited.1);
}

#[test]
fn imports_are_followed_through_modules_and_the_library() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'my-maths'"),
        ("src/lib.rs", "mod inner; pub use inner::code::{one as first, *};"),
        (
            "src/inner.rs",
            "#[kernel] pub mod code { pub fn one() -> i32 { 1 } pub fn two() -> i32 { super::more::TWO } } #[kernel] mod more { pub const TWO: i32 = 2; }",
        ),
        (
            "src/main.rs",
            "use my_maths::*; #[kernel] fn by_glob() -> i32 { two() } fn main() { use my_maths as m; #[kernel] fn in_block() -> i32 { m::first() } }",
        ),
        (
            "tests/t.rs",
            "#[kernel] mod m { use my_maths::first; #[kernel(instances(u8, f32))] fn generic<T>(x: &[T]) -> i32 { first() } }",
        ),
    ];
    check(&files, "by_glob in_block generic_u8 generic_f32");
}

#[test]
fn each_configuration_that_cargo_leaves_open_is_built() {
    let source =
        "#[kernel] fn k() -> u32 { cfg!(test) as u32 + 2 * cfg!(all(test, debug_assertions)) as u32 }";
    let found = find(tempfile::tempdir().unwrap().path(), &[("Cargo.toml", ""), ("src/lib.rs", source)]);
    assert_eq!(found.kernels.len(), 3);
}
