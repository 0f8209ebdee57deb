// The write channels of the AXI4 master, which the writers share. All bursts have one ID, so they land in order.
module kernel_write_port #(
    parameter WRITERS = 1
) (
    input wire clock,
    input wire reset,
    input wire go,
    // Stalls the kernel until all its stores have landed.
    input wire fence,
    output reg fencing,

    // For each writer: the line of memory in which its buffer starts, and its ports.
    input wire [58*WRITERS-1:0] bases,
    input wire [WRITERS-1:0] empty,
    input wire [WRITERS-1:0] offered,
    input wire [34*WRITERS-1:0] bursts,
    input wire [36*WRITERS-1:0] words,
    output wire [WRITERS-1:0] take_burst,
    output wire [WRITERS-1:0] take_word,
    output wire [WRITERS-1:0] landed,

    output reg AWVALID,
    input wire AWREADY,
    output reg [63:0] AWADDR,
    output reg [7:0] AWLEN,
    output reg WVALID,
    input wire WREADY,
    output reg [31:0] WDATA,
    output reg [3:0] WSTRB,
    output wire WLAST,
    input wire BVALID
);
    reg [WRITERS-1:0] sender;
    reg [3:0] left;
    // The bursts that have had no response.
    reg [4:0] open;

    wire sends = WVALID && WREADY;
    wire begins = |offered && !AWVALID && (!WVALID || sends && WLAST) && !open[4];
    wire [WRITERS-1:0] chosen = offered & -offered;
    assign WLAST = left == 4'd0;
    assign take_burst = begins ? chosen : {WRITERS{1'b0}};
    assign take_word = sends ? sender : {WRITERS{1'b0}};
    assign landed = open == 5'd0 ? empty : {WRITERS{1'b0}};

    reg [57:0] base;
    reg [33:0] burst;
    integer writer;
    always @* begin
        {base, burst, WDATA, WSTRB} = {bases[57:0], bursts[33:0], words[35:0]};
        for (writer = 1; writer < WRITERS; writer = writer + 1) begin
            if (chosen[writer]) {base, burst} = {bases[58*writer+:58], bursts[34*writer+:34]};
            if (sender[writer]) {WDATA, WSTRB} = words[36*writer+:36];
        end
    end

    always @(posedge clock) begin
        if (!AWVALID) {AWADDR, AWLEN} <= {base + {32'd0, burst[33:8]}, burst[7:4], 6'd0, burst[3:0]};
        if (begins) {sender, left} <= {chosen, burst[3:0]};
        else if (sends) left <= left - 4'd1;
        AWVALID <= begins || AWVALID && !AWREADY;
        WVALID <= begins || WVALID && !(WREADY && WLAST);
        open <= open + {4'd0, begins} - {4'd0, BVALID};
        fencing <= go && fence || fencing && !(&landed);
        if (reset) {AWVALID, WVALID, fencing, open} <= 8'd0;
    end
endmodule
