//! Turning users' names into identifiers that mean nothing else.

use std::collections::HashSet;

/// Keywords of C and C++, lower-case macros, and what the emitted function itself refers to.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept \
    const const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum \
    explicit export extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq \
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return short \
    signed sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef \
    typeid typename typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq \
    errno i386 linux math_errhandling offsetof stderr stdin stdout unix context_ram return_var \
    acos asin atan atan2 cbrt ceil cos cosh exp exp2 expm1 fabs floor fma fmod hypot log log10 log1p log2 pow rint \
    round sin sinh sqrt tan tanh trunc acosf asinf atanf atan2f cbrtf ceilf cosf coshf expf exp2f expm1f fabsf floorf \
    fmaf fmodf hypotf logf log10f log1pf log2f powf rintf roundf sinf sinhf sqrtf tanf tanhf truncf";

/// Gives out distinct identifiers.
#[derive(Default)]
pub(super) struct Namer {
    taken: HashSet<String>,
    temporaries: u32,
}

impl Namer {
    /// An identifier as near to `wanted` as is safe. It is in lower case, where headers define next to no macros.
    pub fn name(&mut self, wanted: &str) -> String {
        let mut base = identifier(wanted);
        if base.is_empty() {
            self.temporaries += 1;
            base = format!("t{}", self.temporaries);
        }
        if !base.starts_with(|c: char| c.is_ascii_lowercase()) || base == "rs" || base.starts_with("rs_") {
            base.insert(0, 'v');
        }
        static WORDS: std::sync::LazyLock<HashSet<&str>> =
            std::sync::LazyLock::new(|| RESERVED.split_whitespace().collect());
        if base.ends_with("_t") || WORDS.contains(base.as_str()) {
            base.push('_');
        }
        let candidates = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
        candidates.into_iter().find(|name| self.taken.insert(name.clone())).expect("the numbers do not end")
    }
}

/// `text` in lower-case letters, digits and underscores.
pub(super) fn identifier(text: &str) -> String {
    let letter = |c: char| match c {
        _ if c.is_ascii_alphanumeric() => c.to_ascii_lowercase().to_string(),
        _ if c.is_ascii() => "_".into(),
        _ => format!("u{:04x}", u32::from(c)),
    };
    text.chars().map(letter).collect()
}
