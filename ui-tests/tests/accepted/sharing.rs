//! Kernel code from other modules and crates.

use crate::{run, runtime};
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use shapes::geometry::{self, Shape, Vector};

#[kernel]
mod render {
    use shapes::geometry::{Shape, Solid, Vector as V};

    fn scale() -> f32 {
        0.75
    }

    #[kernel]
    pub fn trace(scene: &[Shape], image: &mut [[u8; 3]], origin: V<f32, 3>) -> Option<Shape> {
        #[parallel]
        for (index, pixel) in image.iter_mut().enumerate() {
            let point = V([index as f32 * scale(), 0.5, 0.0]) - origin;
            *pixel = [0, 1, 2].map(|shape| scene[shape].holds(point) as u8);
        }
        scene.iter().copied().find(|shape| !shape.holds(origin))
    }
}

const SCENE: [Shape; 3] = [Shape::Ball { radius: 1.0 }, Shape::Slab(2.0, 4.0), Shape::Ball { radius: 0.25 }];

#[test]
fn types_and_traits_of_another_crate() {
    let (runtime, mut expected, origin) = (runtime(), [[9; 3]; 8], Vector([0.25, 0.25, 0.0]));
    let (scene, mut image) = (runtime.buffer(&SCENE).unwrap(), runtime.buffer(&expected).unwrap());
    assert_eq!(render::trace(&SCENE, &mut expected, origin), Some(SCENE[1]));
    assert_eq!(run(&runtime, render::trace_task(&scene, &mut image, origin)), Some(SCENE[1]));
    assert_eq!(image.to_vec().unwrap(), expected);
    assert_eq!((expected[0], expected[3], expected[7]), ([1, 0, 1], [1, 1, 0], [0, 0, 0]));
    assert_eq!(run(&runtime, geometry::count_inside_task(&scene, 2.25)), 2);
}

#[test]
fn a_fault_names_the_file_of_the_library() {
    let runtime = runtime();
    let scene = runtime.buffer(&[Shape::Ball { radius: -1.0 }; 3]).unwrap();
    let task = runtime.submit(render::trace_task(&scene, &mut runtime.zeros(1).unwrap(), Vector([0.0; 3])));
    let Err(Error::Fault { file, line, message, notes, .. }) = task.unwrap().wait() else {
        panic!("it must fail")
    };
    assert!(file.ends_with("units/src/lib.rs"), "{file}");
    let text = include_str!("../../libraries/units/src/lib.rs").lines().nth(line as usize - 1).unwrap();
    assert!(text.contains(&message) && message == "a length is never negative", "{line}: {message}");
    let calls: Vec<_> = notes[..3].iter().map(|note| note.split_once(", called at ").unwrap()).collect();
    assert_eq!(
        calls.iter().map(|call| call.0).collect::<Vec<_>>(),
        ["in `from_inches`", "in `distance`", "in `holds`"]
    );
    assert!(calls[0].1.contains("shapes/src/lib.rs:") && calls[2].1.starts_with(file!()), "{calls:?}");

    let task = runtime.submit(render::trace_task(
        &runtime.zeros(2).unwrap(),
        &mut runtime.zeros(1).unwrap(),
        Vector([0.0; 3]),
    ));
    let error = task.unwrap().wait().unwrap_err().to_string();
    assert!(
        error.ends_with("the len is 2 but the index is 2\n  indexing `scene`\n  in parallel iteration 0"),
        "{error}"
    );
}

#[kernel]
mod through_globs {
    use shapes::geometry::Shape::*;
    use shapes::prelude::*;

    #[kernel]
    pub fn measure(at: f32, mut tally: shapes::Tally) -> (f32, shapes::Tally, u32) {
        let halve = halve(at);
        tally.step(2);
        let shape = if at > 0.0 { Slab(halve, at) } else { Ball { radius: 1.0 } };
        (shape.distance(line(at) + line(1.0)) + norms::length(Vector([3.0, 4.0])), tally, WIDTH)
    }
}

/// Its names come from the module around it, and from its own `use`.
#[kernel]
fn in_a_function(shape: Shape, at: &Vector<f32, 3>) -> f32 {
    use shapes::geometry::Solid as _;
    let far = {
        use shapes::geometry::norms::*;
        length(*at)
    };
    [shape.distance(*at), far, geometry::line(2.0).0[0]].map(shapes::halve).iter().sum()
}

#[test]
fn globs_re_exports_and_paths() {
    let (runtime, tally, at) = (runtime(), shapes::Tally::default(), Vector([3.0, 0.0, 4.0]));
    let mut result = run(&runtime, through_globs::measure_task(8.0, tally));
    assert_eq!(result, through_globs::measure(8.0, tally));
    assert_eq!((result.0, result.1.step(0), result.2, line!() > 0), (6.0, 117, 8, true));
    assert_eq!(run(&runtime, in_a_function_task(SCENE[0], &at)), 4.75);
    assert_eq!(in_a_function(SCENE[0], &at), 4.75);
}

use even::*;

fn on_the_host() -> u32 {
    1
}

/// It and `odd` import each other, and it imports something that is no kernel code.
#[kernel]
mod even {
    use super::odd::{self, ODD};
    use super::on_the_host;

    pub const EVEN: u32 = 2;

    pub fn host_only() -> u32 {
        on_the_host()
    }

    #[kernel]
    pub fn both(n: u32) -> u32 {
        odd::triple(n) + ODD + odd::launched(n)
    }
}

#[kernel]
mod odd {
    use super::*;

    pub(super) const ODD: u32 = EVEN + 1;

    pub(crate) fn triple(n: u32) -> u32 {
        n * ODD
    }

    #[kernel]
    pub fn launched(n: u32) -> u32 {
        n + 100
    }
}

#[test]
fn modules_that_import_each_other() {
    #[kernel]
    mod in_a_block {
        pub fn ten() -> u32 {
            10
        }
    }
    #[kernel]
    fn local(n: u32) -> u32 {
        in_a_block::ten() + both(n)
    }
    assert_eq!(run(&runtime(), local_task(5)), 133);
    assert_eq!(local(5) + host_only(), 134);
}

macro_rules! twice {
    ($name:ident) => {
        mod $name {
            #[kernel_runtime::kernel]
            pub mod same {
                use $crate::sharing::even::EVEN;

                #[kernel]
                pub fn get() -> u32 {
                    EVEN
                }
            }
        }
    };
}
twice!(first);
twice!(second);

#[test]
fn a_macro_writes_one_module_twice() {
    assert_eq!(
        [first::same::get_task(), second::same::get_task()].map(|launch| run(&runtime(), launch)),
        [2, 2]
    );
}
