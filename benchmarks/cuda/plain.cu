// Straightforward CUDA: one element a thread, and the textbook forms of reductions and histograms.
#include "peer.cuh"

#include "formulas.cuh"
#include "path_tracer.cuh"

#include <atomic>
#include <random>
#include <thread>

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int thread_row() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void copy(const float* __restrict__ from, float* __restrict__ to, int n) {
    if (int i = thread_index(); i < n) to[i] = from[i];
}

__global__ void saxpy(float a, const float* __restrict__ x, float* __restrict__ y, int n) {
    if (int i = thread_index(); i < n) y[i] += a * x[i];
}

__global__ void scale(const int* __restrict__ a, const int* __restrict__ b, double* __restrict__ c, int n) {
    if (int i = thread_index(); i < n) c[i] = 0.12 * a[i] * b[i];
}

__global__ void increment(unsigned* counts, int n) {
    if (int i = thread_index(); i < n) counts[i] += 1;
}

__global__ void add_amount(unsigned* counts, int n, unsigned amount) {
    if (int i = thread_index(); i < n) counts[i] += amount;
}

__device__ void add_block(float value, float* total) {
    __shared__ float warps[8];
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int warp = 1; warp < 8; warp++) value += warps[warp];
    atomicAdd(total, value);
}

__global__ void sum(const float* __restrict__ x, float* total, int n) {
    float value = 0;
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) value += x[i];
    add_block(value, total);
}

__global__ void dot(const float* __restrict__ x, const float* __restrict__ y, float* total, int n) {
    float value = 0;
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) value += x[i] * y[i];
    add_block(value, total);
}

__global__ void gaussian(const int* __restrict__ from, int* __restrict__ to, int n) {
    int col = thread_index(), row = thread_row();
    if (row >= n || col >= n) return;
    int left = max(col - 1, 0), right = min(col + 1, n - 1);
    auto line = [&](int r) { return from[r * n + left] + 2 * from[r * n + col] + from[r * n + right]; };
    to[row * n + col] = (line(max(row - 1, 0)) + 2 * line(row) + line(min(row + 1, n - 1)) + 8) >> 4;
}

template <class T, int CHANNELS> __global__ void median(const T* __restrict__ from, T* __restrict__ to, int n) {
    int col = thread_index(), row = thread_row();
    if (row >= n || col >= n) return;
    int left = max(col - 1, 0), right = min(col + 1, n - 1);
    for (int channel = 0; channel < CHANNELS; channel++) {
        auto at = [&](int r, int c) { return from[(r * n + c) * CHANNELS + channel]; };
        auto line = [&](int r) { return sort3(at(r, left), at(r, col), at(r, right)); };
        to[(row * n + col) * CHANNELS + channel] =
            median_of_sorted(line(max(row - 1, 0)), line(row), line(min(row + 1, n - 1)));
    }
}

// With RADIUS 0 the radius is the argument.
template <int RADIUS>
__global__ void convolve(const float* __restrict__ from, const float* __restrict__ weights, float* __restrict__ to,
                         int n, int argument) {
    int radius = RADIUS ? RADIUS : argument, side = 2 * radius + 1, col = thread_index(), row = thread_row();
    if (row >= n - 2 * radius || col >= n - 2 * radius) return;
    float total = 0;
    for (int i = 0; i < side; i++) {
        for (int j = 0; j < side; j++) total += from[(row + i) * n + col + j] * weights[i * side + j];
    }
    to[(row + radius) * n + col + radius] = total;
}

__global__ void histogram(const uint8_t* __restrict__ pixels, unsigned* bins, int n) {
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[pixels[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void sparse(const unsigned* __restrict__ starts, const Entry* __restrict__ entries,
                       const float* __restrict__ x, float* __restrict__ y, int rows) {
    int row = thread_index();
    if (row >= rows) return;
    float total = 0;
    for (unsigned i = starts[row]; i < starts[row + 1]; i++) total += entries[i].value * x[entries[i].column];
    y[row] = total;
}

__global__ void n_body(const float4* __restrict__ bodies, float3* __restrict__ velocities, float dt, int n) {
    int i = thread_index();
    if (i >= n) return;
    float4 body = bodies[i];
    float3 total = {0, 0, 0};
    for (int j = 0; j < n; j++) add_pull(body, bodies[j], total);
    velocities[i].x += total.x * dt;
    velocities[i].y += total.y * dt;
    velocities[i].z += total.z * dt;
}

// The fusions are spelled out, since the counts near the border depend on every rounding.
__global__ void mandelbrot(unsigned* counts, int n, float spacing, unsigned limit) {
    int col = thread_index(), row = thread_row();
    if (row >= n || col >= n) return;
    float re = col * spacing - 2.0f, im = row * spacing - 1.25f, x = 0, y = 0;
    unsigned count = 0;
    for (; count < limit && fmaf(x, x, y * y) <= 4.0f; count++) {
        float next = fmaf(x, x, fmaf(-y, y, re));
        y = fmaf(2.0f * x, y, im);
        x = next;
    }
    counts[row * n + col] = count;
}

__global__ void black_scholes(const Contract* __restrict__ contracts, float* __restrict__ calls,
                              float* __restrict__ puts, float rate, float volatility, int n) {
    if (int i = thread_index(); i < n) price(contracts[i], rate, volatility, calls[i], puts[i]);
}

// Tiles of 128 x 128 x 8 in shared memory, and 8 x 8 sums a thread.
__global__ void __launch_bounds__(256)
    matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    __shared__ float a_tile[8][128], b_tile[8][128];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 128, left = blockIdx.x * 128;
    float sums[8][8] = {};
    for (int step = 0; step < n / 8; step++) {
        for (int part = 0; part < 4; part++) {
            unsigned e = (part * 16 + y) * 16 + x;
            a_tile[e % 8][e / 8] = a[(top + e / 8) * n + step * 8 + e % 8];
            b_tile[e / 128][e % 128] = b[(step * 8 + e / 128) * n + left + e % 128];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++) {
            for (int i = 0; i < 8; i++) {
                for (int j = 0; j < 8; j++) sums[i][j] += a_tile[k][i * 16 + y] * b_tile[k][j * 16 + x];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) {
        for (int j = 0; j < 8; j++) c[(top + i * 16 + y) * n + left + j * 16 + x] = sums[i][j];
    }
}

// An urgent kernel, or a graph of several, in a high-priority stream, at random moments among median filters in a
// low-priority one.
static void priority_stream(Job& job) {
    int least, greatest, n = job.number(0);
    cudaStream_t background, urgent;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    check(cudaStreamCreateWithPriority(&background, cudaStreamNonBlocking, least));
    check(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatest));
    int length = job.count<unsigned>(2), kernels = job.number(1);
    auto launch = [&] { increment<<<blocks(length, 256), 256, 0, urgent>>>(job.at<unsigned>(2), length); };
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    check(cudaStreamBeginCapture(urgent, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < kernels; i++) launch();
    check(cudaStreamEndCapture(urgent, &graph));
    check(cudaGraphInstantiate(&instance, graph));
    auto run_urgent = [&] {
        kernels == 1 ? launch() : check(cudaGraphLaunch(instance, urgent));
        check(cudaStreamSynchronize(urgent));
    };
    run_urgent();
    std::minstd_rand random(1);
    // As on our side, another thread feeds the background, and this one either spins or sleeps between trials.
    std::atomic<bool> is_over = false;
    std::thread feeder([&] {
        while (!is_over) {
            for (int pass = 0; pass < 200; pass++) {
                median<int, 1><<<tiles(n), TILE, 0, background>>>(job.at<int>(pass % 2), job.at<int>(1 - pass % 2), n);
            }
            cudaStreamSynchronize(background);
        }
    });
    std::exception_ptr failure;
    try {
        for (size_t trial = 0; trial < job.request.sample_count; trial++) {
            auto due = std::chrono::steady_clock::now() + std::chrono::microseconds(1000 + random() % 1000);
            if (!job.number(2)) std::this_thread::sleep_until(due);
            while (std::chrono::steady_clock::now() < due) {}
            job.request.samples[trial] = elapsed(run_urgent);
        }
    } catch (...) {
        failure = std::current_exception();
    }
    is_over = true;
    feeder.join();
    if (failure) std::rethrow_exception(failure);
    check(cudaGraphExecDestroy(instance));
    check(cudaGraphDestroy(graph));
    check(cudaStreamDestroy(background));
    check(cudaStreamDestroy(urgent));
}

__global__ void orbits(float* x, int n, unsigned rounds) {
    if (int i = thread_index(); i < n) {
        float value = x[i];
        for (unsigned round = 0; round < rounds; round++) value = 3.9f * value * (1.0f - value);
        x[i] = value;
    }
}

// The same beside a few long iterations.
static void beside_orbits(Job& job) {
    int least, greatest, n = job.count<float>(0);
    cudaStream_t background, urgent;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    check(cudaStreamCreateWithPriority(&background, cudaStreamNonBlocking, least));
    check(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatest));
    auto run_urgent = [&] {
        increment<<<1, 256, 0, urgent>>>(job.at<unsigned>(1), 1);
        check(cudaStreamSynchronize(urgent));
    };
    run_urgent();
    for (size_t trial = 0; trial < job.request.sample_count; trial++) {
        orbits<<<blocks(n, 256), 256, 0, background>>>(job.at<float>(0), n, job.number(0));
        std::this_thread::sleep_for(std::chrono::microseconds(1000));
        job.request.samples[trial] = elapsed(run_urgent);
        check(cudaStreamSynchronize(background));
    }
    check(cudaStreamDestroy(background));
    check(cudaStreamDestroy(urgent));
}

static void increments(Job& job, cudaStream_t stream) {
    int n = job.count<unsigned>(0);
    for (int i = 0; i < job.number(0); i++) increment<<<blocks(n, 256), 256, 0, stream>>>(job.at<unsigned>(0), n);
}

// A chain of kernels, of which every fourth gets a new scalar before each replay.
static void changing_graph(Job& job) {
    unsigned *counts = job.at<unsigned>(0), position = 0;
    int n = job.count<unsigned>(0);
    void* arguments[] = {&counts, &n, &position};
    cudaKernelNodeParams fixed{(void*)increment, dim3(blocks(n, 256)), dim3(256), 0, arguments, nullptr}, changing = fixed;
    changing.func = (void*)add_amount;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    std::vector<cudaGraphNode_t> nodes(job.number(0));
    check(cudaGraphCreate(&graph, 0));
    for (size_t i = 0; i < nodes.size(); i++) {
        check(cudaGraphAddKernelNode(&nodes[i], graph, i ? &nodes[i - 1] : nullptr, i > 0, i % 4 ? &fixed : &changing));
    }
    check(cudaGraphInstantiate(&instance, graph));
    job.time_on_host([&] {
        position++;
        for (size_t i = 0; i < nodes.size(); i += 4) check(cudaGraphExecKernelNodeSetParams(instance, nodes[i], &changing));
        check(cudaGraphLaunch(instance, cudaStreamPerThread));
    });
    check(cudaGraphExecDestroy(instance));
    check(cudaGraphDestroy(graph));
}

template <int RADIUS> static void time_convolve(Job& job) {
    int n = job.number(0);
    job.time([&] {
        convolve<RADIUS><<<tiles(n), TILE>>>(job.at<float>(0), job.at<float>(1), job.at<float>(2), n, job.number(1));
    });
}

static const Named KERNELS[] = {
    {"copy", [](Job& job) {
        int n = job.count<float>(0);
        job.time([&] { copy<<<blocks(n, 256), 256>>>(job.at<float>(0), job.at<float>(1), n); });
    }},
    {"saxpy", [](Job& job) {
        int n = job.count<float>(0);
        job.time([&] { saxpy<<<blocks(n, 256), 256>>>(2.5f, job.at<float>(0), job.at<float>(1), n); });
    }},
    {"scale", [](Job& job) {
        int n = job.count<int>(0);
        job.time([&] { scale<<<blocks(n, 256), 256>>>(job.at<int>(0), job.at<int>(1), job.at<double>(2), n); });
    }},
    {"sum", [](Job& job) {
        unsigned grid = resident_blocks();
        job.time([&] { sum<<<grid, 256>>>(job.at<float>(0), job.at<float>(1), job.count<float>(0)); });
    }},
    {"dot", [](Job& job) {
        unsigned grid = resident_blocks();
        job.time([&] { dot<<<grid, 256>>>(job.at<float>(0), job.at<float>(1), job.at<float>(2), job.count<float>(0)); });
    }},
    {"gaussian", [](Job& job) {
        int n = job.number(0);
        job.time([&] { gaussian<<<tiles(n), TILE>>>(job.at<int>(0), job.at<int>(1), n); });
    }},
    {"median", [](Job& job) {
        int n = job.number(0);
        job.time([&] { median<int, 1><<<tiles(n), TILE>>>(job.at<int>(0), job.at<int>(1), n); });
    }},
    {"median_rgb", [](Job& job) {
        int n = job.number(0);
        job.time([&] { median<uint8_t, 3><<<tiles(n), TILE>>>(job.at<uint8_t>(0), job.at<uint8_t>(1), n); });
    }},
    {"jacobi_step", [](Job& job) {
        int n = job.number(0);
        job.time([&] { jacobi_step<<<tiles(n), TILE>>>(job.at<float>(0), job.at<float>(1), n); });
    }},
    {"jacobi_steps", [](Job& job) { job.time_on_host([&] { jacobi_steps(job, 0); }); }},
    {"convolve", time_convolve<0>},
    {"convolve_constant", time_convolve<3>},
    {"histogram", [](Job& job) {
        unsigned grid = resident_blocks();
        job.time([&] {
            check(cudaMemsetAsync(job.at<unsigned>(1), 0, 256 * sizeof(unsigned)));
            histogram<<<grid, 256>>>(job.at<uint8_t>(0), job.at<unsigned>(1), job.count<uint8_t>(0));
        });
    }},
    {"sparse", [](Job& job) {
        int n = job.count<float>(3);
        job.time([&] {
            sparse<<<blocks(n, 256), 256>>>(job.at<unsigned>(0), job.at<Entry>(1), job.at<float>(2), job.at<float>(3), n);
        });
    }},
    {"n_body", [](Job& job) {
        int n = job.count<float4>(0);
        job.time([&] { n_body<<<blocks(n, 256), 256>>>(job.at<float4>(0), job.at<float3>(1), 0.01f, n); });
    }},
    {"mandelbrot", [](Job& job) {
        int n = job.number(0);
        job.time([&] { mandelbrot<<<tiles(n), TILE>>>(job.at<unsigned>(0), n, 2.5f / n, job.number(1)); });
    }},
    {"path_tracer", paths::time_render},
    {"black_scholes", [](Job& job) {
        int n = job.count<Contract>(0);
        job.time([&] {
            black_scholes<<<blocks(n, 256), 256>>>(job.at<Contract>(0), job.at<float>(1), job.at<float>(2), 0.02f, 0.3f, n);
        });
    }},
    {"matmul", [](Job& job) {
        int n = job.number(0);
        job.time([&] {
            matmul<<<dim3(n / 128, n / 128), dim3(16, 16)>>>(job.at<float>(0), job.at<float>(1), job.at<float>(2), n);
        });
    }},
    {"launches", [](Job& job) { job.time_on_host([&] { increments(job, 0); }); }},
    {"graph", [](Job& job) { job.time_graph([&](cudaStream_t stream) { increments(job, stream); }); }},
    {"changing_graph", changing_graph},
    {"priority_stream", priority_stream},
    {"beside_orbits", beside_orbits},
    {"round_trip", [](Job& job) {
        std::vector<char> received(job.request.buffer_bytes[0]);
        job.time_on_host([&] {
            check(cudaMemcpy(job.at<char>(0), job.request.buffers[0], received.size(), cudaMemcpyHostToDevice));
            increment<<<1, 256>>>(job.at<unsigned>(0), 1);
            check(cudaMemcpy(received.data(), job.at<char>(0), received.size(), cudaMemcpyDeviceToHost));
        });
    }},
    {"used_memory", [](Job& job) {
        size_t free, total;
        check(cudaMemGetInfo(&free, &total));
        job.request.samples[0] = total - free;
    }},
};

#include "plain_loops.cuh"
#include "suites.cuh"

extern "C" bool peer_run(Request* request) {
    return run_named(*request, KERNELS) || run_named(*request, LOOPS) || run_named(*request, suites::KERNELS);
}
