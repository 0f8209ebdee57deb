use crate::front;
use crate::ir::PointerWidth;
use kernel_abi::KernelInfo;

fn info_for(source: &str, width: PointerWidth) -> KernelInfo {
    let compiled = front::compile(Default::default(), &syn::parse_str(source).unwrap(), width).unwrap();
    crate::resume::info(&compiled[0].kernel)
}

fn info(source: &str) -> KernelInfo {
    info_for(source, PointerWidth::Bits64)
}

const SUM: &str = "fn sum(x: &[i32], start: i32) -> i32 {
    let mut total = start;
    for_save!(i, 1..x.len(), { total += x[(i as isize + -1) as usize] * 2; });
    total
}";

#[test]
fn names_lines_and_word_size_change_the_fingerprint_at_most() {
    let original = info(SUM);
    let moved = info(&format!("\n\n/// Words.\n{}", SUM.replace("; ", ";\n")));
    assert_eq!((moved.identity, moved.fingerprint), (original.identity, original.fingerprint));
    let renamed = ["sum", "total", "start"].map(|name| info(&SUM.replace(name, "other")));
    for other in renamed.into_iter().chain([info_for(SUM, PointerWidth::Bits32)]) {
        assert_eq!(other.identity, original.identity);
        assert_ne!(other.fingerprint, original.fingerprint);
    }
}

#[test]
fn any_change_of_meaning_changes_the_identity() {
    let edits = [
        ("* 2", "* 3"),
        ("* 2", "+ 2"),
        ("i32", "u32"),
        ("1..", "2.."),
        ("&[", "&mut ["),
        ("{ total", "{ x[0]; total"),
        ("});", "}); checkpoint!();"),
    ];
    for (old, new) in edits {
        assert_ne!(info(&SUM.replace(old, new)).identity, info(SUM).identity, "{old} to {new}");
    }
}

/// Users' snapshots hold these hashes. A change to the front end, its library or the analysis that moves one makes
/// those snapshots unreadable, so it needs a new version of the encoding and a way to read the old.
#[test]
fn version_1_is_pinned() {
    let pinned = [
        ("ed38dbeda0c0a8f868e7f3c3f5de46dd1c191287e5ea872e5e452e27c9d0e105", SUM),
        (
            "39ab7fb513b672e23b3e88ed718e0ed0e582d7b75e058afbc6e1a1905c98908f",
            "fn blur(image: &mut [u8], scratch: &mut [u8], h: usize, w: usize, passes: u32) {
                for_save!(pass, 0..passes, {
                    #[parallel] for row in 0..h {
                        #[parallel] for col in 0..w {
                            let (left, right) = (col.saturating_sub(1), (col + 1).min(w - 1));
                            scratch[row * w + col] = image[row * w + left].midpoint(image[row * w + right]);
                        }
                    }
                    #[parallel] for (to, from) in image.iter_mut().zip(scratch.iter()) { *to = *from; }
                });
            }",
        ),
        (
            "8e0fc56d6ebf65ccfbad3160ae20436975fb10a5cd05f5fb0db94fa96e79f5c4",
            "fn estimate(x: &[[f32; 2]], bins: &mut [u32], limit: f64) -> (f64, bool) {
                const WEIGHTS: [f64; 2] = [0.25, 0.75];
                let (mut sum, mut recent, mut rounds) = (0.0, [0u16; 3], 0);
                while sum < limit {
                    #[parallel] for i in (0..x.len()).step_by(2) {
                        sum += WEIGHTS[i % 2] * (x[i][0].exp() as f64).sqrt();
                        bins[x[i][1] as usize % bins.len()] += 1;
                    }
                    match rounds { 0..=2 => recent[rounds] = sum as u16, 100 => break, _ => {} }
                    rounds += 1;
                    checkpoint!(sum);
                }
                (sum, recent[0] == recent[2])
            }",
        ),
        (
            "657b03abf1041f73bf00e811b4e1ca3e128b5c986b37341741175c0803b5b02a",
            "fn flip(x: &mut [i64]) {
                #[parallel] for block in x.chunks_exact_mut(8) {
                    let mut shared = [0; 8];
                    #[parallel(lanes)] for lane in 0..8 { shared[lane] = block[lane]; }
                    checkpoint!();
                    #[parallel(lanes)] for lane in 0..8 { block[lane] = shared[7 - lane] / (lane as i64 + 1); }
                }
            }",
        ),
    ];
    for width in [PointerWidth::Bits64, PointerWidth::Bits32] {
        let found = pinned.map(|(_, source)| info_for(source, width).identity.to_string());
        assert_eq!(found, pinned.map(|(identity, _)| identity), "{width:?}");
    }
}
