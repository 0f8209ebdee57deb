# Packages the kernel.v in the current folder as IP, under the name and in the place that hls.tcl gives the C's.
#
#     cd kernels/KERNEL/FORM && vivado -mode batch -source ../../../tcl/package.tcl

source [file join [file dirname [file normalize [info script]]] settings.tcl]

set folder [file join hls solution impl ip]
file delete -force $folder
create_project -force package [file join hls project] -part $part
add_files -norecurse [linsert [glob -directory [file join $root verilog] *.v] 0 kernel.v]
set_property top kernel_top [current_fileset]
update_compile_order -fileset sources_1

# Vivado finds both buses, the clock and the reset by their ports' names.
ipx::package_project -root_dir $folder -vendor xilinx.com -library hls -taxonomy /UserIP -import_files
foreach bus {s_axi_control m_axi_gmem} {
    ipx::associate_bus_interfaces -busif $bus -clock ap_clk [ipx::current_core]
}
ipx::update_checksums [ipx::current_core]
ipx::save_core [ipx::current_core]
close_project
