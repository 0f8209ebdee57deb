# Writes the full bitstream that has a given kernel in each region. shell/blank stands for an empty one.
#
#     vivado -mode batch -source tcl/full.tcl -tclargs OUTPUT.bit FOLDER_0 FOLDER_1 ...

set scripts [file dirname [file normalize [info script]]]
source [file join $scripts settings.tcl]
source [file join $scripts implement.tcl]

if {$argc < 2} {
    error "usage: vivado -mode batch -source full.tcl -tclargs OUTPUT.bit FOLDER..."
}
set output [file normalize [lindex $argv 0]]
file mkdir [file dirname $output]
foreach folder [lrange $argv 1 end] {
    lappend folders [file normalize $folder]
}
write_full [implement_cores $folders [file dirname $output]] $output
close_project
