/* One region of the emulated shell: runs a kernel's library for each launch, until it is killed.
 *
 * Arguments: the library, the parent's process id, the pool's address and size, and the context RAM's offset.
 * Standard input is a socket that brings the core's registers and takes return_var. Standard output is the memory. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shell.h"

static char *pool;
static uint64_t pool_address;

static uint32_t *locate(uint64_t address) {
    return address < pool_address ? NULL : (uint32_t *)(pool + (address - pool_address));
}

static void *map(uint64_t offset, uint64_t bytes) {
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, (off_t)offset);
    if (memory == MAP_FAILED) {
        perror("fpga-emu: mmap");
        exit(EXIT_FAILURE);
    }
    return memory;
}

int main(int count, char **arguments) {
    /* The parent may have died before the request was made. */
    if (count != 6 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != atoi(arguments[2])) return EXIT_FAILURE;
    /* A job's manager signals all of its processes, and the program may still want this one to stop in order. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    void *library = dlopen(arguments[1], RTLD_NOW);
    __typeof__(kernel_top) *top = library ? (__typeof__(kernel_top) *)dlsym(library, "kernel_top") : NULL;
    if (!top) {
        fprintf(stderr, "fpga-emu: %s\n", dlerror());
        return EXIT_FAILURE;
    }
    pool_address = strtoull(arguments[3], NULL, 10);
    pool = map(0, strtoull(arguments[4], NULL, 10));
    uint32_t *context_ram = map(strtoull(arguments[5], NULL, 10), 4 * SHELL_CONTEXT_WORDS);

    uint32_t registers[SHELL_REGISTER_WORDS];
    while (recv(STDIN_FILENO, registers, sizeof registers, MSG_WAITALL) == sizeof registers) {
        uint64_t return_var = 0;
        SHELL_CALL(top, registers, locate, context_ram, &return_var);
        if (send(STDIN_FILENO, &return_var, sizeof return_var, 0) != sizeof return_var) break;
    }
    return EXIT_SUCCESS;
}
