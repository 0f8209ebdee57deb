# What the scripts that run Vivado share.

set shell_folder [file join $root shell]

proc region_cell {region} {
    return shell_i/region_$region
}

# Makes the IP that hls.tcl or package.tcl left in a folder the project's kernel_top.
proc use_ip {folder} {
    set_property ip_repo_paths [list [file join $folder hls solution impl ip]] [current_project]
    update_ip_catalog
}

# Gives the path of a folder's synthesised core. A folder with no packaged IP must bring its own core.dcp.
proc core_checkpoint {folder} {
    set checkpoint [file join $folder core.dcp]
    set package [file join $folder hls solution impl ip component.xml]
    if {[file exists $package] && (![file exists $checkpoint] || [file mtime $checkpoint] < [file mtime $package])} {
        create_project -in_memory -part $::part
        use_ip $folder
        file mkdir [file join $folder ip]
        create_ip -force -vlnv xilinx.com:hls:kernel_top:1.0 -module_name core -dir [file join $folder ip]
        generate_target synthesis [get_ips core]
        synth_ip [get_ips core]
        file copy -force [file join $folder ip core core.dcp] $checkpoint
        close_project
    }
    if {![file exists $checkpoint]} {
        error "$folder has no core.dcp, and hls.tcl has not run there"
    }
    return $checkpoint
}

proc implement {} {
    opt_design
    place_design
    route_design
    set slack [get_property SLACK [get_timing_paths -setup -max_paths 1]]
    if {$slack < 0} {
        error "the design misses its clock by [expr {-$slack}] ns; lower clock_mhz in shell.toml"
    }
}

# Routes the core of each folder into its region of the static design, checks that the static part has not changed,
# and leaves the result open. Gives the static design's routing number.
proc implement_cores {folders output_folder} {
    if {[llength $folders] != $::regions} {
        error "the shell has $::regions regions, but [llength $folders] kernels were named"
    }
    foreach folder $folders {
        lappend checkpoints [core_checkpoint $folder]
    }
    open_checkpoint [file join $::shell_folder static.dcp]
    for {set region 0} {$region < $::regions} {incr region} {
        read_checkpoint -cell [region_cell $region] [lindex $checkpoints $region]
    }
    implement
    report_utilization -cells [get_cells [region_cell 0]] -file [file join $output_folder utilization.txt]
    pr_verify -in_memory -additional [list [file join $::shell_folder reference.dcp]]

    set channel [open [file join $::shell_folder routing.txt]]
    set routing [string trim [read $channel]]
    close $channel
    return $routing
}

# The driver refuses a bitstream whose UserID does not name its shell, routing and region.
proc stamp {routing region} {
    set bits [expr {$::stamp_shell << $::stamp_shell_shift | $routing << $::stamp_routing_shift | $region}]
    set_property BITSTREAM.CONFIG.USERID [format 0x%08X $bits] [current_design]
}

proc write_full {routing path} {
    stamp $routing $::stamp_whole
    write_bitstream -force -no_partial_bitfile $path
}
