// Gathers one buffer's stores into bursts. A burst ends where a store does not follow the last, or a line of 16 words does.
// It is offered only once all its words are here, so it never holds up the bus.
module kernel_writer (
    input wire clock,
    input wire reset,
    input wire go,
    output reg stall,
    // Ends the open burst.
    input wire flush,
    output wire empty,

    input wire store,
    /* verilator lint_off UNUSEDSIGNAL */
    input wire [31:0] store_address,
    /* verilator lint_on UNUSEDSIGNAL */
    input wire [31:0] store_word,
    input wire [3:0] store_lanes,

    // The first burst: the index of its first word, and its length less one. Then its words, each above its lanes.
    output wire offered,
    output wire [33:0] burst,
    input wire take_burst,
    output wire [35:0] word,
    input wire take_word
);
    reg [33:0] bursts[0:7];
    reg [35:0] words[0:63];
    reg [3:0] burst_head, burst_tail;
    reg [6:0] word_head, word_tail;
    wire [3:0] burst_count = burst_tail - burst_head;
    wire [6:0] word_count = word_tail - word_head;

    // The latest word stays here, so that narrower stores can fill it.
    reg holding;
    reg [25:0] line;
    reg [3:0] first, place, lanes;
    reg [31:0] held;

    wire stores = go && store;
    wire in_line = holding && store_address[31:6] == line;
    wire merges = in_line && store_address[5:2] == place;
    wire follows = in_line && {1'b0, store_address[5:2]} == {1'b0, place} + 5'd1;
    wire pushes = holding && (stores ? !merges : flush);
    wire closes = pushes && !(stores && follows);

    integer lane;
    always @(posedge clock) begin
        if (stores) begin
            {line, place} <= store_address[31:2];
            if (!merges && !follows) first <= store_address[5:2];
            lanes <= store_lanes | (merges ? lanes : 4'd0);
            for (lane = 0; lane < 4; lane = lane + 1) begin
                if (store_lanes[lane] || !merges) held[8*lane+:8] <= store_word[8*lane+:8];
            end
        end
        if (pushes) begin
            words[word_tail[5:0]] <= {held, lanes};
            word_tail <= word_tail + 7'd1;
        end
        if (closes) begin
            bursts[burst_tail[2:0]] <= {line, first, place - first};
            burst_tail <= burst_tail + 4'd1;
        end
        if (take_word) word_head <= word_head + 7'd1;
        if (take_burst) burst_head <= burst_head + 4'd1;
        holding <= stores || holding && !flush;
        // One more store and one flush may still come.
        stall <= burst_count >= 4'd6 || word_count >= 7'd62;
        if (reset) {holding, stall, burst_head, burst_tail, word_head, word_tail} <= 24'd0;
    end

    assign offered = burst_head != burst_tail;
    assign burst = bursts[burst_head[2:0]];
    assign word = words[word_head[5:0]];
    assign empty = !holding && !offered;
endmodule
