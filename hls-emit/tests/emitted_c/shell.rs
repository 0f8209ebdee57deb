//! The shell's description, and the files that follow from it alone.

use crate::harness;
use hls_emit::parse_shell;
use kernel_abi::fpga::{Language, Port, Shell, Stamp, StopMethod};
use std::process::Stdio;

#[test]
fn a_description_reads_the_same_however_it_was_saved() {
    assert_eq!(parse_shell(""), Ok(Shell::default()));
    let expected =
        Shell { regions: 4, part: "xc7z010clg400-1".into(), stop: StopMethod::Reset, ..Shell::default() };
    let saved = "\u{feff}# mine\r\n\r\n  regions=4\r\npart = ' XC7Z010CLG400-1 '\r\nstop = \"RESET \"";
    assert_eq!(parse_shell(saved).as_ref(), Ok(&expected));
    let written = hls_emit::shell_files(&expected).into_iter().find(|file| file.path.ends_with("shell.toml"));
    assert_eq!(parse_shell(&written.unwrap().text), Ok(expected));
}

/// Users keep these files, and bitstreams that are stamped with their hashes. Cases are added, and never changed.
#[test]
fn descriptions_of_version_1_keep_their_meaning_and_their_hash() {
    let defaults = Shell {
        version: 1,
        language: Language::C,
        part: "xc7z020clg400-1".into(),
        clock_mhz: 100,
        regions: 2,
        buffers: 3,
        integers: 8,
        floats: 8,
        context_bytes: 8192,
        memory_mib: 64,
        stop: StopMethod::Cooperative,
        baseline: false,
        floorplan: Vec::new(),
        bitstreams: [].into(),
    };
    let every_key = Shell {
        version: 1,
        part: "xc7z045ffg900-2".into(),
        clock_mhz: 50,
        regions: 1,
        buffers: 64,
        integers: 0,
        floats: 256,
        context_bytes: 1 << 20,
        memory_mib: 1024,
        stop: StopMethod::Reset,
        language: Language::C,
        baseline: true,
        floorplan: vec!["SLICE_X50Y0:SLICE_X113Y49  DSP48_X2Y0:DSP48_X4Y19".into()],
        bitstreams: [("median_blur".into(), "hardware/median".into())].into(),
    };
    for (text, expected, hash) in [
        ("", defaults.clone(), 16796),
        ("version = 1\n[bitstreams]\n", defaults.clone(), 16796),
        ("regions = 16", Shell { regions: 16, ..defaults }, 15673),
        (include_str!("every_key_of_version_1.toml"), every_key, 1348),
    ] {
        let shell = parse_shell(text).unwrap();
        assert_eq!((Stamp::hash(&shell), shell), (hash, expected), "{text}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, line, message) in [
        ("version = 1\nregoins = 2", 2, "unknown field `regoins`"),
        ("\n\nregions = \"two\"", 3, "expected u32"),
        ("regions = 2\nbuffers = \n", 2, ""),
        ("regions = 2\nregions = 3", 2, "duplicate"),
        ("# c\r\nregions = 17", 2, "from 1 to 16, not 17"),
        ("floats = 1\nbuffers = -1", 2, "expected u32"),
        ("later = true\nversion = 2", 2, "has version 2, and this release reads version 1"),
        ("\ncontext_bytes = 5000", 2, "power of two"),
        ("\nstop = 'now'", 2, "`cooperative` or `reset`"),
        ("\npart = 'xczu3eg-sbva484-1-e'", 2, "not a Zynq-7000 part"),
        ("\npart = 'xc7z020clg400-1; exit'", 2, "not a Zynq-7000 part"),
        ("\nfloorplan = ['SLICE_X0Y0:SLICE_X9Y49']", 2, "1 entries for 2 regions"),
        ("regions = 1\nfloorplan = ['} [exit] {']", 2, "not site ranges"),
    ] {
        let error = parse_shell(text).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{text}: {error:?}");
    }
}

#[test]
fn the_default_register_map_is_version_1() {
    let ports =
        [Port::Buffer(0), Port::Length(0), Port::Buffer(2), Port::Integer(0), Port::Float(0), Port::Return];
    assert_eq!(
        ports.map(|port| Shell::default().signature().offset(port)),
        [0x10, 0x1c, 0x38, 0x4c, 0x8c, 0xcc]
    );
}

#[test]
fn wide_scalars_take_two_slots() {
    let source = "#[kernel] fn wide(a: u64, b: usize, c: i64, d: u64, e: bool, f: f64, g: f32, h: f64) {}";
    let files = hls_emit::kernel_files(&harness::kernel(source), &Shell { floats: 4, ..Shell::default() });
    let needs = "needs `integers = 9` (the shell has 8) and `floats = 5` (the shell has 4) in shell.toml";
    assert!(files.len() == 1 && files[0].text.contains(needs), "{files:?}");
}

#[test]
fn the_blank_core_the_emulated_region_and_the_overlay_compile() {
    let folder = harness::write(hls_emit::shell_files(&Shell {
        integers: 0,
        floats: 0,
        clock_mhz: 40,
        ..Shell::default()
    }));
    for compiler in harness::compilers() {
        harness::compile(folder.path(), compiler, &["emulator/region.c", "shell/blank/kernel.c", "-ldl"]);
    }
    if harness::is_installed("dtc") {
        harness::run(folder.path(), "dtc", &["-@", "-o", "shell.dtbo", "shell/shell.dts"], Stdio::null());
        // Linux applies a rate only on a node that a driver binds to, as one must to this node.
        let query =
            ["-tu", "shell.dtbo", "/fragment@0/__overlay__/kernel-shell@40000000", "assigned-clock-rates"];
        assert_eq!(harness::run(folder.path(), "fdtget", &query, Stdio::null()), b"40000000\n");
    }
}
