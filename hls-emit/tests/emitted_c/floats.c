/* Compares the float operations that are synthesised with this processor's own, and prints the first that differs.
 * The argument is the number of cases for each type. */
#include <stdio.h>
#include <stdlib.h>

#include "rust.h"

static uint64_t next(void) {
    static uint64_t state = 0x9e3779b97f4a7c15u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* Random bits, or runs of ones and zeros, which make ties and long carries. */
static uint64_t digits(void) {
    uint64_t runs = (~0ull >> next() % 64) ^ (~0ull >> next() % 64);
    switch (next() % 8) {
    case 0: return 0;
    case 1: return runs;
    case 2: return ~runs;
    case 3: return runs ^ 1ull << next() % 64;
    case 4: return next() << next() % 64;
    case 5: return next() >> next() % 64;
    default: return next();
    }
}

/* A float's bits, with an exponent that is anywhere, at either end, near the integers or near `near`. */
static uint64_t operand(int width, int fraction, int near) {
    int top = (1 << (width - 1 - fraction)) - 1, spread = next() % 2 ? 2 : 2 * fraction + 8;
    int centres[] = {(int)(next() % (unsigned)top), 0, top, top / 2, near, near};
    int exponent = centres[next() % 6] + (int)(next() % (unsigned)(2 * spread + 1)) - spread;
    exponent = exponent < 0 ? 0 : exponent > top ? top : exponent;
    return (next() & 1) << (width - 1) | (uint64_t)exponent << fraction | (digits() & ((1ull << fraction) - 1));
}

/* Rust does not say which NaN an operation gives. */
#define SAME(found, expected) \
    do { \
        double ours = (double)(found), theirs = (double)(expected); \
        if (ours == ours ? rs_to_bits_f64(ours) != rs_to_bits_f64(theirs) : theirs == theirs) { \
            printf("%s is %a, not %a, for a = %a, b = %a, c = %a, n = %llu\n", #found, ours, theirs, (double)a, \
                   (double)b, (double)c, (unsigned long long)n); \
            exit(EXIT_FAILURE); \
        } \
    } while (0)

#define CHECK(NAME, F, U, WIDTH, FRACTION, BIAS, SUFFIX, OTHER, G) \
    static void check_##NAME(void) { \
        F a = rs_from_bits_##NAME((U)operand(WIDTH, FRACTION, BIAS)); \
        int of_a = (int)(rs_to_bits_##NAME(fabs##SUFFIX(a)) >> FRACTION); \
        int partners[] = {of_a, BIAS - of_a, BIAS + of_a}; \
        F b = rs_from_bits_##NAME((U)operand(WIDTH, FRACTION, partners[next() % 3])); \
        U product = rs_to_bits_##NAME(fabs##SUFFIX(a * b)); \
        F c = rs_from_bits_##NAME((U)operand(WIDTH, FRACTION, (int)(product >> FRACTION))); \
        if (next() % 4 == 0) c = rs_from_bits_##NAME((U)(rs_to_bits_##NAME(-(a * b)) + next() % 5 - 2)); \
        uint64_t n = digits(); \
        SAME(rs_add_##NAME(a, b), a + b); \
        SAME(rs_sub_##NAME(a, b), a - b); \
        SAME(rs_mul_##NAME(a, b), a * b); \
        SAME(rs_div_##NAME(a, b), a / b); \
        SAME(rs_rem_##NAME(a, b), fmod##SUFFIX(a, b)); \
        SAME(rs_mul_add_##NAME(a, b, c), fma##SUFFIX(a, b, c)); \
        SAME(rs_sqrt_##NAME(a), sqrt##SUFFIX(a)); \
        SAME(rs_sqrt_##NAME(a * a), sqrt##SUFFIX(a * a)); \
        SAME(rs_neg_##NAME(a), -a); \
        SAME(rs_abs_##NAME(a), fabs##SUFFIX(a)); \
        SAME(rs_floor_##NAME(a), floor##SUFFIX(a)); \
        SAME(rs_ceil_##NAME(a), ceil##SUFFIX(a)); \
        SAME(rs_trunc_##NAME(a), trunc##SUFFIX(a)); \
        SAME(rs_round_##NAME(a), round##SUFFIX(a)); \
        SAME(rs_round_ties_even_##NAME(a), rint##SUFFIX(a)); \
        SAME(rs_eq_##NAME(a, b), a == b); \
        SAME(rs_ne_##NAME(a, b), a != b); \
        SAME(rs_lt_##NAME(a, b), a < b); \
        SAME(rs_le_##NAME(a, b), a <= b); \
        SAME(rs_##NAME##_as_##OTHER(a), (G)a); \
        SAME(rs_u64_as_##NAME(n), (F)n); \
        SAME(rs_i64_as_##NAME((int64_t)n), (F)(int64_t)n); \
        SAME(rs_i32_as_##NAME((int32_t)n), (F)(int32_t)n); \
        if (fabs##SUFFIX(a) < (F)0x1p63) SAME(rs_##NAME##_as_i64(a) == (int64_t)a, true); \
        if (a >= 0 && a < (F)0x1p64) SAME(rs_##NAME##_as_u64(a) == (uint64_t)a, true); \
        /* These exponents reach both ends of f32's range. */ \
        double wide = rs_from_bits_f64(operand(64, 52, next() % 2 ? 1023 + 127 : 1023 - 127)); \
        SAME(rs_f64_as_f32(wide), (float)wide); \
    }

CHECK(f32, float, uint32_t, 32, 23, 127, f, f64, double)
CHECK(f64, double, uint64_t, 64, 52, 1023, , f32, float)

int main(int count, char **arguments) {
    for (long left = atol(arguments[count - 1]); left > 0; left--) {
        check_f32();
        check_f64();
    }
    return EXIT_SUCCESS;
}
