/* The encodings of scalar floating point and of NEON, whose scalar forms have bit 28 set. Wherever arithmetic
 * on floating-point numbers is encoded, only known instructions match, so a new one is never taken to do no
 * flops. */
#include "isa/aarch64/short_names.h"

// clang-format off
static const struct qprof_encoding_row rows[] = {
    /* Scalar floating point. */
    FORM("000 11111",                          "=Vd Vn Vm Va", FMA, SCALAR_FLOPS),
    FORM("000 11110 .. 1 ..... 001. 10",       "=Vd Vn Vm",   ADD, SCALAR_FLOPS),
    FORM("000 11110 .. 1 ..... .000 10",       "=Vd Vn Vm",   FP_MULTIPLY, SCALAR_FLOPS),
    FORM("000 11110 .. 1 ..... 0001 10",       "=Vd Vn Vm",   DIVIDE_SP, SCALAR_FLOPS),
    ROW("000 11110 .. 1 ..... 01.. 10",        "=Vd Vn Vm",   COMPARE),          /* fmax */
    ROW("000 11110 .. 1 ..... .... 11",        "=Vd Vn Vm F", COMPARE),          /* fcsel */
    ROW("000 11110 .. 1 ..... .... 01",        "Vn Vm +F",    COMPARE),          /* fccmp */
    ROW("000 11110 .. 1 ..... 001000 ..... .0", "Vn Vm =F",   COMPARE),
    ROW("000 11110 .. 1 ..... 001000 ..... .1", "Vn =F",      COMPARE),
    ROW("000 11110 .. 1 ........ 100 00000",   "=Vd",         LOGIC),            /* fmov of a constant */
    ROW("000 11110 .. 1 000000 10000",         "=Vd Vn",      NONE),             /* fmov */
    FORM("000 11110 .. 1 000011 10000",        "=Vd Vn",      SQRT_SP, SCALAR_FLOPS),
    ROW("000 11110 .. 1 0000.. 10000",         "=Vd Vn",      LOGIC),            /* fabs, fneg */
    ROW("000 11110 .. 1 0..... 10000",         "=Vd Vn",      CONVERT),          /* fcvt, frint */
    ROW(".00 11110 .. 1 00 01. 000000",        "=Vd Rn",      CONVERT),          /* scvtf */
    ROW(".00 11110 .. 1 .. 00. 000000",        "=Rd Vn",      CONVERT),          /* fcvtzs */
    ROW(".00 11110 .. 1 00 10. 000000",        "=Rd Vn",      CONVERT),          /* fcvtas */
    ROW("000 11110 01 1 11 110 000000",        "=Rd Vn =F",   CONVERT),          /* fjcvtzs */
    FORM(".00 11110 .. 1 0. 110 000000",       "=Rd Vn",      TRANSFER, MOVE_ACROSS),
    FORM(".00 11110 .. 1 00 111 000000",       "=Vd Rn",      TRANSFER, MOVE_ACROSS),
    ROW("100 11110 10 1 01 111 000000",        "+Vd Rn",      TRANSFER),
    ROW(".00 11110 .. 0 00 01.",               "=Vd Rn",      CONVERT),          /* in fixed point */
    ROW(".00 11110 .. 0 11 00.",               "=Rd Vn",      CONVERT),
    UNKNOWN(".0.1"),

    /* Three registers of single or double precision. */
    FORM("0.0 01110 .. 1 ..... 11001 1",       "+Vd Vn Vm",   FMA, FLOPS),       /* fmla, fmls */
    FORM("0.0 01110 .. 1 ..... 11010 1",       "=Vd Vn Vm",   ADD, FLOPS),
    FORM("0.1 01110 0. 1 ..... 11010 1",       "=Vd Vn Vm",   HORIZONTAL, FLOPS), /* faddp */
    FORM("0.1 .1110 1. 1 ..... 11010 1",       "=Vd Vn Vm",   ADD, FLOPS),       /* fabd */
    FORM("0.. .1110 0. 1 ..... 11011 1",       "=Vd Vn Vm",   FP_MULTIPLY, FLOPS),
    FORM("0.1 01110 0. 1 ..... 11111 1",       "=Vd Vn Vm",   DIVIDE_SP, FLOPS),
    FORM("0.0 .1110 .. 1 ..... 11111 1",       "=Vd Vn Vm",   FMA, FLOPS),       /* frecps, frsqrts */
    FORM("0.0 01110 .. 1 ..... 11101 1",       "+Vd Vn Vm",   FMA, SINGLE_FLOPS), /* fmlal */
    FORM("0.1 01110 .. 1 ..... 11001 1",       "+Vd Vn Vm",   FMA, SINGLE_FLOPS),
    ROW("0.. .1110 .. 1 ..... 11..0 1",        "=Vd Vn Vm",   COMPARE),          /* fmax, fcmeq */
    ROW("0.1 .1110 .. 1 ..... 11101 1",        "=Vd Vn Vm",   COMPARE),          /* facge */
    UNKNOWN("0.. .1110 .. 1 ..... 11... 1"),

    /* Three of integers. */
    ROW("0.1 01110 00 1 ..... 00011 1",        "=Vd Vn Vm",   LOGIC),            /* eor */
    ROW("0.1 01110 .. 1 ..... 00011 1",        "+Vd Vn Vm",   LOGIC),            /* bsl, bit, bif */
    ROW("0.0 01110 .. 1 ..... 00011 1",        "=Vd Vn Vm",   LOGIC),
    ROW("0.. .1110 .. 1 ..... 01111 1",        "+Vd Vn Vm",   VECTOR_INTEGER),   /* saba */
    ROW("0.. .1110 .. 1 ..... 10010 1",        "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* mla */
    ROW("0.. .1110 .. 1 ..... 10011 1",        "=Vd Vn Vm",   VECTOR_MULTIPLY),
    ROW("0.. .1110 .. 1 ..... 10110 1",        "=Vd Vn Vm",   VECTOR_MULTIPLY),  /* sqdmulh */
    ROW("0.. .1110 .. 1 ..... ..... 1",        "=Vd Vn Vm",   VECTOR_INTEGER),
    ROW("0.. .1110 .. 1 ..... 10.. 00",        "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* smlal */
    ROW("0.. .1110 .. 1 ..... 11.. 00",        "=Vd Vn Vm",   VECTOR_MULTIPLY),  /* smull */
    ROW("0.. 01110 .. 1 ..... 0101 00",        "+Vd Vn Vm",   VECTOR_INTEGER),   /* sabal */
    ROW("01. 01110 .. 1 ..... 01.0 00",        "+Vd Vn Vm",   VECTOR_INTEGER),   /* addhn2 */
    ROW("0.. 01110 .. 1 ..... 0... 00",        "=Vd Vn Vm",   VECTOR_INTEGER),   /* saddl */

    /* Two registers. */
    FORM("0.1 01110 1. 10000 11111 10",        "=Vd Vn",      SQRT_SP, FLOPS),
    FORM("0.1 01110 11 11100 11111 10",        "=Vd Vn",      SQRT_SP, HALF_FLOPS),
    ROW("0.. .1110 .. 10000 00011 10",         "+Vd Vn",      VECTOR_INTEGER),   /* suqadd */
    ROW("0.. .1110 .. 10000 00110 10",         "+Vd Vn",      VECTOR_INTEGER),   /* sadalp */
    ROW("01. 01110 .. 10000 10..0 10",         "+Vd Vn",      CONVERT),          /* xtn2, fcvtn2 */
    ROW("0.. .1110 .. 10000 01111 10",         "=Vd Vn",      LOGIC),            /* fabs, fneg */
    ROW("0.. .1110 .. 10000 011.. 10",         "=Vd Vn",      COMPARE),          /* with zero */
    ROW("0.. .1110 .. 10000 0.... 10",         "=Vd Vn",      VECTOR_INTEGER),
    ROW("0.. .1110 .. 10000 1.... 10",         "=Vd Vn",      CONVERT),          /* and estimates */
    ROW("0.. .1110 .1 11100 ..... 10",         "=Vd Vn",      CONVERT),          /* of half precision */
    FORM("011 11110 0. 11000 01101 10",        "=Vd Vn",      ADD, FLOPS),       /* faddp of one pair */
    FORM("010 11110 00 11000 01101 10",        "=Vd Vn",      ADD, HALF_FLOPS),
    ROW("0.. .1110 .. 11000 ..... 10",         "=Vd Vn",      HORIZONTAL),       /* addv, fmaxv */
    ROW("010 01110 00 10100 0011. 10",         "=Vd Vn",      VECTOR_MULTIPLY),  /* aesmc */
    ROW("010 .1110 00 10100 00... 10",         "+Vd Vn",      VECTOR_MULTIPLY),  /* aese, sha1su1 */

    /* Three registers of half precision. */
    FORM("0.0 01110 . 10 ..... 00 001 1",      "+Vd Vn Vm",   FMA, HALF_FLOPS),
    FORM("0.0 01110 . 10 ..... 00 010 1",      "=Vd Vn Vm",   ADD, HALF_FLOPS),
    FORM("0.1 01110 0 10 ..... 00 010 1",      "=Vd Vn Vm",   HORIZONTAL, HALF_FLOPS),
    FORM("0.1 .1110 1 10 ..... 00 010 1",      "=Vd Vn Vm",   ADD, HALF_FLOPS),
    FORM("0.. .1110 0 10 ..... 00 011 1",      "=Vd Vn Vm",   FP_MULTIPLY, HALF_FLOPS),
    FORM("0.1 01110 0 10 ..... 00 111 1",      "=Vd Vn Vm",   DIVIDE_SP, HALF_FLOPS),
    FORM("0.0 .1110 . 10 ..... 00 111 1",      "=Vd Vn Vm",   FMA, HALF_FLOPS),
    ROW("0.. .1110 . 10 ..... 00 ..0 1",       "=Vd Vn Vm",   COMPARE),
    ROW("0.1 .1110 . 10 ..... 00 101 1",       "=Vd Vn Vm",   COMPARE),

    /* Complex numbers, dot products and matrices. */
    FORM("0.1 01110 .. 0 ..... 1 10.. 1",      "+Vd Vn Vm",   FMA, SIZED_FLOPS), /* fcmla */
    FORM("0.1 01110 .. 0 ..... 1 11.0 1",      "=Vd Vn Vm",   ADD, SIZED_FLOPS), /* fcadd */
    MANY("0.1 01110 01 0 ..... 1 1111 1",      "+Vd Vn Vm",   FMA, SINGLE_FLOPS, 4), /* bfdot */
    MANY("011 01110 01 0 ..... 1 1101 1",      "+Vd Vn Vm",   FMA, SINGLE_FLOPS, 8), /* bfmmla */
    FORM("0.1 01110 11 0 ..... 1 1111 1",      "+Vd Vn Vm",   FMA, FULL_SINGLE_FLOPS), /* bfmlalb */
    ROW("0.. .1110 .. 0 ..... 1 0... 1",       "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* sdot, smmla */

    /* Moves and shuffles. */
    ROW("0.0 .1110 000 ..... 0 0000 1",        "=Vd Vn",      SHUFFLE),          /* dup */
    ROW("0.0 01110 000 ..... 0 0001 1",        "=Vd Rn",      TRANSFER),
    ROW("010 01110 000 ..... 0 0011 1",        "+Vd Rn",      TRANSFER),         /* ins */
    ROW("0.0 01110 000 ..... 0 01.1 1",        "=Rd Vn",      TRANSFER),         /* smov, umov */
    ROW("011 01110 000 ..... 0 .... 1",        "+Vd Vn",      SHUFFLE),
    ROW("0.0 01110 000 ..... 0 ..0 00",        "=Vd Vt Vm",   SHUFFLE),          /* tbl */
    ROW("0.0 01110 000 ..... 0 ..1 00",        "+Vd Vt Vm",   SHUFFLE),
    ROW("0.0 01110 ..0 ..... 0 ... 10",        "=Vd Vn Vm",   SHUFFLE),          /* zip1, uzp1, trn1 */
    ROW("0.1 01110 000 ..... 0 .... 0",        "=Vd Vn Vm",   SHUFFLE),          /* ext */
    ROW("010 11110 000 ..... 0 ... 00",        "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* sha1c */
    ROW("110 01110 0.. ..... 0",               "=Vd Vn Vm Va", LOGIC),           /* eor3 */
    ROW("110 01110 100",                       "=Vd Vn Vm",   LOGIC),            /* xar */
    ROW("110 01110 01. ..... 1",               "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* sha512h */
    ROW("110 01110 110 00000 1000",            "+Vd Vn",      VECTOR_MULTIPLY),

    /* With a constant. */
    ROW("0.. 01111 00000 ... 0..1 01",         "+Vd",         LOGIC),            /* orr, bic */
    ROW("0.. 01111 00000 ... 10.1 01",         "+Vd",         LOGIC),
    ROW("0.. 01111 00000 ... .... .1",         "=Vd",         LOGIC),            /* movi, fmov */
    ROW("0.. .1111 0....... 00.10 1",          "+Vd Vn",      VECTOR_INTEGER),   /* ssra */
    ROW("0.1 .1111 0....... 010.0 1",          "+Vd Vn",      VECTOR_INTEGER),   /* sri, sli */
    ROW("01. 01111 0....... 100.. 1",          "+Vd Vn",      VECTOR_INTEGER),   /* shrn2 */
    ROW("0.. .1111 0....... 111.. 1",          "=Vd Vn",      CONVERT),
    ROW("0.. .1111 0....... ..... 1",          "=Vd Vn",      VECTOR_INTEGER),

    /* By one element. */
    FORM("0.0 .1111 1. ...... 0.01 . 0",       "+Vd Vn Vm",   FMA, FLOPS),
    FORM("0.0 .1111 00 ...... 0.01 . 0",       "+Vd Vn Vl",   FMA, HALF_FLOPS),
    FORM("0.. .1111 1. ...... 1001 . 0",       "=Vd Vn Vm",   FP_MULTIPLY, FLOPS),
    FORM("0.. .1111 00 ...... 1001 . 0",       "=Vd Vn Vl",   FP_MULTIPLY, HALF_FLOPS),
    FORM("0.0 01111 10 ...... 0.00 . 0",       "+Vd Vn Vl",   FMA, SINGLE_FLOPS), /* fmlal */
    FORM("0.1 01111 10 ...... 1.00 . 0",       "+Vd Vn Vl",   FMA, SINGLE_FLOPS),
    FORM("0.1 01111 .. ...... 0..1 . 0",       "+Vd Vn Vm",   FMA, SIZED_FLOPS), /* fcmla */
    MANY("0.0 01111 01 ...... 1111 . 0",       "+Vd Vn Vm",   FMA, SINGLE_FLOPS, 4), /* bfdot */
    FORM("0.0 01111 11 ...... 1111 . 0",       "+Vd Vn Vl",   FMA, FULL_SINGLE_FLOPS),
    ROW("0.0 01111 .0 ...... 1111 . 0",        "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* usdot */
    UNKNOWN("0.. .1111 00"),
    UNKNOWN("0.. .1111 11"),
    ROW("0.. 01111 10 ...... 1110 . 0",        "+Vd Vn Vm",   VECTOR_MULTIPLY),  /* sdot */
    ROW("0.. .1111 .. ...... 0.1. . 0",        "+Vd Vn Ve",   VECTOR_MULTIPLY),  /* smlal */
    ROW("0.1 01111 .. ...... 0.00 . 0",        "+Vd Vn Ve",   VECTOR_MULTIPLY),  /* mla */
    ROW("0.1 .1111 .. ...... 11.1 . 0",        "+Vd Vn Ve",   VECTOR_MULTIPLY),  /* sqrdmlah */
    ROW("0.0 .1111 .. ...... 1... . 0",        "=Vd Vn Ve",   VECTOR_MULTIPLY),  /* mul, smull */
    ROW("0.1 01111 .. ...... 1010 . 0",        "=Vd Vn Ve",   VECTOR_MULTIPLY),
};
// clang-format on

QPROF_ENCODING_TABLE(qprof_neon_table, rows);
