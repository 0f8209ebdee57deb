//! `experiment` from its command line.

use std::process::Command;
use tempfile::TempDir;

fn experiment(device: &str, folder: &TempDir, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_experiment"));
    super::run(command.env("KERNEL_DEVICE", device).current_dir(folder).args(arguments.split_whitespace()))
}

fn read(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

pub fn run_live(device: &str) {
    let folder = TempDir::new().unwrap();
    let fabric = if device == "fpga-emu" { "--regions 1,3 --reconfiguration partial,full" } else { "" };
    let arguments = format!("--live --seed-count 1 --tasks 12 --size 48 --window 0.01 --figures . {fabric}");
    let printed = experiment(device, &folder, &arguments).unwrap();
    assert!(
        printed.contains("Every image equals") && printed.contains(&format!("live on {device}")),
        "{printed}"
    );
    assert_eq!(read(&folder, "gantt.svg").contains("slot 2"), device == "fpga-emu");
}

#[test]
fn it_reproduces_the_tables_and_figures() {
    let folder = TempDir::new().unwrap();
    experiment("cpu", &folder, "--reproduce --csv tables.csv --figures new/figures").unwrap();
    let csv = read(&folder, "tables.csv");
    assert!(csv.starts_with("table,row,column,paper,ours\n2,28871727,B_np,4.61,"));
    assert_eq!(csv.lines().count(), 301);
    for figure in ["gantt", "service-time", "throughput"] {
        let svg = read(&folder, &format!("new/figures/{figure}.svg"));
        assert!(svg.matches("<rect").count() > 40 && !svg.contains("NaN"), "{figure}");
    }
}

/// One median pass over 10,000 pixels takes a load, a launch and 18.35 ms.
#[test]
fn a_single_task_takes_its_costs() {
    let printed =
        experiment("cpu", &TempDir::new().unwrap(), "--seeds 1 --tasks 1 --size 100 --window 0").unwrap();
    assert!(printed.contains(" 4.823 ") && printed.contains(" 0.1890 "), "{printed}");
}

#[test]
fn mistakes_are_named() {
    for (arguments, message) in [
        ("--regions 0", "1..=64"),
        ("--window nan", "a number of seconds"),
        ("--csv out.csv", "--reproduce"),
        ("--reproduce --size 200", "cannot be used with"),
        ("--live --regions 2", "KERNEL_DEVICE=fpga-emu"),
        ("--live --size 16384", "the limit is 8"),
    ] {
        let error = experiment("cpu", &TempDir::new().unwrap(), arguments).unwrap_err();
        assert!(error.contains(message), "{arguments}: {error}");
    }
}
