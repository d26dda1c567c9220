/* The encodings of integer arithmetic, branches, system instructions, loads and stores. */
#include "isa/aarch64/short_names.h"

// clang-format off
static const struct qprof_encoding_row with_constants[] = {
    FORM(". .. 10000",     "=Rd",       INTEGER, PC_ADDRESS),    /* adr, adrp */
    FORM(". . 0 100010",   "=Sd Sn",    INTEGER, ADD_CONSTANT),  /* add, sub */
    FORM(". . 1 100010",   "=Rd Sn =F", INTEGER, ADD_CONSTANT),
    ROW("1 . 0 100011 0",  "=Sd Sn",    INTEGER),                /* addg */
    ROW(". 0 0 100011 100", "=Rd Rn",   INTEGER),                /* smax */
    ROW(". 11 100100",     "=Rd Rn =F", INTEGER),                /* ands */
    ROW(". .. 100100",     "=Sd Rn",    INTEGER),                /* and, orr, eor */
    ROW(". 11 100101",     "+Rd",       INTEGER),                /* movk */
    FORM(". .0 100101",    "=Rd",       INTEGER, MOVE_CONSTANT), /* movn, movz */
    ROW(". 01 100110",     "+Rd Rn",    SHIFT),                  /* bfm */
    FORM(". .0 100110",    "=Rd Rn",    SHIFT, BIT_FIELD),       /* sbfm, ubfm */
    ROW(". 00 100111",     "=Rd Rn Rm", SHIFT),                  /* extr */
};

static const struct qprof_encoding_row with_registers[] = {
    FORM(". 01 01010 00 0 ..... 000000 11111", "=Rd Rm", NONE, MOVE),
    ROW(". 11 01010",                   "=Rd Rn Rm =F", INTEGER),               /* ands, bics */
    ROW(". .. 01010",                   "=Rd Rn Rm",    INTEGER),               /* and, orr, eor */
    FORM(". . 0 01011 .. 0",            "=Rd Rn Rm",    INTEGER, ADD_SHIFTED),
    FORM(". . 1 01011 .. 0",            "=Rd Rn Rm =F", INTEGER, ADD_SHIFTED),
    FORM(". . 0 01011 00 1",            "=Sd Sn Rm",    INTEGER, ADD_EXTENDED),
    FORM(". . 1 01011 00 1",            "=Rd Sn Rm =F", INTEGER, ADD_EXTENDED),
    ROW(". . 0 11010100 ..... .... 0",  "=Rd Rn Rm F",  INTEGER),               /* csel */
    ROW(". . 1 11010010 ..... .... 00", "Rn Rm +F",     INTEGER),               /* ccmp */
    ROW(". . 1 11010010 ..... .... 10", "Rn +F",        INTEGER),
    FORM(". 00 11011 000 ..... 0 11111", "=Rd Rn Rm",   MULTIPLY, MULTIPLY),    /* mul */
    ROW(". 00 11011 000",               "=Rd Rn Rm Ra", MULTIPLY),              /* madd */
    ROW("1 00 11011 .01",               "=Rd Rn Rm Ra", MULTIPLY),              /* smaddl */
    ROW("1 00 11011 .10 ..... 0",       "=Rd Rn Rm",    MULTIPLY),              /* smulh */
    ROW(". . 0 11010000 ..... 000000",  "=Rd Rn Rm F",  INTEGER),               /* adc */
    ROW(". . 1 11010000 ..... 000000",  "=Rd Rn Rm +F", INTEGER),
    ROW("1 0 1 11010000 ..... .00001",  "Rn +F",        INTEGER),               /* rmif */
    ROW("0 0 1 11010000 00000 0.0010",  "Rn +F",        INTEGER),               /* setf8 */
    ROW(". 0 0 11010110 ..... 00001.",  "=Rd Rn Rm",    INTEGER_DIVIDE),
    ROW(". 0 0 11010110 ..... 0010..",  "=Rd Rn Rm",    SHIFT),                 /* lslv */
    ROW(". 0 0 11010110 ..... 010...",  "=Rd Rn Rm",    MULTIPLY),              /* crc32 */
    ROW(". 0 0 11010110 ..... 0110..",  "=Rd Rn Rm",    INTEGER),               /* smax */
    ROW("1 0 0 11010110 ..... 001100",  "=Rd Rn Sm",    MULTIPLY),              /* pacga */
    ROW("1 0 0 11010110 ..... 000000",  "=Rd Sn Sm",    INTEGER),               /* subp */
    ROW("1 0 1 11010110 ..... 000000",  "=Rd Sn Sm =F", INTEGER),
    ROW("1 0 0 11010110 ..... 000100",  "=Sd Sn Rm",    INTEGER),               /* irg */
    ROW("1 0 0 11010110 ..... 000101",  "=Rd Sn Rm",    INTEGER),               /* gmi */
    ROW(". 1 0 11010110 00000 00....",  "=Rd Rn",       INTEGER),               /* rbit, rev, clz */
    ROW("1 1 0 11010110 00001 000...",  "+Rd Sn",       MULTIPLY),              /* pacia, autia */
    ROW("1 1 0 11010110 00001 0..... 11111", "+Rd",     MULTIPLY),              /* paciza, xpaci */
};

static const struct qprof_encoding_row control[] = {
    FORM("0101010 0",                            "F",         BRANCH, BRANCH),
    FORM("0 00101",                              "",          BRANCH, JUMP),
    FORM("1 00101",                              "=30",       BRANCH, JUMP),
    FORM(". 011010",                             "Rd",        BRANCH, BRANCH),        /* cbz */
    FORM(". 011011",                             "Rd",        BRANCH, BRANCH_ON_BIT),
    FORM("1101011 00.0 11111 000000 ..... 00000", "Rn",       BRANCH, INDIRECT),      /* br, ret */
    FORM("1101011 0001 11111 000000 ..... 00000", "Rn =30",   BRANCH, INDIRECT),
    FORM("1101011 0000 11111 00001. ..... 11111", "Rn",       BRANCH, INDIRECT),      /* braaz */
    FORM("1101011 0001 11111 00001. ..... 11111", "Rn =30",   BRANCH, INDIRECT),
    FORM("1101011 0010 11111 00001. 11111 11111", "30 31",    BRANCH, INDIRECT),      /* retaa */
    FORM("1101011 1000 11111 00001.",            "Rn Sd",     BRANCH, INDIRECT),      /* braa */
    FORM("1101011 1001 11111 00001.",            "Rn Sd =30", BRANCH, INDIRECT),
    FORM("11010100 000 ................ 000 01", "+0 8",      SERIAL, SYSTEM_CALL),
    FORM("11010100",                             "",          SERIAL, TRAP),          /* brk, hlt */
    FORM("0000000000000000",                     "",          SERIAL, TRAP),          /* udf */

    FORM("1101010100 0 00 011 0010 0000 000 11111", "",       NONE, NOP),
    FORM("1101010100 0 00 011 0010 0100 ... 11111", "",       NONE, NOP),             /* bti */
    ROW("1101010100 0 00 011 0010 0000 111 11111",  "+30",    INTEGER),               /* xpaclri */
    FORM("1101010100 0 00 011 0010 0000 0.. 11111", "",       SERIAL, PAUSE),         /* yield, wfe, wfi */
    ROW("1101010100 0 00 011 0010 0001 ..0 11111",  "+17 16", MULTIPLY),              /* pacia1716 */
    ROW("1101010100 0 00 011 0010 0011 ..0 11111",  "+30",    MULTIPLY),              /* paciaz */
    ROW("1101010100 0 00 011 0010 0011 ..1 11111",  "+30 31", MULTIPLY),              /* paciasp */
    ROW("1101010100 0 00 011 0010 0101 000 11111",  "+16",    INTEGER),               /* chkfeat */
    ROW("1101010100 0 00 011 0010 .... ... 11111",  "",       NONE),                  /* other hints */
    FORM("1101010100 0 00 011 0001 0000 00.",       "Rd",     SERIAL, PAUSE),         /* wfet */
    FORM("1101010100 0 00 011 0011 .... 010 11111", "",       SERIAL, CLEAR_EXCLUSIVE),
    FORM("1101010100 0 00 011 0011 .... 110 11111", "",       SERIAL, REFETCH),       /* isb */
    ROW("1101010100 0 00 011 0011 .... ... 11111",  "",       SERIAL),                /* dmb, dsb */
    ROW("1101010100 0 00 000 0100 0000 00. 11111",  "+F",     INTEGER),               /* cfinv */
    ROW("1101010100 0 00 000 0100 0000 010 11111",  "+F",     INTEGER),
    UNKNOWN("1101010100 0 00 011 0100 0..1 011"),                                     /* smstart */
    ROW("1101010100 0 00 ... 0100 .... ... 11111",  "",       SERIAL),                /* msr, smstop */
    FORM("1101010100 0 01 011 0111 0100 001",       "",       STORE, ZERO_BLOCK),     /* dc zva */
    UNKNOWN("1101010100 0 01 011 0111 0100 100"),                                     /* dc gzva */
    ROW("1101010100 0 11 011 0100 0010 000",        "Rd =F",  INTEGER),               /* msr nzcv */
    ROW("1101010100 1 11 011 0100 0010 000",        "=Rd F",  INTEGER),
    ROW("1101010100 1 11 011 1101 0000 010",        "=Rd",    INTEGER),               /* mrs tpidr_el0 */
    FORM("1101010100 1 11 011 1110 0000 .01",       "=Rd",    SERIAL, TIMESTAMP),     /* mrs cntpct_el0 */
    FORM("1101010100 1 11 011 1110 0000 .10",       "=Rd",    SERIAL, TIMESTAMP),     /* mrs cntvct_el0 */
    FORM("1101010100 1 11 011 0010 0100 00.",       "=Rd =F", SERIAL, RANDOM_NUMBER),
    UNKNOWN("1101010100 . 00"),
    ROW("1101010100 0",                             "Rd",     SERIAL),                /* msr, dc, ic */
    ROW("1101010100 1",                             "=Rd",    SERIAL),                /* mrs */
};

static const struct qprof_encoding_row memory[] = {
    FORM(".. 111 0 00 10 1 11111 1 100 00", "=Rd",    LOAD, ORDERED),           /* ldapr */
    FORM(".. 111 0 00 .. 1 ..... 0 ... 00", "=Rd Rm", SERIAL, ATOMIC),          /* ldadd */
    FORM(".. 111 0 00 .. 1 ..... 1 000 00", "=Rd Rm", SERIAL, ATOMIC),          /* swp */
    FORM("11 111 0 00 .. 1 ......... . 1",  "=Rd",    LOAD, AUTHENTICATED),     /* ldraa */
    FORM("11 111 0 0. 10",                  "",       NONE, ONE_REGISTER),      /* prfm */
    FORM(".. 111 . 0. 00",                  "Td",     STORE, ONE_REGISTER),
    FORM("00 111 1 0. 10",                  "Td",     STORE, ONE_REGISTER),
    FORM(".. 111 . 0.",                     "=Td",    LOAD, ONE_REGISTER),
    UNKNOWN("11 101"),
    UNKNOWN("01 101 0 0.. 0"),                                                  /* stgp */
    FORM(".. 101 . 0.. 0",                  "Td Ta",  STORE, PAIR),
    FORM(".. 101 . 0.. 1",                  "=Td =Ta", LOAD, PAIR),
    FORM("11 011 0 00",                     "",       NONE, LITERAL),           /* prfm */
    UNKNOWN("11 011 1 00"),
    FORM(".. 011 . 00",                     "=Td",    LOAD, LITERAL),
    FORM(".. 001000 0 0 0",                 "=Rm Rd", STORE, EXCLUSIVE),
    FORM(".. 001000 0 1 0",                 "=Rd",    LOAD, EXCLUSIVE),
    FORM("1. 001000 0 0 1",                 "=Rm Rd Ra", STORE, EXCLUSIVE),
    FORM("1. 001000 0 1 1",                 "=Rd =Ra", LOAD, EXCLUSIVE),
    FORM("0. 001000 0 . 1 ....0 . 11111 ..... ....0", "+Rm +Rq Rd Rp", SERIAL, ATOMIC_PAIR), /* casp */
    FORM(".. 001000 1 0 0",                 "Rd",     STORE, ORDERED),          /* stlr */
    FORM(".. 001000 1 1 0",                 "=Rd",    LOAD, ORDERED),           /* ldar */
    FORM(".. 001000 1 . 1 ..... . 11111",   "+Rm Rd", SERIAL, ATOMIC),          /* cas */
    FORM(".. 011001 00 0 ......... 00",     "Rd",     STORE, ORDERED_OFFSET),   /* stlur */
    FORM(".. 011001 .. 0 ......... 00",     "=Rd",    LOAD, ORDERED_OFFSET),
    FORM("00 011 . 01 11 0 ..... 00.. 01",  "+Rd +Rn Rm =F", SERIAL, SET_BYTES), /* setp */
    ROW("00 011 . 01 11 0 ..... .... 01",   "+Rd +Rn Rm F", SERIAL),
    FORM("00 011 . 01 00 0 ..... .... 01",  "+Rd +Rn +Rm =F", SERIAL, COPY_BYTES), /* cpyp */
    ROW("00 011 . 01 .. 0 ..... .... 01",   "+Rd +Rn +Rm F", SERIAL),
    FORM("0. 001100 . 0 0",                 "Vd",     STORE, STRUCTURES),       /* st1 to st4 */
    FORM("0. 001100 . 1 0",                 "=Vd",    LOAD, STRUCTURES),
    FORM("0. 001101 . 0",                   "Vd",     STORE, ONE_STRUCTURE),
    FORM("0. 001101 . 1 . ..... 11.",       "=Vd",    LOAD, ONE_STRUCTURE),     /* ld1r */
    FORM("0. 001101 . 1",                   "+Vd",    LOAD, ONE_STRUCTURE),
};
// clang-format on

QPROF_ENCODING_TABLE(qprof_constant_table, with_constants);
QPROF_ENCODING_TABLE(qprof_register_table, with_registers);
QPROF_ENCODING_TABLE(qprof_control_table, control);
QPROF_ENCODING_TABLE(qprof_memory_table, memory);
