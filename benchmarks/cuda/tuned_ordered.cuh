// CUB's scans, searches and sorts.
#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

struct IsPositive {
    __device__ bool operator()(float value) const { return value > 0; }
};

static const Named ORDERED[] = {
    {"running_sum", [](Job& job) {
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, job.at<unsigned>(0), job.at<unsigned>(1),
                                                 job.count<unsigned>(0));
        });
    }},
    {"compaction", [](Job& job) {
        int* kept = static_cast<int*>(job.allocate(sizeof(int)));
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceSelect::If(scratch, bytes, job.at<float>(0), job.at<float>(1), kept, job.count<float>(0),
                                         IsPositive());
        });
    }},
    {"arg_max", [](Job& job) {
        using Found = cub::KeyValuePair<int, float>;
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceReduce::ArgMax(scratch, bytes, job.at<float>(0), job.at<Found>(1), job.count<float>(0));
        });
    }},
    {"sort", [](Job& job) {
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceRadixSort::SortKeys(scratch, bytes, job.at<unsigned>(0), job.at<unsigned>(1),
                                                  job.count<unsigned>(0));
        });
    }},
    // CUB keeps keys and values apart. The output is the values.
    {"sort_pairs", [](Job& job) {
        auto* keys = static_cast<unsigned*>(job.allocate(job.request.buffer_bytes[0]));
        time_cub(job, [&](void* scratch, size_t& bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, job.at<unsigned>(0), keys, job.at<unsigned>(1),
                                                   job.at<unsigned>(2), job.count<unsigned>(0));
        });
    }},
};
