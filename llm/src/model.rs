//! All of GPT-2's arithmetic, as plain loops.

use kernel_runtime::prelude::*;

/// The layers of a transformer. A matrix is a slice of rows, and every sum is taken in `f32`.
#[kernel]
pub mod layers {
    use kernel_runtime::half::bf16;

    /// What weights and activations are stored as.
    pub trait Number: Copy {
        /// The nearest number.
        fn new(value: f32) -> Self;
        /// Its value.
        fn get(self) -> f32;
    }

    impl Number for f32 {
        fn new(value: f32) -> Self {
            value
        }

        fn get(self) -> f32 {
            self
        }
    }

    impl Number for bf16 {
        fn new(value: f32) -> Self {
            bf16::from_f32(value)
        }

        fn get(self) -> f32 {
            self.to_f32()
        }
    }

    /// Calls `put(row, column, sum)` with each of the first `rows` rows of `x` times each row of `matrix`.
    pub fn linear<T: Number>(
        x: &[T],
        matrix: &[T],
        [rows, inputs, outputs]: [usize; 3],
        mut put: impl FnMut(usize, usize, f32),
    ) {
        #[parallel]
        for row in 0..rows {
            #[parallel]
            for column in 0..outputs {
                let mut sum = 0.0;
                for i in 0..inputs {
                    sum += x[row * inputs + i].get() * matrix[column * inputs + i].get();
                }
                put(row, column, sum);
            }
        }
    }

    /// Brings each row to a mean of 0 and a variance of 1, and then scales and shifts it.
    pub fn layer_norm<T: Number>(x: &[f32], gains: &[T], biases: &[T], epsilon: f32, out: &mut [T]) {
        let width = gains.len();
        #[parallel]
        for (row, out) in x.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
            let mean = row.iter().sum::<f32>() / width as f32;
            let variance = row.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / width as f32;
            let scale = 1.0 / (variance + epsilon).sqrt();
            for i in 0..width {
                out[i] = T::new((row[i] - mean) * scale * gains[i].get() + biases[i].get());
            }
        }
    }

    /// GPT-2's activation, `x / 2 * (1 + tanh(u))`, which is `x * sigmoid(2 * u)`.
    pub fn gelu(x: f32) -> f32 {
        let u = 0.797_884_6 * (x + 0.044715 * x * x * x);
        x / (1.0 + (-2.0 * u).exp())
    }

    /// The logarithm of the sum of `exp(x)`.
    pub fn log_sum_exp(row: &[f32]) -> f32 {
        let most = row.iter().fold(f32::MIN, |most, &x| most.max(x));
        most + row.iter().map(|x| (x - most).exp()).sum::<f32>().ln()
    }

    /// Turns each row of scores into shares that add up to 1.
    pub fn softmax<T: Number>(scores: &[f32], width: usize, shares: &mut [T]) {
        #[parallel]
        for (row, out) in scores.chunks_exact(width).zip(shares.chunks_exact_mut(width)) {
            let total = log_sum_exp(row);
            for i in 0..width {
                out[i] = T::new((row[i] - total).exp());
            }
        }
    }

    /// Some positions of a batch of sequences. Their rows go by position, and then by sequence.
    #[derive(Clone, Copy)]
    pub struct Span<'a> {
        /// The first position.
        pub first: usize,
        /// The number of positions.
        pub count: usize,
        /// For each sequence, the positions that come before its first token, so that all end together.
        pub padding: &'a [u32],
    }

    /// Causal attention. `cache` has a row for every position up to the span's end, with a query, a key and a value for each head.
    pub fn attention<T: Number>(
        cache: &[T],
        Span { first, count, padding }: Span<'_>,
        [heads, size]: [usize; 2],
        (scores, shares): (&mut [f32], &mut [T]),
        out: &mut [T],
    ) {
        let (sequences, keys, width) = (padding.len(), first + count, heads * size);
        let [query, key, value] = [0, width, 2 * width];
        let cached = |position: usize, sequence: usize, at: usize| {
            cache[(position * sequences + sequence) * 3 * width + at].get()
        };
        let pair = |sequence: usize, head: usize, t: usize, k: usize| {
            ((sequence * heads + head) * count + t) * keys + k
        };
        let scale = 1.0 / (size as f32).sqrt();

        #[parallel]
        for s in 0..sequences {
            #[parallel]
            for h in 0..heads {
                #[parallel]
                for t in 0..count {
                    #[parallel]
                    for k in 0..keys {
                        let mut sum = 0.0;
                        for i in 0..size {
                            sum +=
                                cached(first + t, s, query + h * size + i) * cached(k, s, key + h * size + i);
                        }
                        let is_visible = (padding[s] as usize..=first + t).contains(&k);
                        scores[pair(s, h, t, k)] = if is_visible { sum * scale } else { -1e9 };
                    }
                }
            }
        }
        softmax(&scores[..sequences * heads * count * keys], keys, shares);
        #[parallel]
        for s in 0..sequences {
            #[parallel]
            for h in 0..heads {
                #[parallel]
                for t in 0..count {
                    #[parallel]
                    for i in 0..size {
                        let mut sum = 0.0;
                        for k in 0..keys {
                            sum += shares[pair(s, h, t, k)].get() * cached(k, s, value + h * size + i);
                        }
                        out[((t * sequences + s) * heads + h) * size + i] = T::new(sum);
                    }
                }
            }
        }
    }
}

/// The model, as two kernels: one predicts the next token, and one scores a text.
#[kernel]
pub mod gpt2 {
    use super::layers::{Number, Span, attention, gelu, layer_norm, linear, log_sum_exp};
    use kernel_runtime::half::bf16;

    /// So many positions attend at once. They skip all later keys, and their scores take little room.
    pub const QUERIES: usize = 256;

    /// A model's sizes.
    #[derive(Clone, Copy, Debug)]
    pub struct Shape {
        /// The number of different tokens.
        pub vocabulary: usize,
        /// The most tokens in a sequence.
        pub context: usize,
        /// The number of blocks.
        pub blocks: usize,
        /// The numbers that stand for one token.
        pub width: usize,
        /// The numbers between the two halves of a block's perceptron.
        pub hidden: usize,
        /// The heads of attention, which share the width.
        pub heads: usize,
        /// What a layer norm adds to the variance.
        pub epsilon: f32,
    }

    /// What the layers pass to each other, for all rows of a span.
    pub struct Activations<'a, T> {
        /// The sum that every block adds to.
        pub residual: &'a mut [f32],
        /// A layer's input.
        pub narrow: &'a mut [T],
        /// The attention's shares, or the perceptron's hidden numbers.
        pub wide: &'a mut [T],
        /// The attention's scores, or the logits of a text.
        pub scores: &'a mut [f32],
        /// Queries, keys and values.
        pub cache: &'a mut [T],
    }

    /// Takes the next tensor off the front of the weights.
    fn take<'a, T>(weights: &mut &'a [T], length: usize) -> &'a [T] {
        let (tensor, rest) = weights.split_at(length);
        *weights = rest;
        tensor
    }

    /// Runs a span's tokens through the model, and leaves the final layer norm of the rows from `wanted` on in `narrow`.
    /// Each block's part of the cache starts `stride` after the one before.
    fn forward<T: Number>(
        mut weights: &[T],
        Shape { vocabulary, context, blocks, width, hidden, heads, epsilon }: Shape,
        tokens: &[u32],
        span: Span<'_>,
        [stride, wanted]: [usize; 2],
        Activations { residual, narrow, wide, scores, cache }: &mut Activations<'_, T>,
    ) {
        let (sequences, w) = (span.padding.len(), &mut weights);
        let rows = span.count * sequences;
        let x = &mut residual[..rows * width];

        let (of_token, of_position) = (take(w, vocabulary * width), take(w, context * width));
        #[parallel]
        for row in 0..rows {
            #[parallel]
            for i in 0..width {
                let position =
                    (span.first + row / sequences).saturating_sub(span.padding[row % sequences] as usize);
                let token = tokens[row] as usize;
                x[row * width + i] =
                    of_token[token * width + i].get() + of_position[position * width + i].get();
            }
        }

        for block in 0..blocks {
            let cache = &mut cache[block * stride..];

            layer_norm(x, take(w, width), take(w, width), epsilon, narrow);
            let (matrix, biases) = (take(w, 3 * width * width), take(w, 3 * width));
            let fresh = &mut cache[span.first * sequences * 3 * width..];
            linear(narrow, matrix, [rows, width, 3 * width], |row, i, sum| {
                fresh[row * 3 * width + i] = T::new(sum + biases[i].get());
            });
            for start in (0..span.count).step_by(QUERIES) {
                let part = Span { first: span.first + start, count: QUERIES.min(span.count - start), ..span };
                attention(
                    cache,
                    part,
                    [heads, width / heads],
                    (scores, wide),
                    &mut narrow[start * sequences * width..],
                );
            }
            let (matrix, biases) = (take(w, width * width), take(w, width));
            linear(narrow, matrix, [rows, width, width], |row, i, sum| {
                x[row * width + i] += sum + biases[i].get();
            });

            layer_norm(x, take(w, width), take(w, width), epsilon, narrow);
            let (matrix, biases) = (take(w, hidden * width), take(w, hidden));
            linear(narrow, matrix, [rows, width, hidden], |row, i, sum| {
                wide[row * hidden + i] = T::new(gelu(sum + biases[i].get()));
            });
            let (matrix, biases) = (take(w, width * hidden), take(w, width));
            linear(wide, matrix, [rows, hidden, width], |row, i, sum| {
                x[row * width + i] += sum + biases[i].get();
            });
        }
        layer_norm(&x[wanted * width..], take(w, width), take(w, width), epsilon, narrow);
    }

    /// Appends `tokens` to sequences that have `first` positions in the cache, and gives the logits of what follows each.
    #[kernel(fast_math, instances(f32, bf16))]
    pub fn predict<T: Number>(
        weights: &[T],
        shape: Shape,
        tokens: &[u32],
        first: usize,
        padding: &[u32],
        mut activations: Activations<'_, T>,
        logits: &mut [f32],
    ) {
        let (sequences, stride) = (padding.len(), activations.cache.len() / shape.blocks);
        let span = Span { first, count: tokens.len() / sequences, padding };
        forward(weights, shape, tokens, span, [stride, tokens.len() - sequences], &mut activations);
        // The tokens' embeddings, with which the weights start, also give the logits.
        linear(activations.narrow, weights, [sequences, shape.width, shape.vocabulary], |row, token, sum| {
            logits[row * shape.vocabulary + token] = sum;
        });
    }

    /// Gives each target's negative log-likelihood, for any number of batches of sequences that have `count` positions.
    #[kernel(fast_math, instances(f32, bf16))]
    pub fn score<T: Number>(
        weights: &[T],
        shape: Shape,
        tokens: &[u32],
        targets: &[u32],
        count: usize,
        padding: &[u32],
        mut activations: Activations<'_, T>,
        losses: &mut [f32],
    ) {
        let (Shape { width, vocabulary, .. }, rows) = (shape, count * padding.len());
        for start in (0..tokens.len()).step_by(rows) {
            forward(
                weights,
                shape,
                &tokens[start..],
                Span { first: 0, count, padding },
                [0, 0],
                &mut activations,
            );
            // The logits are large, so only some rows have theirs at a time.
            for part in (0..rows).step_by(count) {
                let (targets, losses) = (&targets[start + part..], &mut losses[start + part..]);
                let logits = &mut *activations.scores;
                linear(
                    &activations.narrow[part * width..],
                    weights,
                    [count, width, vocabulary],
                    |row, token, sum| {
                        logits[row * vocabulary + token] = sum;
                    },
                );
                #[parallel]
                for row in 0..count {
                    losses[row] = log_sum_exp(&logits[row * vocabulary..][..vocabulary]);
                }
                #[parallel]
                for row in 0..count {
                    losses[row] -= logits[row * vocabulary + targets[row] as usize];
                }
            }
        }
    }
}
