// Divides {high, low} by a divisor above `high`, one digit in each cycle, and stalls the kernel meanwhile.
module kernel_divider #(
    parameter WIDTH = 32,
    parameter STEPS = 32
) (
    input wire clock,
    input wire reset,
    input wire go,
    output reg stall,
    input wire works,
    input wire [WIDTH-1:0] high,
    input wire [STEPS-1:0] low,
    input wire [WIDTH-1:0] divisor,
    // The remainder above the quotient.
    output wire [WIDTH+STEPS-1:0] result
);
    reg [WIDTH-1:0] rest, held;
    // The dividend's digits leave at the top as the quotient's come in.
    reg [STEPS-1:0] digits;
    reg [6:0] left;
    wire [WIDTH:0] brought = {rest, digits[STEPS-1]};
    wire [WIDTH:0] trial = brought - {1'b0, held};
    assign result = {rest, digits};

    always @(posedge clock) begin
        if (stall) begin
            rest <= trial[WIDTH] ? brought[WIDTH-1:0] : trial[WIDTH-1:0];
            digits <= {digits[STEPS-2:0], !trial[WIDTH]};
            left <= left - 7'd1;
        end else if (go && works) begin
            {rest, digits, held, left} <= {high, low, divisor, STEPS[6:0]};
        end
        stall <= !reset && (stall ? left != 7'd1 : go && works);
    end
endmodule
