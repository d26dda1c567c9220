/* This machine's CPU by the numbers in its CPUID or MIDR. */
#pragma once

struct qprof_cpu_id {
    char vendor[16];        /* "GenuineIntel", "AuthenticAMD"; "Arm" for any Arm; or "" if unknown */
    unsigned family, model; /* on Arm, the implementer and the part number */
};

struct qprof_cpu_id qprof_cpu_id(void);
