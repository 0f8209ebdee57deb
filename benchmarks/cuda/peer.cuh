// The interface between the benchmark and a peer, and the timing that all CUDA peers share.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cuda_runtime.h>
#include <stdexcept>
#include <string>
#include <vector>

struct Request {
    const char* name;
    size_t buffer_count;
    const void* const* buffers;  // On the host. The kernel writes the last.
    const size_t* buffer_bytes;
    const int64_t* numbers;
    void* output;  // Unless null, receives the last buffer after the first run.
    size_t sample_count;
    double* samples;  // Receives microseconds.
    char error[256];
};

inline void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline unsigned blocks(size_t count, unsigned size) { return (count + size - 1) / size; }

// Enough blocks of 256 threads to fill the card once, for grid-stride loops.
inline unsigned resident_blocks() {
    int multiprocessors;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    return 8 * multiprocessors;
}

template <class Work> double elapsed(Work work) {
    auto started = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - started).count();
}

// A request's buffers on the device.
class Job {
  public:
    Request& request;

    explicit Job(Request& request) : request(request) {}
    ~Job() {
        for (void* buffer : buffers) cudaFree(buffer);
    }

    void upload() {
        for (size_t i = 0; i < request.buffer_count; i++) {
            check(cudaMemcpy(allocate(request.buffer_bytes[i]), request.buffers[i], request.buffer_bytes[i],
                             cudaMemcpyHostToDevice));
        }
    }

    void* allocate(size_t bytes) {
        void* buffer;
        check(cudaMalloc(&buffer, bytes));
        buffers.push_back(buffer);
        return buffer;
    }

    template <class T> T* at(size_t i) { return static_cast<T*>(buffers[i]); }
    template <class T> int count(size_t i) { return request.buffer_bytes[i] / sizeof(T); }
    int number(size_t i) { return request.numbers[i]; }

    // By the device's clock. Launches are queued back to back, so that no sample includes the host's delay.
    template <class Launch> void time(Launch launch) {
        first_run(launch);
        std::vector<cudaEvent_t> events(request.sample_count + 1);
        for (auto& event : events) check(cudaEventCreate(&event));
        for (auto& event : events) {
            launch();
            check(cudaEventRecord(event));
        }
        check(cudaDeviceSynchronize());
        for (size_t i = 0; i < request.sample_count; i++) {
            float milliseconds;
            check(cudaEventElapsedTime(&milliseconds, events[i], events[i + 1]));
            request.samples[i] = 1e3 * milliseconds;
        }
        for (auto& event : events) check(cudaEventDestroy(event));
    }

    template <class Launch> void time_on_host(Launch launch) {
        first_run(launch);
        for (size_t i = 0; i < request.sample_count; i++) {
            request.samples[i] = elapsed([&] {
                launch();
                check(cudaDeviceSynchronize());
            });
        }
    }

    // The launches that `record` puts in a stream, replayed as a graph.
    template <class Record> void time_graph(Record record) {
        cudaStream_t stream;
        cudaGraph_t graph;
        cudaGraphExec_t instance;
        check(cudaStreamCreate(&stream));
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        record(stream);
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphInstantiate(&instance, graph));
        time_on_host([&] { check(cudaGraphLaunch(instance, stream)); });
        check(cudaGraphExecDestroy(instance));
        check(cudaGraphDestroy(graph));
        check(cudaStreamDestroy(stream));
    }

  private:
    std::vector<void*> buffers;

    template <class Launch> void first_run(Launch launch) {
        launch();
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
        size_t last = request.buffer_count - 1;
        if (request.output) {
            check(cudaMemcpy(request.output, buffers[last], request.buffer_bytes[last], cudaMemcpyDeviceToHost));
        }
        // An idle card lowers its clock.
        for (double warm = 0; warm < 1e5;) {
            warm += elapsed([&] {
                launch();
                check(cudaDeviceSynchronize());
            });
        }
    }
};

struct Named {
    const char* name;
    void (*run)(Job&);
};

// What each peer's exported `bool peer_run(Request*)` does. False means that it has no kernel of that name.
template <size_t N> bool run_named(Request& request, const Named (&kernels)[N]) {
    for (const Named& kernel : kernels) {
        if (kernel.name != std::string(request.name)) continue;
        try {
            Job job(request);
            job.upload();
            kernel.run(job);
        } catch (const std::exception& error) {
            snprintf(request.error, sizeof request.error, "%s", error.what());
        }
        return true;
    }
    return false;
}
