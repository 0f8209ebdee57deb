// The loops of `matrices.rs`, `row_loops.rs` and `attention.rs`, with one iteration a thread.
#pragma once

#include "peer.cuh"

#include <cfloat>

namespace loops {

template <bool TURN_A, bool TURN_B>
__global__ void product(const float* __restrict__ a, const float* __restrict__ b, float* c, int m, int n, int k) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x, q = blockIdx.z;
    if (i >= m || j >= n) return;
    a += q * m * k;
    b += q * k * n;
    float sum = 0;
    for (int p = 0; p < k; p++) sum += a[TURN_A ? p * m + i : i * k + p] * b[TURN_B ? j * k + p : p * n + j];
    c[(q * m + i) * n + j] = sum;
}

__global__ void distances(const float* __restrict__ a, const float* __restrict__ b, float* c, int m, int n, int k) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m || j >= n) return;
    float sum = 0;
    for (int p = 0; p < k; p++) {
        float gap = a[i * k + p] - b[j * k + p];
        sum += gap * gap;
    }
    c[i * n + j] = sqrtf(sum);
}

__global__ void nearest(const float* __restrict__ points, const float* __restrict__ centres, unsigned* labels, int m,
                        int n, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    float least = FLT_MAX;
    for (int index = 0; index < n; index++) {
        float distance = 0;
        for (int p = 0; p < k; p++) {
            float gap = points[i * k + p] - centres[index * k + p];
            distance = fmaf(gap, gap, distance);
        }
        if (distance < least) {
            least = distance;
            labels[i] = index;
        }
    }
}

__global__ void transpose(const float* __restrict__ a, float* b, int n) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && j < n) b[j * n + i] = a[i * n + j];
}

template <bool TURN> __global__ void times_vector(const float* __restrict__ a, const float* __restrict__ x, float* y, int m, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    float sum = 0;
    for (int p = 0; p < k; p++) sum += a[TURN ? p * m + i : i * k + p] * x[p];
    y[i] = sum;
}

__global__ void layer_norm(const float* __restrict__ a, const float* __restrict__ gains, float* y, int m, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    const float* row = a + i * k;
    float sum = 0, squares = 0;
    for (int p = 0; p < k; p++) sum += row[p];
    float mean = sum / k;
    for (int p = 0; p < k; p++) squares += (row[p] - mean) * (row[p] - mean);
    float scale = 1 / sqrtf(squares / k + 1e-5f);
    for (int p = 0; p < k; p++) y[i * k + p] = (row[p] - mean) * scale * gains[p];
}

__global__ void softmax(const float* __restrict__ a, const float*, float* y, int m, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    const float* row = a + i * k;
    float most = -FLT_MAX, sum = 0;
    for (int p = 0; p < k; p++) most = fmaxf(most, row[p]);
    for (int p = 0; p < k; p++) sum += expf(row[p] - most);
    for (int p = 0; p < k; p++) y[i * k + p] = expf(row[p] - most) / sum;
}

__global__ void lower_vector(const float* __restrict__ a, const float* __restrict__ x, float* y, int m, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    float sum = 0;
    for (int p = 0; p <= i; p++) sum += a[i * k + p] * x[p];
    y[i] = sum;
}

__global__ void attention(const float* __restrict__ q, const float* __restrict__ k, const float* __restrict__ v, float* out,
                          int rows, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float most = -FLT_MAX, total = 0, sums[64] = {};
    for (int j = row / n * n; j <= row; j++) {
        float score = 0;
        for (int d = 0; d < 64; d++) score += q[row * 64 + d] * k[j * 64 + d];
        float next = fmaxf(most, score / 8), fade = expf(most - next), weight = expf(score / 8 - next);
        most = next, total = total * fade + weight;
        for (int d = 0; d < 64; d++) sums[d] = sums[d] * fade + weight * v[j * 64 + d];
    }
    for (int d = 0; d < 64; d++) out[row * 64 + d] = sums[d] / total;
}

using Contraction = void (*)(const float*, const float*, float*, int, int, int);
using RowLoop = void (*)(const float*, const float*, float*, int, int);

inline void over_grid(Job& job, Contraction kernel) {
    int m = job.number(0), n = job.number(1), k = job.number(2);
    dim3 grid(blocks(n, 16), blocks(m, 16), job.number(3));
    job.time([&] { kernel<<<grid, dim3(16, 16)>>>(job.at<float>(0), job.at<float>(1), job.at<float>(2), m, n, k); });
}

inline void over_rows(Job& job, RowLoop kernel) {
    int m = job.number(0), k = job.number(1);
    job.time([&] { kernel<<<blocks(m, 128), 128>>>(job.at<float>(0), job.at<float>(1), job.at<float>(2), m, k); });
}

inline void time_nearest(Job& job) {
    int m = job.number(0), n = job.number(1), k = job.number(2);
    job.time([&] { nearest<<<blocks(m, 128), 128>>>(job.at<float>(0), job.at<float>(1), job.at<unsigned>(2), m, n, k); });
}

inline void time_transpose(Job& job) {
    int n = job.number(0);
    dim3 grid(blocks(n, 16), blocks(n, 16));
    job.time([&] { transpose<<<grid, dim3(16, 16)>>>(job.at<float>(0), job.at<float>(1), n); });
}

inline void time_attention(Job& job) {
    int n = job.number(1), rows = job.number(0) * n;
    float *q = job.at<float>(0), *k = job.at<float>(1), *v = job.at<float>(2), *out = job.at<float>(3);
    job.time([&] { attention<<<blocks(rows, 128), 128>>>(q, k, v, out, rows, n); });
}

}  // namespace loops

static const Named LOOPS[] = {
    {"product", [](Job& job) { loops::over_grid(job, loops::product<false, false>); }},
    {"product_tn", [](Job& job) { loops::over_grid(job, loops::product<true, false>); }},
    {"product_nt", [](Job& job) { loops::over_grid(job, loops::product<false, true>); }},
    {"distances", [](Job& job) { loops::over_grid(job, loops::distances); }},
    {"nearest", loops::time_nearest},
    {"transpose", loops::time_transpose},
    {"matrix_vector", [](Job& job) { loops::over_rows(job, loops::times_vector<false>); }},
    {"vector_matrix", [](Job& job) { loops::over_rows(job, loops::times_vector<true>); }},
    {"lower_vector", [](Job& job) { loops::over_rows(job, loops::lower_vector); }},
    {"attention", loops::time_attention},
    {"layer_norm", [](Job& job) { loops::over_rows(job, loops::layer_norm); }},
    {"softmax", [](Job& job) { loops::over_rows(job, loops::softmax); }},
};
