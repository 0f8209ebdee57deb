// cuBLAS for the layers of `layers.rs`. Only the product is timed: the bias and the activation follow its first run, whose
// output is compared. `tuned.cu` includes this after its `cublas` and `check`.
#pragma once

__global__ void activate(const float* bias, float* c, int n, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) c[at] = fmaxf(c[at] + bias[at % n], 0);
}

template <cudaDataType TYPE, bool TURN_A, bool TURN_B> void time_layer(Job& job) {
    auto handle = cublas(CUBLAS_POINTER_MODE_HOST);
    int m = job.number(0), n = job.number(1), k = job.number(2), count = job.number(3);
    cublasOperation_t on_a = TURN_A ? CUBLAS_OP_T : CUBLAS_OP_N, on_b = TURN_B ? CUBLAS_OP_T : CUBLAS_OP_N;
    int a_pitch = TURN_A ? m : k, b_pitch = TURN_B ? k : n;
    const float one = 1, zero = 0;
    char *a = job.at<char>(0), *b = job.at<char>(1);
    float* c = job.at<float>(3);
    bool is_first = true;
    job.time([&] {
        check(count == 1 ? cublasGemmEx(handle, on_b, on_a, n, m, k, &one, b, TYPE, b_pitch, a, TYPE, a_pitch, &zero, c,
                                        CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)
                         : cublasGemmStridedBatchedEx(handle, on_b, on_a, n, m, k, &one, b, TYPE, b_pitch, k * n, a, TYPE,
                                                      a_pitch, m * k, &zero, c, CUDA_R_32F, n, m * n, count,
                                                      CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        if (is_first) activate<<<blocks(count * m * n, 256), 256>>>(job.at<float>(2), c, n, count * m * n);
        is_first = false;
    });
}

static const Named LAYERS[] = {
    {"layer", time_layer<CUDA_R_16BF, false, false>},
    {"layer_tn", time_layer<CUDA_R_16BF, true, false>},
    {"layer_nt", time_layer<CUDA_R_16BF, false, true>},
    {"layer_f16", time_layer<CUDA_R_16F, false, false>},
};
