//! Integers get the types that their values need, and no narrower ones.

use crate::harness;
use crate::meaning::check_form;
use kernel_compiler::resume::{self, Options};

#[test]
fn variables_and_arrays_are_as_wide_as_their_values() {
    let kernel = harness::kernel(
        "#[kernel] fn f(a: &[u8], out: &mut [i64], shift: u32) {
            const STEPS: [i64; 3] = [-129, 0, 5];
            let (mut small, mut pairs, mut signed, mut large) = ([0usize; 40], [0u64; 40], [0i64; 40], [0u64; 40]);
            let (mut total, mut last) = (1u64, 0u64);
            for k in 0..40 {
                let byte = !a[k % a.len()];
                let cube = byte as u64 * byte as u64 * byte as u64;
                small[k] = byte as usize;
                pairs[k] = byte as u64 + 1;
                signed[k] = 7 - byte as i64 + STEPS[k % 3];
                large[k] = cube * cube + (last << shift);
                total = total.wrapping_mul(cube | 1);
                last = cube;
            }
            for (i, out) in out.iter_mut().enumerate() {
                let at = small[i % 40] % 40;
                *out = signed[at] / 3 ^ (pairs[at] * last ^ large[at] ^ total) as i64;
            }
        }",
    );
    let whole = resume::whole(&kernel, Options::default());
    let text = hls_emit::form_files(&whole, &harness::shell())[0].text.clone();
    for declaration in
        ["uint8_t small[", "uint16_t pairs[", " int16_t signed", "uint64_t large[", "const int16_t"]
    {
        assert!(text.contains(declaration), "{declaration} is not in {text}");
    }
    let type_of = |name: &str| {
        let declaration = text.split(';').find(|own| own.contains(&format!(" {name} = 0")));
        declaration.unwrap().split_whitespace().rfind(|word| word.ends_with("_t")).unwrap()
    };
    assert_eq!(["k", "cube", "last", "total"].map(type_of), ["uint32_t", "uint32_t", "uint32_t", "uint64_t"]);
    let tasks = [(1, 0), (67, 33)].map(|(length, shift)| harness::task(&kernel, length, &[shift]));
    check_form(&kernel, whole, &tasks, &[], harness::compilers());
}
