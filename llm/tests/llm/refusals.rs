//! Bad input gets an error that names the cause.

use crate::fixture::{CONTEXT, Folder};
use serde_json::json;

#[track_caller]
pub fn refuses(folder: &Folder, arguments: &[&str], words: &[&str]) {
    let output = folder.command("cpu").args(arguments).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{output:?}");
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn missing_and_truncated_files() {
    let folder = Folder::new();
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let whole = std::fs::read(folder.path(file)).unwrap();
        for length in [0, 20, whole.len() - 1] {
            folder.write(file, &whole[..length]);
            refuses(&folder, &["A"], &[file, "cut short"]);
        }
        std::fs::remove_file(folder.path(file)).unwrap();
        refuses(&folder, &["A"], &[&format!("has no {file}")]);
        folder.write(file, whole);
    }
    for (model, cause) in [("./absent", "no folder"), ("config.json", "is a file")] {
        let error = llm::files::find(folder.path(model).to_str().unwrap(), "config.json").unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn other_architectures() {
    let folder = Folder::new();
    for (field, value, words) in [
        ("model_type", json!("llama"), "\"llama\", and this program runs only \"gpt2\""),
        ("activation_function", json!("relu"), "`activation_function` is \"relu\""),
        ("tie_word_embeddings", json!(false), "`tie_word_embeddings` is false"),
        ("n_head", json!(5), "does not divide"),
        ("n_head", json!(0), "nonzero"),
        ("n_layer", json!(u32::MAX), "no tensor `h.2.ln_1.weight`"),
        ("n_layer", json!(1), "more blocks"),
        (
            "n_positions",
            json!(1024),
            "`wpe.weight` has the shape [48, 36], where config.json gives [1024, 36]",
        ),
    ] {
        folder.write_config(|config| config[field] = value);
        refuses(&folder, &["A"], &[words]);
    }
}

#[test]
fn damaged_weights() {
    let folder = Folder::new();
    folder.write_weights(|tensors| tensors.get_mut("ln_f.bias").unwrap().1[3] = f32::NAN);
    refuses(&folder, &["A"], &["`ln_f.bias`", "not finite"]);
}

#[test]
fn prompts_and_options() {
    let folder = Folder::new();
    refuses(&folder, &[""], &["a prompt is empty"]);
    refuses(&folder, &["A", ""], &["a prompt is empty"]);
    refuses(&folder, &[&"a".repeat(CONTEXT + 1)], &["has 49 tokens", "context holds 48"]);
    refuses(&folder, &["é"], &["the model has only 257"]);
    refuses(&folder, &[], &["PROMPT"]);
    refuses(&folder, &["--temperature", "0", "A"], &["above 0"]);
    refuses(&folder, &["--dump-logits", "absent/logits", "A"], &["absent/logits cannot be written"]);
}

#[test]
fn texts_to_score() {
    let folder = Folder::new();
    refuses(&folder, &["serve", "text"], &["text cannot be scored"]);
    for (contents, cause) in [(&b""[..], "it is empty"), (b"caf\xe9", "UTF-8")] {
        folder.write("text", contents);
        refuses(&folder, &["serve", "text"], &[cause]);
    }
    folder.write("text", "Some words");
    refuses(&folder, &["serve", "text", "--out", "./text"], &["it is the text itself"]);
    refuses(&folder, &["serve", "text", "--out", "absent/losses"], &["cannot be written"]);
}
