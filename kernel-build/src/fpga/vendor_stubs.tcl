# Stands in for Vitis HLS and Vivado under tclsh: `tclsh vendor_stubs.tcl COMMAND...`, with a tool's command line.
#
# It knows only the commands below, records each call in calls.txt, and checks what it can without the tools: that
# pins belong to cells, that nothing is driven twice, that every clock and reset is driven, and that steps come in order.
# A bitstream holds its UserID.

switch -glob -- [join $argv] {
    {vitis_hls -f *} { lassign [lrange $argv 2 end] script }
    {vitis-run --mode hls --tcl *.tcl} { lassign [lrange $argv 4 end] script }
    {vivado -nojournal -nolog -mode batch -source *} { lassign [lrange $argv 6 end] script }
    default { error "no tool takes $argv" }
}
set argv [expr {"-tclargs" in $argv ? [lrange $argv [lsearch -exact $argv -tclargs]+1 end] : {}}]
set argc [llength $argv]
set calls [open calls.txt a]
fconfigure $calls -buffering line
set design closed

proc stub {name {parameters args} {body {}}} {
    proc $name $parameters "puts \$::calls \[info level 0\]\n$body"
}

proc save {path text} {
    file mkdir [file dirname $path]
    set channel [open $path w]
    puts $channel $text
    close $channel
}

proc require_file {path} {
    if {![file exists $path]} { error "no file $path" }
}

proc require_design {state} {
    if {$::design ne $state} { error "the design is $::design, not $state" }
}

foreach name {
    open_project set_top open_solution set_part create_clock config_interface config_rtl csim_design csynth_design
    cosim_design create_project close_project current_project current_fileset current_design update_ip_catalog
    create_bd_design apply_bd_automation assign_bd_address save_bd_design generate_target
    make_wrapper launch_runs wait_on_run add_cells_to_pblock resize_pblock opt_design place_design update_design
    lock_design report_utilization get_timing_paths create_ip
} { stub $name }
foreach name {get_files get_cells get_ips create_pblock} { proc $name {name} { return $name } }

# Vitis HLS.

stub add_files args {
    if {"-cflags" in $args} {
        require_file [lindex $args end-2]
        regexp {[-]I(\S+)} [lindex $args end] -> include
        require_file $include/shell.h
    } elseif {[file exists kernel.v] && "kernel.v" in [lindex $args end]} {
        foreach path [lindex $args end] { require_file $path }
    }
}

# Lays the registers out from the C signature alone, by the rule of UG1399, and so checks the pragmas' offsets.
stub export_design args {
    regexp {void kernel_top\(([^)]*)\)} [read [open kernel.c]] -> parameters
    set prefix "#define XKERNEL_TOP_CONTROL"
    set header "${prefix}_ADDR_AP_CTRL 0x000\n${prefix}_ADDR_GIE 0x004\n${prefix}_ADDR_IER 0x008\n${prefix}_ADDR_ISR 0x00c\n"
    set offset [expr {[file exists ../shift_registers] ? 24 : 16}]
    foreach parameter [split $parameters ,] {
        if {[string match *context_ram* $parameter]} continue
        regexp {(\*?)(\w+)\s*$} $parameter -> pointer name
        set bits [expr {$pointer eq "*" ? 64 : 32}]
        append header [format "${prefix}_ADDR_%s_DATA 0x%03x\n" [string toupper $name] $offset]
        append header "${prefix}_BITS_[string toupper $name]_DATA $bits\n"
        incr offset [expr {$bits / 8 + 4}]
    }
    save hls/solution/impl/ip/drivers/kernel_top_v1_0/src/xkernel_top_hw.h $header
    save hls/solution/impl/ip/component.xml {}
}

# Vivado's packager.

namespace eval ipx {}
foreach name {update_compile_order ipx::current_core ipx::update_checksums} { stub $name }
stub ipx::package_project args { set ::package_folder [dict get [lrange $args 0 end-1] -root_dir] }
stub ipx::associate_bus_interfaces {-busif bus -clock clock core} {
    set source [read [open kernel.v]]
    foreach port [list $clock ${bus}_AWVALID] {
        if {![regexp "put wire $port," $source]} { error "the core has no port $port" }
    }
}
stub ipx::save_core {core} { save $::package_folder/component.xml {} }

# Vivado's block design.

stub create_bd_cell args {
    set name [lindex $args end]
    if {[info exists ::cells($name)]} { error "two cells are named $name" }
    set ::cells($name) [lindex [split [lindex $args end-1] :] 2]
    return $name
}

foreach name {get_bd_cells get_bd_pins get_bd_intf_pins get_bd_addr_segs get_bd_addr_spaces} {
    proc $name {path} {
        if {![info exists ::cells([lindex [split $path /] 0])]} { error "no cell for $path" }
        return $path
    }
}

proc claim {pin} {
    if {[incr ::driven($pin)] > 1} { error "$pin is connected twice" }
}
stub connect_bd_net {from to} { claim $to }
stub connect_bd_intf_net {from to} { claim $from; claim $to }

# The clock and reset inputs of a cell, some of which follow from its settings.
proc clocks_and_resets {cell} {
    switch -- $::cells($cell) {
        axi_bram_ctrl - axi_gpio - axi_intc { return {s_axi_aclk s_axi_aresetn} }
        axi_interconnect {
            set pins {ACLK ARESETN S00_ACLK S00_ARESETN}
            for {set port 0} {$port < $::settings($cell,CONFIG.NUM_MI)} {incr port} {
                lappend pins [format M%02d_ACLK $port] [format M%02d_ARESETN $port]
            }
            return $pins
        }
        blk_mem_gen { return {clkb rstb} }
        dfx_axi_shutdown_manager { return {clk resetn} }
        dfx_decoupler {
            foreach name [dict keys [dict get $::settings($cell,CONFIG.ALL_PARAMS) INTF]] {
                lappend pins ${name}_aclk ${name}_arstn
            }
            return $pins
        }
        kernel_top { return {ap_clk ap_rst_n} }
        proc_sys_reset { return {slowest_sync_clk ext_reset_in} }
        processing_system7 {
            return [lmap key [array names ::settings $cell,CONFIG.PCW_USE_?_AXI_*] { regsub {.*PCW_USE_(.*)} $key {\1_ACLK} }]
        }
        smartconnect { return {aclk aresetn} }
        util_vector_logic - xlconcat - xlconstant - xlslice { return {} }
        default { error "the pins of $::cells($cell) are not known" }
    }
}

stub validate_bd_design {} {
    foreach cell [array names ::cells] {
        foreach pin [clocks_and_resets $cell] {
            if {![info exists ::driven($cell/$pin)]} { error "$cell/$pin is not connected" }
        }
    }
}

# Vivado's implementation.

stub set_property {key value object} {
    set ::settings($object,$key) $value
    if {$key eq "ip_repo_paths"} { require_file [lindex $value 0]/component.xml; set ::repository [lindex $value 0] }
    if {$key eq "BITSTREAM.CONFIG.USERID"} { set ::user_id $value }
}
stub synth_ip {ip} { save [file join $::repository .. .. .. .. ip core core.dcp] {} }
stub open_run {run} { set ::design open }
stub open_checkpoint {path} { require_file $path; set ::design open }
stub read_checkpoint {-cell cell path} { require_design open; require_file $path }
stub route_design {} { require_design open; set ::design routed }
stub pr_verify args { require_design routed; require_file [lindex $args end 0] }
stub write_checkpoint {-force path} { require_design routed; save $path {} }
stub write_bitstream args { require_design routed; save [lindex $args end] $::user_id }

# A chip of two by three clock regions, in which the left ones are narrower.

proc get_clock_regions {{name {X0Y0 X0Y1 X0Y2 X1Y0 X1Y1 X1Y2}}} { return $name }

proc get_sites {-quiet -of_objects clock_region -filter filter} {
    regexp {X(\d)Y(\d)} $clock_region -> column row
    regexp {=~ (\w+)_X} $filter -> kind
    set step [expr {$kind eq "SLICE" ? 1 : 16}]
    for {set x [expr {$column * 48}]} {$x < ($column ? 112 : 48 - 8 * $row)} {incr x $step} {
        foreach y [list [expr {50 * $row}] [expr {50 * $row + 49}]] { lappend sites ${kind}_X[expr {$x / $step}]Y$y }
    }
    return $sites
}

proc get_property {key objects} {
    if {$key eq "SLACK"} { return [expr {[file exists ../miss_timing] ? -0.5 : 1.0}] }
    lmap site $objects {
        regexp {^(\w+)_X(\d+)} $site -> kind x
        expr {$kind eq "SLICE" ? $x : 16 * $x}
    }
}

if {[catch {source $script} message]} {
    puts "ERROR: $message\n$errorInfo"
    exit 1
}
