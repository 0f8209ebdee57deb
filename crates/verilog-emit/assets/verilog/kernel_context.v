// The port of the context RAM. In cycles that the kernel leaves free, it reads the stop word and shows the host the
// kernel's progress and that it is alive. So a poll is only a look at `stop`, and stalls nothing.
module kernel_context #(
    // Indices of words.
    parameter [17:0] STOP = 0,
    parameter [17:0] STATUS = 0,
    parameter [17:0] ALIVE = 0,
    parameter [17:0] FINISHED = 0,
    parameter [17:0] TOTAL = 0,
    parameter [17:0] FIRST_COPY = 0,
    parameter [17:0] SECOND_COPY = 0
) (
    input wire clock,
    input wire reset,
    input wire start,
    input wire go,

    // The address is whether it is in a copy of the context, which one, and a word there or in the header.
    input wire access,
    input wire [19:0] address,
    input wire [31:0] word,
    input wire [3:0] lanes,
    output reg [31:0] result,

    input wire progress,
    input wire [31:0] finished,
    input wire [31:0] total,
    output reg stop,

    output wire EN,
    output wire [31:0] Addr,
    output wire [3:0] WEN,
    output wire [31:0] Din,
    input wire [31:0] Dout
);
    // The status is the last word that a run writes, so the chores end with it.
    reg working, has_moved, has_progress, read_stop, read_word;
    reg [4:0] turn;
    reg [31:0] last_finished, last_total, held;

    wire serves = go && access;
    wire [1:0] chore = turn[4:3];
    wire is_due = chore == 2'd0 || (chore == 2'd1 ? has_moved : has_progress);
    wire tends = working && !serves && turn[2:0] == 3'd0;
    wire [17:0] copy = !address[19] ? 18'd0 : address[18] ? SECOND_COPY : FIRST_COPY;
    wire [17:0] chore_index = chore[1] ? (chore[0] ? TOTAL : FINISHED) : chore[0] ? ALIVE : STOP;

    assign EN = serves || tends && is_due;
    assign Addr = {12'd0, serves ? copy + address[17:0] : chore_index, 2'd0};
    assign WEN = serves ? lanes : {4{chore != 2'd0}};
    assign Din = serves ? word : !chore[1] ? 32'd1 : chore[0] ? last_total : last_finished;

    always @(posedge clock) begin
        if (working && (tends || turn[2:0] != 3'd0)) turn <= turn + 5'd1;
        has_moved <= go || has_moved && !(tends && chore == 2'd1);
        if (progress) {has_progress, last_finished, last_total} <= {1'b1, finished, total};
        {read_stop, read_word} <= {tends && chore == 2'd0, serves};
        if (read_stop) stop <= Dout != 32'd0;
        if (read_word) held <= Dout;
        if (go) result <= read_word ? Dout : held;
        if (reset || serves && address == {2'd0, STATUS}) working <= 1'b0;
        else if (start) working <= 1'b1;
        if (start) {turn, has_progress, stop} <= 7'd0;
    end
endmodule
