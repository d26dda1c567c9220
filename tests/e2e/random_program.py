"""Seeded random x86-64 programs that strain a translator: every register in use, flags live across
branches, the red zone, operands relative to rip, affine and other loops, masks, gathers and strings."""

import random

from support import cpu_has

REGISTERS = ["rax", "rcx", "rdx", "rbx", "rbp", "rsi", "rdi"] + [f"r{n}" for n in range(8, 16)]
SAVED = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
CONDITIONS = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]

# {a} and {b} are registers, {e} is the low half of {a}, {m} is memory, and {x} to {z} number vectors.
INTEGER = [
    "add {b}, {a}", "adc {b}, {a}", "sbb {m}, {a}", "cmp {m}, {a}", "mov {m}, {a}", "mov {a}, {m}", "add {a}, {m}",
    "movzbl {m}, {e}", "incl {m}", "decq {a}", "neg {a}", "bswap {a}", "lea {m}, {a}", "xchg {b}, {a}",
    "cmovc {m}, {a}", "seto {m}", "movw $7, {m}", "lock xadd {a}, {m}", "add $5, {e}", "push {m}; pop {a}",
    "push {a}; push {b}; pop {a}; pop {b}", "mov {a}, -120(%rsp)", "add -120(%rsp), {a}", "mov {a}, %fs:local@tpoff",
    "add %fs:local@tpoff, {a}", "prefetcht0 {m}", "nopl {m}", "cqo", "mov data+9(%rip), %bh", "add %ch, data(%rip)",
    "imul $3, {b}, {a}; cmp {a}, {b}", "shl $3, {a}; add {b}, {a}",
]
SSE = [
    "addsd {m}, %xmm{x}", "mulps %xmm{y}, %xmm{x}", "movups {m}, %xmm{x}", "movups %xmm{x}, {m}", "movq {a}, %xmm{x}",
    "cvtsi2sd {a}, %xmm{x}", "maxpd %xmm{y}, %xmm{x}", "pinsrw $2, {m}, %xmm{x}", "fildl {m}; fmul %st; fistpl {m}",
]
AVX2 = [
    "vfmadd231pd {m}, %ymm{y}, %ymm{x}", "vsubps {m}, %ymm{y}, %ymm{x}", "vmovdqu %ymm{x}, {m}",
    "vbroadcastss {m}, %ymm{x}", "vsqrtss {m}, %xmm{y}, %xmm{x}", "vpshufd $27, {m}, %ymm{x}", "rorx $7, {m}, {a}",
]
AVX2_LANES = ["vmaskmovpd {m}, %ymm{y}, %ymm{x}", "vpmaskmovd %ymm{x}, %ymm{y}, {m}"]
AVX512 = [
    "vfmadd213ps {m}, %zmm{y}, %zmm2{d}", "vaddpd {m}{{1to8}}, %zmm2{d}, %zmm{x}", "vmovupd %zmm{x}, {m}",
    "vdivpd {{rz-sae}}, %zmm{y}, %zmm2{d}, %zmm{x}", "vpternlogd $0x96, {m}, %zmm2{d}, %zmm{x}", "vpmovqd %zmm{x}, {m}",
    "kmovw %k{k}, {m}", "kmovq {m}, %k{k}", "vpcmpub $1, {m}, %zmm{x}, %k{k}", "kortestw %k{k}, %k1",
]
# Each runs under a mask that is set just before it, and under one left by earlier code.
AVX512_MASKED = [
    "vmulpd {m}, %zmm{y}, %zmm{x}", "vmovups %zmm{x}, {m}", "vfmadd231ps %zmm{z}, %zmm{y}, %zmm{x}",
    "vsubps {m}, %ymm2{d}, %ymm{x}", "vsqrtpd {m}, %xmm{x}", "vaddsd {m}, %xmm{y}, %xmm{x}", "vmovss %xmm{x}, {m}",
    "vmovdqu8 {m}, %zmm2{d}", "vmovdqu8 %zmm{x}, {m}", "vmovdqu16 %ymm{x}, {m}", "vcvtps2pd {m}, %zmm{x}",
    "vpmovzxbd {m}, %zmm{x}", "vpmovqw %zmm{x}, {m}", "vcompresspd %zmm{x}, {m}", "vpexpandd {m}, %zmm{x}",
    "vfmadd132pd {m}{{1to8}}, %zmm{y}, %zmm{x}", "vpermps {m}, %zmm{y}, %zmm{x}", "vcmpltpd {m}, %zmm{x}, %k7",
]
AVX512_LANES = [before + form + "{{%k{k}}}" for form in AVX512_MASKED for before in ("", "kmovq {a}, %k{k}; ")] + [
    "vfnmadd231ps {m}, %zmm{y}, %zmm{x}{{%k{k}}}{{z}}", "vmovupd {m}, %zmm{x}{{%k{k}}}{{z}}",
]
# The mnemonic's ending, and the registers of the indices and the data.
AVX512_GATHERS = [("dps", "z", "z"), ("dpd", "y", "z"), ("qps", "z", "y"), ("qpd", "z", "z"), ("dps", "x", "x"),
                  ("dpd", "x", "x"), ("qps", "y", "x"), ("qpd", "y", "y")]
AVX512_FLAGS = ["avx512f", "avx512bw", "avx512vl"]


def low_half(register):
    return f"%{register}d" if register[1].isdigit() else f"%e{register[1:]}"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.labels = 0
        self.avx2, self.avx512 = cpu_has("avx2") and cpu_has("bmi2"), all(map(cpu_has, AVX512_FLAGS))
        self.plain = INTEGER + SSE + AVX2 * self.avx2 + AVX512 * self.avx512
        self.all = self.plain + AVX2_LANES * self.avx2 + AVX512_LANES * self.avx512

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def registers(self, count, busy=()):
        """Distinct registers, often the two that the tracer likes to borrow."""
        free = [name for name in REGISTERS if name not in busy]
        return sorted(free, key=lambda name: self.random.random() * (0.3 if name in ("r10", "r11") else 1))[:count]

    def instruction(self, memory, busy=(), forms=None):
        implied = {"cqo": "rdx", "mov data+9(%rip), %bh": "rbx"}
        form = self.random.choice([form for form in forms or self.all if implied.get(form) not in busy])
        a, b = self.registers(2, busy)
        x, y, z = self.random.sample(range(16), 3)
        self.lines.append(form.format(a=f"%{a}", b=f"%{b}", e=low_half(a), m=memory, x=x, y=y, z=z, d=x % 10,
                                      k=self.random.randint(1, 7)))

    def straight(self, busy=()):
        base, index = self.registers(2, busy)
        word = f"%{index}w" if index[1].isdigit() else f"%{index[1:]}"
        self.lines += [f"lea data(%rip), %{base}", f"movzwl {word}, {low_half(index)}"]
        for _ in range(self.random.randint(1, 8)):
            offset = self.random.choice([0, 8, 16, 61, self.random.randrange(5000)])
            memory = self.random.choice([f"{offset}(%{base},%{index},{self.random.choice([1, 2, 8])})",
                                         f"{offset}(%{base})", f"data+{offset * 64}(%rip)"])
            self.instruction(memory, (*busy, base, index))

    def branch(self):
        skip = self.label()
        self.lines.append(f"j{self.random.choice(CONDITIONS)} {skip}")
        self.straight()
        self.lines.append(f"{skip}:")

    def transfer(self):
        """Every kind of call and jump, with the flags live across it."""
        target, after = self.label(), self.label()
        (holder,) = self.registers(1)
        self.lines += [f"lea {target}(%rip), %{holder}", f"mov %{holder}, pointer(%rip)", "lea -128(%rsp), %rsp"]
        way = self.random.choice([target, f"*%{holder}", "*pointer(%rip)", f"*(%{holder})"])
        if way == f"*(%{holder})":
            self.lines.append(f"lea pointer(%rip), %{holder}")
        calls = self.random.random() < 0.6
        self.lines += [f"call {way}" if calls else f"jmp {way}", f"jmp {after}", f"{target}:", f"adc $1, %{holder}"]
        self.lines += ["ret" if calls else "nop", f"{after}:", "lea 128(%rsp), %rsp", f"sbb $1, %{holder}"]

    def affine_loop(self):
        busy = counter, pointer, index, stride, reloaded = self.registers(5)
        head, step = self.label(), self.random.choice([-72, -8, 4, 32, 64, 520, 4096])
        self.lines += [f"mov ${self.random.randint(1, 30)}, %{counter}", f"lea data+262144(%rip), %{pointer}",
                       f"mov %{pointer}, -64(%rsp)", f"mov $0, %{index}", f"mov ${step}, %{stride}", f"{head}:",
                       f"mov -64(%rsp), %{reloaded}"]
        steps = [self.random.choice([f"add ${step}, %{pointer}", f"lea (%{pointer},%{stride},2), %{pointer}"]),
                 self.random.choice([f"inc %{index}", f"sub $-9, %{index}", f"add %{stride}, %{index}"])]
        for _ in range(self.random.randint(1, 10)):
            offset = self.random.choice([0, 8, 32, 4096, -self.random.randrange(9000)])
            memory = self.random.choice([f"{offset}(%{pointer})", f"{offset}(%{reloaded},%{index},2)", "data+64(%rip)"])
            self.instruction(memory, busy, self.plain)
            if steps and self.random.random() < 0.3:
                self.lines.append(steps.pop())
        self.lines += [*steps, self.random.choice([f"dec %{counter}", f"sub $1, {low_half(counter)}"]), f"jnz {head}"]

    def other_loop(self):
        counts_in_rcx = self.random.random() < 0.3
        (counter,) = ["rcx"] if counts_in_rcx else self.registers(1)
        head = self.label()
        self.lines += [f"mov ${self.random.randint(1, 8)}, %{counter}", f"{head}:"]
        if counts_in_rcx:
            self.instruction("data(%rip)", [counter])
        for _ in range(0 if counts_in_rcx else self.random.randint(1, 4)):
            self.straight([counter])
        self.lines += [f"loop {head}"] if counts_in_rcx else [f"dec %{counter}", f"jnz {head}"]

    def string(self):
        down = self.random.random() < 0.3
        self.lines += [f"lea data+{self.random.randrange(9000, 99000)}(%rip), %{name}" for name in ("rsi", "rdi")]
        self.lines += [f"mov ${self.random.choice([0, 1, 5, 40])}, %ecx", "std" if down else "cld",
                       self.random.choice(["rep movsb", "rep movsq", "rep stosl", "repe cmpsb", "repne scasb", "movsw"]),
                       "cld"]

    def gather(self):
        (base,) = self.registers(1)
        x, y, z = self.random.sample(range(16), 3)
        forms = [f"vpsrad $17, %ymm{y}, %ymm{y}; vgatherdps %ymm{z}, 4(%{base},%ymm{y},4), %ymm{x}",
                 f"vpsrad $17, %ymm{y}, %ymm{y}; vpgatherdq %ymm{z}, (%{base},%xmm{y},8), %ymm{x}",
                 f"vpsrlq $50, %ymm{y}, %ymm{y}; vgatherqps %xmm{z}, (%{base},%ymm{y},2), %xmm{x}"]
        if self.avx512:
            ending, index, data = self.random.choice(AVX512_GATHERS)
            indices, mask = self.random.choice([y, 20, 29]), self.random.randint(1, 7)
            ready = (f"{'vpsrad $17' if ending[0] == 'd' else 'vpsraq $49'}, %zmm{y}, %zmm{indices}; "
                     f"kmovq %{self.registers(1)[0]}, %k{mask}")
            memory = f"8(%{base},%{index}mm{indices},{self.random.choice([1, 4, 8])})"
            forms += [f"{ready}; vgather{ending} {memory}, %{data}mm{x}{{%k{mask}}}",
                      f"{ready}; vscatter{ending} %{data}mm{x}, {memory}{{%k{mask}}}"] * 2
        self.lines += [f"lea data+262144(%rip), %{base}", self.random.choice(forms)]

    def function(self, name, pieces):
        self.lines += [f"{name}:", *(f"push %{saved}" for saved in SAVED), "sub $128, %rsp"]
        self.lines += [f"mov ${self.random.getrandbits(63)}, %{register}" for register in REGISTERS]
        self.lines += ["mov %rax, -120(%rsp)", "add %rbx, %rax", *["vzeroall"] * self.avx2]
        self.lines += [f"{'vmovups' if self.avx2 else 'movups'} data+{64 * n}(%rip), %{'y' if self.avx2 else 'x'}mm{n}" for n in range(16)]
        self.lines += [f"vmovups data(%rip), %zmm{n}" for n in range(20, 30) if self.avx512]
        self.lines += [f"kmovq data+{8 * n}(%rip), %k{n}" for n in range(8) if self.avx512]
        kinds = [self.straight] * 3 + [self.branch, self.transfer, self.affine_loop] * 2 + [self.other_loop, self.string]
        for _ in range(pieces):
            self.random.choice(kinds + [self.gather] * self.avx2)()
        self.lines += [f"adc %{register}, %rax" for register in REGISTERS[1:]]
        self.lines += [f"kmovq %k{n}, %rcx; add %rcx, %rax" for n in range(8) if self.avx512]
        self.lines += [f"vpaddq %zmm{n}, %zmm0, %zmm0" for n in [*range(1, 16), *range(20, 30)] if self.avx512]
        self.lines += [f"valignq ${n}, %zmm0, %zmm0, %zmm1; vpaddq %zmm1, %zmm0, %zmm0" for n in (4, 2, 1) if self.avx512]
        self.lines += [f"movq %xmm{n}, %rcx; add %rcx, %rax" for n in range(16)]
        self.lines += ["add $128, %rsp", *(f"pop %{saved}" for saved in reversed(SAVED)), "ret"]


def assembly(seed, functions, pieces):
    """The text of a file that defines `functions` for programs/trace/stepped.c."""
    writer = Writer(seed)
    names = [f"function{number}" for number in range(functions)]
    for name in names:
        writer.function(name, pieces)
    pattern = ",".join(str(writer.random.getrandbits(64)) for _ in range(127))
    return "\n".join([
        ".text", *writer.lines,
        ".data", ".globl functions", f"functions: .quad {','.join(names)}, 0", "pointer: .quad 0",
        ".p2align 12", f"data: .rept 1000; .quad {pattern}; .endr",
        '.section .tbss, "awT", @nobits', "local: .skip 8", '.section .note.GNU-stack, "", @progbits', ""])
