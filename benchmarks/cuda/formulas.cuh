// The arithmetic that the plain and the tuned kernels share.
#pragma once

struct Entry {
    unsigned column;
    float value;
};

struct Contract {
    float spot, strike, years;
};

__device__ inline int3 sort3(int a, int b, int c) {
    int low = min(a, b), high = max(a, b);
    return {min(low, c), max(low, min(high, c)), max(high, c)};
}

__device__ inline int median_of_sorted(int3 a, int3 b, int3 c) {
    return sort3(max(max(a.x, b.x), c.x), sort3(a.y, b.y, c.y).y, min(min(a.z, b.z), c.z)).y;
}

__device__ inline void add_pull(float4 body, float4 other, float3& total) {
    float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
    float square = 1e-3f + z * z + y * y + x * x;
    float scale = other.w / (square * sqrtf(square));
    total.x += x * scale;
    total.y += y * scale;
    total.z += z * scale;
}

__device__ inline float normal(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabsf(x));
    float series = t * (0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.821256f + t * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

__device__ inline void price(Contract contract, float rate, float volatility, float& call, float& put) {
    auto [spot, strike, years] = contract;
    float spread = volatility * sqrtf(years);
    float d = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * expf(-rate * years);
    float value = spot * normal(d) - discounted * normal(d - spread);
    call = value;
    put = value + discounted - spot;
}

static __global__ void jacobi_step(const float* __restrict__ from, float* __restrict__ to, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < 1 || col < 1 || row >= n - 1 || col >= n - 1) return;
    int i = row * n + col;
    to[i] = 0.25f * (from[i - n] + from[i - 1] + from[i + 1] + from[i + n]);
}

// One thread for each cell of an n x n grid.
const dim3 TILE(32, 8);
inline dim3 tiles(int n) { return dim3(blocks(n, TILE.x), blocks(n, TILE.y)); }

inline void jacobi_steps(Job& job, cudaStream_t stream) {
    int n = job.number(0);
    for (int step = 0; step < job.number(1); step += 2) {
        jacobi_step<<<tiles(n), TILE, 0, stream>>>(job.at<float>(1), job.at<float>(0), n);
        jacobi_step<<<tiles(n), TILE, 0, stream>>>(job.at<float>(0), job.at<float>(1), n);
    }
}
