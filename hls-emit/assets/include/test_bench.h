/* What every kernel's test bench shares. It runs the kernel twice on the same input: once straight through, and once
 * stopped and resumed at every chance. Status, return value and buffers must agree. */
#ifndef TEST_BENCH_H
#define TEST_BENCH_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"

enum bench_fill { BENCH_INTEGERS, BENCH_F32, BENCH_F64 };

static struct bench_state {
    uint32_t buffers[SHELL_BUFFERS][SHELL_SIMULATED_WORDS];
    uint32_t context_ram[SHELL_CONTEXT_WORDS];
    uint64_t return_var;
} bench_input, bench_straight, bench_state;

static uint32_t bench_registers[SHELL_REGISTER_WORDS];

/* Sets the register at a byte offset. */
static inline void bench_set(uint32_t offset, uint32_t word) { bench_registers[offset / 4] = word; }

/* Gives buffer `index` small numbers. It stands in its address register for its address. */
static inline void bench_buffer(uint32_t index, uint32_t address_register, enum bench_fill fill) {
    bench_set(address_register, index);
    for (uint32_t word = 0; word < SHELL_SIMULATED_WORDS; word++) {
        uint32_t number = (word + 7 * index) * 2654435761u >> 29;
        if (fill == BENCH_INTEGERS) bench_input.buffers[index][word] = number + 1;
        if (fill == BENCH_F32) rs_store_f32(bench_input.buffers[index], word, (float)number - 2.5f);
        if (fill == BENCH_F64) rs_store_f64(bench_input.buffers[index], word / 2, (double)number - 2.5);
    }
}

static inline uint32_t *bench_address(uint64_t index) { return bench_state.buffers[index]; }

/* Launches the kernel as the driver does, from the context that it last committed, and gives its status. */
static inline uint32_t bench_launch(size_t context_bytes, bool stop) {
    uint32_t *ram = bench_state.context_ram, *first = ram + RAM_HEADER_WORDS, *second = first + context_bytes / 4;
    if (ram[RAM_COMMIT] != 0) memcpy(first, second, context_bytes);
    memset(second, 0xa5, context_bytes);
    memset(ram, 0, 4 * RAM_HEADER_WORDS);
    ram[RAM_STOP] = stop;
    SHELL_CALL(kernel_top, bench_registers, bench_address, ram, &bench_state.return_var);
    return ram[RAM_STATUS];
}

static inline bool bench_agrees(void) {
    return bench_state.context_ram[RAM_STATUS] == bench_straight.context_ram[RAM_STATUS] &&
           bench_state.return_var == bench_straight.return_var &&
           memcmp(bench_state.buffers, bench_straight.buffers, sizeof bench_state.buffers) == 0;
}

static inline int bench_run(size_t context_bytes) {
    bench_state = bench_input;
    uint32_t status = bench_launch(context_bytes, false);
    bench_straight = bench_state;

    unsigned long stops = 0;
    bench_state = bench_input;
    while (bench_launch(context_bytes, true) == STATUS_STOPPED) stops++;

    bool passed = (status == STATUS_DONE || status == STATUS_FAULTED) && bench_agrees();
    if (status == STATUS_FAULTED) {
        printf("this input fails check %lu: ", (unsigned long)bench_straight.context_ram[RAM_FAULT_SITE]);
    }
    printf("%s after %lu stops, return_var = %#llx\n", passed ? "PASS" : "FAIL", stops,
           (unsigned long long)bench_straight.return_var);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
