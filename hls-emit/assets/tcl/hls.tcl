# Synthesises the kernel.c in the current folder, and packages it as IP in hls/solution/impl/ip.
#
#     cd kernels/KERNEL/FORM && vitis-run --mode hls --tcl ../../../tcl/hls.tcl
#
# Up to release 2024.2, `vitis_hls -f` does the same. `vitis-run` can pass a script no arguments.
# With KERNEL_FPGA_SIMULATE=1 in the environment it also runs the test bench on the C and on the RTL.

source [file join [file dirname [file normalize [info script]]] settings.tcl]

# Vitis splits these flags at spaces, so the folder is named from here.
set here [file split [file normalize [pwd]]]
set there [file split [file join $root include]]
while {[llength $here] > 0 && [lindex $here 0] eq [lindex $there 0]} {
    set here [lrange $here 1 end]
    set there [lrange $there 1 end]
}
set flags "-std=c11 -I[string repeat ../ [llength $here]][join $there /]"
set simulate [expr {[file exists test_bench.c] && [array get env KERNEL_FPGA_SIMULATE] eq {KERNEL_FPGA_SIMULATE 1}}]

open_project -reset hls
set_top kernel_top
add_files kernel.c -cflags $flags
if {$simulate} {
    add_files -tb test_bench.c -cflags $flags
}
open_solution -reset solution -flow_target vivado
set_part $part
create_clock -period [expr {1000.0 / $clock_mhz}] -name default

# Every kernel must have the same ports, and the register behaviour that the driver expects.
config_interface -m_axi_addr64=true -m_axi_max_widen_bitwidth 32 -m_axi_conservative_mode=true
config_interface -s_axilite_interrupt_mode tow
config_rtl -reset control -reset_level low

if {$simulate} {
    csim_design
}
csynth_design
if {$simulate} {
    cosim_design
}
export_design -format ip_catalog -rtl verilog -vendor xilinx.com -library hls -version 1.0
exit
