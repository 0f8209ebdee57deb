//! The kernels under `corpus/`, compiled as text.
//!
//! Each function at the top of a file is a kernel, and each module is a kernel module. A line such as
//! `// for T, U in i8, u8; i16, u16` repeats what follows it, up to the next such line, with those for `$T` and `$U`.

use crate::{files_in, own, stem};
use kernel_compiler::front;
use kernel_compiler::ir::{Kernel, PointerWidth};

/// One item of the corpus.
pub struct Source {
    /// The file's path in the corpus, without its extension.
    file: String,
    /// Whether it is not a repetition of an earlier one.
    pub is_first: bool,
    /// The first of the values that it was repeated with.
    variant: Option<String>,
    item: syn::Item,
}

impl Source {
    /// Each of its kernels, with a name that no other has.
    pub fn compile(&self, width: PointerWidth) -> Vec<(String, Kernel)> {
        let (module, name, attributes) = match &self.item {
            syn::Item::Fn(function) => (String::new(), &function.sig.ident, &function.attrs),
            syn::Item::Mod(module) => (format!("{}::", module.ident), &module.ident, &module.attrs),
            _ => panic!("{} has an item that is no function or module", self.file),
        };
        let options = attributes.iter().find(|attribute| attribute.path().is_ident("kernel"));
        let options = options.and_then(|attribute| Some(attribute.meta.require_list().ok()?.tokens.clone()));
        let variant = self.variant.as_ref().map_or(String::new(), |variant| format!("<{variant}>"));
        let compiled = front::compile(options.unwrap_or_default(), &self.item, width)
            .unwrap_or_else(|error| panic!("{}::{name}{variant} is refused: {error}", self.file));
        let named = |kernel: Kernel| (format!("{}::{module}{}{variant}", self.file, kernel.name), kernel);
        compiled.into_iter().map(|compiled| named(compiled.kernel)).collect()
    }
}

/// Every item, in order.
pub fn sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for folder in ["", "std/"] {
        for path in files_in(&own("corpus").join(folder)) {
            let (file, text) = (format!("{folder}{}", stem(&path)), std::fs::read_to_string(&path).unwrap());
            for (variant, is_first, text) in repeated(&text) {
                let items = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}")).items;
                let source = |item| Source { file: file.clone(), is_first, variant: variant.clone(), item };
                sources.extend(items.into_iter().map(source));
            }
        }
    }
    sources
}

fn repeated(text: &str) -> Vec<(Option<String>, bool, String)> {
    let mut sections = text.split("\n// for ");
    let mut texts = vec![(None, true, sections.next().unwrap_or_default().to_owned())];
    for section in sections {
        let (header, template) = section.split_once('\n').expect("items follow the line");
        let (names, rows) = header.split_once(" in ").expect("the line lists values");
        for (index, row) in rows.split("; ").enumerate() {
            let pairs = names.split(", ").zip(row.split(", "));
            let text = pairs
                .fold(template.to_owned(), |text, (name, value)| text.replace(&format!("${name}"), value));
            texts.push((row.split(", ").next().map(str::to_owned), index == 0, text));
        }
    }
    texts
}

/// Runs a test on a stack that the front end cannot overflow.
pub fn with_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(front::STACK_BYTES).spawn(test).unwrap();
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
