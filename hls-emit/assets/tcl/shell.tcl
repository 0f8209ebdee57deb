# Builds the static design, after hls.tcl or package.tcl has run in shell/blank.
#
#     vivado -mode batch -source tcl/shell.tcl
#
# Writes in shell/: shell.bit, with every region blank; static.dcp, the locked routing that kernels are placed into;
# reference.dcp, which they are verified against; and routing.txt, the number by which their bitstreams name it.

set scripts [file dirname [file normalize [info script]]]
foreach name {settings implement block_design floorplan} {
    source [file join $scripts $name.tcl]
}

create_project -force shell [file join $shell_folder project] -part $part
use_ip [file join $shell_folder blank]
build_block_design

set design [get_files shell.bd]
generate_target all $design
add_files -norecurse [make_wrapper -top -files $design]
set_property top shell_wrapper [current_fileset]
launch_runs synth_1 -jobs 4
wait_on_run synth_1
open_run synth_1

for {set region 0} {$region < $regions} {incr region} {
    set cell [get_cells [region_cell $region]]
    set_property HD.RECONFIGURABLE true $cell
    set block [create_pblock pblock_$region]
    add_cells_to_pblock $block $cell
    resize_pblock $block -add [region_ranges $region]
    set_property SNAPPING_MODE ON $block
    set_property RESET_AFTER_RECONFIG true $block
}
implement
write_checkpoint -force [file join $shell_folder reference.dcp]

set routing [expr {[clock seconds] % (1 << ($stamp_shell_shift - $stamp_routing_shift))}]
write_full $routing [file join $shell_folder shell.bit]

for {set region 0} {$region < $regions} {incr region} {
    update_design -cell [region_cell $region] -black_box
}
lock_design -level routing
write_checkpoint -force [file join $shell_folder static.dcp]

set channel [open [file join $shell_folder routing.txt] w]
puts $channel $routing
close $channel
close_project
