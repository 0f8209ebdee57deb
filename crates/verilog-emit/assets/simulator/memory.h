// The memory behind a core's AXI4 master, and the shutdown manager before it.
//
// It is as unkind as AXI allows: a read gives what was there when its address was taken, and a write lands only as its
// response is offered. It ends the simulation if the core breaks the protocol or leaves the pool.
#ifndef MEMORY_H
#define MEMORY_H

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <optional>
#include <random>
#include <tuple>

#include "core.h"

inline void require(bool holds, const char *mistake) {
    if (holds) return;
    fprintf(stderr, "fpga-sim: the core %s\n", mistake);
    flush_core();
    exit(EXIT_FAILURE);
}

// Checks that what a channel offers stays until it is taken.
template <typename... Payload> class Channel {
    std::optional<std::tuple<Payload...>> waiting;

  public:
    bool passes(bool valid, bool ready, Payload... payload) {
        require(!waiting || (valid && *waiting == std::tuple(payload...)), "changed what it offered on its memory port");
        waiting = valid && !ready ? std::optional(std::tuple(payload...)) : std::nullopt;
        return valid && ready;
    }
};

struct Pool {
    uint8_t *bytes;
    uint64_t address, size;
};

class Memory {
    static constexpr unsigned MOST_OPEN = 8, LONGEST = 16;

    struct Burst {
        uint8_t *bytes;
        unsigned length, passed;
        uint64_t due;
        uint32_t words[LONGEST];
        uint8_t lanes[LONGEST];
    };

    Pool pool;
    unsigned latency, stall_percent;
    std::minstd_rand random;
    std::deque<Burst> reads, writes, responses;
    Channel<uint64_t, uint8_t> read_address, write_address;
    Channel<uint32_t, uint8_t, uint8_t> write_data;
    bool offers_word = false, offers_response = false;

    bool is_free() { return random() % 100 >= stall_percent; }

    Burst open(uint64_t address, unsigned length, uint64_t due) const {
        uint64_t offset = address - pool.address;
        require(length <= LONGEST && address % 4 == 0, "asked for a burst that is too long or not aligned");
        require(address % 4096 + 4 * length <= 4096, "asked for a burst across 4 KiB");
        require(offset < pool.size && offset + 4 * length <= pool.size, "reached outside the buffers' memory");
        return {pool.bytes + offset, length, 0, due, {}, {}};
    }

  public:
    Memory(Pool pool, unsigned latency, unsigned stall_percent, unsigned seed)
        : pool(pool), latency(latency), stall_percent(stall_percent), random(seed) {}

    bool is_drained() const { return reads.empty() && writes.empty() && responses.empty(); }

    // A core in reset may take back what it offered.
    void forget_offers() { read_address = write_address = {}, write_data = {}; }

    // Sets the core's inputs for a cycle. An isolated core may begin no transfer.
    void drive(Core &core, uint64_t now, bool isolated) {
        core.m_axi_gmem_ARREADY = !isolated && reads.size() < MOST_OPEN && is_free();
        core.m_axi_gmem_AWREADY = !isolated && writes.size() + responses.size() < MOST_OPEN && is_free();
        core.m_axi_gmem_WREADY = !writes.empty() && is_free();

        offers_word = offers_word || (!reads.empty() && reads.front().due <= now && is_free());
        core.m_axi_gmem_RVALID = offers_word;
        core.m_axi_gmem_RDATA = offers_word ? reads.front().words[reads.front().passed] : 0xbad0bad0;
        core.m_axi_gmem_RLAST = offers_word && reads.front().passed + 1 == reads.front().length;

        if (!offers_response && !responses.empty() && responses.front().due <= now && is_free()) {
            const Burst &burst = responses.front();
            for (unsigned byte = 0; byte < 4 * burst.length; byte++) {
                if (burst.lanes[byte / 4] >> byte % 4 & 1) burst.bytes[byte] = uint8_t(burst.words[byte / 4] >> byte % 4 * 8);
            }
            offers_response = true;
        }
        core.m_axi_gmem_BVALID = offers_response;
    }

    // Takes what passes at the end of that cycle.
    void sample(const Core &core, uint64_t now) {
        if (offers_word && core.m_axi_gmem_RREADY) {
            if (++reads.front().passed == reads.front().length) reads.pop_front();
            offers_word = false;
        }
        if (offers_response && core.m_axi_gmem_BREADY) {
            responses.pop_front();
            offers_response = false;
        }
        if (write_data.passes(core.m_axi_gmem_WVALID, core.m_axi_gmem_WREADY, core.m_axi_gmem_WDATA, core.m_axi_gmem_WSTRB,
                              core.m_axi_gmem_WLAST)) {
            Burst &burst = writes.front();
            burst.words[burst.passed] = core.m_axi_gmem_WDATA;
            burst.lanes[burst.passed++] = core.m_axi_gmem_WSTRB;
            require(core.m_axi_gmem_WLAST == (burst.passed == burst.length), "ended a write at the wrong beat");
            if (core.m_axi_gmem_WLAST) {
                burst.due = now + latency;
                responses.push_back(burst);
                writes.pop_front();
            }
        }
        if (write_address.passes(core.m_axi_gmem_AWVALID, core.m_axi_gmem_AWREADY, core.m_axi_gmem_AWADDR, core.m_axi_gmem_AWLEN)) {
            writes.push_back(open(core.m_axi_gmem_AWADDR, core.m_axi_gmem_AWLEN + 1u, 0));
        }
        if (read_address.passes(core.m_axi_gmem_ARVALID, core.m_axi_gmem_ARREADY, core.m_axi_gmem_ARADDR, core.m_axi_gmem_ARLEN)) {
            Burst &burst = reads.emplace_back(open(core.m_axi_gmem_ARADDR, core.m_axi_gmem_ARLEN + 1u, now + latency));
            memcpy(burst.words, burst.bytes, 4 * burst.length);
        }
    }
};

#endif
