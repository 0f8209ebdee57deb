//! Input past a limit is refused by name, on a stack as large as rustc's, and input within it compiles.

use kernel_compiler::front::compile_source;

fn outcome(items: &str, body: &str) -> String {
    let source = format!("#[kernel] mod m {{ {items} #[kernel] fn k(a: i32, x: &mut [i32]) {{ {body} }} }}");
    let compile =
        move || compile_source(&source).err().map_or("accepted".to_owned(), |error| error.to_string());
    std::thread::Builder::new().stack_size(8 << 20).spawn(compile).unwrap().join().unwrap()
}

#[track_caller]
fn check(items: &str, body: &str, expected: &str) {
    let outcome = outcome(items, body);
    assert!(outcome.contains(expected), "{outcome}");
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn nesting() {
    for (depth, expected) in [(30, "accepted"), (400, "nested more than")] {
        check("", &format!("x[0] = a{};", " + a".repeat(depth)), expected);
        check("", &format!("x[0] = a{};", ".abs()".repeat(depth)), expected);
        check("", &format!("x[0] = {}a;", "-".repeat(depth)), expected);
        check("", &format!("x[0] = {}a{};", "(".repeat(depth), ")".repeat(depth)), expected);
        check("", &format!("{}x[0] = a;{}", "if a > 0 {".repeat(depth), "}".repeat(depth)), expected);
        check("", &format!("{}x[0] = a;{}", "for _ in 0..a {".repeat(depth), "}".repeat(depth)), expected);
        let helpers = repeated(depth, |n| format!("fn f{}(v: i32) -> i32 {{ f{n}(v) }}", n + 1));
        check(&format!("fn f0(v: i32) -> i32 {{ v }} {helpers}"), &format!("x[0] = f{depth}(a);"), expected);
        let constants = repeated(depth, |n| format!("const C{}: i32 = C{n};", n + 1));
        check(&format!("const C0: i32 = 1; {constants}"), &format!("x[0] = C{depth};"), expected);
    }
}

#[test]
fn nesting_near_and_far_past_the_limits() {
    check("", &format!("{}x[0] = a;{}", "if a > 0 {".repeat(90), "}".repeat(90)), "accepted");
    check("", &format!("x[0] = a{};", " + a".repeat(990)), "nested more than");
    check("", &format!("x[0] = a{};", " + a".repeat(20_000)), "more than 2000 tokens");
    check("", &format!("{}{{}}", "if a > 0 {} else ".repeat(300)), "accepted");
    check("", &format!("{}{{}}", "if a > 0 {} else ".repeat(5_000)), "more than 2000 tokens");
    check(&"/// A line.\n".repeat(3_000), "x[0] = a;", "accepted");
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
fn types_that_double() {
    check("", &format!("let t = a; {}", "let t = (t, t);".repeat(60)), "more than 256 parts");
    let structs = repeated(40, |n| format!("struct S{}(S{n}, S{n});", n + 1));
    check(&format!("struct S0(i32); {structs}"), "let s: S40;", "more than 256 parts");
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
