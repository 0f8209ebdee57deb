/* Rust's operators in C, with no undefined behaviour: integers wrap, shift amounts are taken modulo the width, and
 * casts from floats saturate. Conversions to signed types wrap, as they do in gcc, clang and Vitis. */
#ifndef RUST_H
#define RUST_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

#define RS_COMPARISONS(NAME, T) \
    static inline bool rs_eq_##NAME(T a, T b) { return a == b; } \
    static inline bool rs_ne_##NAME(T a, T b) { return a != b; } \
    static inline bool rs_lt_##NAME(T a, T b) { return a < b; } \
    static inline bool rs_le_##NAME(T a, T b) { return a <= b; }

/* U is the unsigned type of T's width, and W an unsigned type that C does not promote. The kernel has checked each
 * divisor before it divides. */
#define RS_INTEGER(NAME, T, U, W, BITS) \
    RS_COMPARISONS(NAME, T) \
    static inline T rs_add_##NAME(T a, T b) { return (T)((W)a + (W)b); } \
    static inline T rs_sub_##NAME(T a, T b) { return (T)((W)a - (W)b); } \
    static inline T rs_mul_##NAME(T a, T b) { return (T)((W)a * (W)b); } \
    static inline T rs_div_##NAME(T a, T b) { return (T)(a / b); } \
    static inline T rs_rem_##NAME(T a, T b) { return (T)(a % b); } \
    static inline T rs_min_##NAME(T a, T b) { return b < a ? b : a; } \
    static inline T rs_max_##NAME(T a, T b) { return b > a ? b : a; } \
    static inline T rs_neg_##NAME(T a) { return (T)(0u - (W)a); } \
    static inline T rs_abs_##NAME(T a) { return a > 0 ? a : rs_neg_##NAME(a); } \
    static inline T rs_not_##NAME(T a) { return (T)~(W)a; } \
    static inline T rs_shl_##NAME(T a, uint32_t n) { return (T)((W)a << n % BITS); } \
    static inline T rs_shr_##NAME(T a, uint32_t n) { return (T)(a >> n % BITS); } \
    static inline T rs_rotl_##NAME(T a, uint32_t n) { \
        return (T)((W)(U)a << n % BITS | (W)(U)a >> (0u - n) % BITS); \
    } \
    static inline uint32_t rs_count_ones_##NAME(T a) { return rs_count_ones((U)a); } \
    static inline uint32_t rs_trailing_zeros_##NAME(T a) { return rs_count_ones((U)(~(W)a & ((W)a - 1u))); } \
    static inline T rs_reverse_bits_##NAME(T a) { return (T)(rs_reverse_bits((U)a) >> (64 - BITS)); } \
    static inline uint32_t rs_leading_zeros_##NAME(T a) { \
        return rs_trailing_zeros_##NAME(rs_reverse_bits_##NAME(a)); \
    }

static inline uint32_t rs_count_ones(uint64_t a) {
    a -= a >> 1 & 0x5555555555555555u;
    a = (a & 0x3333333333333333u) + (a >> 2 & 0x3333333333333333u);
    a = (a + (a >> 4)) & 0x0f0f0f0f0f0f0f0fu;
    a += a >> 8;
    a += a >> 16;
    return (uint32_t)(a + (a >> 32)) & 0x7fu;
}

static inline uint64_t rs_swap_fields(uint64_t a, uint64_t mask, uint32_t width) {
    return (a & mask) << width | (a >> width & mask);
}

static inline uint64_t rs_reverse_bits(uint64_t a) {
    a = rs_swap_fields(a, 0x5555555555555555u, 1);
    a = rs_swap_fields(a, 0x3333333333333333u, 2);
    a = rs_swap_fields(a, 0x0f0f0f0f0f0f0f0fu, 4);
    a = rs_swap_fields(a, 0x00ff00ff00ff00ffu, 8);
    a = rs_swap_fields(a, 0x0000ffff0000ffffu, 16);
    return rs_swap_fields(a, 0x00000000ffffffffu, 32);
}

RS_INTEGER(i8, int8_t, uint8_t, uint32_t, 8)
RS_INTEGER(i16, int16_t, uint16_t, uint32_t, 16)
RS_INTEGER(i32, int32_t, uint32_t, uint32_t, 32)
RS_INTEGER(i64, int64_t, uint64_t, uint64_t, 64)
RS_INTEGER(u8, uint8_t, uint8_t, uint32_t, 8)
RS_INTEGER(u16, uint16_t, uint16_t, uint32_t, 16)
RS_INTEGER(u32, uint32_t, uint32_t, uint32_t, 32)
RS_INTEGER(u64, uint64_t, uint64_t, uint64_t, 64)

RS_COMPARISONS(bool, bool)
static inline bool rs_and_bool(bool a, bool b) { return a && b; }
static inline bool rs_or_bool(bool a, bool b) { return a || b; }

#define RS_BITS(NAME, F, U) \
    static inline U rs_to_bits_##NAME(F a) { union { F value; U bits; } both; both.value = a; return both.bits; } \
    static inline F rs_from_bits_##NAME(U a) { union { F value; U bits; } both; both.bits = a; return both.value; }

RS_BITS(f32, float, uint32_t)
RS_BITS(f64, double, uint64_t)

/* The float operations whose result Rust defines to the bit. A processor's own give those bits, and AMD's do not. */
#if defined __SYNTHESIS__ && !defined RS_FAST_MATH
#include "floats_exact.h"
#else
#include "floats_native.h"
#endif

/* MAX may round up to a power of two as a float. Every float below that still fits T. */
#define RS_CASTS(FLOAT, F, NAME, T, MIN, MAX) \
    static inline F rs_##NAME##_as_##FLOAT(T a) { return RS_FROM_INTEGER(FLOAT, F, a); } \
    static inline T rs_##FLOAT##_as_##NAME(F a) { \
        if (rs_ne_##FLOAT(a, a)) return 0; \
        if (rs_le_##FLOAT(a, (F)(MIN))) return MIN; \
        return rs_le_##FLOAT((F)(MAX), a) ? (T)(MAX) : RS_TO_INTEGER(FLOAT, T, a); \
    }

#define RS_FLOAT(NAME, F) \
    static inline F rs_min_##NAME(F a, F b) { return rs_ne_##NAME(a, a) || rs_lt_##NAME(b, a) ? b : a; } \
    static inline F rs_max_##NAME(F a, F b) { return rs_ne_##NAME(a, a) || rs_lt_##NAME(a, b) ? b : a; } \
    static inline F rs_bool_as_##NAME(bool a) { return a ? (F)1 : (F)0; } \
    RS_CASTS(NAME, F, i8, int8_t, INT8_MIN, INT8_MAX) \
    RS_CASTS(NAME, F, i16, int16_t, INT16_MIN, INT16_MAX) \
    RS_CASTS(NAME, F, i32, int32_t, INT32_MIN, INT32_MAX) \
    RS_CASTS(NAME, F, i64, int64_t, INT64_MIN, INT64_MAX) \
    RS_CASTS(NAME, F, u8, uint8_t, 0, UINT8_MAX) \
    RS_CASTS(NAME, F, u16, uint16_t, 0, UINT16_MAX) \
    RS_CASTS(NAME, F, u32, uint32_t, 0, UINT32_MAX) \
    RS_CASTS(NAME, F, u64, uint64_t, 0, UINT64_MAX)

RS_FLOAT(f32, float)
RS_FLOAT(f64, double)

static inline uint64_t rs_join(uint32_t low, uint32_t high) { return low | (uint64_t)high << 32; }

#endif
