use super::pages::{self, RECORD, REPOSITORY};
use super::{chart, csv_file, tables};
use crate::line::{Line, Table};
use crate::results::Results;
use anyhow::Result;
use std::path::Path;

fn recorded(file: &str) -> String {
    pages::read(&Path::new(REPOSITORY).join(file)).unwrap()
}

fn kernel(name: &str, ours: f64, cuda: f64) -> Line {
    Line { cuda: Some(cuda), ..Line::new(Table::Kernels, name, "us", ours) }
}

fn on_two_devices() -> Results {
    let mut results = Results::new("a \"card\", <new>".to_owned(), &["cuda", "vulkan", "cpu"]);
    results.add("cuda", kernel("a | b", 1.0, 4.0).note("first".to_owned()));
    results.add("vulkan", kernel("a | b", 2.0, 4.0).note("second".to_owned()));
    results.add("cuda", Line { tuned: Some(50.0), ..kernel("dot", 100.0, 400.0) });
    results.add("vulkan", kernel("dot", 800.0, 400.0));
    results.add_mean();
    results
}

#[test]
fn the_pages_show_the_recorded_run() -> Result<()> {
    for (file, expected) in pages::render(Path::new(REPOSITORY), &csv_file::read(&recorded(RECORD))?)? {
        assert!(
            recorded(file) == expected,
            "{file} disagrees with {RECORD}; run `cargo run -p benchmarks -- pages`"
        );
    }
    Ok(())
}

#[test]
fn each_device_has_a_column() -> Result<()> {
    let expected = "\
| work | ours on cuda (us) | ours on vulkan (us) | plain CUDA (us) | tuned CUDA (us) | ours on cuda / plain CUDA \
| ours on vulkan / plain CUDA |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |
| a \\| b | 1 | 2 | 4 | | 0.25 | 0.50 |
| dot | 100 | 800 | 400 | 50 | 0.25 | 2.00 |
| geometric mean of 2 rows | 10 | 40 | 40 | | 0.25 | 1.00 |
";
    assert_eq!(tables::table(&on_two_devices(), Table::Kernels)?, expected);
    let svg = chart::svg(&on_two_devices());
    for text in [">ours on cuda<", ">ours on vulkan<", ">4.00<", ">0.50<", "&lt;new>"] {
        assert!(svg.contains(text), "{text} is not in {svg}");
    }
    Ok(())
}

#[test]
fn a_wrong_output_gets_no_figure_and_no_mean() -> Result<()> {
    let mut results = Results::new("a card".to_owned(), &["vulkan"]);
    results.add("vulkan", Line { is_wrong: true, ..kernel("sum", 1.0, 2.0).note("differs".to_owned()) });
    results.add("vulkan", kernel("dot", 3.0, 4.0));
    results.add_mean();
    let expected = "\
table,work,unit,ours on vulkan,plain CUDA,tuned CUDA,CubeCL,PyTorch,Triton,rayon,notes
hardware,a card,,,,,,,,,
failed,sum,,,,,,,,,vulkan: failed: differs
kernels,dot,us,3.00,4.00,,,,,,
";
    assert_eq!(csv_file::write(&results)?, expected);
    Ok(())
}

#[test]
fn the_csv_is_read_back_however_it_was_saved() -> Result<()> {
    let mut results = on_two_devices();
    // Its figures are rounded in the file.
    results.entries.retain(|entry| entry.table != Table::Mean);
    let text = csv_file::write(&results)?;
    assert_eq!(csv_file::read(&text)?, results);
    let saved = text
        .replace('\n', "\r\n\r\n")
        .replace("table,work", "\u{feff}Table, Work ")
        .replace("kernels", "KERNELS");
    assert_eq!(csv_file::read(&saved)?, results);
    Ok(())
}

#[test]
fn a_refused_run_names_the_cause_and_changes_nothing() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let files = [RECORD, "README.md", "docs/guide/performance.md", "docs/guide/benchmark.svg"];
    let check = |edited: &str, from: &str, to: &str, cause: &str| -> Result<()> {
        let text = |file| if file == edited { recorded(file).replacen(from, to, 1) } else { recorded(file) };
        for file in files {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap())?;
            std::fs::write(path, text(file))?;
        }
        // Another machine, so that a page that is written differs.
        let csv = folder.path().join("bench.csv");
        std::fs::write(&csv, text(RECORD).replacen("hardware,\"", "hardware,\"another ", 1))?;
        let error = format!("{:#}", pages::record(folder.path(), &csv).unwrap_err());
        assert!(error.contains(cause), "{error}");
        for file in files {
            assert!(pages::read(&folder.path().join(file))? == text(file), "{file} was changed");
        }
        Ok(())
    };
    check(RECORD, "table,work", "work,table", "its columns must be")?;
    check(RECORD, "CubeCL", "Halide", "`halide` is neither")?;
    check(RECORD, "CubeCL", "rayon", "two columns `rayon`")?;
    check(RECORD, "hardware,", "kernels,", "no `hardware` line")?;
    check(RECORD, "kernels,copy", "colonels,copy", "no table `colonels`")?;
    check(RECORD, "kernels,copy,us,", "kernels,copy,us,x", "is not a number")?;
    check(RECORD, "kernels,copy,us", "kernels,copy,ms", "they share a table")?;
    check(RECORD, "kernels,copy", "failed,copy", "`copy` has no result")?;
    check(RECORD, "memory,", "cpu,", "no line of the table `memory`")?;
    check(RECORD, "loops,\"matmul, 4096", "loops,\"matmul, 256", "at full size")?;
    check("README.md", "<!-- /bench -->", "", "lacks `<!-- /bench -->` for its part `headline`")?;
    check("docs/guide/performance.md", "<!-- bench: cpu -->", "", "lacks `<!-- bench: cpu -->`")
}
