// The read channels of the AXI4 master, which the caches share. Every burst is one line.
module kernel_read_port #(
    parameter CACHES = 1
) (
    input wire clock,
    input wire reset,
    // For each cache: the line of memory in which its buffer starts, and its request.
    input wire [58*CACHES-1:0] bases,
    input wire [CACHES-1:0] requests,
    input wire [26*CACHES-1:0] lines,
    output wire [CACHES-1:0] accepted,
    output reg [CACHES-1:0] beats,
    output reg [31:0] beat_word,

    output reg ARVALID,
    input wire ARREADY,
    output reg [63:0] ARADDR,
    input wire RVALID,
    input wire [31:0] RDATA,
    input wire RLAST
);
    // The cache that each open burst is for.
    reg [CACHES-1:0] owners[0:15];
    reg [3:0] head, tail;
    assign accepted = ARVALID || tail + 4'd1 == head ? {CACHES{1'b0}} : requests & -requests;

    reg [57:0] base;
    reg [25:0] line;
    integer cache;
    always @* begin
        {base, line} = {bases[57:0], lines[25:0]};
        for (cache = CACHES - 1; cache >= 0; cache = cache - 1) begin
            if (requests[cache]) {base, line} = {bases[58*cache+:58], lines[26*cache+:26]};
        end
    end

    always @(posedge clock) begin
        if (!ARVALID) ARADDR <= {base + {32'd0, line}, 6'd0};
        ARVALID <= |accepted || ARVALID && !ARREADY;
        if (|accepted) begin
            owners[tail] <= accepted;
            tail <= tail + 4'd1;
        end
        beats <= RVALID ? owners[head] : {CACHES{1'b0}};
        beat_word <= RDATA;
        if (RVALID && RLAST) head <= head + 4'd1;
        if (reset) {ARVALID, beats, head, tail} <= {(CACHES + 9) {1'b0}};
    end
endmodule
