//! Each program checks its device against its plain function. Here the plain functions meet known answers.

use examples::path_tracer::{Node, field_of_balls, hierarchy, render, render_task};
use examples::programs::*;
use kernel_runtime::Runtime;

pub fn run_all(rt: &Runtime) {
    for program in &ALL {
        let odd_size = match program.name {
            "matmul" => 129,
            "n-body" | "mandelbrot" => 67,
            "jacobi" | "conjugate-gradient" => 13,
            _ => 10_007,
        };
        for size in [1, odd_size] {
            if let Err(error) = program.run(rt, size) {
                panic!("{} at size {size}: {error:#}", program.name);
            }
        }
    }
    trace_paths(rt);

    // This kernel is the library's own.
    let (mut values, mut expected) = (rt.zeros(5).unwrap(), [0.0; 5]);
    rt.submit(maths::fill_uniform_task(3, &mut values).on(&rt.devices()[0])).unwrap();
    maths::fill_uniform(3, &mut expected);
    assert_eq!(values.to_vec().unwrap(), expected);
}

/// The plain function is given every ball without the boxes around it, which must change nothing.
fn trace_paths(rt: &Runtime) {
    let (balls, materials, camera) = field_of_balls(6);
    let (leaves, mut expected): (Vec<_>, _) =
        (balls.iter().copied().map(Node::Leaf).collect(), [[0; 3]; 16 * 9]);
    render(&leaves, &materials, &camera, &mut expected, 16, 2);
    let (nodes, surfaces) = (rt.buffer(&hierarchy(balls)).unwrap(), rt.buffer(&materials).unwrap());
    let mut image = rt.zeros(expected.len()).unwrap();
    rt.submit(render_task(&nodes, &surfaces, &camera, &mut image, 16, 2).on(&rt.devices()[0])).unwrap();
    assert_eq!(image.to_vec().unwrap(), expected);
    let [red, _, blue] = expected[4 * 16 + 3];
    assert!(red > blue, "the red ball is on the left");
}

#[test]
fn equalising_spreads_the_values() {
    let mut pixels = [7, 9, 8, 8, 10];
    histogram::equalise(&mut pixels, &mut [9; 256]);
    assert_eq!(pixels, [51, 204, 153, 153, 255]);
}

#[test]
fn tiled_matmul_is_matmul() {
    let n = 2 * matmul::TILE;
    let [a, b] = [7, 11].map(|modulus| (0..n * n).map(|i| (i % modulus) as f32).collect::<Vec<_>>());
    let mut c = vec![0.0; n * n];
    matmul::matmul(&a, &b, &mut c, n);
    for i in (0..n * n).step_by(13) {
        assert_eq!(c[i], (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>());
    }
}

#[test]
fn bodies_attract_by_the_inverse_square() {
    let body = |y, mass| n_body::Body { position: [0.0, y, 0.0], mass };
    let mut velocities = [[0.0; 3]; 2];
    n_body::simulate(&mut [body(0.0, 100.0), body(10.0, 300.0)], &mut velocities, 1.0, 1);
    assert!((velocities[0][1] - 3.0).abs() < 1e-3 && (velocities[1][1] + 1.0).abs() < 1e-3, "{velocities:?}");
}

#[test]
fn the_middle_of_a_plate_is_the_mean_of_its_sides() {
    let mut grid = [0.0; 81];
    grid[..9].fill(100.0);
    let mut scratch = grid;
    jacobi::solve(&mut grid, &mut scratch, 9, 1e-4);
    assert!((grid[40] - 25.0).abs() < 0.01, "{}", grid[40]);
}

#[test]
fn conjugate_gradient_undoes_multiplication() {
    let (starts, entries) = conjugate_gradient::diffusion_matrix(5);
    let solution: [f32; 25] = std::array::from_fn(|i| (i % 7) as f32);
    let [mut b, mut x, mut p, mut ap] = [[0.0; 25]; 4];
    conjugate_gradient::multiply(&starts, &entries, &solution, &mut b);
    assert!((b[6] - (4.1 * 6.0 - 1.0 - 5.0 - 4.0)).abs() < 1e-4);
    conjugate_gradient::solve(&starts, &entries, &mut x, &mut b, &mut p, &mut ap, 1e-6);
    assert!(x.iter().zip(solution).all(|(found, expected)| (found - expected).abs() < 1e-3), "{x:?}");
}

#[test]
fn prefix_sums_of_odd_numbers_are_squares() {
    let mut values: Vec<u32> = (0..600).map(|i| 2 * i + 1).collect();
    assert_eq!(prefix_sum::prefix_sum(&mut values), 600 * 600);
    assert!(values.into_iter().eq((1..=600).map(|i| i * i)));
}

#[test]
fn a_search_goes_both_ways_round_a_ring() {
    let edges: Vec<_> = (0..6).map(|vertex| [(vertex + 1) % 6, (vertex + 5) % 6, vertex, vertex]).collect();
    let mut distances = [u32::MAX; 6];
    assert_eq!(breadth_first::search(&edges, &mut distances, &mut [0; 6], &mut [0; 6]), 3);
    assert_eq!(distances, [0, 1, 2, 3, 2, 1]);
}

#[test]
fn the_mandelbrot_set_has_its_area() {
    let mut counts = vec![0; 100 * 100];
    mandelbrot::mandelbrot(&mut counts, 100, 200);
    let area = 6.25e-4 * counts.iter().filter(|&&count| count == 200).count() as f64;
    assert!((area - 1.51).abs() < 0.06, "{area}");
}

#[test]
fn a_textbook_option_has_its_price() {
    let contract = black_scholes::Contract { spot: 42.0, strike: 40.0, years: 0.5 };
    let (mut call, mut put) = ([0.0], [0.0]);
    black_scholes::price(&[contract], &mut call, &mut put, 0.1, 0.2);
    assert!((call[0] - 4.7594).abs() < 1e-3 && (put[0] - 0.8086).abs() < 1e-3, "{call:?} {put:?}");
}

#[test]
fn random_points_find_pi() {
    let pi = 4e-6 * monte_carlo::count_hits(1, 1_000_000) as f64;
    assert!((pi - std::f64::consts::PI).abs() < 0.006, "{pi}");
}
