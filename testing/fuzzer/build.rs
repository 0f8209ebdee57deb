//! Writes the kernels whose seeds are in `FUZZ_SEEDS`, such as `0..500,1042`, each to a file of its own.

mod generator;

use std::collections::BTreeSet;
use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

const QUICK_SET: &str = "0..14,1000000..1000002,2000000..2000008,2500000..2500002,2600000..2600004,2700000..2700007,6000000..6000002,9000000..9000002";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=FUZZ_SEEDS");
    let seeds = env::var("FUZZ_SEEDS").unwrap_or(QUICK_SET.into());
    let ranges: Option<Vec<_>> = seeds.split(',').map(range).collect();
    let ranges = ranges.ok_or(format!("FUZZ_SEEDS is `{seeds}`, not a list such as `0..500,1042`"))?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut modules, mut table) = (String::new(), String::new());
    for seed in ranges.into_iter().flatten().collect::<BTreeSet<_>>() {
        let source = generator::kernel(seed);
        write(&out.join(format!("{seed}.rs")), &source)?;
        modules +=
            &format!("mod seed_{seed} {{ use kernel_runtime::prelude::*; include!(\"{seed}.rs\"); }}\n");
        let path = format!("seed_{seed}::generated::fuzzed");
        let plain = match source.contains("AtomicU64") {
            true => format!(
                "|a, b, c, p, q, r, u, h, w, passes, s, t| super::as_atomics(u, |u| {path}(a, b, c, p, q, r, u, h, w, passes, s, t))"
            ),
            false => path.clone(),
        };
        table += &format!(
            "super::Case {{ seed: {seed}, source: include_str!(\"{seed}.rs\"), plain: {plain}, launch: {path}_task }},\n"
        );
    }
    write(&out.join("cases.rs"), &format!("{modules}pub static CASES: &[super::Case] = &[\n{table}];\n"))?;
    #[cfg(feature = "fpga")]
    kernel_build::compile()?;
    Ok(())
}

fn range(text: &str) -> Option<Range<u64>> {
    let number = |text: &str| text.trim().parse::<u64>().ok();
    match text.split_once("..") {
        Some((first, end)) => Some(number(first)?..number(end)?),
        None => number(text).map(|seed| seed..seed + 1),
    }
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) { Ok(()) } else { fs::write(path, text) }
}
