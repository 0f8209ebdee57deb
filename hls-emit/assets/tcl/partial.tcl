# Writes a kernel's partial bitstream for each region, as FOLDER/region_N.bit.
#
#     vivado -mode batch -source tcl/partial.tcl -tclargs FOLDER
#
# hls.tcl or package.tcl must have run in FOLDER, or it must hold a core.dcp with the ports of include/shell.h's kernel_top.

set scripts [file dirname [file normalize [info script]]]
source [file join $scripts settings.tcl]
source [file join $scripts implement.tcl]

if {$argc != 1} {
    error "usage: vivado -mode batch -source partial.tcl -tclargs FOLDER"
}
set folder [file normalize [lindex $argv 0]]
set routing [implement_cores [lrepeat $regions $folder] $folder]
for {set region 0} {$region < $regions} {incr region} {
    stamp $routing $region
    write_bitstream -force -cell [region_cell $region] [file join $folder region_$region.bit]
}
close_project
