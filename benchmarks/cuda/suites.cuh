// The loops of `suites.rs`, with a thread for each element of the result.
#pragma once

#include "peer.cuh"

namespace suites {

#define KERNEL(name) \
    __global__ void name(const float* __restrict__ a, const float* __restrict__ b, float* room, float* out, int n, int step)
#define ROW int(blockIdx.y * blockDim.y + threadIdx.y)
#define COLUMN int(blockIdx.x * blockDim.x + threadIdx.x)

template <class Term> __device__ float sum(int from, int to, Term term) {
    float total = 0;
    for (int k = from; k < to; k++) total += term(k);
    return total;
}

KERNEL(gemm) {
    int i = ROW, j = COLUMN;
    if (i < n && j < n) out[i * n + j] = 0.5f * out[i * n + j] + sum(0, n, [&](int k) { return 1.5f * a[i * n + k] * b[k * n + j]; });
}

KERNEL(syrk) {
    int i = ROW, j = COLUMN;
    if (i < n && j <= i) out[i * n + j] = 0.5f * out[i * n + j] + 1.5f * sum(0, n, [&](int k) { return a[i * n + k] * a[j * n + k]; });
}

KERNEL(syr2k) {
    int i = ROW, j = COLUMN;
    auto term = [&](int k) { return a[j * n + k] * b[i * n + k] + b[j * n + k] * a[i * n + k]; };
    if (i < n && j <= i) out[i * n + j] = 0.5f * out[i * n + j] + 1.5f * sum(0, n, term);
}

KERNEL(trmm) {
    int i = ROW, j = COLUMN;
    if (i < n && j < n) out[i * n + j] = 1.5f * (b[i * n + j] + sum(i + 1, n, [&](int k) { return a[k * n + i] * b[k * n + j]; }));
}

KERNEL(symm) {
    int i = ROW, j = COLUMN;
    auto term = [&](int k) { return a[max(i, k) * n + min(i, k)] * b[k * n + j]; };
    if (i < n && j < n) out[i * n + j] = 0.5f * out[i * n + j] + 1.5f * sum(0, n, term);
}

KERNEL(doitgen) {
    int side = n / 16, row = (blockIdx.z * side + ROW) * side, p = COLUMN;
    if (ROW < side && p < side) out[row + p] = sum(0, side, [&](int s) { return a[row + s] * b[s * side + p]; });
}

KERNEL(means) {
    int j = COLUMN;
    if (j < n) room[j] = sum(0, n, [&](int k) { return a[k * n + j]; }) / n;
}

KERNEL(covariance) {
    int i = ROW, j = COLUMN;
    auto term = [&](int k) { return (a[k * n + i] - room[i]) * (a[k * n + j] - room[j]); };
    if (i <= j && j < n) out[i * n + j] = sum(0, n, term) / (n - 1);
}

KERNEL(atax) {
    int i = COLUMN;
    if (i < n && step == 0) room[i] = sum(0, n, [&](int j) { return a[i * n + j] * b[j]; });
    if (i < n && step == 1) out[i] = sum(0, n, [&](int j) { return a[j * n + i] * room[j]; });
}

KERNEL(mvt) {
    int i = COLUMN;
    if (i < n && step == 0) out[i] += sum(0, n, [&](int j) { return a[i * n + j] * b[j]; });
    if (i < n && step == 1) out[n + i] += sum(0, n, [&](int j) { return a[j * n + i] * b[n + j]; });
}

KERNEL(gesummv) {
    int i = COLUMN;
    if (i >= n) return;
    float first = 0, second = 0;
    for (int j = 0; j < n; j++) {
        first += a[i * n + j] * b[j];
        second += b[i * n + j] * b[j];
    }
    out[i] = 1.5f * first + 0.5f * second;
}

KERNEL(gemver) {
    int i = ROW, j = COLUMN;
    if (i < n && j < n) out[i * n + j] += a[i] * b[j] + a[n + i] * b[n + j];
}

KERNEL(lu_start) {
    int i = ROW, j = COLUMN;
    if (i < n && j < n) out[i * n + j] = a[i * n + j] + (i == j ? 9 : 0);
}

KERNEL(lu_column) {
    int i = COLUMN;
    if (step < i && i < n) out[i * n + step] /= out[step * n + step];
}

KERNEL(lu_rest) {
    int i = ROW, j = COLUMN;
    if (step < i && i < n && step < j && j < n) out[i * n + j] -= out[i * n + step] * out[step * n + j];
}

KERNEL(floyd_warshall) {
    int i = ROW, j = COLUMN, k = n / 2;
    if (i < n && j < n) out[i * n + j] = fminf(a[i * n + j], a[i * n + k] + a[k * n + j]);
}

// A block of 16 by 16 takes some rows, and adds its sums to those in `room`.
KERNEL(backprop) {
    __shared__ float sums[16];
    int j = threadIdx.x % 16;
    if (threadIdx.x < 16) sums[j] = 0;
    __syncthreads();
    float own = 0;
    for (int k = COLUMN / 16; k < n * n / 16; k += gridDim.x * blockDim.x / 16) own += (a[k * 16 + j] - 0.5f) * b[k];
    atomicAdd(&sums[j], own);
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&room[j], sums[j]);
}

KERNEL(squash) {
    int j = COLUMN;
    if (j >= 16) return;
    out[j] = 1 / (1 + expf(-room[j] / n));
    room[j] = 0;
}

KERNEL(fdtd_2d) {
    int at = ROW * n + COLUMN;
    if (ROW < n - 1 && COLUMN < n - 1) out[at] -= 0.7f * (a[at + 1] - a[at] + b[at + n] - b[at]);
}

KERNEL(heat_3d) {
    int side = n / 16, i = blockIdx.z, j = ROW, k = COLUMN, at = (i * side + j) * side + k;
    if (i < 1 || i >= 255 || j < 1 || j >= side - 1 || k < 1 || k >= side - 1) return;
    auto along = [&](int apart) { return 0.125f * (a[at + apart] - 2 * a[at] + a[at - apart]); };
    out[at] = along(side * side) + along(side) + along(1) + a[at];
}

KERNEL(deriche) {
    int i = COLUMN;
    if (i >= n) return;
    float earlier = 0, last = 0, before_last = 0;
    for (int j = 0; j < n; j++) {
        float x = a[i * n + j], y = 0.2f * x + 0.1f * earlier + 0.8f * last - 0.2f * before_last;
        out[i * n + j] = y;
        earlier = x, before_last = last, last = y;
    }
}

__device__ inline float4 around(const float* grid, int i, int j, int n) {
    return {grid[max(i - 1, 0) * n + j], grid[min(i + 1, n - 1) * n + j], grid[i * n + max(j - 1, 0)],
            grid[i * n + min(j + 1, n - 1)]};
}

KERNEL(hotspot) {
    int i = ROW, j = COLUMN;
    if (i >= n || j >= n) return;
    float own = a[i * n + j];
    float4 others = around(a, i, j, n);
    float flow = 0.1f * (others.x + others.y - 2 * own) + 0.2f * (others.z + others.w - 2 * own);
    out[i * n + j] = own + 0.3f * (b[i * n + j] + flow + 0.01f * (80 - own));
}

KERNEL(srad) {
    int i = ROW, j = COLUMN;
    if (i >= n || j >= n) return;
    float own = a[i * n + j], squares = 0, total = 0, level = own + 1;
    float4 cells = around(a, i, j, n);
    for (float other : {cells.x, cells.y, cells.z, cells.w}) {
        squares += (other - own) * (other - own);
        total += other - own;
    }
    float gradient = squares / (level * level), laplacian = total / level, scale = 1 + 0.25f * laplacian;
    float speckle = (0.5f * gradient - laplacian * laplacian / 16) / (scale * scale);
    out[i * n + j] = fminf(fmaxf(1 / (1 + (speckle - 0.05f) / 0.0525f), 0), 1);
}

KERNEL(pathfinder) {
    int width = n * n / 16, j = COLUMN;
    float *above = step % 2 ? room : out, *costs = step % 2 ? out : room;
    if (j < width) costs[j] = a[step * width + j] + fminf(fminf(above[j], above[max(j - 1, 0)]), above[min(j + 1, width - 1)]);
}

#undef KERNEL
#undef ROW
#undef COLUMN

using Kernel = void (*)(const float*, const float*, float*, float*, int, int);

// Launches kernels on a job's buffers.
struct Launcher {
    Job& job;
    int n;
    float* room;

    explicit Launcher(Job& job) : job(job), n(job.number(0)) {
        room = static_cast<float*>(job.allocate(sizeof(float) * n * n));
        check(cudaMemset(room, 0, sizeof(float) * n * n));
    }

    void run(Kernel kernel, dim3 grid, dim3 block, int step) {
        kernel<<<grid, block>>>(job.at<float>(0), job.at<float>(1), room, job.at<float>(2), n, step);
    }

    void line(Kernel kernel, int count, int step = 0) { run(kernel, blocks(count, 256), 256, step); }
    void square(Kernel kernel, int step = 0) { run(kernel, dim3(blocks(n, 32), blocks(n, 8)), dim3(32, 8), step); }
    void planes(Kernel kernel) { run(kernel, dim3(blocks(n / 16, 32), blocks(n / 16, 8), 256), dim3(32, 8), 0); }
};

template <class Launch> void time(Job& job, Launch launch) {
    Launcher launcher(job);
    job.time([&] { launch(launcher); });
}

inline void over_square(Job& job, Kernel kernel) {
    time(job, [&](Launcher& on) { on.square(kernel); });
}

inline void over_planes(Job& job, Kernel kernel) {
    time(job, [&](Launcher& on) { on.planes(kernel); });
}

inline void over_line(Job& job, Kernel kernel, int count, int steps) {
    time(job, [&](Launcher& on) {
        for (int step = 0; step < steps; step++) on.line(kernel, count, step);
    });
}

inline void time_covariance(Job& job) {
    time(job, [](Launcher& on) {
        on.line(means, on.n);
        on.square(covariance);
    });
}

inline void time_lu(Job& job) {
    time(job, [](Launcher& on) {
        on.square(lu_start);
        for (int k = 0; k < 8; k++) {
            on.line(lu_column, on.n, k);
            on.square(lu_rest, k);
        }
    });
}

inline void time_backprop(Job& job) {
    int threads = 256 * resident_blocks();
    time(job, [&](Launcher& on) {
        on.line(backprop, threads);
        on.line(squash, 16);
    });
}

static const Named KERNELS[] = {
    {"gemm", [](Job& job) { over_square(job, gemm); }},
    {"syrk", [](Job& job) { over_square(job, syrk); }},
    {"syr2k", [](Job& job) { over_square(job, syr2k); }},
    {"trmm", [](Job& job) { over_square(job, trmm); }},
    {"symm", [](Job& job) { over_square(job, symm); }},
    {"doitgen", [](Job& job) { over_planes(job, doitgen); }},
    {"covariance", time_covariance},
    {"atax", [](Job& job) { over_line(job, atax, job.number(0), 2); }},
    {"mvt", [](Job& job) { over_line(job, mvt, job.number(0), 2); }},
    {"gesummv", [](Job& job) { over_line(job, gesummv, job.number(0), 1); }},
    {"gemver", [](Job& job) { over_square(job, gemver); }},
    {"lu", time_lu},
    {"floyd_warshall", [](Job& job) { over_square(job, floyd_warshall); }},
    {"backprop", time_backprop},
    {"fdtd_2d", [](Job& job) { over_square(job, fdtd_2d); }},
    {"heat_3d", [](Job& job) { over_planes(job, heat_3d); }},
    {"deriche", [](Job& job) { over_line(job, deriche, job.number(0), 1); }},
    {"hotspot", [](Job& job) { over_square(job, hotspot); }},
    {"srad", [](Job& job) { over_square(job, srad); }},
    {"pathfinder", [](Job& job) { over_line(job, pathfinder, job.number(0) * job.number(0) / 16, 16); }},
};

}  // namespace suites
