//! The Tcl runs here under tclsh, with `vendor_stubs.tcl` for the vendor's commands.

use super::*;
use kernel_abi::fpga::{Stamp, StopMethod, registers};
use kernel_compiler::{front, resume};
use tempfile::TempDir;

const COPY: &str =
    "#[kernel] fn copy(a: &[u32], b: &mut [u32]) { #[parallel] for i in 0..b.len() { b[i] = a[i]; } }";
const BUMP: &str = "#[kernel] fn bump(a: &mut [u32]) { #[parallel] for i in 0..a.len() { a[i] += 1; } }";
const WIDE: &str =
    "#[kernel] fn wide(a: &[u32], b: &[u32], c: &[u32], d: &mut [u32]) { d[0] = a[0] + b[0] + c[0]; }";

struct Build {
    _folder: TempDir,
    root: PathBuf,
    shell: Shell,
    /// In the order of their names.
    kernels: Vec<PathBuf>,
}

impl Build {
    fn new(shell: Shell, source: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("a {path} with $paces [").tempdir().unwrap();
        let mut build =
            Self { root: folder.path().join("fpga"), _folder: folder, shell, kernels: Vec::new() };
        build.write(source);
        build
    }

    fn write(&mut self, source: &str) {
        let kernels = front::compile_source(source).unwrap().into_iter().map(|compiled| compiled.kernel);
        let kernels = kernels.map(|kernel| (resume::info(&kernel).fingerprint, kernel)).collect();
        self.kernels = sources::write(&self.root, &self.shell, &kernels).unwrap();
        self.kernels.sort();
    }

    fn run(&self, goal: Goal) -> Result<(), String> {
        let stubs = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/fpga/vendor_stubs.tcl");
        let command = vec!["tclsh".into(), stubs.into_os_string()];
        let tools = Tools { vitis: command.clone(), vivado: command };
        vendor::build(&tools, &self.root, &self.shell, &self.kernels, goal).map_err(|error| error.to_string())
    }
}

fn has_tclsh() -> bool {
    let found = std::process::Command::new("tclsh").stdin(std::process::Stdio::null()).status().is_ok();
    assert!(found || env::var("CI").is_err(), "CI needs tclsh");
    if !found {
        println!("skipped: no tclsh");
    }
    found
}

/// The recorded calls of one command, each split into words.
fn calls(folder: &Path, command: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(folder.join("calls.txt")).unwrap_or_default();
    let words = text
        .lines()
        .map(|line| line.split(' ').map(|word| word.trim_matches(['{', '}']).to_string()).collect());
    words.filter(|words: &Vec<_>| words[0] == command).collect()
}

fn stamp(bitstream: &Path) -> Stamp {
    let text = fs::read_to_string(bitstream).unwrap();
    Stamp::from_bits(u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).unwrap())
}

#[test]
fn the_shell_has_the_drivers_map_for_any_number_of_regions() {
    for regions in [1, 2, 5, 16].into_iter().filter(|_| has_tclsh()) {
        let build = Build::new(Shell { regions, ..Shell::default() }, BUMP);
        build.run(Goal::Bitstreams).unwrap();
        let folder = build.root.join("shell");
        let assigned = calls(&folder, "assign_bd_address");
        let address =
            |segment: String| assigned.iter().find(|call| call.last() == Some(&segment)).unwrap()[2].clone();
        let whole = stamp(&build.root.join(files::SHELL_BITSTREAM));
        assert_eq!((whole.shell, whole.region), (Stamp::hash(&build.shell), Stamp::WHOLE));
        for region in 0..regions as usize {
            let expected = |block| format!("{:#010X}", registers::WINDOW + registers::region(region) + block);
            assert_eq!(
                address(format!("region_{region}/s_axi_control/Reg")),
                expected(registers::core::BLOCK)
            );
            assert_eq!(address(format!("lines_{region}/S_AXI/Reg")), expected(registers::lines::BLOCK));
            assert_eq!(
                address(format!("ram_controller_{region}/S_AXI/Mem0")),
                expected(registers::CONTEXT_BLOCK)
            );
            let partial = build.kernels[0].join("cooperative").join(files::partial_bitstream(region));
            assert_eq!(stamp(&partial), Stamp { region: region as u32, ..whole });
        }
        let cells = calls(&folder, "create_bd_cell");
        let count = |ip: &str| cells.iter().filter(|call| call[4].ends_with(ip)).count() as u32;
        assert_eq!(
            ["dfx_decoupler", "dfx_axi_shutdown_manager", "blk_mem_gen", "axi_gpio"].map(count),
            [regions; 4]
        );
        assert_eq!(count("axi_intc"), 1);

        let corners = |call: &Vec<String>| -> Vec<u32> {
            call[3].split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
        };
        let blocks: Vec<_> = calls(&folder, "resize_pblock").iter().map(corners).collect();
        assert_eq!(blocks.len(), regions as usize);
        for (index, a) in blocks.iter().enumerate() {
            let is_apart = |b: &Vec<u32>| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1];
            assert!(blocks[..index].iter().all(is_apart), "{blocks:?}");
        }
    }
}

#[test]
fn only_what_changed_is_built_again() {
    if !has_tclsh() {
        return;
    }
    let shell = Shell { stop: StopMethod::Reset, baseline: true, ..Shell::default() };
    let mut build = Build::new(shell, &[BUMP, COPY, WIDE].concat());
    build.run(Goal::Full).unwrap();
    // Only `copy` is safe to replay, and `wide` does not fit.
    let (bump, copy) = (build.kernels[0].join("cooperative"), build.kernels[1].join("reset"));
    assert!(!build.kernels[0].join("reset").exists());
    assert_eq!(calls(&build.kernels[0].join("baseline"), "csynth_design").len(), 1);
    assert!(fs::read_to_string(build.kernels[2].join(files::REFUSAL)).unwrap().contains("`buffers = 4`"));
    for forms in [[Some(&*bump), Some(&*copy)], [None, Some(&*bump)], [Some(&*copy), Some(&*copy)]] {
        assert_eq!(stamp(&build.root.join(files::full_bitstream(&forms))).region, Stamp::WHOLE);
    }

    build.write(&[&BUMP.replace("+= 1", "+= 2"), COPY].concat());
    build.run(Goal::Bitstreams).unwrap();
    let edited = build.kernels[0].join("cooperative");
    assert_ne!(edited, bump);
    for folder in [&edited, &copy, &build.root.join("shell")] {
        assert_eq!(calls(folder, "route_design").len(), 1, "{}", folder.display());
    }

    build.shell.clock_mhz = 50;
    build.write(COPY);
    build.run(Goal::Bitstreams).unwrap();
    assert_eq!(calls(&copy, "route_design").len(), 2);
    assert_eq!(stamp(&copy.join("region_0.bit")).shell, Stamp::hash(&build.shell));
}

#[test]
fn failures_of_the_tools_are_reported() {
    let build = Build::new(Shell::default(), BUMP);
    let missing = Tools { vitis: vec!["no-such-vitis".into()], vivado: Vec::new() };
    let error = vendor::build(&missing, &build.root, &build.shell, &build.kernels, Goal::Hls).unwrap_err();
    assert!(error.to_string().contains("cannot run `no-such-vitis`"), "{error}");
    let many = Build::new(Shell { regions: 7, ..Shell::default() }, BUMP);
    assert!(many.run(Goal::Full).unwrap_err().contains("more than 64 full bitstreams"));
    if !has_tclsh() {
        return;
    }
    for (marker, message) in [
        ("shift_registers", "XKERNEL_TOP_CONTROL_ADDR_BUFFER_0_DATA is 0x18, but the driver expects 0x10"),
        ("miss_timing", "misses its clock by 0.5 ns"),
    ] {
        let build = Build::new(Shell::default(), BUMP);
        fs::write(build.kernels[0].join(marker), "").unwrap();
        // The second time, the step that failed must not pass for done.
        for _ in 0..2 {
            let error = build.run(Goal::Bitstreams).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }
}

#[test]
fn own_bitstreams_are_copied_and_nothing_is_built_for_them() {
    let package = tempfile::tempdir().unwrap();
    fs::create_dir(package.path().join("mine")).unwrap();
    fs::write(package.path().join("mine/region_0.bit"), "mine").unwrap();
    fs::write(package.path().join("shell.toml"), "regions = 1\n[bitstreams]\nbump = \"mine\"\n").unwrap();
    let mut build = Build::new(read_shell(&package.path().join("shell.toml")).unwrap().unwrap(), BUMP);
    assert_eq!(fs::read(build.kernels[0].join("own/region_0.bit")).unwrap(), b"mine");
    build.run(Goal::Hls).unwrap();
    assert!(calls(&build.kernels[0].join("cooperative"), "csynth_design").is_empty());

    build.shell.bitstreams.clear();
    build.write(BUMP);
    assert!(!build.kernels[0].join(files::OWN).exists());
}

#[test]
fn a_bad_description_names_its_file_and_line() {
    let package = tempfile::tempdir().unwrap();
    let path = package.path().join("shell.toml");
    assert_eq!(read_shell(&path).unwrap(), None);
    fs::write(&path, "version = 1\n\nregions = 0\n").unwrap();
    let expected = format!("{}:3: `regions` must be from 1 to 16, not 0", path.display());
    assert_eq!(read_shell(&path).unwrap_err().to_string(), expected);
}
