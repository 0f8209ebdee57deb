// A square root, one digit in each cycle. It stalls the kernel meanwhile.
module kernel_root #(
    parameter STEPS = 25
) (
    input wire clock,
    input wire reset,
    input wire go,
    output reg stall,
    input wire works,
    input wire [2*STEPS-1:0] radicand,
    // The root, above whether anything is left over.
    output reg [STEPS:0] result
);
    reg [2*STEPS-1:0] digits;
    reg [STEPS:0] rest;
    reg [STEPS-1:0] root;
    reg [6:0] left;
    wire [STEPS+2:0] brought = {rest, digits[2*STEPS-1-:2]};
    wire [STEPS+2:0] trial = brought - {1'b0, root, 2'b01};

    always @(posedge clock) begin
        if (stall) begin
            result <= {root, |rest};
            rest <= trial[STEPS+2] ? brought[STEPS:0] : trial[STEPS:0];
            root <= {root[STEPS-2:0], !trial[STEPS+2]};
            digits <= digits << 2;
            left <= left - 7'd1;
        end else if (go && works) begin
            {digits, rest, root, left} <= {radicand, {(2 * STEPS + 1) {1'b0}}, STEPS[6:0]};
        end
        stall <= !reset && (stall ? left != 7'd0 : go && works);
    end
endmodule
