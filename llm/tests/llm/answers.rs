//! What the program prints for its prompts.

use crate::fixture::{CONTEXT, Folder, VOCABULARY, assert_close, numbers};

#[test]
fn a_batch_gives_what_its_prompts_give_alone() {
    let (folder, prompts) = (Folder::new(), ["Once upon a time", "A"]);
    let run = |prompts: &[&str]| {
        let text = folder.run(&[&["--greedy", "--tokens", "9", "--dump-logits", "logits"], prompts].concat());
        (text, numbers(&folder.path("logits")))
    };
    let ((text, logits), first, second) = (run(&prompts), run(&prompts[..1]), run(&prompts[1..]));
    assert!(first.0.starts_with(prompts[0]) && first.0.len() > prompts[0].len() + 9, "{}", first.0);
    assert_eq!((text, first.1.len()), (first.0 + &second.0, VOCABULARY));
    assert_close(&logits, &[first.1, second.1].concat(), 1e-4);
}

#[test]
fn a_seed_fixes_the_draws() {
    let folder = Folder::new();
    let [first, again, other] =
        ["1", "1", "2"].map(|seed| folder.run(&["--seed", seed, "--tokens", "20", "A"]));
    assert!(first == again && first != other);
}

#[test]
fn a_text_ends_with_the_context_or_with_its_last_token() {
    let (folder, prompt) = (Folder::new(), "a".repeat(CONTEXT));
    let one = folder.run(&["--greedy", "--tokens", "1", "--dump-logits", "logits", &prompt]);
    assert!(one.len() > CONTEXT + 1);
    assert_eq!(folder.run(&["--greedy", "--tokens", &usize::MAX.to_string(), &prompt]), one);

    let logits = numbers(&folder.path("logits"));
    let likeliest = (0..VOCABULARY).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
    folder.write_config(|config| config["eos_token_id"] = likeliest.into());
    assert_eq!(folder.run(&["--greedy", &prompt]), prompt + "\n");
}
