//! Input past a limit is refused by name, and input at the limit compiles.

use crate::pipeline::{lower_everywhere, on_deep_stack};
use kernel_compiler::front::compile_source;

fn outcome(items: &str, body: &str) -> String {
    let source = format!("#[kernel] mod m {{ {items} #[kernel] fn k(a: i32, x: &mut [i32]) {{ {body} }} }}");
    on_deep_stack(|| match compile_source(&source) {
        Ok(kernels) => lower_everywhere(&kernels[0].kernel).err().unwrap_or("accepted".to_owned()),
        Err(error) => error.to_string(),
    })
}

#[track_caller]
fn check(items: &str, body: &str, expected: &str) {
    let outcome = outcome(items, body);
    assert!(outcome.contains(expected), "{outcome}");
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// `make` gives the items and the body for a size, of which `most` is the last to be accepted.
#[track_caller]
fn boundary(most: usize, expected: &str, make: impl Fn(usize) -> (String, String)) {
    for (size, expected) in [(most, "accepted"), (most + 1, expected)] {
        let (items, body) = make(size);
        check(&items, &body, expected);
    }
}

fn body(text: String) -> (String, String) {
    (String::new(), text)
}

fn nest(depth: usize, open: &str, inside: &str, close: &str) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting() {
    let deep = "nested more than 200 deep";
    boundary(197, deep, |n| body(format!("x[0] = a{};", " + a".repeat(n))));
    boundary(197, deep, |n| body(format!("x[0] = a{};", ".abs()".repeat(n))));
    boundary(97, deep, |n| {
        let helpers = repeated(n, |n| format!("fn f{}(v: i32) -> i32 {{ f{n}(v) }}", n + 1));
        (format!("fn f0(v: i32) -> i32 {{ v }} {helpers}"), format!("x[0] = f{n}(a);"))
    });
    boundary(196, deep, |n| {
        let constants = repeated(n, |n| format!("const C{}: i32 = C{n};", n + 1));
        (format!("const C0: i32 = 1; {constants}"), format!("x[0] = C{n};"))
    });
    boundary(196, deep, |n| {
        let aliases = repeated(n, |n| format!("type T{} = T{n};", n + 1));
        (format!("type T0 = i32; {aliases}"), format!("x[0] = a as T{n};"))
    });
    let brackets = "nested more than 100 deep";
    boundary(97, brackets, |n| body(format!("x[0] = {}a;", "-".repeat(n))));
    boundary(98, brackets, |n| body(format!("x[0] = {};", nest(n, "(", "a", ")"))));
    boundary(97, brackets, |n| body(nest(n, "if x[1] > 0 {", "x[0] = a;", "}")));
    boundary(97, brackets, |n| body(nest(n, "for _ in 0..a {", "x[0] = a;", "}")));
    boundary(16, "at most 16 deep", |n| body(nest(n, "#[parallel] for _ in 0..a {", "x[0] += a;", "}")));
}

#[test]
fn chains() {
    let long = "more than 2000 tokens";
    boundary(332, long, |n| body(nest(n, "if a > 0 {} else ", "{}", "")));
    // Each link is a level of the syntax tree, though it has no bracket around the next.
    for (link, links) in [
        ("return ", 1950),
        ("a = ", 970),
        ("&mut ", 970),
        ("|p, q| ", 480),
        ("move |p, q| ", 380),
        ("{ a } as i32 + ", 480),
        ("if { a } {} else ", 480),
    ] {
        let outcome = outcome("", &format!("let _ = {}", nest(links, link, "{ a };", "")));
        assert!(
            outcome.contains("nested more than 200") || outcome.contains("cannot type"),
            "{link}: {outcome}"
        );
        check("", &format!("let _ = {}", nest(2001, link, "{ a };", "")), long);
    }
    check("", &format!("let v: {}", "Pair<u8, ".repeat(2001)), long);
}

#[test]
fn long_lists_are_no_chains() {
    check(&"/// A line.\n".repeat(3_000), "x[0] = a;", "accepted");
    for element in ["1 << 3,", "A | A,", "A < A || A > A,", "None::<u8>,", "|p, q| p,"] {
        check(&format!("const UNUSED: T = [{}];", element.repeat(1100)), "", "accepted");
    }
    check(
        &format!("fn unused() {{ match a {{ {} }} }}", "(1, _) | (_, 1) => {}".repeat(1100)),
        "",
        "accepted",
    );
}

#[test]
fn workgroups() {
    let lanes = |lanes: usize, length: usize| {
        body(format!(
            "#[parallel] for g in 0..x.len() {{
                let mut tile = [0_u8; {length}];
                #[parallel(lanes)] for lane in 0..{lanes} {{ tile[lane] = tile[a as usize]; }}
            }}"
        ))
    };
    boundary(1024, "from 1 to 1024", |n| lanes(n, 2000));
    boundary(32 << 10, "the limit is 32768", |n| lanes(8, n));
}

#[test]
fn signatures() {
    let second = |signature: String| (format!("#[kernel] fn second{signature}"), String::new());
    boundary(256, "the limit is 256", |n| second(format!("(v: [u8; {n}]) {{}}")));
    boundary(256, "the limit is 256", |n| second(format!("() -> [u8; {n}] {{ [0; {n}] }}")));
    boundary(1 << 20, "more than 1048576 bytes", |n| second(format!("(v: &[[u8; {n}]]) {{}}")));
}

#[test]
fn functions() {
    let helper = "fn f<const N: usize>() {}";
    boundary(4095, "more than 4096 functions", |n| {
        (helper.to_owned(), repeated(n, |n| format!("f::<{n}>();")))
    });
}

#[test]
fn inlined_size() {
    let helpers = repeated(18, |n| format!("fn f{}(v: i32) -> i32 {{ f{n}(v) ^ f{n}(v + 1) }}", n + 1));
    check(
        &format!("fn f0(v: i32) -> i32 {{ v }} {helpers}"),
        "x[0] = f18(a);",
        "more than 250000 operations",
    );
}

#[test]
fn large_types() {
    boundary(255, "more than 256 parts", |n| body(format!("let t = ({});", "a,".repeat(n))));
    check("", &format!("let t = a; {}", "let t = (t, t);".repeat(60)), "more than 256 parts");
    let structs = repeated(40, |n| format!("struct S{}(S{n}, S{n});", n + 1));
    check(&format!("struct S0(i32); {structs}"), "let s: S40;", "more than 256 parts");
}

#[test]
fn inference_steps() {
    let copies = format!("let t = ({}); {}", "a,".repeat(250), "let t = t;".repeat(8000));
    check("", &copies, "more than 2000000 steps");
}

#[test]
fn structs_that_hold_themselves() {
    for name in ["Self", "Link<'a>"] {
        let link = format!("struct Link<'a>(Option<&'a {name}>);");
        check(&link, "let link = Link(None);", "cannot refer to itself");
    }
}

#[test]
fn memory() {
    boundary(65_536, "at most 65536 numbers", |n| {
        (format!("const T: [u8; {n}] = [1; {n}];"), "x[0] = T[a as usize] as i32;".to_owned())
    });
    check("", "let mut v = [0i32; 131072]; v[0] = a;", "accepted");
    check("", "let mut v = [0i32; 131073]; v[0] = a;", "the limit is 524288");
    check("", "let v = [[[0u8; 4_000_000_000]; 4_000_000_000]; 4_000_000_000];", "the limit is 524288");
    check("const T: [u8; 1 << 40] = [0; 1 << 40];", "x[0] = T[0] as i32;", "at most 65536 numbers");
}

#[test]
fn constants_that_never_end() {
    check("const N: i32 = loop {};", "x[0] = N;", "more than 5000000 steps");
    check("const N: usize = [0; N].len();", "x[N] = 1;", "cannot type");
}
