// cuBLAS for the loops of `matrices.rs` and `row_loops.rs`. It is column-major, so operands change places.
// `tuned.cu` includes this after its `cublas` and `check`.
#pragma once

static const float ONE = 1, ZERO = 0;

template <bool TURN_A, bool TURN_B> void time_product(Job& job) {
    auto handle = cublas(CUBLAS_POINTER_MODE_HOST);
    int m = job.number(0), n = job.number(1), k = job.number(2), count = job.number(3);
    cublasOperation_t on_a = TURN_A ? CUBLAS_OP_T : CUBLAS_OP_N, on_b = TURN_B ? CUBLAS_OP_T : CUBLAS_OP_N;
    int a_pitch = TURN_A ? m : k, b_pitch = TURN_B ? k : n;
    float *a = job.at<float>(0), *b = job.at<float>(1), *c = job.at<float>(2);
    job.time([&] {
        check(count == 1 ? cublasSgemm(handle, on_b, on_a, n, m, k, &ONE, b, b_pitch, a, a_pitch, &ZERO, c, n)
                         : cublasSgemmStridedBatched(handle, on_b, on_a, n, m, k, &ONE, b, b_pitch, k * n, a, a_pitch,
                                                     m * k, &ZERO, c, n, m * n, count));
    });
}

template <bool TURN> void time_times_vector(Job& job) {
    auto handle = cublas(CUBLAS_POINTER_MODE_HOST);
    int m = job.number(0), k = job.number(1), rows = TURN ? m : k, columns = TURN ? k : m;
    job.time([&] {
        check(cublasSgemv(handle, TURN ? CUBLAS_OP_N : CUBLAS_OP_T, rows, columns, &ONE, job.at<float>(0), rows,
                          job.at<float>(1), 1, &ZERO, job.at<float>(2), 1));
    });
}

static void time_transpose(Job& job) {
    auto handle = cublas(CUBLAS_POINTER_MODE_HOST);
    int n = job.number(0);
    float *a = job.at<float>(0), *b = job.at<float>(1);
    job.time([&] { check(cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, n, &ONE, a, n, &ZERO, b, n, b, n)); });
}

static const Named LOOPS[] = {
    {"product", time_product<false, false>},
    {"product_tn", time_product<true, false>},
    {"product_nt", time_product<false, true>},
    {"transpose", time_transpose},
    {"matrix_vector", time_times_vector<false>},
    {"vector_matrix", time_times_vector<true>},
    {"matrix_long_vector", time_times_vector<false>},
    {"long_vector_matrix", time_times_vector<true>},
};
