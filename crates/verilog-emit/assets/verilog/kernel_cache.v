// Serves the loads of one buffer, up to PORTS in each cycle, from lines of 16 words that are fetched in bursts.
//
// Each port has lines of its own, so none evicts what another waits for. A port that moves from one line to the next
// fetches ahead. A line that is fetched for one port also goes to those that are a little behind it. For a stencil the
// ports are then line buffers, and each word crosses the bus once.
//
// Addresses count bytes from the start of the line in which the buffer starts. A load has its word two steps later.
module kernel_cache #(
    parameter PORTS = 1,
    // A port holds two to this power of lines.
    parameter INDEX = 6,
    // Whether the kernel also stores to the buffer.
    parameter WRITTEN = 0
) (
    input wire clock,
    input wire reset,
    input wire start,
    input wire running,
    input wire go,
    output wire stall,
    output wire quiet,
    // The buffer's place in its first line, and its size.
    input wire [5:0] first_byte,
    input wire [31:0] bytes,

    input wire [PORTS-1:0] load,
    /* verilator lint_off UNUSEDSIGNAL */
    input wire [32*PORTS-1:0] load_address,
    output wire [32*PORTS-1:0] loaded,

    // What the buffer's kernel_writer is given, whether all of that has landed, and a request that it should.
    input wire store,
    input wire [31:0] store_address,
    /* verilator lint_on UNUSEDSIGNAL */
    input wire [31:0] store_word,
    input wire [3:0] store_lanes,
    input wire landed,
    output reg flush,

    output reg request,
    output reg [25:0] request_line,
    input wire accepted,
    input wire beat,
    input wire [31:0] beat_word
);
    localparam LINES = 1 << INDEX;
    localparam TAG = 26 - INDEX;
    // The lines that a stream keeps under way, which cover the memory's latency.
    localparam [2:0] AHEAD = 3'd6;
    localparam [1:0] PICK = 2'd0, WEIGH = 2'd1, GRANT = 2'd2, REST = 2'd3;

    // The host may have changed the buffer since the last run.
    reg clearing;
    reg [INDEX-1:0] cleared;
    always @(posedge clock) begin
        clearing <= !reset && (start || clearing && !(&cleared));
        cleared <= clearing ? cleared + 1'b1 : {INDEX{1'b0}};
    end

    // The lines that are on their way, in order, and the ports that each is for.
    reg [25:0] queued_line[0:7];
    reg [PORTS-1:0] queued_takers[0:7];
    reg [7:0] queued;
    reg [2:0] head, tail;
    reg [3:0] beat_index;
    wire [25:0] beat_line = queued_line[head];
    wire [PORTS-1:0] beat_takers = beat ? queued_takers[head] : {PORTS{1'b0}};
    wire last_beat = beat && &beat_index;
    wire beat_tags = last_beat || beat && beat_index == 4'd0;

    // A store changes every copy of its line. It waits while that line is on its way, or a beat has the RAM.
    reg blocked;
    reg [29:0] blocked_address;
    reg [31:0] blocked_word;
    reg [3:0] blocked_lanes;
    wire stores = WRITTEN != 0 && go && store;
    wire storing = stores || blocked;
    wire [29:0] storing_address = blocked ? blocked_address : store_address[31:2];
    wire [7:0] meets;
    genvar entry, port;
    generate
        for (entry = 0; entry < 8; entry = entry + 1) begin : entries
            assign meets[entry] = WRITTEN != 0 && queued[entry] && queued_line[entry][7:0] == storing_address[11:4];
        end
    endgenerate
    always @(posedge clock) begin
        blocked <= !reset && storing && (beat || |meets);
        if (stores) {blocked_address, blocked_word, blocked_lanes} <= {store_address[31:2], store_word, store_lanes};
    end

    // No line is fetched while a store to it may not have landed. None lies above `highest`.
    reg dirty;
    reg [25:0] highest;
    always @(posedge clock) begin
        dirty <= !reset && (stores || dirty && !landed);
        if (stores && (!dirty || store_address[31:6] > highest)) highest <= store_address[31:6];
    end

    // One wanted line at a time is picked, offered to the other ports, and requested.
    reg [1:0] phase;
    reg [25:0] line;
    reg [26:0] line_count;
    reg [PORTS-1:0] takers;
    wire [PORTS-1:0] wants, is_behind, misses;
    wire [26*PORTS-1:0] probes;
    wire is_unlanded = dirty && line <= highest;
    wire is_stored_now = stores && line == store_address[31:6];
    wire grants = phase == GRANT && running && !request && !queued[tail] && !beat_tags && !is_unlanded && !is_stored_now;
    /* verilator lint_off UNUSEDSIGNAL */
    wire [32:0] end_byte = {1'b0, bytes} + {26'd0, {1'b0, first_byte} + 7'd63};
    /* verilator lint_on UNUSEDSIGNAL */
    integer asker;
    always @(posedge clock) begin
        line_count <= end_byte[32:6];
        flush <= phase == GRANT && is_unlanded;
        if (phase == PICK && |wants) begin
            {phase, takers} <= {WEIGH, wants & -wants};
            for (asker = PORTS - 1; asker >= 0; asker = asker - 1) begin
                if (wants[asker]) line <= probes[26*asker+:26];
            end
        end
        if (phase == WEIGH) {phase, takers} <= {GRANT, takers | is_behind};
        if (phase == REST) phase <= PICK;
        if (accepted) request <= 1'b0;
        if (grants) begin
            {phase, request, tail} <= {REST, 1'b1, tail + 3'd1};
            // A load past the end belongs to an iteration that will be dropped, so any line of the buffer will do.
            request_line <= {1'b0, line} < line_count ? line : 26'd0;
            queued_line[tail] <= line;
            queued_takers[tail] <= takers;
        end
        if (beat) beat_index <= beat_index + 4'd1;
        if (last_beat) head <= head + 3'd1;
        queued <= queued & ~({7'd0, last_beat} << head) | {7'd0, grants} << tail;
        if (reset || start) {phase, request, queued, head, tail, beat_index} <= {PICK, 19'd0};
    end

    assign stall = clearing || blocked || |misses;
    assign quiet = queued == 8'd0;

    // An entry is whether it names a line, whether all of that has come, and the line's high bits.
    wire [25:0] tagged_line = beat_tags ? beat_line : line;
    wire [INDEX-1:0] tag_index = clearing ? cleared : tagged_line[INDEX-1:0];
    wire [TAG+1:0] tag_entry = {!clearing, last_beat, tagged_line[25:INDEX]};
    wire [PORTS-1:0] tag_takers = beat_tags ? beat_takers : grants ? takers : {PORTS{clearing}};
    wire [INDEX+3:0] write_index = beat ? {beat_line[INDEX-1:0], beat_index} : storing_address[INDEX+3:0];
    wire [31:0] write_word = beat ? beat_word : blocked ? blocked_word : store_word;
    wire [3:0] write_lanes = beat ? 4'hf : blocked ? blocked_lanes : store_lanes;

    generate
        for (port = 0; port < PORTS; port = port + 1) begin : ports
            reg [TAG+1:0] tags[0:LINES-1];
            reg [31:0] words[0:16*LINES-1];
            reg missing;
            reg [29:0] last;
            reg [31:0] word, result;
            wire [29:0] at = missing ? last : load_address[32*port+2+:30];
            wire hits = tags[at[INDEX+3:4]] == {2'b11, at[29:INDEX+4]};
            wire has_stored_line = tags[storing_address[INDEX+3:4]] == {2'b11, storing_address[29:INDEX+4]};
            integer lane;
            always @(posedge clock) begin
                if (go) result <= word;
                if (go || missing) word <= words[at[INDEX+3:0]];
                if (beat ? beat_takers[port] : storing && has_stored_line) begin
                    for (lane = 0; lane < 4; lane = lane + 1) begin
                        if (WRITTEN == 0 || write_lanes[lane]) words[write_index][8*lane+:8] <= write_word[8*lane+:8];
                    end
                end
                if (tag_takers[port]) tags[tag_index] <= tag_entry;
                if (go && load[port]) last <= at;
                if (start) last <= 30'd0;
                missing <= !reset && (missing || go && load[port]) && !hits;
            end

            // From the line that the port is in, `left` lines are looked for, and wanted until they have an entry.
            reg [25:0] current, probe;
            reg [2:0] left;
            reg wanting;
            wire moves = last[29:4] != current;
            wire [TAG+1:0] probed = tags[probe[INDEX-1:0]];
            wire is_present = (probed | {2'b01, {TAG{1'b0}}}) == {2'b11, probe[25:INDEX]};
            wire [25:0] distance = line - current;
            always @(posedge clock) begin
                wanting <= !start && !moves && left != 3'd0 && !is_present;
                if (moves || left == 3'd0 && missing) begin
                    {current, probe} <= {2{last[29:4]}};
                    left <= last[11:4] == current[7:0] + 8'd1 ? AHEAD + 3'd1 : 3'd1;
                end else if (left != 3'd0 && is_present) begin
                    {probe, left} <= {probe + 26'd1, left - 3'd1};
                end
                if (start) {current, left} <= 29'd0;
            end

            assign loaded[32*port+:32] = result;
            assign misses[port] = missing;
            assign wants[port] = wanting;
            assign probes[26*port+:26] = probe;
            assign is_behind[port] = PORTS > 1 && distance < LINES;
        end
    endgenerate
endmodule
