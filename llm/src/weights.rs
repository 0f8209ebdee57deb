//! Reads `model.safetensors` into one array, in the order in which the model takes its tensors.

use crate::model::gpt2::Shape;
use crate::model::layers::Number;
use anyhow::{Context, Result, bail, ensure};
use kernel_runtime::half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::path::Path;

/// The weights in a file.
pub fn read<T: Number>(path: &Path, shape: Shape) -> Result<Vec<T>> {
    let read = || gather(&std::fs::read(path)?, shape);
    read().with_context(|| format!("{} cannot be used", path.display()))
}

fn gather<T: Number>(bytes: &[u8], shape: Shape) -> Result<Vec<T>> {
    let Shape { vocabulary, context, blocks, width, hidden, .. } = shape;
    let file = SafeTensors::deserialize(bytes).context("it is cut short, or is not a safetensors file")?;
    let mut weights = Weights { file, all: Vec::new() };
    weights.append("wte.weight", &[vocabulary, width])?;
    weights.append("wpe.weight", &[context, width])?;
    for block in 0..blocks {
        weights.append_norm(&format!("h.{block}.ln_1"), width)?;
        weights.append_linear(&format!("h.{block}.attn.c_attn"), width, 3 * width)?;
        weights.append_linear(&format!("h.{block}.attn.c_proj"), width, width)?;
        weights.append_norm(&format!("h.{block}.ln_2"), width)?;
        weights.append_linear(&format!("h.{block}.mlp.c_fc"), width, hidden)?;
        weights.append_linear(&format!("h.{block}.mlp.c_proj"), hidden, width)?;
    }
    let next = format!("h.{blocks}.ln_1.weight");
    ensure!(weights.find(&next).is_none(), "it has more blocks than the {blocks} that config.json gives");
    weights.append_norm("ln_f", width)?;
    Ok(weights.all)
}

struct Weights<'a, T> {
    file: SafeTensors<'a>,
    all: Vec<T>,
}

impl<T: Number> Weights<'_, T> {
    /// A model that was saved with its head has a prefix.
    fn find(&self, name: &str) -> Option<TensorView<'_>> {
        self.file.tensor(&format!("transformer.{name}")).or_else(|_| self.file.tensor(name)).ok()
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<T>> {
        let tensor = self.find(name).with_context(|| format!("it has no tensor `{name}`"))?;
        let found = tensor.shape();
        ensure!(found == shape, "its `{name}` has the shape {found:?}, where config.json gives {shape:?}");
        let numbers: Vec<T> = match tensor.dtype() {
            Dtype::F32 => numbers(tensor.data(), f32::from_le_bytes),
            Dtype::F16 => numbers(tensor.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => numbers(tensor.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
            other => bail!("its `{name}` holds {other}, and not F32, F16 or BF16"),
        };
        let are_finite = numbers.iter().fold(true, |all, number| all & number.get().is_finite());
        ensure!(are_finite, "its `{name}` holds a number that is not finite");
        Ok(numbers)
    }

    fn append(&mut self, name: &str, shape: &[usize]) -> Result<()> {
        self.all.extend(self.tensor(name, shape)?);
        Ok(())
    }

    fn append_norm(&mut self, name: &str, width: usize) -> Result<()> {
        self.append(&format!("{name}.weight"), &[width])?;
        self.append(&format!("{name}.bias"), &[width])
    }

    /// The file has a row for each input, and the model has one for each output, like the embeddings.
    fn append_linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<()> {
        let matrix = self.tensor(&format!("{name}.weight"), &[inputs, outputs])?;
        for output in 0..outputs {
            self.all.extend(matrix[output..].iter().step_by(outputs));
        }
        self.append(&format!("{name}.bias"), &[outputs])
    }
}

fn numbers<T: Number, const BYTES: usize>(bytes: &[u8], value: impl Fn([u8; BYTES]) -> f32) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&bytes| T::new(value(bytes))).collect()
}
