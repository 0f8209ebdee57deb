/* Part of rust.h: the exact float operations in integer arithmetic, for synthesis. AMD's floating-point cores take
 * subnormal numbers for zero, and its library's fma rounds twice, so neither is used. */

typedef struct { uint32_t high, low; } rs_wide_f32;
typedef struct { uint64_t high, low; } rs_wide_f64;

static inline rs_wide_f32 rs_product_f32(uint32_t a, uint32_t b) {
    uint64_t product = (uint64_t)a * b;
    return (rs_wide_f32){(uint32_t)(product >> 32), (uint32_t)product};
}

static inline rs_wide_f64 rs_product_f64(uint64_t a, uint64_t b) {
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, a_high = a >> 32, b_high = b >> 32;
    uint64_t low = a_low * b_low, middle = a_high * b_low + (low >> 32), other = a_low * b_high + (uint32_t)middle;
    return (rs_wide_f64){a_high * b_high + (middle >> 32) + (other >> 32), other << 32 | (uint32_t)low};
}

#define OWN(name) rs_##name##_f64
#define FLOAT double
#define WORD uint64_t
#define WIDTH 64
#define FRACTION 52
#include "floats_exact_type.h"

#define OWN(name) rs_##name##_f32
#define FLOAT float
#define WORD uint32_t
#define WIDTH 32
#define FRACTION 23
#include "floats_exact_type.h"

static inline double rs_f32_as_f64(float a) {
    uint64_t sign = (uint64_t)rs_sign_f32(a) << 32;
    if (!rs_is_finite_f32(a)) return rs_is_nan_f32(a) ? rs_nan_f64() : rs_infinity_f64(sign);
    rs_parts_f32 x = rs_split_f32(a);
    return rs_pack_f64(sign, x.exponent, (uint64_t)x.significand << 32);
}

static inline float rs_f64_as_f32(double a) {
    uint32_t sign = (uint32_t)(rs_sign_f64(a) >> 32);
    if (!rs_is_finite_f64(a)) return rs_is_nan_f64(a) ? rs_nan_f32() : rs_infinity_f32(sign);
    /* A subnormal f64 is far too small to need all its digits. */
    rs_parts_f64 x = rs_split_f64(a);
    return rs_pack_f32(sign, x.exponent, (uint32_t)rs_shift_down_f64(x.significand, 32));
}

static inline double rs_from_integer_f64(bool negative, uint64_t a) {
    return rs_pack_f64((uint64_t)negative << 63, 63, negative ? 0 - a : a);
}

static inline float rs_from_integer_f32(bool negative, uint64_t a) {
    rs_parts_f64 x = rs_normalise_f64((rs_parts_f64){63, negative ? 0 - a : a});
    return rs_pack_f32((uint32_t)negative << 31, x.exponent, (uint32_t)rs_shift_down_f64(x.significand, 32));
}

/* A compiler would warn of `a < 0` for an unsigned type. */
#define RS_FROM_INTEGER(FLOAT, F, a) rs_from_integer_##FLOAT((a) < 1 && (a) != 0, (uint64_t)(a))
#define RS_TO_INTEGER(FLOAT, T, a) ((T)rs_to_integer_##FLOAT(a))
