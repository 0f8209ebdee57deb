//! A folder with a tiny model, and ways to run the program on it.

use kernel_runtime::Runtime;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

pub const CONTEXT: usize = 48;
pub const VOCABULARY: usize = 257;
const WIDTH: usize = 36;
const HIDDEN: usize = 263;

pub type Tensors = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write_config(|_| {});
        folder.write_weights(|_| {});
        folder.write("tokenizer.json", tokenizer().to_string());
        folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(file), contents).unwrap();
    }

    pub fn write_config(&self, change: impl FnOnce(&mut Value)) {
        let mut config = json!({
            "model_type": "gpt2", "vocab_size": VOCABULARY, "n_positions": CONTEXT, "n_layer": 2, "n_embd": WIDTH,
            "n_inner": HIDDEN, "n_head": 3, "layer_norm_epsilon": 1e-5, "eos_token_id": 256,
        });
        change(&mut config);
        self.write("config.json", config.to_string());
    }

    pub fn write_weights(&self, change: impl FnOnce(&mut Tensors)) {
        let mut tensors = tensors();
        change(&mut tensors);
        let views = tensors.iter().map(|(name, (shape, numbers))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(numbers)).unwrap())
        });
        self.write("model.safetensors", safetensors::serialize(views, None).unwrap());
    }

    /// The program, working in this folder and on its model.
    pub fn command(&self, device: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_llm"));
        command.current_dir(&self.0).env("KERNEL_DEVICE", device).stdin(Stdio::null()).args(["--model", "."]);
        command
    }

    /// What a run on the CPU prints, which must succeed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command("cpu").args(arguments).output().unwrap();
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }
}

fn tensors() -> Tensors {
    let (mut random, mut tensors) = (fastrand::Rng::with_seed(1), Tensors::new());
    let mut add = |name: String, shape: &[usize], middle: f32| {
        let numbers = (0..shape.iter().product()).map(|_| middle + 0.6 * (random.f32() - 0.5)).collect();
        tensors.insert(name, (shape.into(), numbers));
    };
    add("wte.weight".into(), &[VOCABULARY, WIDTH], 0.0);
    add("wpe.weight".into(), &[CONTEXT, WIDTH], 0.0);
    for norm in ["h.0.ln_1", "h.0.ln_2", "h.1.ln_1", "h.1.ln_2", "ln_f"] {
        add(format!("{norm}.weight"), &[WIDTH], 1.0);
        add(format!("{norm}.bias"), &[WIDTH], 0.0);
    }
    for block in 0..2 {
        for (name, shape) in [
            ("attn.c_attn", [WIDTH, 3 * WIDTH]),
            ("attn.c_proj", [WIDTH, WIDTH]),
            ("mlp.c_fc", [WIDTH, HIDDEN]),
            ("mlp.c_proj", [HIDDEN, WIDTH]),
        ] {
            add(format!("h.{block}.{name}.weight"), &shape, 0.0);
            add(format!("h.{block}.{name}.bias"), &shape[1..], 0.0);
        }
    }
    tensors
}

/// Tokens below 128 are ASCII. Each other one is a word, so that no answer ends inside a character.
fn tokenizer() -> Value {
    let mut spare = 256..;
    let name = |byte: u32| match byte {
        33..=126 => char::from_u32(byte).unwrap().to_string(),
        ..128 => char::from_u32(spare.next().unwrap()).unwrap().to_string(),
        _ => format!("w{byte}"),
    };
    let mut names: Vec<_> = (0..256).map(name).collect();
    // A byte-level tokenizer must know every byte, though no test's text has these.
    let high = (128..256).map(|byte| if byte > 160 && byte != 173 { byte } else { spare.next().unwrap() });
    names.push("<|endoftext|>".into());
    names.extend(high.map(|code| char::from_u32(code).unwrap().to_string()));
    let bytes =
        json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true });
    let vocabulary: BTreeMap<_, _> = names.into_iter().zip(0..).collect();
    json!({
        "version": "1.0", "added_tokens": [], "normalizer": null, "pre_tokenizer": bytes, "post_processor": null,
        "decoder": bytes, "model": { "type": "BPE", "vocab": vocabulary, "merges": [] },
    })
}

pub fn numbers(path: &Path) -> Vec<f32> {
    std::fs::read_to_string(path).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "number {at} is {found}, and not {expected}");
    }
}

/// A runtime with this device. Only outside CI may the device be absent.
pub fn open(device: &str) -> Option<Runtime> {
    let opened = Runtime::builder().devices(device).build();
    if let Err(error) = &opened {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{error}");
        eprintln!("skipped: {error}");
    }
    opened.ok()
}
