// The core's registers behind AXI4-Lite, as those of a Vitis HLS core with ap_ctrl_hs and toggle-on-write interrupts.
// An argument that the kernel does not take has no register, and reads as zero.
module kernel_control #(
    parameter ARGUMENTS = 1,
    // The offset of each argument's word, and that of the return value.
    parameter [16*ARGUMENTS-1:0] OFFSETS = 0,
    parameter [15:0] RETURN = 16'h20
) (
    input wire clock,
    input wire reset,
    output reg start,
    output reg running,
    // The run ends after `finishes`, once no transfer is open.
    input wire finishes,
    input wire quiet,
    output reg [32*ARGUMENTS-1:0] arguments,
    input wire [63:0] returned,
    output reg raised,

    input wire AWVALID,
    output wire AWREADY,
    input wire [15:0] AWADDR,
    input wire WVALID,
    output wire WREADY,
    input wire [31:0] WDATA,
    input wire [3:0] WSTRB,
    output reg BVALID,
    input wire BREADY,
    input wire ARVALID,
    output wire ARREADY,
    input wire [15:0] ARADDR,
    output reg RVALID,
    input wire RREADY,
    output reg [31:0] RDATA
);
    localparam [15:0] CONTROL = 16'h0, GLOBAL_ENABLE = 16'h4, INTERRUPT_ENABLE = 16'h8, INTERRUPT_STATUS = 16'hc;

    reg writes, ending, done, global_enable, enable, status, has_returned;
    wire reads = ARVALID && ARREADY;
    wire ends = ending && quiet;
    wire busy = start || running || ending;
    wire [15:0] written = AWADDR & 16'hfffc;
    wire [15:0] read = ARADDR & 16'hfffc;
    wire sets_flags = writes && WSTRB[0];
    assign {AWREADY, WREADY, ARREADY} = {writes, writes, !RVALID};

    reg [31:0] answer;
    integer source;
    always @* begin
        case (read)
            CONTROL: answer = {22'd0, raised, 6'd0, !busy, done, busy};
            GLOBAL_ENABLE: answer = {31'd0, global_enable};
            INTERRUPT_ENABLE: answer = {31'd0, enable};
            INTERRUPT_STATUS: answer = {31'd0, status};
            RETURN: answer = returned[31:0];
            RETURN + 16'd4: answer = returned[63:32];
            RETURN + 16'd8: answer = {31'd0, has_returned};
            default: answer = 32'd0;
        endcase
        for (source = 0; source < ARGUMENTS; source = source + 1) begin
            answer = answer | {32{read == OFFSETS[16*source+:16]}} & arguments[32*source+:32];
        end
    end

    integer target, lane;
    always @(posedge clock) begin
        writes <= AWVALID && WVALID && !writes && !BVALID;
        BVALID <= writes || BVALID && !BREADY;
        RVALID <= reads || RVALID && !RREADY;
        if (reads) RDATA <= answer;
        if (writes) begin
            for (target = 0; target < ARGUMENTS; target = target + 1) begin
                for (lane = 0; lane < 4; lane = lane + 1) begin
                    if (written == OFFSETS[16*target+:16] && WSTRB[lane]) begin
                        arguments[32*target+8*lane+:8] <= WDATA[8*lane+:8];
                    end
                end
            end
        end
        if (sets_flags && written == GLOBAL_ENABLE) global_enable <= WDATA[0];
        if (sets_flags && written == INTERRUPT_ENABLE) enable <= WDATA[0];
        status <= ends && enable || status != (sets_flags && written == INTERRUPT_STATUS && WDATA[0]);
        raised <= global_enable && status;

        start <= sets_flags && written == CONTROL && WDATA[0] && !busy;
        running <= start || running && !finishes;
        ending <= finishes || ending && !quiet;
        done <= ends || done && !(reads && read == CONTROL);
        has_returned <= ends || has_returned && !(reads && read == RETURN + 16'd8);
        if (reset) begin
            {writes, BVALID, RVALID, global_enable, enable, status, raised} <= 7'd0;
            {start, running, ending, done, has_returned} <= 5'd0;
        end
    end
endmodule
