//! A reset after every store, with writes to buffers delayed.

use crate::harness;
use kernel_abi::fpga::{StopMethod, files};
use kernel_compiler::resume::{self, Options, Stopping};

pub const BLUR: &str =
    "#[kernel] fn blur(image: &mut [i32], scratch: &mut [i32], h: usize, w: usize, iters: u32) {
    for_save!(k, 0..iters, {
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                scratch[row * w + col] = image[row * w + col] / 3 + image[row * w + (col + 1) % w];
            }
        }
        #[parallel]
        for i in 0..h * w {
            image[i] = scratch[i];
        }
    });
}";

const PREFIX: &str = "#[kernel] fn prefix(a: &[u8], bytes: &mut [u8], wide: &mut [u64]) -> u32 {
    let (mut sum, mut last) = (0u32, [0u8; 3]);
    for_save!(i, 0..a.len(), {
        sum = sum * 31 + a[i] as u32;
        bytes[i] = last[i % 3];
        last[i % 3] += a[i];
        wide[i] = sum as u64 * 0x1_0000_0003;
    });
    sum
}";

const UNSAFE: [&str; 2] = [
    "#[kernel] fn bump(a: &mut [u32]) { #[parallel] for i in 0..a.len() { a[i] += 1; } }",
    "#[kernel] fn swap(a: &mut [u32], b: &mut [u32]) { for_save!(i, 0..a.len(), { let t = a[i]; a[i] = b[i]; b[i] = t; }); }",
];

/// The number of resets tried, and of wrong results.
fn resets(source: &str, scalars: &[u64], poll_everywhere: bool, fences_work: bool) -> (u32, u32) {
    let kernel = harness::kernel(source);
    let whole = resume::whole(&kernel, Options { stopping: Stopping::Reset, poll_everywhere });
    let (folder, layout) = (harness::folder(&whole), &whole.info.context);
    let result = layout.results.first().map_or(0, |&slot| layout.slots[slot as usize].offset / 4);
    let defines = [format!("-DDELAY_WRITES={}", u8::from(fences_work)), format!("-DRESULT_WORD={result}")];
    harness::compile(folder.path(), "gcc", &[&defines[0], &defines[1], "harness.c"]);
    let output = harness::launch(folder.path(), &whole, &harness::task(&kernel, 12, scalars));
    let [tried, wrong] = [0, 1].map(|index| u32::from_le_bytes(output.as_chunks().0[index]));
    println!("{}: {tried} resets, {wrong} wrong", kernel.name);
    (tried, wrong)
}

fn has_reset_form(source: &str) -> bool {
    let files = hls_emit::kernel_files(&harness::kernel(source), &harness::shell());
    files.iter().any(|file| file.path.starts_with(files::form(StopMethod::Reset)))
}

#[test]
fn a_kernel_that_is_safe_to_replay_is_exact_after_any_reset() {
    for (source, scalars) in
        [(BLUR, &[3, 4, 2][..]), (PREFIX, &[])].into_iter().filter(|_| harness::is_installed("gcc"))
    {
        assert!(has_reset_form(source));
        for poll_everywhere in [false, true] {
            let (tried, wrong) = resets(source, scalars, poll_everywhere, true);
            assert!(tried > 300 && wrong == 0, "{wrong} of {tried} in {source}");
        }
        assert!(resets(source, scalars, true, false).1 > 0, "the model must notice a missing fence");
    }
}

#[test]
fn any_other_kernel_would_be_wrong_and_has_no_form_for_reset() {
    for source in UNSAFE {
        assert!(!has_reset_form(source));
        assert!(!harness::is_installed("gcc") || resets(source, &[], true, true).1 > 0);
    }
}
