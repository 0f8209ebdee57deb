//! Mutated source never makes the compiler panic or hang, and what it accepts gives valid IR for every device.
//!
//! `MUTATIONS` sets the number of rounds, for a longer run.

use crate::pipeline::{lower_everywhere, on_deep_stack};
use kernel_compiler::front;
use kernel_compiler::ir::PointerWidth;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

const PARALLEL: &str = "mod m {
    #[repr(C)] #[derive(Clone, Copy)] struct P { at: [f32; 2], tag: u32 }
    const T: usize = 4;
    fn copy(from: &[P], to: &mut [P]) { #[parallel] for (t, f) in to.iter_mut().zip(from) { *t = *f; } }
    #[kernel(fast_math)]
    fn k(p: &mut [P], q: &mut [P], mut v: ArrayViewMut2<u32>, #[specialize] n: u32, w: (u8, [f32; 2])) -> Option<f32> {
        context_vars!(k, sum);
        let mut sum = 0.0;
        for_save!(k, (0..n).step_by(2), {
            #[parallel] for g in 0..p.len() {
                let mut tile = [0.0; T];
                #[parallel(lanes)] for l in 0..T { tile[l] = p[g].at[l & 1] * w.1[0]; v[[g, l]] += k; }
                sum += tile[1];
            }
            copy(p, q);
            checkpoint!(k);
        });
        Some(sum)
    }
}";

/// Every token of the stream, groups and their contents alike.
fn all_tokens(stream: TokenStream, all: &mut Vec<TokenTree>) {
    for token in stream {
        all.push(token.clone());
        if let TokenTree::Group(group) = token {
            all_tokens(group.stream(), all);
        }
    }
}

/// Replaces the token at `position` in the order of [`all_tokens`].
fn replace(stream: TokenStream, position: &mut isize, with: &[TokenTree]) -> TokenStream {
    let replaced = stream.into_iter().flat_map(|token| {
        *position -= 1;
        match token {
            _ if *position == -1 => with.to_vec(),
            TokenTree::Group(group) if *position >= 0 => {
                vec![Group::new(group.delimiter(), replace(group.stream(), position, with)).into()]
            }
            token => vec![token],
        }
    });
    replaced.collect()
}

/// What can stand in for a token with a fair chance that the result parses.
fn kind(token: &TokenTree) -> Option<Delimiter> {
    match token {
        TokenTree::Group(group) => Some(group.delimiter()),
        TokenTree::Punct(_) => None,
        _ => Some(Delimiter::None),
    }
}

#[test]
fn mutated_source() {
    on_deep_stack(mutate);
}

fn mutate() {
    let sources = [
        crate::control::SOURCES,
        crate::data::SOURCES,
        crate::evaluation_order::SOURCES,
        crate::inference::SOURCES,
        crate::iterators::SOURCES,
        crate::macros::SOURCES,
        crate::slices::SOURCES,
        crate::streams::SOURCES,
        crate::traits::SOURCES,
        crate::types::SOURCES,
        &[PARALLEL; 12],
    ];
    let sources: Vec<TokenStream> = sources.concat().iter().map(|source| source.parse().unwrap()).collect();
    let mut extremes = Vec::new();
    all_tokens("0 1 255u8 18446744073709551615 1e400 1.5 true None Self self _ break continue return f32 bool u64 () [] {}".parse().unwrap(), &mut extremes);
    let rounds = std::env::var("MUTATIONS").map_or(2000, |rounds| rounds.parse().unwrap());
    let (mut accepted, mut refused, mut failures) = (0, 0, Vec::new());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut source = random.choice(&sources).unwrap().clone();
        for _ in 0..random.usize(1..=2) {
            let mut tokens = Vec::new();
            all_tokens(source.clone(), &mut tokens);
            let position = random.usize(..tokens.len());
            let pool = if random.usize(..4) == 0 { &extremes } else { &tokens };
            let alike: Vec<_> = pool.iter().filter(|token| kind(token) == kind(&tokens[position])).collect();
            let with: Vec<_> =
                random.choice(alike).cloned().filter(|_| random.usize(..10) > 0).into_iter().collect();
            source = replace(source, &mut (position as isize), &with);
        }
        let Ok(item) = syn::parse2::<syn::Item>(source.clone()) else { continue };
        if rounds > 2000 {
            // A stack overflow ends the process, so a long run says where it is.
            eprintln!("seed {seed}");
        }
        let outcome = crate::compare::catch(|| {
            let kernels = front::compile(TokenStream::new(), &item, PointerWidth::Bits64).ok()?;
            Some(kernels.iter().try_for_each(|compiled| lower_everywhere(&compiled.kernel)))
        });
        match outcome {
            Ok(Some(Ok(()))) => accepted += 1,
            Ok(None) => refused += 1,
            Ok(Some(Err(reason))) | Err(reason) => failures.push(format!("seed {seed}: {reason}\n{source}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    println!("{accepted} accepted, {refused} refused");
    assert!(accepted > rounds / 50 && refused > rounds / 10, "{accepted} accepted, {refused} refused");
}
