// Compiled with each kernel's model.
#include "core.h"

#include "Vcore.h"
#if VM_TRACE
#include "verilated_vcd_c.h"

static VerilatedVcdC *trace;
#endif

static Vcore *model;

Core make_core(int seed, [[maybe_unused]] const char *waveform) {
    VerilatedContext *context = new VerilatedContext;
    context->threads(1);
    context->randReset(2);
    context->randSeed(seed);
    context->traceEverOn(VM_TRACE);
    model = new Vcore(context);
#if VM_TRACE
    trace = new VerilatedVcdC;
    model->trace(trace, 99);
    trace->open(waveform);
    if (!trace->isOpen()) {
        perror(waveform);
        exit(EXIT_FAILURE);
    }
#endif
// Verilator renames this port, as some C++ compilers reserve the word.
#define interrupt __SYM__interrupt
#define BIND(type, name) model->name,
    return {CORE_PORTS(BIND)};
#undef interrupt
}

void evaluate_core() {
    model->eval();
#if VM_TRACE
    trace->dump(model->contextp()->time());
    model->contextp()->timeInc(5);
#endif
}

void flush_core() {
#if VM_TRACE
    trace->flush();
#endif
}
