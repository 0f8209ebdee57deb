//! Running one function both ways.

use kernel_compiler::interpret::{self, Task, Trap};
use kernel_compiler::ir::{self, Kernel, PointerWidth};
use kernel_compiler::{front, verify};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Makes a test of each block, as the body of `fn(a: i32, b: i32, x: &mut [i32]) -> i64`. `SOURCES` has their text.
macro_rules! cases {
    (($a:ident, $b:ident, $x:ident) $($name:ident { $($body:tt)* })*) => {
        pub const SOURCES: &[&str] = &[$(cases!(@text $name $a $b $x $($body)*)),*];
        $(#[test]
        fn $name() {
            fn plain(mut $a: i32, $b: i32, $x: &mut [i32]) -> i64 { $($body)* }
            crate::compare::case(cases!(@text $name $a $b $x $($body)*), plain);
        })*
    };
    (@text $name:ident $a:ident $b:ident $x:ident $($body:tt)*) => {
        stringify!(fn $name(mut $a: i32, $b: i32, $x: &mut [i32]) -> i64 { $($body)* })
    };
}

/// Compiles and verifies a function, whose statements must be the same for both widths of `usize`.
pub fn compile(source: &str) -> Kernel {
    let item: syn::Item = syn::parse_str(source).unwrap();
    let [narrow, wide] = [PointerWidth::Bits32, PointerWidth::Bits64].map(|width| {
        let compiled = front::compile(Default::default(), &item, width);
        let kernel =
            compiled.unwrap_or_else(|error| panic!("{}\nof {source}", describe(error))).remove(0).kernel;
        verify::kernel(&kernel).unwrap_or_else(|error| panic!("{error}\n{kernel}"));
        kernel
    });
    let outline = |kernel: &Kernel| {
        let mut kinds = Vec::new();
        ir::for_each_statement(&kernel.function.body, &mut |own| kinds.push(std::mem::discriminant(own)));
        kinds
    };
    assert!(outline(&narrow) == outline(&wide), "{narrow}\n{wide}");
    wide
}

/// The bits of the results, or the fault's message.
pub fn interpret(kernel: &Kernel, task: &mut Task) -> Result<Vec<u64>, String> {
    task.fuel = 1_000_000;
    interpret::kernel(kernel, task).map_err(|trap| match trap {
        Trap::Fault(fault) => kernel.faults[fault.site as usize].describe(&fault.operands),
        other => panic!("{other:?} with {:?}\n{kernel}", task.arguments),
    })
}

/// The value, or the panic's message.
pub fn catch<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(panic) => panic.downcast::<&str>().unwrap().to_string(),
    })
}

pub fn case(source: &str, plain: fn(i32, i32, &mut [i32]) -> i64) {
    let kernel = compile(source);
    let numbers = [0, 1, 2, 3, 5, 8, -1, -7, 300, i32::MIN, i32::MAX];
    let slices: [&[i32]; 4] = [&[], &[2], &[3, 0, -4, 1, 1], &[5, 1, 4, 2, 0, 7, 3, 6, -9, 100, 8, 2]];
    let bytes = |x: &[i32]| x.iter().flat_map(|element| element.to_le_bytes()).collect::<Vec<_>>();
    let mut finished = 0;
    for (a, b, x) in
        numbers.iter().flat_map(|&a| numbers.iter().flat_map(move |&b| slices.map(|x| (a, b, x))))
    {
        let mut task =
            Task::new(vec![a as u32 as u64, b as u32 as u64, x.len() as u64], vec![vec![], vec![], bytes(x)])
                .with_scratch(&kernel.sorts.scratch);
        let mut after = x.to_vec();
        let expected = catch(|| plain(a, b, &mut after));
        let found = interpret(&kernel, &mut task).map(|results| results[0] as i64);
        assert_eq!(
            (&found, &task.buffers[2]),
            (&expected, &bytes(&after)),
            "a = {a}, b = {b}, x = {x:?}\n{kernel}"
        );
        finished += usize::from(expected.is_ok());
    }
    assert!(finished > 0, "the case always panics");
}

/// Each refusal on a line, with its place.
fn describe(errors: syn::Error) -> String {
    let line = |error: syn::Error| format!("{error} at {:?}", error.span().source_text()).replace('\n', " ");
    errors.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
