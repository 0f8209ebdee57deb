//! The kernels, with vectors, planes and shared memory where CubeCL's own guide uses them. Launches are unchecked.

use cubecl::prelude::*;

#[cube(launch_unchecked)]
pub fn copy<N: Size>(from: &Array<Vector<f32, N>>, to: &mut Array<Vector<f32, N>>) {
    if ABSOLUTE_POS < to.len() {
        to[ABSOLUTE_POS] = from[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn saxpy<N: Size>(a: f32, x: &Array<Vector<f32, N>>, y: &mut Array<Vector<f32, N>>) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = Vector::new(a) * x[ABSOLUTE_POS] + y[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn scale<N: Size>(
    factor: f64,
    a: &Array<Vector<i32, N>>,
    b: &Array<Vector<i32, N>>,
    c: &mut Array<Vector<f64, N>>,
) {
    if ABSOLUTE_POS < c.len() {
        let (left, right) =
            (Vector::<f64, N>::cast_from(a[ABSOLUTE_POS]), Vector::<f64, N>::cast_from(b[ABSOLUTE_POS]));
        c[ABSOLUTE_POS] = Vector::new(factor) * left * right;
    }
}

/// For a cube of eight planes.
#[cube]
fn add_cube<N: Size>(sums: Vector<f32, N>, total: &mut Array<Atomic<f32>>) {
    let mut own = 0.0f32;
    #[unroll]
    for lane in 0..N::value() {
        own += sums[lane];
    }
    let mut planes = SharedMemory::<f32>::new(8usize);
    let plane = plane_sum(own);
    if UNIT_POS % 32 == 0 {
        planes[UNIT_POS as usize / 32] = plane;
    }
    sync_cube();
    if UNIT_POS == 0 {
        let mut cube = 0.0f32;
        for index in 0..8usize {
            cube += planes[index];
        }
        total[0].fetch_add(cube);
    }
}

#[cube(launch_unchecked)]
pub fn sum<N: Size>(x: &Array<Vector<f32, N>>, total: &mut Array<Atomic<f32>>) {
    let mut sums = Vector::<f32, N>::new(0.0f32);
    for i in range_stepped(ABSOLUTE_POS, x.len(), CUBE_COUNT * CUBE_DIM as usize) {
        sums += x[i];
    }
    add_cube::<N>(sums, total);
}

#[cube(launch_unchecked)]
pub fn dot<N: Size>(x: &Array<Vector<f32, N>>, y: &Array<Vector<f32, N>>, total: &mut Array<Atomic<f32>>) {
    let mut sums = Vector::<f32, N>::new(0.0f32);
    for i in range_stepped(ABSOLUTE_POS, x.len(), CUBE_COUNT * CUBE_DIM as usize) {
        sums += x[i] * y[i];
    }
    add_cube::<N>(sums, total);
}

#[cube]
fn before(index: usize) -> usize {
    index.max(1) - 1
}

#[cube]
fn after(index: usize, n: usize) -> usize {
    (index + 1).min(n - 1)
}

#[cube]
fn weigh(from: &Array<i32>, row: usize, col: usize, n: usize) -> i32 {
    from[row * n + before(col)] + 2 * from[row * n + col] + from[row * n + after(col, n)]
}

#[cube(launch_unchecked)]
pub fn gaussian(from: &Array<i32>, to: &mut Array<i32>, n: usize) {
    let (row, col) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if row < n && col < n {
        let total = weigh(from, before(row), col, n)
            + 2 * weigh(from, row, col, n)
            + weigh(from, after(row, n), col, n);
        to[row * n + col] = (total + 8) >> 4;
    }
}

#[cube]
fn middle(a: i32, b: i32, c: i32) -> i32 {
    a.min(b).max(a.max(b).min(c))
}

#[cube]
fn sorted_row<T: Int>(
    from: &Array<T>,
    start: usize,
    col: usize,
    n: usize,
    #[comptime] channels: usize,
) -> (i32, i32, i32) {
    let a = i32::cast_from(from[start + before(col) * channels]);
    let b = i32::cast_from(from[start + col * channels]);
    let c = i32::cast_from(from[start + after(col, n) * channels]);
    (a.min(b).min(c), middle(a, b, c), a.max(b).max(c))
}

#[cube(launch_unchecked)]
pub fn median<T: Int>(from: &Array<T>, to: &mut Array<T>, n: usize, #[comptime] channels: usize) {
    let (row, col) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if row < n && col < n {
        #[unroll]
        for channel in 0..channels {
            let (a0, a1, a2) = sorted_row::<T>(from, before(row) * n * channels + channel, col, n, channels);
            let (b0, b1, b2) = sorted_row::<T>(from, row * n * channels + channel, col, n, channels);
            let (c0, c1, c2) =
                sorted_row::<T>(from, after(row, n) * n * channels + channel, col, n, channels);
            let value = middle(a0.max(b0).max(c0), middle(a1, b1, c1), a2.min(b2).min(c2));
            to[(row * n + col) * channels + channel] = T::cast_from(value);
        }
    }
}

#[cube(launch_unchecked)]
pub fn jacobi_step(from: &Array<f32>, to: &mut Array<f32>, n: usize) {
    let (row, col) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if row >= 1 && col >= 1 && row < n - 1 && col < n - 1 {
        let i = row * n + col;
        to[i] = 0.25f32 * (from[i - n] + from[i - 1] + from[i + 1] + from[i + n]);
    }
}

#[cube(launch_unchecked)]
pub fn clear(bins: &mut Array<u32>) {
    bins[ABSOLUTE_POS] = 0;
}

#[cube(launch_unchecked)]
pub fn histogram<N: Size>(pixels: &Array<Vector<u8, N>>, bins: &mut Array<Atomic<u32>>) {
    let own = SharedMemory::<Atomic<u32>>::new(256usize);
    own[UNIT_POS as usize].store(0);
    sync_cube();
    for i in range_stepped(ABSOLUTE_POS, pixels.len(), CUBE_COUNT * CUBE_DIM as usize) {
        let values = pixels[i];
        #[unroll]
        for lane in 0..N::value() {
            own[values[lane] as usize].fetch_add(1);
        }
    }
    sync_cube();
    bins[UNIT_POS as usize].fetch_add(own[UNIT_POS as usize].load());
}

/// An entry is two words: its column, and its value's bits.
#[cube(launch_unchecked)]
pub fn sparse(starts: &Array<u32>, entries: &Array<u32>, x: &Array<f32>, y: &mut Array<f32>) {
    if ABSOLUTE_POS < y.len() {
        let mut total = 0.0f32;
        for i in starts[ABSOLUTE_POS] as usize..starts[ABSOLUTE_POS + 1] as usize {
            total += f32::reinterpret(entries[2 * i + 1]) * x[entries[2 * i] as usize];
        }
        y[ABSOLUTE_POS] = total;
    }
}

#[cube(launch_unchecked)]
pub fn n_body<N: Size>(bodies: &Array<Vector<f32, N>>, velocities: &mut Array<f32>, dt: f32) {
    if ABSOLUTE_POS < bodies.len() {
        let body = bodies[ABSOLUTE_POS];
        let mut total_x = 0.0f32;
        let mut total_y = 0.0f32;
        let mut total_z = 0.0f32;
        for j in 0..bodies.len() {
            let other = bodies[j];
            let (x, y, z) = (other[0] - body[0], other[1] - body[1], other[2] - body[2]);
            let square = 1e-3f32 + z * z + y * y + x * x;
            let scale = other[3] / (square * square.sqrt());
            total_x += x * scale;
            total_y += y * scale;
            total_z += z * scale;
        }
        velocities[3 * ABSOLUTE_POS] += total_x * dt;
        velocities[3 * ABSOLUTE_POS + 1] += total_y * dt;
        velocities[3 * ABSOLUTE_POS + 2] += total_z * dt;
    }
}

#[cube(launch_unchecked)]
pub fn mandelbrot(counts: &mut Array<u32>, n: usize, spacing: f32, limit: u32) {
    let (row, col) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if row < n && col < n {
        let (re, im) = (col as f32 * spacing - 2.0f32, row as f32 * spacing - 1.25f32);
        let mut x = 0.0f32;
        let mut y = 0.0f32;
        let mut count = 0u32;
        while count < limit && fma(x, x, y * y) <= 4.0f32 {
            let next = fma(x, x, fma(-y, y, re));
            y = fma(2.0f32 * x, y, im);
            x = next;
            count += 1;
        }
        counts[row * n + col] = count;
    }
}

#[cube]
fn normal(x: f32) -> f32 {
    let t = 1.0f32 / (1.0f32 + 0.231_641_9f32 * x.abs());
    let inner = 1.781_477_9f32 + t * (t * 1.330_274_5f32 - 1.821_256f32);
    let series = t * (0.319_381_53f32 + t * (t * inner - 0.356_563_78f32));
    let tail = 0.398_942_3f32 * (-(0.5f32 * x * x)).exp() * series;
    select(x > 0.0f32, 1.0f32 - tail, tail)
}

#[cube(launch_unchecked)]
pub fn black_scholes(
    contracts: &Array<f32>,
    calls: &mut Array<f32>,
    puts: &mut Array<f32>,
    rate: f32,
    volatility: f32,
) {
    let i = ABSOLUTE_POS;
    if i < puts.len() {
        let (spot, strike, years) = (contracts[3 * i], contracts[3 * i + 1], contracts[3 * i + 2]);
        let spread = volatility * years.sqrt();
        let d = ((spot / strike).ln() + (rate + 0.5f32 * volatility * volatility) * years) / spread;
        let discounted = strike * (-rate * years).exp();
        let call = spot * normal(d) - discounted * normal(d - spread);
        calls[i] = call;
        puts[i] = call + discounted - spot;
    }
}

/// Tiles of 128 x 128 x 8 in shared memory, and 8 x 8 sums a unit.
#[cube(launch_unchecked)]
pub fn matmul(a: &Array<f32>, b: &Array<f32>, c: &mut Array<f32>, n: usize) {
    let mut a_tile = SharedMemory::<f32>::new(1024usize);
    let mut b_tile = SharedMemory::<f32>::new(1024usize);
    let (x, y) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let (top, left) = (CUBE_POS_Y as usize * 128, CUBE_POS_X as usize * 128);
    let mut sums = Array::<f32>::new(64usize);
    #[unroll]
    for i in 0..64usize {
        sums[i] = 0.0f32;
    }
    for step in 0..n / 8 {
        #[unroll]
        for part in 0..4usize {
            let e = (part * 16 + y) * 16 + x;
            a_tile[e % 8 * 128 + e / 8] = a[(top + e / 8) * n + step * 8 + e % 8];
            b_tile[e] = b[(step * 8 + e / 128) * n + left + e % 128];
        }
        sync_cube();
        #[unroll]
        for k in 0..8usize {
            #[unroll]
            for i in 0..8usize {
                #[unroll]
                for j in 0..8usize {
                    sums[i * 8 + j] += a_tile[k * 128 + i * 16 + y] * b_tile[k * 128 + j * 16 + x];
                }
            }
        }
        sync_cube();
    }
    #[unroll]
    for i in 0..8usize {
        #[unroll]
        for j in 0..8usize {
            c[(top + i * 16 + y) * n + left + j * 16 + x] = sums[i * 8 + j];
        }
    }
}
