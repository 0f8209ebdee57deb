// CUDA tuned by hand, or CUB and cuBLAS where they apply. Sizes are multiples of what the kernels step by.
#include "peer.cuh"

#include "formulas.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void copy(const float4* __restrict__ from, float4* __restrict__ to) {
    to[thread_index()] = from[thread_index()];
}

__global__ void saxpy(float a, const float4* __restrict__ xs, float4* __restrict__ ys) {
    float4 x = xs[thread_index()], y = ys[thread_index()];
    ys[thread_index()] = {a * x.x + y.x, a * x.y + y.y, a * x.z + y.z, a * x.w + y.w};
}

__global__ void scale(const int2* __restrict__ as, const int2* __restrict__ bs, double2* __restrict__ c) {
    int2 a = as[thread_index()], b = bs[thread_index()];
    c[thread_index()] = {0.12 * a.x * b.x, 0.12 * a.y * b.y};
}

// A thread walks down a strip that is four columns wide, and digests each row of three neighbours only once.
constexpr int STRIP_ROWS = 8;

template <class Filter, class Four> __global__ void strips(const Four* __restrict__ from, Four* __restrict__ to, int n) {
    int quad = thread_index(), top = blockIdx.y * STRIP_ROWS;
    auto cells = reinterpret_cast<const decltype(Four::x)*>(from);
    typename Filter::Digest digests[STRIP_ROWS + 2][4];
#pragma unroll
    for (int i = 0; i < STRIP_ROWS + 2; i++) {
        int row = min(max(top + i - 1, 0), n - 1);
        Four four = from[row * (n / 4) + quad];
        decltype(Four::x) line[] = {cells[row * n + max(4 * quad - 1, 0)], four.x, four.y, four.z, four.w,
                                    cells[row * n + min(4 * quad + 4, n - 1)]};
        for (int j = 0; j < 4; j++) digests[i][j] = Filter::digest(line[j], line[j + 1], line[j + 2]);
        if (i < 2) continue;
        auto at = [&](int j) { return Filter::combine(digests[i - 2][j], digests[i - 1][j], digests[i][j]); };
        Filter::store(to, top + i - 2, quad, n, Four{at(0), at(1), at(2), at(3)});
    }
}

struct EveryCell {
    __device__ static void store(int4* to, int row, int quad, int n, int4 four) { to[row * (n / 4) + quad] = four; }
};

struct Gaussian : EveryCell {
    using Digest = int;
    __device__ static int digest(int a, int b, int c) { return a + 2 * b + c; }
    __device__ static int combine(int a, int b, int c) { return (a + 2 * b + c + 8) >> 4; }
};

struct Median : EveryCell {
    using Digest = int3;
    __device__ static int3 digest(int a, int b, int c) { return sort3(a, b, c); }
    __device__ static int combine(int3 a, int3 b, int3 c) { return median_of_sorted(a, b, c); }
};

struct Jacobi {
    using Digest = float3;
    __device__ static float3 digest(float a, float b, float c) { return {a, b, c}; }
    __device__ static float combine(float3 up, float3 own, float3 down) { return 0.25f * (up.y + own.x + own.z + down.y); }
    __device__ static void store(float4* to, int row, int quad, int n, float4 four) {
        if (row == 0 || row == n - 1) return;
        float4& place = to[row * (n / 4) + quad];
        if (quad == 0) four.x = place.x;
        if (quad == n / 4 - 1) four.w = place.w;
        place = four;
    }
};

template <class Filter, class Four> static void time_strips(Job& job) {
    int n = job.number(0);
    job.time([&] { strips<Filter><<<dim3(n / 256, n / STRIP_ROWS), 64>>>(job.at<Four>(0), job.at<Four>(1), n); });
}

// The same walk over bytes, four to a word. The even and the odd bytes are sorted as pairs of 16 bits.
__device__ uint3 sort3_pairs(unsigned a, unsigned b, unsigned c) {
    unsigned low = __vminu2(a, b), high = __vmaxu2(a, b);
    return {__vminu2(low, c), __vmaxu2(low, __vminu2(high, c)), __vmaxu2(high, c)};
}

__global__ void median_rgb(const unsigned* __restrict__ from, unsigned* __restrict__ to, int n) {
    int word = thread_index(), words = 3 * n / 4, top = blockIdx.y * STRIP_ROWS;
    uint3 sorted[STRIP_ROWS + 2][2];
#pragma unroll
    for (int i = 0; i < STRIP_ROWS + 2; i++) {
        const unsigned* line = from + min(max(top + i - 1, 0), n - 1) * words;
        unsigned own = line[word];
        unsigned left = __byte_perm(word > 0 ? line[word - 1] : own << 8, own, 0x4321);
        unsigned right = __byte_perm(own, word < words - 1 ? line[word + 1] : own >> 8, 0x6543);
        unsigned result = 0;
        for (int odd = 0; odd < 2; odd++) {
            auto pair = [&](unsigned bytes) { return (bytes >> 8 * odd) & 0x00ff00ff; };
            sorted[i][odd] = sort3_pairs(pair(left), pair(own), pair(right));
            if (i < 2) continue;
            uint3 a = sorted[i - 2][odd], b = sorted[i - 1][odd], c = sorted[i][odd];
            unsigned low = __vmaxu2(__vmaxu2(a.x, b.x), c.x), high = __vminu2(__vminu2(a.z, b.z), c.z);
            result |= sort3_pairs(low, sort3_pairs(a.y, b.y, c.y).y, high).y << 8 * odd;
        }
        if (i >= 2) to[(top + i - 2) * words + word] = result;
    }
}

// Four lanes share a row.
__global__ void sparse(const unsigned* __restrict__ starts, const uint2* __restrict__ entries,
                       const float* __restrict__ x, float* __restrict__ y) {
    int row = thread_index() / 4, lane = threadIdx.x % 4;
    float total = 0;
    for (unsigned i = starts[row] + lane, end = starts[row + 1]; i < end; i += 4) {
        uint2 entry = __ldcs(&entries[i]);
        total += __uint_as_float(entry.y) * x[entry.x];
    }
    total += __shfl_down_sync(~0u, total, 2);
    total += __shfl_down_sync(~0u, total, 1);
    if (lane == 0) y[row] = total;
}

__global__ void n_body(const float4* __restrict__ bodies, float3* __restrict__ velocities, float dt, int n) {
    __shared__ float4 tile[128];
    int i = thread_index();
    float4 body = bodies[i];
    float3 total = {0, 0, 0};
    for (int first = 0; first < n; first += 128) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < 128; j++) add_pull(body, tile[j], total);
        __syncthreads();
    }
    velocities[i].x += total.x * dt;
    velocities[i].y += total.y * dt;
    velocities[i].z += total.z * dt;
}

__global__ void black_scholes(const float4* __restrict__ contracts, float4* __restrict__ calls,
                              float4* __restrict__ puts, float rate, float volatility) {
    int i = thread_index();
    float4 a = contracts[3 * i], b = contracts[3 * i + 1], c = contracts[3 * i + 2], call, put;
    price({a.x, a.y, a.z}, rate, volatility, call.x, put.x);
    price({a.w, b.x, b.y}, rate, volatility, call.y, put.y);
    price({b.z, b.w, c.x}, rate, volatility, call.z, put.z);
    price({c.y, c.z, c.w}, rate, volatility, call.w, put.w);
    calls[i] = call;
    puts[i] = put;
}

// CUB says how much scratch memory it needs when it is given none.
template <class Call> static void time_cub(Job& job, Call call) {
    size_t bytes = 0;
    check(call(nullptr, bytes));
    void* scratch = job.allocate(bytes);
    job.time([&] { check(call(scratch, bytes)); });
}

static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

static cublasHandle_t cublas(cublasPointerMode_t scalars) {
    static cublasHandle_t handle;
    if (!handle) check(cublasCreate(&handle));
    check(cublasSetPointerMode(handle, scalars));
    return handle;
}

static const Named KERNELS[] = {
    {"driver_copy", [](Job& job) {
        job.time([&] { check(cudaMemcpyAsync(job.at<char>(1), job.at<char>(0), job.count<char>(0), cudaMemcpyDefault)); });
    }},
    {"copy", [](Job& job) {
        job.time([&] { copy<<<job.count<float4>(0) / 256, 256>>>(job.at<float4>(0), job.at<float4>(1)); });
    }},
    {"saxpy", [](Job& job) {
        job.time([&] { saxpy<<<job.count<float4>(0) / 256, 256>>>(2.5f, job.at<float4>(0), job.at<float4>(1)); });
    }},
    {"scale", [](Job& job) {
        job.time([&] { scale<<<job.count<int2>(0) / 256, 256>>>(job.at<int2>(0), job.at<int2>(1), job.at<double2>(2)); });
    }},
    {"sum", [](Job& job) {
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceReduce::Sum(scratch, bytes, job.at<float>(0), job.at<float>(1), job.count<float>(0));
        });
    }},
    {"dot", [](Job& job) {
        auto handle = cublas(CUBLAS_POINTER_MODE_DEVICE);
        job.time([&] {
            check(cublasSdot(handle, job.count<float>(0), job.at<float>(0), 1, job.at<float>(1), 1, job.at<float>(2)));
        });
    }},
    {"gaussian", time_strips<Gaussian, int4>},
    {"median", time_strips<Median, int4>},
    {"jacobi_step", time_strips<Jacobi, float4>},
    {"median_rgb", [](Job& job) {
        int n = job.number(0);
        job.time([&] { median_rgb<<<dim3(3 * n / 256, n / STRIP_ROWS), 64>>>(job.at<unsigned>(0), job.at<unsigned>(1), n); });
    }},
    {"jacobi_steps", [](Job& job) { job.time_graph([&](cudaStream_t stream) { jacobi_steps(job, stream); }); }},
    {"histogram", [](Job& job) {
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceHistogram::HistogramEven(scratch, bytes, job.at<uint8_t>(0), job.at<unsigned>(1), 257, 0,
                                                       256, job.count<uint8_t>(0));
        });
    }},
    {"sparse", [](Job& job) {
        job.time([&] {
            sparse<<<job.count<float>(3) / 64, 256>>>(job.at<unsigned>(0), job.at<uint2>(1), job.at<float>(2), job.at<float>(3));
        });
    }},
    {"n_body", [](Job& job) {
        int n = job.count<float4>(0);
        job.time([&] { n_body<<<n / 128, 128>>>(job.at<float4>(0), job.at<float3>(1), 0.01f, n); });
    }},
    {"black_scholes", [](Job& job) {
        job.time([&] {
            black_scholes<<<job.count<float4>(1) / 256, 256>>>(job.at<float4>(0), job.at<float4>(1), job.at<float4>(2), 0.02f, 0.3f);
        });
    }},
    {"matmul", [](Job& job) {
        auto handle = cublas(CUBLAS_POINTER_MODE_HOST);
        int n = job.number(0);
        float one = 1, zero = 0;
        // cuBLAS is column-major, so the operands change places.
        job.time([&] {
            check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, job.at<float>(1), n, job.at<float>(0), n,
                              &zero, job.at<float>(2), n));
        });
    }},
};

#include "layers.cuh"
#include "tuned_loops.cuh"
#include "tuned_ordered.cuh"

extern "C" bool peer_run(Request* request) {
    return run_named(*request, KERNELS) || run_named(*request, LOOPS) || run_named(*request, LAYERS) ||
           run_named(*request, ORDERED);
}
