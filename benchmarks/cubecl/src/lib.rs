//! The benchmark's CubeCL peer, on CubeCL's CUDA runtime. The benchmark's `cuda/peer.cuh` gives the interface.
//!
//! That runtime has no device timer. A sample is the host's time for a batch of queued launches, divided by their
//! number.

mod kernels;

use cubecl::cuda::CudaRuntime as Cuda;
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::server::Handle;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::time::Instant;

/// A batch lasts about this long, which hides the cost of starting and ending it.
const BATCH_MICROSECONDS: f64 = 5000.0;
/// An idle card lowers its clock.
const WARM_UP_MICROSECONDS: f64 = 100_000.0;

#[repr(C)]
pub struct Request {
    name: *const c_char,
    buffer_count: usize,
    buffers: *const *const u8,
    buffer_bytes: *const usize,
    numbers: *const i64,
    output: *mut u8,
    sample_count: usize,
    samples: *mut f64,
    error: [u8; 256],
}

/// # Safety
///
/// The request's pointers and lengths must be valid, and its buffers and numbers those of the named kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peer_run(request: &mut Request) -> bool {
    // SAFETY: the caller's promise.
    catch_unwind(AssertUnwindSafe(|| unsafe { run(request) })).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map_or("it panicked", String::as_str);
        request.error[..255].iter_mut().zip(message.bytes()).for_each(|(place, byte)| *place = byte);
        true
    })
}

unsafe fn run(request: &Request) -> bool {
    let client = Cuda::client(&Default::default());
    let finish = || block_on(client.sync()).unwrap();
    // SAFETY: as for `peer_run`.
    unsafe {
        let name = CStr::from_ptr(request.name).to_string_lossy();
        let bytes = from_raw_parts(request.buffer_bytes, request.buffer_count);
        let buffers = from_raw_parts(request.buffers, request.buffer_count).iter().zip(bytes);
        let handles: Vec<_> = buffers
            .map(|(&start, &length)| client.create_from_slice(from_raw_parts(start, length)))
            .collect();
        let once = || launch(&client, &name, &handles, bytes, |index| *request.numbers.add(index) as usize);
        if !once() {
            return false;
        }
        let found = client.read_one(handles[handles.len() - 1].clone()).unwrap();
        if !request.output.is_null() {
            let length = bytes[bytes.len() - 1];
            from_raw_parts_mut(request.output, length).copy_from_slice(&found[..length]);
        }
        let time = |launches: usize| {
            let started = Instant::now();
            (0..launches).for_each(|_| _ = once());
            finish();
            started.elapsed().as_secs_f64() * 1e6 / launches as f64
        };
        time((WARM_UP_MICROSECONDS / time(1)).ceil() as usize);
        let batch = (BATCH_MICROSECONDS / time(1)).ceil() as usize;
        from_raw_parts_mut(request.samples, request.sample_count).fill_with(|| time(batch));
    }
    true
}

/// Queues the kernel of this name, if there is one.
unsafe fn launch(
    client: &ComputeClient<Cuda>,
    name: &str,
    handles: &[Handle],
    bytes: &[usize],
    number: impl Fn(usize) -> usize,
) -> bool {
    use kernels::*;
    let (line, tile) = (CubeDim::new_1d(256), CubeDim::new_2d(32, 8));
    let lines = |units: usize| CubeCount::Static(units.div_ceil(256) as u32, 1, 1);
    let tiles = || CubeCount::Static(number(0).div_ceil(32) as u32, number(0).div_ceil(8) as u32, 1);
    let resident =
        CubeCount::Static(8 * client.properties().hardware.num_streaming_multiprocessors.unwrap(), 1, 1);
    // SAFETY: as for `peer_run`.
    unsafe {
        let array = |index: usize, element: usize| {
            ArrayArg::from_raw_parts(handles[index].clone(), bytes[index] / element)
        };
        let words = |index| array(index, 4);
        match name {
            "copy" => copy::launch_unchecked(client, lines(bytes[0] / 16), line, 4, words(0), words(1)),
            "saxpy" => {
                saxpy::launch_unchecked(client, lines(bytes[0] / 16), line, 4, 2.5, words(0), words(1))
            }
            "scale" => scale::launch_unchecked(
                client,
                lines(bytes[0] / 8),
                line,
                2,
                0.12,
                words(0),
                words(1),
                array(2, 8),
            ),
            "sum" => sum::launch_unchecked(client, resident, line, 4, words(0), words(1)),
            "dot" => dot::launch_unchecked(client, resident, line, 4, words(0), words(1), words(2)),
            "gaussian" => gaussian::launch_unchecked(client, tiles(), tile, words(0), words(1), number(0)),
            "median" => {
                median::launch_unchecked::<i32, Cuda>(client, tiles(), tile, words(0), words(1), number(0), 1)
            }
            "median_rgb" => median::launch_unchecked::<u8, Cuda>(
                client,
                tiles(),
                tile,
                array(0, 1),
                array(1, 1),
                number(0),
                3,
            ),
            "jacobi_step" => {
                jacobi_step::launch_unchecked(client, tiles(), tile, words(0), words(1), number(0))
            }
            "jacobi_steps" => (0..number(1)).for_each(|step| {
                jacobi_step::launch_unchecked(
                    client,
                    tiles(),
                    tile,
                    words(1 - step % 2),
                    words(step % 2),
                    number(0),
                )
            }),
            "histogram" => {
                clear::launch_unchecked(client, lines(256), line, words(1));
                histogram::launch_unchecked(client, resident, line, 4, array(0, 1), words(1));
            }
            "sparse" => sparse::launch_unchecked(
                client,
                lines(bytes[3] / 4),
                line,
                words(0),
                words(1),
                words(2),
                words(3),
            ),
            "n_body" => {
                n_body::launch_unchecked(client, lines(bytes[0] / 16), line, 4, words(0), words(1), 0.01)
            }
            "mandelbrot" => {
                let (n, limit) = (number(0), number(1) as u32);
                mandelbrot::launch_unchecked(client, tiles(), tile, words(0), n, 2.5 / n as f32, limit)
            }
            "black_scholes" => black_scholes::launch_unchecked(
                client,
                lines(bytes[2] / 4),
                line,
                words(0),
                words(1),
                words(2),
                0.02,
                0.3,
            ),
            "matmul" => {
                let side = number(0) as u32 / 128;
                let (cubes, units) = (CubeCount::Static(side, side, 1), CubeDim::new_2d(16, 16));
                matmul::launch_unchecked(client, cubes, units, words(0), words(1), words(2), number(0))
            }
            _ => return false,
        }
    }
    true
}
