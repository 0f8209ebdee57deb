// One region of the simulated shell: clocks a kernel's core, between its memories and the host, until it is killed.
//
// The arguments are `Setting`'s, in order, and then the waveform's path. Standard input is a socket that brings requests
// and takes replies and events, each three words of 64 bits. Standard output is the memory.
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>

#include "memory.h"
#include "shell.h"

enum Setting { PARENT = 1, POOL_ADDRESS, POOL_BYTES, RAM_OFFSET, LATENCY, STALL_PERCENT, SEED, WAVEFORM, SETTINGS };
// With an offset; an offset and a word; nothing; nothing; and the cycle of the next run at which to do that.
enum Request { READ, WRITE, ISOLATE, RESET, STOP_AT, CUT_OFF_AT };
// With a word; a level; and the cycles of the run and of its stop.
enum Event { REPLY, INTERRUPT, ENDED, CUT_OFF };

static const uint64_t NEVER = UINT64_MAX;
// The cycles between looks at the socket, and the most that a register may take to answer.
static const unsigned BATCH = 256;

static void tell(Event event, uint64_t first, uint64_t second = 0) {
    uint64_t message[3] = {event, first, second};
    if (send(STDIN_FILENO, message, sizeof message, MSG_NOSIGNAL) != sizeof message) exit(EXIT_FAILURE);
}

static void *map(uint64_t offset, uint64_t bytes) {
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, off_t(offset));
    if (memory == MAP_FAILED) {
        perror("fpga-sim: mmap");
        exit(EXIT_FAILURE);
    }
    return memory;
}

class Region {
    Core core;
    Memory memory;
    std::atomic<uint32_t> *ram;
    uint64_t now = 0, started = 0, asked = NEVER, stop_at = NEVER, cut_off_at = NEVER;
    bool isolated = true, interrupt = false;

    void end(Event event) {
        running = false;
        flush_core();
        tell(event, now - started, asked == NEVER ? NEVER : now - asked);
        stop_at = cut_off_at = NEVER;
    }

    // One cycle. `observe` sees the core's outputs just before the edge that ends it.
    template <typename Observer> void tick(Observer observe) {
        memory.drive(core, now, isolated);
        core.ap_clk = 0;
        evaluate_core();
        observe();
        uint32_t answer = core.context_ram_Dout_A;
        if (core.ap_rst_n) memory.sample(core, now);
        if (core.context_ram_EN_A && !isolated) {
            require(core.context_ram_Addr_A < 4 * SHELL_CONTEXT_WORDS, "reached outside its context RAM");
            std::atomic<uint32_t> &word = ram[core.context_ram_Addr_A / 4];
            uint32_t mask = 0;
            for (int lane = 0; lane < 4; lane++) mask |= (core.context_ram_WEN_A >> lane & 1 ? 0xffu : 0) << 8 * lane;
            answer = word.load(std::memory_order_acquire);
            if (mask) word.store((answer & ~mask) | (core.context_ram_Din_A & mask), std::memory_order_release);
        }
        core.ap_clk = 1;
        evaluate_core();
        core.context_ram_Dout_A = answer;
        now++;

        if (running && now - started == stop_at) ram[RAM_STOP] = 1;
        if (running && asked == NEVER && ram[RAM_STOP].load(std::memory_order_relaxed)) asked = now;
        if (!isolated && core.interrupt != interrupt) {
            interrupt = core.interrupt;
            require(!interrupt || memory.is_drained(), "ended its run with a transfer open");
            if (interrupt && running) end(ENDED);
            tell(INTERRUPT, interrupt);
        }
    }

    void tick() { tick([] {}); }

    // Ticks until both `valid` and `ready` are high at an edge, and gives what the read channel held then.
    uint32_t shake(const uint8_t &valid, const uint8_t &ready) {
        uint32_t word = 0;
        bool passed = false;
        for (unsigned waited = 0; !passed; waited++) {
            require(waited < BATCH, "does not answer on its control port");
            tick([&] { passed = valid && ready, word = core.s_axi_control_RDATA; });
        }
        return word;
    }

    uint32_t read(uint16_t offset) {
        core.s_axi_control_ARADDR = offset;
        core.s_axi_control_ARVALID = 1;
        shake(core.s_axi_control_ARVALID, core.s_axi_control_ARREADY);
        core.s_axi_control_ARVALID = 0;
        return shake(core.s_axi_control_RVALID, core.s_axi_control_RREADY);
    }

    void write(uint16_t offset, uint32_t word) {
        core.s_axi_control_AWADDR = offset;
        core.s_axi_control_WDATA = word;
        core.s_axi_control_AWVALID = core.s_axi_control_WVALID = 1;
        shake(core.s_axi_control_AWREADY, core.s_axi_control_WREADY);
        core.s_axi_control_AWVALID = core.s_axi_control_WVALID = 0;
        if (offset == 0 && word & 1) running = true, started = now, asked = NEVER;
        shake(core.s_axi_control_BVALID, core.s_axi_control_BREADY);
    }

    // Cuts the core off from both memories, and lets open transfers end.
    void isolate(Event event) {
        isolated = true;
        if (asked == NEVER) asked = now;
        for (uint64_t since = now; !memory.is_drained(); tick()) require(now - since < 1 << 24, "leaves a transfer open");
        if (running) end(event);
    }

  public:
    bool running = false;

    Region(Core core, Memory memory, void *ram) : core(core), memory(memory), ram(static_cast<std::atomic<uint32_t> *>(ram)) {
        core.s_axi_control_AWVALID = core.s_axi_control_WVALID = core.s_axi_control_ARVALID = 0;
        core.s_axi_control_BREADY = core.s_axi_control_RREADY = 1;
        core.s_axi_control_WSTRB = 15;
        reset();
    }

    void reset() {
        core.ap_rst_n = 0;
        for (int cycle = 0; cycle < 4; cycle++) tick();
        core.ap_rst_n = 1;
        memory.forget_offers();
        isolated = interrupt = false;
    }

    void run() {
        for (unsigned cycle = 0; cycle < BATCH && running; cycle++) {
            if (now - started >= cut_off_at) isolate(CUT_OFF);
            else tick();
        }
    }

    uint32_t serve(const uint64_t (&request)[3]) {
        switch (request[0]) {
        case READ: return read(uint16_t(request[1]));
        case WRITE: write(uint16_t(request[1]), uint32_t(request[2])); break;
        case ISOLATE: isolate(ENDED); break;
        case RESET: reset(); break;
        case STOP_AT: stop_at = request[1]; break;
        case CUT_OFF_AT: cut_off_at = request[1]; break;
        }
        return 0;
    }
};

int main(int count, char **arguments) {
    auto number = [&](Setting setting) { return strtoull(arguments[setting], nullptr, 10); };
    // The parent may have died before the request was made.
    if (count != SETTINGS || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != pid_t(number(PARENT))) return EXIT_FAILURE;
    // A job's manager signals all of its processes, and the program may still want this one to stop in order.
    for (int ignored : {SIGTERM, SIGINT, SIGHUP}) signal(ignored, SIG_IGN);

    // Verilator takes zero to mean any seed.
    unsigned seed = unsigned(number(SEED) % INT32_MAX + 1);
    Pool pool = {static_cast<uint8_t *>(map(0, number(POOL_BYTES))), number(POOL_ADDRESS), number(POOL_BYTES)};
    Region region(make_core(int(seed), arguments[WAVEFORM]), Memory(pool, unsigned(number(LATENCY)), unsigned(number(STALL_PERCENT)), seed),
                  map(number(RAM_OFFSET), 4 * SHELL_CONTEXT_WORDS));
    for (uint64_t request[3];;) {
        region.run();
        if (region.running && recv(STDIN_FILENO, request, 1, MSG_PEEK | MSG_DONTWAIT) < 0) continue;
        if (recv(STDIN_FILENO, request, sizeof request, MSG_WAITALL) != sizeof request) return EXIT_SUCCESS;
        tell(REPLY, region.serve(request));
    }
}
