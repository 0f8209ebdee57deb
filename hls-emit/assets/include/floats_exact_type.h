/* Part of floats_exact.h, which includes it once for each type: FLOAT has WIDTH bits, as WORD has, and FRACTION of them
 * follow the point. OWN(name) is the name of a function or type for it.
 *
 * Each operation finds at least one digit more than the result has, and below those a "sticky" bit that says whether
 * anything else was dropped. That is all that rounding to nearest needs to know. */

#define SIGN ((WORD)1 << (WIDTH - 1))
#define HIDDEN ((WORD)1 << FRACTION)
#define INFINITE (SIGN - HIDDEN)
/* The bits of a significand's word that lie below a float's last digit. The exponent has as many. */
#define SPARE (WIDTH - 1 - FRACTION)
#define BIAS ((1 << (SPARE - 1)) - 1)

/* A magnitude. The top bit of `significand` is worth 2 to the power of `exponent`. */
typedef struct { int32_t exponent; WORD significand; } OWN(parts);

static inline WORD OWN(sign)(FLOAT a) { return OWN(to_bits)(a) & SIGN; }
static inline WORD OWN(magnitude)(FLOAT a) { return OWN(to_bits)(a) & ~SIGN; }
static inline bool OWN(is_zero)(FLOAT a) { return OWN(magnitude)(a) == 0; }
static inline bool OWN(is_finite)(FLOAT a) { return OWN(magnitude)(a) < INFINITE; }
static inline bool OWN(is_nan)(FLOAT a) { return OWN(magnitude)(a) > INFINITE; }
static inline FLOAT OWN(nan)(void) { return OWN(from_bits)(INFINITE | HIDDEN >> 1); }
static inline FLOAT OWN(infinity)(WORD sign) { return OWN(from_bits)(sign | INFINITE); }
static inline FLOAT OWN(neg)(FLOAT a) { return OWN(from_bits)(OWN(to_bits)(a) ^ SIGN); }
static inline FLOAT OWN(abs)(FLOAT a) { return OWN(from_bits)(OWN(magnitude)(a)); }

/* Rises with the value, and is the same for both zeros. */
static inline WORD OWN(rank)(FLOAT a) { return OWN(sign)(a) ? SIGN - OWN(magnitude)(a) : SIGN + OWN(magnitude)(a); }
static inline bool OWN(are_numbers)(FLOAT a, FLOAT b) { return !OWN(is_nan)(a) && !OWN(is_nan)(b); }
static inline bool OWN(eq)(FLOAT a, FLOAT b) { return OWN(are_numbers)(a, b) && OWN(rank)(a) == OWN(rank)(b); }
static inline bool OWN(ne)(FLOAT a, FLOAT b) { return !OWN(eq)(a, b); }
static inline bool OWN(lt)(FLOAT a, FLOAT b) { return OWN(are_numbers)(a, b) && OWN(rank)(a) < OWN(rank)(b); }
static inline bool OWN(le)(FLOAT a, FLOAT b) { return OWN(are_numbers)(a, b) && OWN(rank)(a) <= OWN(rank)(b); }

/* Shifts by any amount that is not negative, and keeps a sticky bit. */
static inline WORD OWN(shift_down)(WORD a, int32_t amount) {
    if (amount >= WIDTH) return a != 0;
    return a >> amount | ((a & (((WORD)1 << amount) - 1)) != 0);
}

static inline OWN(parts) OWN(split)(FLOAT a) {
    int32_t biased = (int32_t)(OWN(magnitude)(a) >> FRACTION);
    WORD significand = (OWN(to_bits)(a) & (HIDDEN - 1)) | (biased == 0 ? 0 : HIDDEN);
    return (OWN(parts)){(biased == 0 ? 1 : biased) - BIAS, significand << SPARE};
}

/* Sets the significand's top bit, unless it is zero. */
static inline OWN(parts) OWN(normalise)(OWN(parts) x) {
    for (int32_t step = WIDTH / 2; step > 0; step /= 2) {
#pragma HLS UNROLL
        if (x.significand >> (WIDTH - step) == 0) {
            x.significand <<= step;
            x.exponent -= step;
        }
    }
    return x;
}

static inline OWN(parts) OWN(unpack)(FLOAT a) { return OWN(normalise)(OWN(split)(a)); }

/* The nearest float, with ties to even. */
static inline FLOAT OWN(pack)(WORD sign, int32_t exponent, WORD significand) {
    if (significand == 0) return OWN(from_bits)(sign);
    OWN(parts) x = OWN(normalise)((OWN(parts)){exponent, significand});
    if (x.exponent > BIAS) return OWN(infinity)(sign);
    if (x.exponent < 1 - BIAS) x = (OWN(parts)){1 - BIAS, OWN(shift_down)(x.significand, 1 - BIAS - x.exponent)};
    /* The leading digit adds one to the exponent's field, and so does rounding up past the last fraction. */
    WORD bits = ((WORD)(x.exponent + BIAS - 1) << FRACTION) + (x.significand >> SPARE);
    WORD half = (WORD)1 << (SPARE - 1), rest = x.significand & (2 * half - 1);
    return OWN(from_bits)(sign | (bits + (rest + (bits & 1) > half)));
}

static inline FLOAT OWN(add)(FLOAT a, FLOAT b) {
    bool swaps = OWN(magnitude)(a) < OWN(magnitude)(b), subtracts = OWN(sign)(a) != OWN(sign)(b);
    FLOAT large = swaps ? b : a, small = swaps ? a : b;
    if (!OWN(is_finite)(large)) return subtracts && !OWN(is_finite)(small) ? OWN(nan)() : large;
    OWN(parts) x = OWN(split)(large), y = OWN(split)(small);
    WORD left = x.significand >> 1, right = OWN(shift_down)(y.significand >> 1, x.exponent - y.exponent);
    WORD sum = subtracts ? left - right : left + right;
    return OWN(pack)(subtracts && sum == 0 ? 0 : OWN(sign)(large), x.exponent + 1, sum);
}

static inline FLOAT OWN(sub)(FLOAT a, FLOAT b) { return OWN(add)(a, OWN(neg)(b)); }

/* The product where a factor is zero, infinite or NaN. */
static inline FLOAT OWN(special_product)(FLOAT a, FLOAT b) {
    WORD sign = OWN(sign)(a) ^ OWN(sign)(b);
    if (OWN(is_finite)(a) && OWN(is_finite)(b)) return OWN(from_bits)(sign);
    return OWN(are_numbers)(a, b) && !OWN(is_zero)(a) && !OWN(is_zero)(b) ? OWN(infinity)(sign) : OWN(nan)();
}

static inline FLOAT OWN(mul)(FLOAT a, FLOAT b) {
    if (!OWN(is_finite)(a) || !OWN(is_finite)(b)) return OWN(special_product)(a, b);
    OWN(parts) x = OWN(unpack)(a), y = OWN(unpack)(b);
    OWN(wide) product = OWN(product)(x.significand, y.significand);
    return OWN(pack)(OWN(sign)(a) ^ OWN(sign)(b), x.exponent + y.exponent + 1, product.high | (product.low != 0));
}

static inline OWN(wide) OWN(shift_wide_down)(OWN(wide) a, int32_t amount) {
    if (amount == 0) return a;
    if (amount >= WIDTH) return (OWN(wide)){0, OWN(shift_down)(a.high, amount - WIDTH) | (a.low != 0)};
    return (OWN(wide)){a.high >> amount, a.high << (WIDTH - amount) | OWN(shift_down)(a.low, amount)};
}

static inline FLOAT OWN(pack_wide)(WORD sign, int32_t exponent, OWN(wide) a) {
    if (a.high == 0) {
        a = (OWN(wide)){a.low, 0};
        exponent -= WIDTH;
    }
    OWN(parts) x = OWN(normalise)((OWN(parts)){0, a.high});
    int32_t shift = -x.exponent;
    WORD significand = x.significand | a.low >> 1 >> (WIDTH - 1 - shift) | ((WORD)(a.low << shift) != 0);
    return OWN(pack)(sign, exponent - shift, significand);
}

static inline FLOAT OWN(mul_add)(FLOAT a, FLOAT b, FLOAT c) {
    WORD sign = OWN(sign)(a) ^ OWN(sign)(b);
    bool subtracts = sign != OWN(sign)(c);
    if (!OWN(is_finite)(a) || !OWN(is_finite)(b)) {
        return OWN(is_nan)(c) || (subtracts && !OWN(is_finite)(c)) ? OWN(nan)() : OWN(special_product)(a, b);
    }
    if (OWN(is_zero)(a) || OWN(is_zero)(b)) return subtracts && OWN(is_zero)(c) ? OWN(from_bits)(0) : c;
    if (!OWN(is_finite)(c)) return c;

    /* Both terms get the exponent of the larger, with a bit to spare for a carry. One that loses digits by that is far
     * smaller than the other, so the sum keeps its leading digits. */
    OWN(parts) x = OWN(unpack)(a), y = OWN(unpack)(b), z = OWN(unpack)(c);
    int32_t of_product = x.exponent + y.exponent + 1, of_term = OWN(is_zero)(c) ? of_product : z.exponent;
    int32_t exponent = (of_product > of_term ? of_product : of_term) + 1;
    OWN(wide) left = OWN(shift_wide_down)(OWN(product)(x.significand, y.significand), exponent - of_product);
    OWN(wide) right = OWN(shift_wide_down)((OWN(wide)){z.significand, 0}, exponent - of_term);
    OWN(wide) sum = {left.high + right.high + ((WORD)(left.low + right.low) < left.low), left.low + right.low};
    if (subtracts) {
        sum = (OWN(wide)){left.high - right.high - (left.low < right.low), left.low - right.low};
        if ((sum.high & SIGN) != 0) {
            sum = (OWN(wide)){~sum.high + (sum.low == 0), 0 - sum.low};
            sign ^= SIGN;
        }
        if ((sum.high | sum.low) == 0) sign = 0;
    }
    return OWN(pack_wide)(sign, exponent, sum);
}

static inline FLOAT OWN(div)(FLOAT a, FLOAT b) {
    WORD sign = OWN(sign)(a) ^ OWN(sign)(b);
    if (!OWN(are_numbers)(a, b)) return OWN(nan)();
    if (!OWN(is_finite)(a) || OWN(is_zero)(b)) {
        return OWN(magnitude)(a) == OWN(magnitude)(b) ? OWN(nan)() : OWN(infinity)(sign);
    }
    if (!OWN(is_finite)(b)) return OWN(from_bits)(sign);
    OWN(parts) x = OWN(unpack)(a), y = OWN(unpack)(b);
    WORD rest = x.significand >> SPARE, divisor = y.significand >> SPARE, quotient = 0;
    for (int32_t digit = 0; digit < FRACTION + 3; digit++) {
        bool fits = rest >= divisor;
        quotient = quotient << 1 | fits;
        rest = (fits ? rest - divisor : rest) << 1;
    }
    return OWN(pack)(sign, x.exponent - y.exponent, quotient << (SPARE - 2) | (rest != 0));
}

/* It takes a step for each power of two between the operands, so a loop that holds it is not pipelined. */
static inline FLOAT OWN(rem)(FLOAT a, FLOAT b) {
    if (!OWN(is_finite)(a) || OWN(is_nan)(b) || OWN(is_zero)(b)) return OWN(nan)();
    if (OWN(magnitude)(a) < OWN(magnitude)(b)) return a;
    OWN(parts) x = OWN(unpack)(a), y = OWN(unpack)(b);
    WORD rest = x.significand >> SPARE, divisor = y.significand >> SPARE;
    for (int32_t exponent = x.exponent; exponent >= y.exponent; exponent--) {
        rest = (rest >= divisor ? rest - divisor : rest) << 1;
    }
    return OWN(pack)(OWN(sign)(a), y.exponent + SPARE - 1, rest);
}

static inline FLOAT OWN(sqrt)(FLOAT a) {
    if (OWN(is_zero)(a)) return a;
    if (OWN(sign)(a) != 0) return OWN(nan)();
    if (!OWN(is_finite)(a)) return a;
    OWN(parts) x = OWN(unpack)(a);
    /* With an even exponent, and two digits before the point. Each two give one of the root. */
    int32_t odd = x.exponent & 1;
    WORD digits = x.significand >> (1 - odd), rest = 0, root = 0;
    for (int32_t digit = 0; digit < FRACTION + 2; digit++) {
        rest = rest << 2 | digits >> (WIDTH - 2);
        digits <<= 2;
        WORD trial = root << 2 | 1;
        bool fits = rest >= trial;
        root = root << 1 | fits;
        rest = fits ? rest - trial : rest;
    }
    return OWN(pack)(0, (x.exponent - odd) / 2, root << (SPARE - 1) | (rest != 0));
}

/* A float between two integers, as bits. `toward + step` is the one that is further from zero, and `rest` and `half`
 * compare as the distance from `toward` and one half do. */
typedef struct { WORD toward, step, rest, half; } OWN(between);

static inline OWN(between) OWN(locate)(FLOAT a) {
    int32_t exponent = OWN(split)(a).exponent;
    WORD bits = OWN(to_bits)(a), one = (WORD)BIAS << FRACTION;
    if (exponent >= FRACTION) return (OWN(between)){bits, 0, 0, 1};
    if (exponent < 0) return (OWN(between)){OWN(sign)(a), one, OWN(magnitude)(a), one - HIDDEN};
    WORD step = HIDDEN >> exponent;
    return (OWN(between)){bits & ~(step - 1), step, bits & (step - 1), step >> 1};
}

#define ROUNDING(name, goes_further) \
    static inline FLOAT OWN(name)(FLOAT a) { \
        OWN(between) x = OWN(locate)(a); \
        return OWN(from_bits)(x.toward + ((goes_further) ? x.step : 0)); \
    }

ROUNDING(trunc, false)
ROUNDING(floor, x.rest != 0 && OWN(sign)(a) != 0)
ROUNDING(ceil, x.rest != 0 && OWN(sign)(a) == 0)
ROUNDING(round, x.rest >= x.half)
/* BIAS is odd, so the bit of `step` is set in 1.0 as in any other odd integer. */
ROUNDING(round_ties_even, x.rest + ((x.toward & x.step) != 0) > x.half)

/* The part before the point, which must be below 2 to the 64th in size, in two's complement. */
static inline uint64_t OWN(to_integer)(FLOAT a) {
    OWN(parts) x = OWN(split)(a);
    uint64_t whole = x.exponent < 0 ? 0 : (uint64_t)x.significand << (64 - WIDTH) >> (63 - x.exponent);
    return OWN(sign)(a) != 0 ? 0 - whole : whole;
}

#undef ROUNDING
#undef BIAS
#undef SPARE
#undef INFINITE
#undef HIDDEN
#undef SIGN
#undef FRACTION
#undef WIDTH
#undef WORD
#undef FLOAT
#undef OWN
