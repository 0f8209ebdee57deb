"""Runs the median's core between cocotbext-axi's models, from the manual's register map alone.

Run it in a folder that holds the Verilog.
"""

import itertools
import logging
import random
import statistics
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

# The simulator's handle, whose attributes are the ports.
Core: TypeAlias = Any

CONTROL, GLOBAL_ENABLE, INTERRUPT_ENABLE, INTERRUPT_STATUS = 0x0, 0x4, 0x8, 0xC
BUFFERS, LENGTHS, INTEGERS = (0x10, 0x24), (0x1C, 0x30), (0x4C, 0x54, 0x5C)
STOP, STATUS = 0, 1
STOPPED, DONE = 1, 2
HEIGHT, WIDTH = 5, 37
# Each buffer crosses 4 KiB, and starts within a line.
IMAGE, OUT = 0x1_0000_0F04, 0x1_0000_2FF8
SENTINEL = b"\xa5" * 64


def pauses(seed: int) -> Iterator[bool]:
    draws = random.Random(seed)
    return (draws.random() < 0.3 for _ in itertools.count())


def median(image: list[int]) -> list[int]:
    def pixel(row: int, col: int) -> int:
        return image[min(max(row, 0), HEIGHT - 1) * WIDTH + min(max(col, 0), WIDTH - 1)]

    offsets = list(itertools.product((-1, 0, 1), repeat=2))
    places = itertools.product(range(HEIGHT), range(WIDTH))
    return [statistics.median_low(pixel(row + y, col + x) for y, x in offsets) for row, col in places]


async def context_ram(core: Core, words: list[int]) -> None:
    while True:
        await RisingEdge(core.ap_clk)
        if int(core.context_ram_EN_A.value):
            index = int(core.context_ram_Addr_A.value) // 4
            core.context_ram_Dout_A.value = words[index]
            if int(core.context_ram_WEN_A.value):
                words[index] = int(core.context_ram_Din_A.value)


@cocotb.test(timeout_time=200, timeout_unit="us")
async def stops_and_resumes(core: Core) -> None:
    logging.getLogger("cocotb.kernel_top").setLevel(logging.WARNING)
    core.ap_rst_n.value = 0
    Clock(core.ap_clk, 10, unit="ns").start()
    await ClockCycles(core.ap_clk, 4)
    control = AxiLiteMaster(AxiLiteBus.from_prefix(core, "s_axi_control"), core.ap_clk)
    memory = AxiRam(AxiBus.from_prefix(core, "m_axi_gmem"), core.ap_clk, size=1 << 33)
    ports: list[tuple[Any, Any]] = [(control.write_if, control.read_if), (memory.write_if, memory.read_if)]
    for seed, (writes, reads) in enumerate(ports):
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel)
        for number, channel in enumerate(channels):
            channel.set_pause_generator(pauses(5 * seed + number))
    await ClockCycles(core.ap_clk, 2)
    core.ap_rst_n.value = 1
    words = [0] * 2048
    cocotb.start_soon(context_ram(core, words))

    count = HEIGHT * WIDTH
    image = random.Random(0).choices(range(-1000, 1000), k=count)
    memory.write(IMAGE, struct.pack(f"<{count}i", *image))
    memory.write(OUT - len(SENTINEL), SENTINEL + bytes(4 * count) + SENTINEL)
    assert await control.read_dword(CONTROL) == 4
    for buffer, length, address in zip(BUFFERS, LENGTHS, (IMAGE, OUT), strict=True):
        await control.write_qword(buffer, address)
        await control.write_dword(length, count)
    for offset, value in zip(INTEGERS, (HEIGHT, WIDTH, 1), strict=True):
        await control.write_dword(offset, value)
    assert await control.read_qword(BUFFERS[1]) == OUT
    await control.write_dword(INTERRUPT_ENABLE, 1)
    await control.write_dword(GLOBAL_ENABLE, 1)

    for status in (STOPPED, DONE):
        words[STOP] = words[STATUS] = 0
        await control.write_dword(CONTROL, 1)
        await ClockCycles(core.ap_clk, 400 if status == STOPPED else 1)
        words[STOP] = int(status == STOPPED)
        await RisingEdge(core.interrupt)
        assert words[STATUS] == status
        assert [await control.read_dword(CONTROL) & 7 for _ in range(2)] == [6, 4]
        await control.write_dword(INTERRUPT_STATUS, 1)
        assert await control.read_dword(INTERRUPT_STATUS) == 0 and not core.interrupt.value

    wanted = SENTINEL + struct.pack(f"<{count}i", *median(image)) + SENTINEL
    assert memory.read(OUT - len(SENTINEL), len(wanted)) == wanted


if __name__ == "__main__":
    runner = get_runner("icarus")
    runner.build(sources=sorted(Path.cwd().glob("*.v")), hdl_toplevel="kernel_top", timescale=("1ns", "1ps"))
    results = runner.test(test_module=Path(__file__).stem, hdl_toplevel="kernel_top")
    sys.exit(get_results(results) != (1, 0))
