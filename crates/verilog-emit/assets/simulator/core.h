// What region.cpp needs of a Verilated core. It does not depend on the kernel, so the region is compiled only once.
#ifndef CORE_H
#define CORE_H

#include <cstdint>

// Each port of kernel_top that the simulation drives or reads, with Verilator's type for it.
#define CORE_PORTS(PORT) \
    PORT(uint8_t, ap_clk) PORT(uint8_t, ap_rst_n) PORT(uint8_t, interrupt) \
    PORT(uint8_t, s_axi_control_AWVALID) PORT(uint8_t, s_axi_control_AWREADY) PORT(uint16_t, s_axi_control_AWADDR) \
    PORT(uint8_t, s_axi_control_WVALID) PORT(uint8_t, s_axi_control_WREADY) PORT(uint32_t, s_axi_control_WDATA) \
    PORT(uint8_t, s_axi_control_WSTRB) PORT(uint8_t, s_axi_control_BVALID) PORT(uint8_t, s_axi_control_BREADY) \
    PORT(uint8_t, s_axi_control_ARVALID) PORT(uint8_t, s_axi_control_ARREADY) PORT(uint16_t, s_axi_control_ARADDR) \
    PORT(uint8_t, s_axi_control_RVALID) PORT(uint8_t, s_axi_control_RREADY) PORT(uint32_t, s_axi_control_RDATA) \
    PORT(uint8_t, m_axi_gmem_AWVALID) PORT(uint8_t, m_axi_gmem_AWREADY) PORT(uint64_t, m_axi_gmem_AWADDR) \
    PORT(uint8_t, m_axi_gmem_AWLEN) PORT(uint8_t, m_axi_gmem_WVALID) PORT(uint8_t, m_axi_gmem_WREADY) \
    PORT(uint32_t, m_axi_gmem_WDATA) PORT(uint8_t, m_axi_gmem_WSTRB) PORT(uint8_t, m_axi_gmem_WLAST) \
    PORT(uint8_t, m_axi_gmem_BVALID) PORT(uint8_t, m_axi_gmem_BREADY) \
    PORT(uint8_t, m_axi_gmem_ARVALID) PORT(uint8_t, m_axi_gmem_ARREADY) PORT(uint64_t, m_axi_gmem_ARADDR) \
    PORT(uint8_t, m_axi_gmem_ARLEN) PORT(uint8_t, m_axi_gmem_RVALID) PORT(uint8_t, m_axi_gmem_RREADY) \
    PORT(uint32_t, m_axi_gmem_RDATA) PORT(uint8_t, m_axi_gmem_RLAST) \
    PORT(uint8_t, context_ram_EN_A) PORT(uint32_t, context_ram_Addr_A) PORT(uint8_t, context_ram_WEN_A) \
    PORT(uint32_t, context_ram_Din_A) PORT(uint32_t, context_ram_Dout_A)

struct Core {
#define DECLARE(type, name) type &name;
    CORE_PORTS(DECLARE)
#undef DECLARE
};

// Makes the one core, with every flip-flop and RAM at random. `waveform` names a file, if the core was built to trace.
Core make_core(int seed, const char *waveform);
// Lets it follow its inputs, half a cycle after the last call.
void evaluate_core();
// Writes out the waveform so far.
void flush_core();

#endif
