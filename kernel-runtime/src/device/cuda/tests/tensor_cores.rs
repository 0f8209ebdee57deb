//! Which of a product's forms each generation of card is given.

use super::mock::Mock;
use super::open_driver;
use crate::device::gpu::Gpu;
use crate::device::gpu::switches::Switches;
use crate::half::bf16;
use crate::prelude::*;

#[kernel(fast_math)]
fn square(a: &[bf16], c: &mut [f32], n: usize) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = (0..n).map(|p| a[i * n + p].to_f32() * a[p * n + j].to_f32()).sum();
        }
    }
}

#[test]
fn a_card_gets_only_the_tensor_cores_that_it_has() {
    for (card, expected) in [
        ((7, 5), None),
        ((8, 6), Some(("sm_80", "mma.sync"))),
        ((9, 0), Some(("sm_90a", "wgmma.mma_async"))),
        ((12, 0), Some(("sm_90", "mma.sync"))),
    ] {
        let mock = Mock::install(|state| state.cards = vec![card]);
        // Code from the disk's cache would not be linked.
        let switches = Switches { cache: None, ..Switches::default() };
        let mut gpu = Some(Box::new(Gpu::untested(open_driver(0), &switches).unwrap()) as _);
        let rt = Runtime::builder().devices("cpu").build_with(|_| gpu.take().unwrap()).unwrap();
        let (a, mut c) = (rt.zeros(64 * 64).unwrap(), rt.zeros(64 * 64).unwrap());
        rt.submit(square_task(&a, &mut c, 64)).unwrap().wait().unwrap();
        let linked = mock.state().linked.clone();
        let products: Vec<_> = linked.iter().filter(|text| text.contains("mma.")).collect();
        assert_eq!(products.is_empty(), expected.is_none(), "{card:?}");
        for (text, (target, instruction)) in products.into_iter().zip(expected.into_iter().cycle()) {
            assert!(
                text.contains(&format!(".target {target}\n")) && text.contains(&format!("\t{instruction}")),
                "{text}"
            );
            assert!(!text.contains("/*"), "{text}");
        }
    }
}
