/* The encodings of SVE and SVE2. As with NEON, only known floating-point instructions match. */
#include "isa/aarch64/short_names.h"

// clang-format off
static const struct qprof_encoding_row computing[] = {
    /* Floating point. */
    FORM("01100101 .. 1",                    "+Zd G Zn Zm", FMA, SIZED_FLOPS),         /* fmla, fmad */
    FORM("01100101 .. 0 ..... 000 00.",      "=Zd Zn Zm",   ADD, SIZED_FLOPS),
    FORM("01100101 .. 0 ..... 000 01.",      "=Zd Zn Zm",   FP_MULTIPLY, SIZED_FLOPS),
    FORM("01100101 .. 0 ..... 000 11.",      "=Zd Zn Zm",   FMA, SIZED_FLOPS),         /* frecps */
    ROW("01100101 .. 0 ..... .1.",           "=Pd G Zn Zm", COMPARE),
    FORM("01100101 .. 00 .010 100",          "+Zd G Zn",    FP_MULTIPLY, SIZED_FLOPS),
    FORM("01100101 .. 00 00.. 100",          "+Zd G Zn",    ADD, SIZED_FLOPS),
    FORM("01100101 .. 00 1000 100",          "+Zd G Zn",    ADD, SIZED_FLOPS),         /* fabd */
    FORM("01100101 .. 00 110. 100",          "+Zd G Zn",    DIVIDE_SP, SIZED_FLOPS),
    ROW("01100101 .. 00 01.. 100",           "+Zd G Zn",    COMPARE),                  /* fmax */
    ROW("01100101 .. 00 1001 100",           "+Zd G Zn",    FP_MULTIPLY),              /* fscale */
    FORM("01100101 .. 010 ... 100000",       "+Zd Zn",      FMA, SIZED_FLOPS),         /* ftmad */
    FORM("01100101 .. 011 010 100 ... 0000", "+Zd G",       FP_MULTIPLY, SIZED_FLOPS), /* by a constant */
    FORM("01100101 .. 011 0.. 100 ... 0000", "+Zd G",       ADD, SIZED_FLOPS),
    ROW("01100101 .. 011 1.. 100 ... 0000",  "+Zd G",       COMPARE),
    FORM("01100101 .. 0011 01 101",          "+Zd G Zn",    SQRT_SP, SIZED_FLOPS),
    ROW("01100101 .. 0 ..... 101",           "+Zd G Zn",    CONVERT),                  /* fcvt, frint */
    FORM("01100101 .. 000 000 001",          "=Vd G Zn",    HORIZONTAL, SIZED_FLOPS),  /* faddv */
    FORM("01100101 .. 011 000 001",          "+Vd G Zn",    HORIZONTAL, SIZED_FLOPS),  /* fadda */
    ROW("01100101 .. 000 1.. 001",           "=Vd G Zn",    HORIZONTAL),               /* fmaxv */
    ROW("01100101 .. 001 11. 001100",        "=Zd Zn",      FP_MULTIPLY),              /* frecpe */
    ROW("01100101 .. 010 0.. 001",           "=Pd G Zn",    COMPARE),                  /* with zero */
    FORM("01100100 .. 0 ..... 0",            "+Zd G Zn Zm", FMA, SIZED_FLOPS),         /* fcmla */
    FORM("01100100 .. 00000 . 100",          "+Zd G Zn",    ADD, SIZED_FLOPS),         /* fcadd */
    ROW("01100100 .. 0010 .. 101",           "+Zd G Zn",    CONVERT),                  /* fcvtnt */
    FORM("01100100 .. 010 000 100",          "+Zd G Zn",    HORIZONTAL, SIZED_FLOPS),  /* faddp */
    ROW("01100100 .. 010 1.. 100",           "+Zd G Zn",    HORIZONTAL),
    FORM("01100100 0. 1 ..... 00000.",       "+Zd Zn Zk",   FMA, HALF_FLOPS),          /* by one element */
    FORM("01100100 1. 1 ..... 00000.",       "+Zd Zn Zi",   FMA, FLOPS),
    FORM("01100100 0. 1 ..... 001000",       "=Zd Zn Zk",   FP_MULTIPLY, HALF_FLOPS),
    FORM("01100100 1. 1 ..... 001000",       "=Zd Zn Zi",   FP_MULTIPLY, FLOPS),
    FORM("01100100 10 1 ..... 0001",         "+Zd Zn Zk",   FMA, HALF_FLOPS),          /* fcmla */
    FORM("01100100 11 1 ..... 0001",         "+Zd Zn Zl",   FMA, SINGLE_FLOPS),
    FORM("01100100 1. 1 ..... 01.0",         "+Zd Zn Zk",   FMA, SINGLE_FLOPS),        /* fmlalb, bfmlalb */
    FORM("01100100 1. 1 ..... 10.00",        "+Zd Zn Zm",   FMA, SINGLE_FLOPS),
    MANY("01100100 01 1 ..... 010000",       "+Zd Zn Zk",   FMA, SINGLE_FLOPS, 4),     /* bfdot */
    MANY("01100100 01 1 ..... 100000",       "+Zd Zn Zm",   FMA, SINGLE_FLOPS, 4),
    MANY("01100100 01 1 ..... 111001",       "+Zd Zn Zm",   FMA, SINGLE_FLOPS, 8),     /* bfmmla */
    MANY("01100100 1. 1 ..... 111001",       "+Zd Zn Zm",   FMA, FLOPS, 4),            /* fmmla */

    /* Integers. */
    ROW("00000100 .. 0 10... 000",           "+Zd G Zn",    VECTOR_MULTIPLY),          /* mul, sdiv */
    ROW("00000100 .. 0 ..... 000",           "+Zd G Zn",    VECTOR_INTEGER),
    ROW("00000100 .. 0 1000. 001",           "+Zd G Zn",    NONE),                     /* movprfx */
    ROW("00000100 .. 0 ..... 001",           "=Vd G Zn",    HORIZONTAL),               /* uaddv */
    ROW("00000100 .. 0 0.... 100",           "+Zd G",       VECTOR_INTEGER),           /* shifts */
    ROW("00000100 .. 0 ..... 10.",           "+Zd G Zn",    VECTOR_INTEGER),           /* and abs, fneg */
    ROW("00000100 .. 0 ..... .1.",           "+Zd G Zn Zm", VECTOR_MULTIPLY),          /* mla, mad */
    ROW("00000100 .. 1 ..... 000",           "=Zd Zn Zm",   VECTOR_INTEGER),
    ROW("00000100 .. 1 ..... 001100",        "=Zd Zn Zm",   LOGIC),
    ROW("00000100 .. 1 ..... 001101",        "+Zd Zn",      LOGIC),                    /* xar */
    ROW("00000100 .. 1 ..... 00111.",        "+Zd Zn Zm",   LOGIC),                    /* eor3, bsl */
    ROW("00000100 .. 1 ..... 010000",        "=Zd",         VECTOR_INTEGER),           /* index */
    ROW("00000100 .. 1 ..... 010001",        "=Zd Rn",      TRANSFER),
    ROW("00000100 .. 1 ..... 010010",        "=Zd Rm",      TRANSFER),
    ROW("00000100 .. 1 ..... 010011",        "=Zd Rn Rm",   TRANSFER),
    FORM("00000100 0. 1 ..... 01010",        "=Sd Sm",      INTEGER, ADD_VECTOR_LENGTHS), /* addvl, addpl */
    FORM("00000100 10 1 11111 01010",        "=Rd",         INTEGER, READ_VECTOR_LENGTH),
    ROW("00000100 0. 1 ..... 01011",         "=Sd Sm",      INTEGER),                  /* addsvl */
    ROW("00000100 10 1 11111 01011",         "=Rd",         INTEGER),
    ROW("00000100 .. 1 ..... 011",           "=Zd Zn Zm",   VECTOR_MULTIPLY),
    ROW("00000100 .. 1 ..... 1001",          "=Zd Zn",      VECTOR_INTEGER),           /* shifts */
    ROW("00000100 00 1 00000 101111",        "=Zd Zn",      NONE),                     /* movprfx */
    ROW("00000100 .. 1 00000 101110",        "=Zd Zn",      VECTOR_INTEGER),           /* fexpa */
    ROW("00000100 .. 1 ..... 10",            "=Zd Zn Zm",   VECTOR_INTEGER),           /* adr, ftssel */
    ROW("00000100 .. 1 ..... 1100",          "+Zd",         VECTOR_INTEGER),           /* incd */
    FORM("00000100 .. 1 0.... 111000",       "=Rd",         INTEGER, COUNT_LANES),     /* cntd */
    FORM("00000100 .. 1 1.... 11100.",       "+Rd",         INTEGER, COUNT_LANES),     /* incd, decd */
    ROW("00000100 .. 1 ..... 1111",          "+Rd",         INTEGER),                  /* sqincd */

    /* Constants and shuffles. */
    ROW("00000101 11 0000",                  "=Zd",         LOGIC),                    /* dupm */
    ROW("00000101 .. 0000",                  "+Zd",         LOGIC),
    ROW("00000101 .. 01 .... 00",            "=Zd Pm",      LOGIC),                    /* cpy */
    ROW("00000101 .. 01",                    "+Zd Pm",      LOGIC),
    ROW("00000101 00 1 ..... 000",           "+Zd Zn",      PERMUTE),                  /* ext */
    ROW("00000101 01 1 ..... 000",           "=Zd Zn Zo",   PERMUTE),
    ROW("00000101 10 1 ..... 000",           "=Zd Zn Zm",   PERMUTE),
    ROW("00000101 .. 1 ..... 001000",        "=Zd Zn",      PERMUTE),                  /* dup */
    ROW("00000101 .. 1 ..... 001010",        "=Zd Zn Zo Zm", PERMUTE),                 /* tbl */
    ROW("00000101 .. 1 ..... 001011",        "+Zd Zn Zm",   PERMUTE),
    ROW("00000101 .. 1 ..... 001100",        "=Zd Zn Zm",   PERMUTE),
    ROW("00000101 .. 1 00000 001110",        "=Zd Sn",      TRANSFER),                 /* dup */
    ROW("00000101 .. 1 00100 001110",        "+Zd Rn",      TRANSFER),                 /* insr */
    ROW("00000101 .. 1 10100 001110",        "+Zd Vn",      PERMUTE),
    ROW("00000101 .. 1 1.0.. 001110",        "=Zd Zn",      PERMUTE),                  /* sunpklo, rev */
    ROW("00000101 .. 1 0.... 010",           "=Pd Pn Pm",   LOGIC),                    /* zip1 */
    ROW("00000101 .. 1 1.... 010",           "=Pd Pn",      LOGIC),
    ROW("00000101 .. 1 ..... 011",           "=Zd Zn Zm",   PERMUTE),
    ROW("00000101 .. 1 0000. 101",           "=Rd G Zn",    TRANSFER),                 /* lasta */
    ROW("00000101 .. 1 1000. 101",           "+Rd G Zn",    TRANSFER),                 /* clasta */
    ROW("00000101 .. 1 01000 101",           "+Zd G Sn",    TRANSFER),                 /* cpy */
    ROW("00000101 .. 1 00001 100",           "=Zd G Zn",    PERMUTE),                  /* compact */
    ROW("00000101 .. 1 0001. 100",           "=Vd G Zn",    PERMUTE),
    ROW("00000101 .. 1 01101 100",           "=Zd G Zn Zo", PERMUTE),                  /* splice */
    ROW("00000101 .. 1 0.... 100",           "+Zd G Zn",    PERMUTE),
    ROW("00000101 .. 1 ..... 11",            "=Zd Pa Zn Zm", LOGIC),                   /* sel */

    /* Predicates. */
    ROW("00100100 .. 0",                     "=Pd G Zn Zm =F", COMPARE),
    ROW("00100100 .. 1",                     "=Pd G Zn =F", COMPARE),
    ROW("00100101 .. 0 ..... .0",            "=Pd G Zn =F", COMPARE),
    ROW("00100101 .0 00",                    "=Pd Pa Pn Pm", LOGIC),                   /* and, brkpa */
    ROW("00100101 .1 00",                    "=Pd Pa Pn Pm =F", LOGIC),
    ROW("00100101 .0 01.000 01",             "+Pd Pa Pn",   LOGIC),                    /* brka, brkn */
    ROW("00100101 .1 01.000 01",             "+Pd Pa Pn =F", LOGIC),
    ROW("00100101 01 010000 11",             "Pa Pn =F",    LOGIC),                    /* ptest */
    ROW("00100101 .. 01100. 11000",          "+Pd Pn =F",   LOGIC),                    /* pfirst, pnext */
    ROW("00100101 .. 011000 11100",          "=Pd",         LOGIC),                    /* ptrue, pfalse */
    ROW("00100101 .. 011001 111000",         "=Pd =F",      LOGIC),
    ROW("00100101 00 011000 1111000",        "=Pd Pn",      LOGIC),                    /* rdffr */
    ROW("00100101 01 011000 1111000",        "=Pd Pn =F",   LOGIC),
    ROW("00100101 00 011001 1111000",        "=Pd",         LOGIC),
    ROW("00100101 .. 1 ..... 000",           "=Pd Rn Rm =F", MULTIPLY),                /* whilelo */
    ROW("00100101 .. 1 ..... 001100",        "=Pd Rn Rm =F", MULTIPLY),                /* whilerw */
    ROW("00100101 1. 1 ..... 001000",        "Rn Rm +F",    INTEGER),                  /* ctermeq */
    ROW("00100101 .. 100 000 10 .... 0",     "=Rd Pa Pn",   MULTIPLY),                 /* cntp */
    ROW("00100101 .. 101 ... 10000",         "+Zd Pn",      VECTOR_INTEGER),           /* incp */
    ROW("00100101 .. 101 ... 10001",         "+Rd Pn",      MULTIPLY),
    ROW("00100101 00 101 000 1001000",       "Pn",          SERIAL),                   /* wrffr */
    ROW("00100101 00 101 100 1001000",       "",            SERIAL),                   /* setffr */
    ROW("00100101 .. 111 00. 11",            "=Zd",         LOGIC),                    /* dup, fdup */
    ROW("00100101 .. 1 ..... 11",            "+Zd",         VECTOR_INTEGER),           /* add of a constant */

    /* SVE2's integers. */
    ROW("01000100 .. 0 ..... 0",             "+Zd Zn Zm",   VECTOR_MULTIPLY),          /* sdot, smlalb */
    ROW("01000100 .. 0 ..... 10",            "+Zd G Zn",    VECTOR_INTEGER),
    ROW("01000100 .. 0 ..... 11000",         "+Zd Zn Zm",   VECTOR_INTEGER),           /* sclamp */
    ROW("01000100 .. 1 ..... 11",            "=Zd Zn Zi",   VECTOR_MULTIPLY),          /* by one element */
    ROW("01000100 .. 1",                     "+Zd Zn Zi",   VECTOR_MULTIPLY),
    ROW("01000101 .. 0 ..... 011",           "=Zd Zn Zm",   VECTOR_MULTIPLY),          /* smullb */
    ROW("01000101 .. 0 ..... 1001",          "+Zd Zn Zm",   VECTOR_MULTIPLY),          /* smmla, eorbt */
    ROW("01000101 .. 0 ..... 1010",          "=Zd Zn",      VECTOR_INTEGER),           /* sshllb */
    ROW("01000101 .. 0 ..... 11011",         "+Zd Zn",      VECTOR_INTEGER),           /* cadd */
    ROW("01000101 .. 0 ..... 110",           "+Zd Zn Zm",   VECTOR_INTEGER),           /* sabalb */
    ROW("01000101 .. 0 ..... 11111",         "+Zd Zn Zm",   VECTOR_INTEGER),           /* saba */
    ROW("01000101 .. 0 ..... 111",           "+Zd Zn",      VECTOR_INTEGER),           /* ssra, sri */
    ROW("01000101 .. 0",                     "=Zd Zn Zm",   VECTOR_INTEGER),           /* saddlb, bext */
    ROW("01000101 .. 1 ..... 011..0",        "=Zd Zn Zm",   VECTOR_INTEGER),           /* addhnb */
    ROW("01000101 .. 1 ..... 011..1",        "+Zd Zn Zm",   VECTOR_INTEGER),
    ROW("01000101 .. 1 ..... 0....0",        "=Zd Zn",      VECTOR_INTEGER),           /* shrnb, sqxtnb */
    ROW("01000101 .. 1 ..... 0....1",        "+Zd Zn",      VECTOR_INTEGER),
    ROW("01000101 .. 1 ..... 100",           "=Pd G Zn Zm =F", COMPARE),               /* match */
    ROW("01000101 .. 1 ..... 110",           "=Zd G Zn Zm", VECTOR_INTEGER),           /* histcnt */
    ROW("01000101 00 1 00000 11100",         "+Zd",         VECTOR_MULTIPLY),          /* aesmc */
    ROW("01000101 00 1 0001. 11100",         "+Zd Zn",      VECTOR_MULTIPLY),
    ROW("01000101 00 1 ..... 1.1.0",         "=Zd Zn Zm",   VECTOR_MULTIPLY),          /* rax1, histseg */
};

static const struct qprof_encoding_row memory[] = {
    FORM("1010010 .... ..... 01.",      "=Zd G", LOAD, CONTIGUOUS),               /* ld1d, ldff1d */
    FORM("1010010 .... ..... 101",      "=Zd G", LOAD, CONTIGUOUS),               /* ld1d, ldnf1d */
    FORM("1010010 .... ..... 110",      "=Zd G", LOAD, INTERLEAVED),              /* ldnt1d, ld2d */
    FORM("1010010 .... 0.... 111",      "=Zd G", LOAD, INTERLEAVED),
    FORM("1010010 ..0. ..... 000",      "=Zd G", LOAD, REPLICATED_BLOCK),         /* ld1rqd, ld1rod */
    FORM("1010010 ..0. 0.... 001",      "=Zd G", LOAD, REPLICATED_BLOCK),

    FORM("1110010 110. ..... 000",      "Pd",    STORE, WHOLE_REGISTER),          /* str */
    FORM("1110010 110. ..... 010",      "Zd",    STORE, WHOLE_REGISTER),
    FORM("1110010 .... ..... 010",      "Zd G",  STORE, CONTIGUOUS),
    FORM("1110010 .... 0.... 111",      "Zd G",  STORE, CONTIGUOUS),
    FORM("1110010 .... ..... .11",      "Zd G",  STORE, INTERLEAVED),
    FORM("1110010 ...0 ..... 001",      "Zd G",  STORE, VECTOR_PLUS_REGISTER),    /* stnt1d */
    FORM("1110010 ..1. ..... 101",      "Zd G",  STORE, VECTOR_PLUS_CONSTANT),
    FORM("1110010 .... ..... 1",        "Zd G",  STORE, BASE_PLUS_VECTOR),

    FORM("1000010 110. ..... 000",      "=Pd",   LOAD, WHOLE_REGISTER),           /* ldr */
    FORM("1000010 110. ..... 010",      "=Zd",   LOAD, WHOLE_REGISTER),
    FORM("1000010 ..1. ..... 1",        "=Zd G", LOAD, REPLICATED),               /* ld1rd */
    FORM("1000010 111. ..... 0",        "G Sn",  NONE, CONTIGUOUS),               /* prfd */
    FORM("1000010 ..00 ..... 110",      "G Sn Rm", NONE, CONTIGUOUS),
    FORM("1.00010 ..00 ..... 111",      "G Zn",  NONE, CONTIGUOUS),
    FORM("1.00010 00.1 ..... 0",        "G Sn Zm", NONE, CONTIGUOUS),
    FORM("1100010 0011 ..... 1",        "G Sn Zm", NONE, CONTIGUOUS),
    FORM("1000010 ..00 ..... 10.",      "=Zd G", LOAD, VECTOR_PLUS_REGISTER),     /* ldnt1w */
    FORM("1100010 ..00 ..... 1.0",      "=Zd G", LOAD, VECTOR_PLUS_REGISTER),
    FORM("1.00010 ..01 ..... 1",        "=Zd G", LOAD, VECTOR_PLUS_CONSTANT),
    FORM("1.00010 .... ..... 0",        "=Zd G", LOAD, BASE_PLUS_VECTOR),
    FORM("1100010 ..1. ..... 1",        "=Zd G", LOAD, BASE_PLUS_VECTOR),
};
// clang-format on

QPROF_ENCODING_TABLE(qprof_sve_table, computing);
QPROF_ENCODING_TABLE(qprof_sve_memory_table, memory);
