//! The Tcl runs here under tclsh, with `vendor_stubs.tcl` for the vendor's commands.

use super::*;
use crate::dependencies::Crate;
use kernel_abi::fpga::{Stamp, StopMethod, registers};
use kernel_compiler::{front, resume};
use tempfile::TempDir;

const STUBS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/fpga/vendor_stubs.tcl");
const COPY: &str =
    "#[kernel] fn copy(a: &[u32], b: &mut [u32]) { #[parallel] for i in 0..b.len() { b[i] = a[i]; } }";
const BUMP: &str = "#[kernel] fn bump(a: &mut [u32]) { #[parallel] for i in 0..a.len() { a[i] += 1; } }";
const WIDE: &str =
    "#[kernel] fn wide(a: &[u32], b: &[u32], c: &[u32], d: &mut [u32]) { d[0] = a[0] + b[0] + c[0]; }";

struct Build {
    package: TempDir,
    root: PathBuf,
    shell: Shell,
    /// In the order of their names.
    kernels: Vec<PathBuf>,
}

impl Build {
    fn new(shell: Shell, source: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("a {path} with $paces [").tempdir().unwrap();
        let mut build =
            Self { root: folder.path().join("fpga"), package: folder, shell, kernels: Vec::new() };
        build.write(source);
        build
    }

    fn write(&mut self, source: &str) {
        let kernels = front::compile_source(source).unwrap().into_iter().map(|compiled| compiled.kernel);
        let kernels = kernels.map(|kernel| (resume::info(&kernel).fingerprint, kernel)).collect();
        self.kernels = sources::write(&self.root, &self.shell, &kernels).unwrap();
        self.kernels.sort();
    }

    fn routed(&self) -> RoutedShell {
        RoutedShell::beside(&self.package.path().join(files::SHELL), &self.shell)
    }

    fn run(&self, goal: Goal) -> Result<(), String> {
        self.run_with(&["vitis-run", "vivado"], goal)
    }

    /// As on a machine that has these tools.
    fn run_with(&self, installed: &[&str], goal: Goal) -> Result<(), String> {
        let mut tools = Tools::default();
        for tool in tools.vitis.iter_mut().chain(&mut tools.vivado) {
            if installed.iter().any(|name| tool[0] == *name) {
                tool.splice(..0, ["tclsh".into(), STUBS.into()]);
            } else {
                tool[0].push("-absent");
            }
        }
        vendor::build(&tools, &self.root, &self.shell, &self.routed(), &self.kernels, goal)
            .map_err(|error| error.to_string())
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
#[cfg(feature = "verilog")]
fn vivado_alone_makes_bitstreams_of_the_verilog() {
    if !has_tclsh() {
        return;
    }
    let build = Build::new(Shell { language: Language::Verilog, ..Shell::default() }, COPY);
    for _ in 0..2 {
        build.run_with(&["vivado"], Goal::Full).unwrap();
    }
    let form = build.kernels[0].join("cooperative");
    assert_eq!(["ipx::save_core", "route_design"].map(|command| calls(&form, command).len()), [1, 1]);
    let shell = stamp(&form.join("region_1.bit")).shell;
    assert!(shell == Stamp::hash(&build.shell) && shell != Stamp::hash(&Shell::default()));
}

#[test]
fn either_command_of_vitis_will_do() {
    for command in ["vitis_hls", "vitis-run"].into_iter().filter(|_| has_tclsh()) {
        let build = Build::new(Shell::default(), BUMP);
        build.run_with(&[command], Goal::Hls).unwrap();
        assert_eq!(calls(&build.kernels[0].join("cooperative"), "csynth_design").len(), 1);
    }
}

#[test]
fn a_damaged_bitstream_is_made_again() {
    if !has_tclsh() {
        return;
    }
    let build = Build::new(Shell::default(), BUMP);
    build.run(Goal::Bitstreams).unwrap();
    for path in [build.kernels[0].join("cooperative/region_1.bit"), build.root.join(files::SHELL_BITSTREAM)] {
        let whole = stamp(&path);
        fs::write(&path, "0x").unwrap();
        build.run(Goal::Bitstreams).unwrap();
        assert_eq!(stamp(&path), whole);
    }
}

#[test]
fn the_routed_shell_outlives_the_folder_that_it_was_built_in() {
    if !has_tclsh() {
        return;
    }
    let mut build = Build::new(Shell::default(), BUMP);
    build.run(Goal::Bitstreams).unwrap();
    let kept = build.routed().folder;
    // A number that routing again within this second would not give.
    let routing = stamp(&kept.join("shell.bit")).routing ^ 0x800;
    fs::write(kept.join(RoutedShell::ROUTING), routing.to_string()).unwrap();

    let mut build_in = |profile: &str, shell: Shell| {
        (build.root, build.shell) = (build.package.path().join(profile), shell);
        build.write(BUMP);
        build.run(Goal::Bitstreams)?;
        let placed = stamp(&build.kernels[0].join("cooperative/region_0.bit"));
        Ok::<_, String>((calls(&build.root.join("shell"), "route_design").len(), placed.routing == routing))
    };
    assert_eq!(build_in("slower", Shell { clock_mhz: 50, ..Shell::default() }), Ok((1, false)));
    assert_eq!(build_in("release", Shell { memory_mib: 8, ..Shell::default() }), Ok((0, true)));
    fs::remove_file(kept.join("static.dcp")).unwrap();
    assert!(
        build_in("release", Shell::default())
            .unwrap_err()
            .contains("remove its folder to route the shell anew")
    );
    fs::remove_dir_all(&kept).unwrap();
    assert_eq!(build_in("release", Shell::default()), Ok((1, false)));
}

#[test]
fn of_two_routings_made_at_once_both_builds_take_the_first() {
    let package = tempfile::tempdir().unwrap();
    let routed = RoutedShell::beside(&package.path().join(files::SHELL), &Shell::default());
    for build in ["first", "second"] {
        let folder = package.path().join(build);
        fs::create_dir(&folder).unwrap();
        RoutedShell::FILES.iter().for_each(|name| fs::write(folder.join(name), build).unwrap());
        routed.keep(&folder).unwrap();
        assert!(RoutedShell::FILES.iter().all(|name| fs::read(folder.join(name)).unwrap() == b"first"));
    }
    assert_eq!(routed.folder.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn a_users_core_is_built_by_hand_where_it_lies() {
    if !has_tclsh() {
        return;
    }
    let build = Build::new(Shell::default(), BUMP);
    build.run(Goal::Bitstreams).unwrap();
    let own = build.package.path().join("hardware/bump");
    fs::create_dir_all(&own).unwrap();
    fs::copy(build.kernels[0].join("cooperative").join(files::SOURCE), own.join(files::SOURCE)).unwrap();
    for (tool, script, arguments) in [
        ("vitis-run --mode hls --tcl", "hls", &[][..]),
        ("vivado -nojournal -nolog -mode batch -source", "partial", &["-tclargs", "."]),
    ] {
        let mut command = std::process::Command::new("tclsh");
        command
            .arg(STUBS)
            .args(tool.split(' '))
            .arg(build.root.join(format!("tcl/{script}.tcl")))
            .args(arguments);
        let output = command.current_dir(&own).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    assert_eq!(
        stamp(&own.join("region_1.bit")),
        Stamp { region: 1, ..stamp(&build.routed().folder.join("shell.bit")) }
    );
}

#[test]
fn bitstreams_for_an_unknown_kernel_are_refused() {
    let package = tempfile::tempdir().unwrap();
    let (root, note) = (package.path().join("lib.rs"), package.path().join(files::UNKNOWN_KERNEL));
    let check = |source: &str, name: &str, is_shared| {
        fs::write(&root, source).unwrap();
        let only = Crate { root: root.clone(), dependencies: Vec::new(), is_own: true, is_built: true };
        let found = crate::discover::kernels(&[only], kernel_abi::PointerWidth::Bits32);
        let shell = Shell { bitstreams: [(name.into(), "mine".into())].into(), ..Shell::default() };
        let checked =
            check_own_bitstreams(package.path(), Path::new("shell.toml"), &shell, &found, is_shared);
        checked.map(|()| fs::read_to_string(&note).ok()).map_err(|error| error.to_string())
    };
    let mistake =
        r#"shell.toml: `[bitstreams]` names "Bump", but the package has no such kernel; it has {"bump"}"#;
    assert_eq!(check(BUMP, "Bump", false), Err(mistake.into()));
    // These are left for the board to refuse, and for the macro and rustc to report first.
    assert_eq!(check(BUMP, "Bump", true), Ok(Some(mistake.into())));
    assert!(matches!(check(&BUMP.replace("+= 1", "+= unknown"), "bump", false), Ok(Some(_))));
    assert!(matches!(check(&BUMP.replace("+= 1", "+="), "bump", false), Ok(Some(_))));
    assert_eq!(check(BUMP, "bump", false), Ok(None));
}

#[test]
fn failures_of_the_tools_are_reported() {
    let build = Build::new(Shell::default(), BUMP);
    let error = build.run_with(&[], Goal::Hls).unwrap_err();
    assert!(error.contains("cannot find `vitis_hls-absent` or `vitis-run-absent`"), "{error}");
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
