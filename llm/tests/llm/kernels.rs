//! Each device against the plain functions.

use crate::fixture::{CONTEXT, Folder, VOCABULARY, assert_close, open};
use kernel_runtime::half::bf16;
use llm::config::Config;
use llm::model::gpt2::{Activations, Shape, predict};
use llm::model::layers::log_sum_exp;
use llm::scoring::Scoring;
use llm::session::Session;
use llm::{Model, Stored, weights};

/// The logits after one sequence, from the plain function, with no padding and no earlier cache.
fn plain(weights: &[f32], shape: Shape, tokens: &[u32]) -> Vec<f32> {
    let [residual, narrow, wide, scores, cache] = &mut [(); 5].map(|()| vec![0.0; 1 << 14]);
    let mut logits = vec![0.0; VOCABULARY];
    predict(
        weights,
        shape,
        tokens,
        0,
        &[0],
        Activations { residual, narrow, wide, scores, cache },
        &mut logits,
    );
    logits
}

fn agrees<T: Stored>(device: &str, tolerance: f32) {
    let Some(rt) = open(device) else { return };
    let folder = Folder::new();
    let (shape, file) =
        (Config::read(&folder.path("config.json")).unwrap().shape, folder.path("model.safetensors"));
    let exact = weights::read::<f32>(&file, shape).unwrap();
    let model = Model { weights: rt.buffer(&weights::read::<T>(&file, shape).unwrap()).unwrap(), rt, shape };
    let mut random = fastrand::Rng::with_seed(2);
    let mut tokens = |count| (0..count).map(|_| random.u32(..VOCABULARY as u32)).collect::<Vec<_>>();

    let mut texts = [CONTEXT - 2, 1, 19].map(&mut tokens);
    let mut session = Session::new(&model, &texts, 100).unwrap();
    for pushed in 0..3 {
        for (logits, text) in session.logits().zip(&texts) {
            assert_close(logits, &plain(&exact, shape, text), tolerance);
        }
        let next = tokens(texts.len());
        assert_eq!(session.push(&next).is_ok(), pushed < 2);
        texts.iter_mut().zip(next).for_each(|(text, token)| text.push(token));
    }

    // Two batches, of which the second has half a window.
    let text = tokens(2 * CONTEXT + CONTEXT / 2);
    let mut scoring = Scoring::new(&model, &text, 2).unwrap();
    model.rt.submit(scoring.launch()).unwrap().wait().unwrap();
    let loss = |at: usize| {
        let logits = plain(&exact, shape, &text[at - at % CONTEXT..=at]);
        log_sum_exp(&logits) - logits[text[at + 1] as usize]
    };
    assert_close(&scoring.losses().unwrap(), &(0..text.len() - 1).map(loss).collect::<Vec<_>>(), tolerance);
}

#[test]
fn on_the_cpu() {
    agrees::<f32>("cpu", 1e-4);
    agrees::<bf16>("cpu", 0.1);
}

#[test]
fn on_vulkan() {
    agrees::<f32>("vulkan", 1e-4);
}
