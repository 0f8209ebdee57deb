/* Part of rust.h: the exact float operations as C's own, for a processor and for kernels with `fast_math`. */

/* SUFFIX ends the names of math.h's functions for F. */
#define RS_NATIVE(NAME, F, SUFFIX) \
    RS_COMPARISONS(NAME, F) \
    static inline F rs_neg_##NAME(F a) { return -a; } \
    static inline F rs_abs_##NAME(F a) { return fabs##SUFFIX(a); } \
    static inline F rs_add_##NAME(F a, F b) { return a + b; } \
    static inline F rs_sub_##NAME(F a, F b) { return a - b; } \
    static inline F rs_mul_##NAME(F a, F b) { return a * b; } \
    static inline F rs_div_##NAME(F a, F b) { return a / b; } \
    static inline F rs_rem_##NAME(F a, F b) { return fmod##SUFFIX(a, b); } \
    static inline F rs_sqrt_##NAME(F a) { return sqrt##SUFFIX(a); } \
    static inline F rs_mul_add_##NAME(F a, F b, F c) { return fma##SUFFIX(a, b, c); } \
    static inline F rs_floor_##NAME(F a) { return floor##SUFFIX(a); } \
    static inline F rs_ceil_##NAME(F a) { return ceil##SUFFIX(a); } \
    static inline F rs_trunc_##NAME(F a) { return trunc##SUFFIX(a); } \
    static inline F rs_round_##NAME(F a) { return round##SUFFIX(a); } \
    static inline F rs_round_ties_even_##NAME(F a) { return rint##SUFFIX(a); }

RS_NATIVE(f32, float, f)
RS_NATIVE(f64, double, )

static inline double rs_f32_as_f64(float a) { return (double)a; }
static inline float rs_f64_as_f32(double a) { return (float)a; }

#define RS_FROM_INTEGER(FLOAT, F, a) ((F)(a))
#define RS_TO_INTEGER(FLOAT, T, a) ((T)(a))
