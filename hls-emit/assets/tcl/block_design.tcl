# The shell's block design. Each region starts out with the blank core, so its ports are exactly those of a kernel.
#
#     processor --+-- interrupt controller <------------------------------ interrupt
#                 +-- GPIO: isolate, decouple, reset; drained                  |
#                 +-- decoupler -------------------------------------------> core --> decoupler --> shutdown
#                 +-- BRAM controller --> context RAM <------------------------+                    manager --> DDR

proc add_ip {name ip args} {
    set cell [create_bd_cell -type ip -vlnv xilinx.com:$ip $name]
    foreach {key value} $args {
        set_property CONFIG.$key $value $cell
    }
}

proc wire {from args} {
    foreach to $args {
        connect_bd_net [get_bd_pins $from] [get_bd_pins $to]
    }
}

proc bus {from to} {
    connect_bd_intf_net [get_bd_intf_pins $from] [get_bd_intf_pins $to]
}

proc clocked {cell clock reset} {
    wire processor/FCLK_CLK0 $cell/$clock
    wire resets/peripheral_aresetn $cell/$reset
}

# Adds a gate, and gives its output.
proc gate {name operation args} {
    add_ip $name ip:util_vector_logic C_SIZE 1 C_OPERATION $operation
    set number 0
    foreach input $args {
        wire $input $name/Op[incr number]
    }
    return $name/Res
}

# Gives the pin that carries one of a region's control lines.
proc control_line {region name} {
    set bit [dict get $::line_bits $name]
    add_ip ${name}_$region ip:xlslice DIN_WIDTH [dict size $::line_bits] DIN_FROM $bit DIN_TO $bit
    wire lines_$region/gpio_io_o ${name}_$region/Din
    return ${name}_$region/Dout
}

# Connects the next port of the control interconnect, and notes the address of the segment behind it.
proc attach {interface segment offset bytes} {
    set port [format M%02d [expr {[llength $::segments] / 3}]]
    clocked control ${port}_ACLK ${port}_ARESETN
    bus control/${port}_AXI $interface
    lappend ::segments $segment [expr {$::window + $offset}] $bytes
}

proc add_processor {memory_ports} {
    add_ip processor ip:processing_system7 PCW_USE_M_AXI_GP0 1 PCW_USE_FABRIC_INTERRUPT 1 PCW_IRQ_F2P_INTR 1 \
        PCW_FPGA0_PERIPHERAL_FREQMHZ $::clock_mhz
    apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 -config {make_external "FIXED_IO, DDR"} \
        [get_bd_cells processor]
    # The design must reach all of the memory that a Zynq can have. The boot loader has set up the real DDR.
    set_property CONFIG.PCW_UIPARAM_DDR_PARTNO {MT41K256M16 RE-125} [get_bd_cells processor]
    add_ip resets ip:proc_sys_reset
    wire processor/FCLK_CLK0 processor/M_AXI_GP0_ACLK resets/slowest_sync_clk
    wire processor/FCLK_RESET0_N resets/ext_reset_in

    add_ip control ip:axi_interconnect NUM_SI 1 NUM_MI [expr {1 + 3 * $::regions}]
    clocked control ACLK ARESETN
    clocked control S00_ACLK S00_ARESETN
    bus processor/M_AXI_GP0 control/S00_AXI

    for {set port 0} {$port < $memory_ports} {incr port} {
        set_property CONFIG.PCW_USE_S_AXI_HP$port 1 [get_bd_cells processor]
        wire processor/FCLK_CLK0 processor/S_AXI_HP${port}_ACLK
        add_ip memory_$port ip:smartconnect NUM_SI [expr {($::regions - $port + $memory_ports - 1) / $memory_ports}]
        clocked memory_$port aclk aresetn
        bus memory_$port/M00_AXI processor/S_AXI_HP$port
    }
}

proc add_interrupt_controller {} {
    # All inputs and the output are levels that are active high.
    add_ip interrupts ip:axi_intc C_IRQ_CONNECTION 1 C_KIND_OF_INTR.VALUE_SRC USER C_KIND_OF_INTR 0x00000000
    clocked interrupts s_axi_aclk s_axi_aresetn
    attach interrupts/s_axi interrupts/S_AXI/Reg 0 $::block_bytes
    add_ip requests ip:xlconcat NUM_PORTS $::regions
    wire requests/dout interrupts/intr

    # PYNQ's own device tree claims the fabric's first interrupt, so the shell has the second.
    add_ip low ip:xlconstant CONST_WIDTH 1 CONST_VAL 0
    add_ip fabric_interrupts ip:xlconcat NUM_PORTS 2
    wire low/dout fabric_interrupts/In0
    wire interrupts/irq fabric_interrupts/In1
    wire fabric_interrupts/dout processor/IRQ_F2P
}

proc add_region {region memory_ports} {
    set base [expr {($region + 1) * $::region_stride}]
    set core region_$region
    add_ip $core hls:kernel_top:1.0
    wire processor/FCLK_CLK0 $core/ap_clk

    # All lines are set after a full load.
    set lines [dict size $::line_bits]
    add_ip lines_$region ip:axi_gpio C_GPIO_WIDTH $lines C_ALL_OUTPUTS 1 \
        C_DOUT_DEFAULT [format 0x%08X [expr {(1 << $lines) - 1}]] C_IS_DUAL 1 C_GPIO2_WIDTH 1 C_ALL_INPUTS_2 1
    clocked lines_$region s_axi_aclk s_axi_aresetn
    attach lines_$region/S_AXI lines_$region/S_AXI/Reg [expr {$base + $::lines_block}] $::block_bytes
    foreach name [dict keys $::line_bits] {
        set $name [control_line $region $name]
    }

    wire [gate run_$region and resets/peripheral_aresetn [gate not_reset_$region not $reset]] $core/ap_rst_n
    wire [gate request_$region and $core/interrupt [gate coupled_$region not $decouple]] requests/In$region

    add_ip decoupler_$region ip:dfx_decoupler ALL_PARAMS {INTF {
        control {ID 0 VLNV xilinx.com:interface:aximm_rtl:1.0 MODE slave PROTOCOL AXI4LITE}
        memory {ID 1 VLNV xilinx.com:interface:aximm_rtl:1.0 MODE master PROTOCOL AXI4}
    }}
    clocked decoupler_$region control_aclk control_arstn
    clocked decoupler_$region memory_aclk memory_arstn
    wire $decouple decoupler_$region/decouple
    attach decoupler_$region/s_control $core/s_axi_control/$::core_segment [expr {$base + $::core_block}] $::block_bytes
    bus decoupler_$region/rp_control $core/s_axi_control
    bus $core/m_axi_gmem decoupler_$region/rp_memory

    add_ip shutdown_$region ip:dfx_axi_shutdown_manager RP_IS_MASTER true CTRL_INTERFACE_TYPE 0 \
        DP_PROTOCOL AXI4MM DP_AXI_ADDR_WIDTH 64 DP_AXI_DATA_WIDTH 32
    clocked shutdown_$region clk resetn
    wire $isolate shutdown_$region/request_shutdown
    wire shutdown_$region/in_shutdown lines_$region/gpio2_io_i
    bus decoupler_$region/s_memory shutdown_$region/S_AXI
    bus shutdown_$region/M_AXI [format memory_%d/S%02d_AXI [expr {$region % $memory_ports}] [expr {$region / $memory_ports}]]

    add_ip ram_controller_$region ip:axi_bram_ctrl SINGLE_PORT_BRAM 1 PROTOCOL AXI4LITE
    clocked ram_controller_$region s_axi_aclk s_axi_aresetn
    attach ram_controller_$region/S_AXI ram_controller_$region/S_AXI/Mem0 [expr {$base + $::context_block}] \
        $::context_bytes
    set ram context_ram_$region
    add_ip $ram ip:blk_mem_gen Memory_Type True_Dual_Port_RAM
    bus ram_controller_$region/BRAM_PORTA $ram/BRAM_PORTA
    wire processor/FCLK_CLK0 $ram/clkb
    wire low/dout $ram/rstb
    wire [gate ram_enable_$region and $core/context_ram_EN_A [gate not_isolated_$region not $isolate]] $ram/enb
    wire $core/context_ram_Addr_A $ram/addrb
    wire $core/context_ram_WEN_A $ram/web
    wire $core/context_ram_Din_A $ram/dinb
    wire $ram/doutb $core/context_ram_Dout_A
}

proc build_block_design {} {
    create_bd_design shell
    set ::segments {}
    set memory_ports [expr {min($::regions, 4)}]
    add_processor $memory_ports
    add_interrupt_controller
    for {set region 0} {$region < $::regions} {incr region} {
        add_region $region $memory_ports
    }
    foreach {segment address bytes} $::segments {
        assign_bd_address -offset [format 0x%08X $address] -range [format 0x%08X $bytes] \
            -target_address_space [get_bd_addr_spaces processor/Data] [get_bd_addr_segs $segment]
    }
    # What is left is each core's view of the DDR.
    assign_bd_address
    validate_bd_design
    save_bd_design
}
