/* qprof: mark regions of a program, and get their time, flops and memory traffic in report.csv.
 *
 *     QPROF_BEGIN("triad");
 *     for (long i = 0; i < n; i++)
 *         a[i] = b[i] + s * c[i];
 *     QPROF_END("triad");
 *
 * Link with -lqprof, run, and type `qplot report.csv`. There is no set-up or finish call. With
 * -DQPROF_DISABLE the macros evaluate nothing and the library need not be linked. See qprof(3).
 *
 * Any thread may use markers. They keep errno, and never end the program or throw.
 * The library also defines ompt_start_tool, to count what regions offload; any other tool comes first. */
#ifndef QPROF_H
#define QPROF_H

/* A call through the PLT is bound on first use, and that work would be charged to the first region. */
#if defined(__has_attribute)
#if __has_attribute(noplt)
#define QPROF_BOUND_AT_LOAD __attribute__((noplt))
#define QPROF_CALL(function) qprof_##function
#endif
#endif
#ifndef QPROF_BOUND_AT_LOAD
#define QPROF_BOUND_AT_LOAD
#endif
#ifndef __GNUC__
#define QPROF_CALL(function) qprof_##function
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Open or close a call of the region `name`: any C string, which is copied. Regions may nest, recurse and
 * overlap; a call ends on the thread where it began. A call that the main thread opens outside an OpenMP
 * parallel region covers every thread of the process, and any other covers its own thread. */
QPROF_BOUND_AT_LOAD void qprof_begin(const char *name);
QPROF_BOUND_AT_LOAD void qprof_end(const char *name);

/* Add loop trips to the current call of the innermost open region. */
QPROF_BOUND_AT_LOAD void qprof_iterations(long long trips);

/* Add to the flops and the bytes to and from RAM that are expected of that call. A negative figure means
 * unknown. The report uses them where nothing measures. */
QPROF_BOUND_AT_LOAD void qprof_model(double flops, double ram_bytes);

/* Forget the calls of the region that the calling thread has completed, such as those of a warm-up. */
QPROF_BOUND_AT_LOAD void qprof_reset(const char *name);

/* The number of those calls. Stores their time in *seconds, unless that is a null pointer. */
QPROF_BOUND_AT_LOAD long long qprof_query(const char *name, double *seconds);

/* qprof_begin(), returning the library's own copy of the name, which lasts as long as the process, or a
 * null pointer if no call was opened. */
QPROF_BOUND_AT_LOAD const char *qprof_begin_scope(const char *name);

#ifdef __cplusplus
}
#endif

#if defined(QPROF_DISABLE)

/* The arguments count as used, so that switching markers off brings no warnings. */
#ifdef __cplusplus
#define QPROF_UNEVALUATED(value) (false ? static_cast<void>(value) : static_cast<void>(0))
#else
#define QPROF_UNEVALUATED(value) (0 ? (void)(value) : (void)0)
#endif
#define QPROF_BEGIN(name) QPROF_UNEVALUATED(name)
#define QPROF_END(name) QPROF_UNEVALUATED(name)
#define QPROF_SCOPE(name) QPROF_UNEVALUATED(name)
#define QPROF_ITERATIONS(trips) QPROF_UNEVALUATED(trips)
#define QPROF_MODEL(flops, ram_bytes) QPROF_UNEVALUATED(qprof_model(flops, ram_bytes))

#else

#ifndef QPROF_CALL
/* Without noplt, a pointer in data does the same, as the loader fills it in. It is kept inside a function,
 * where OpenMP's default(none) does not ask about it. */
#define QPROF_CALL(function) qprof_bound_##function
#define QPROF_BIND(type, function, parameters, statement)                                                    \
    __attribute__((always_inline, unused)) static inline type qprof_bound_##function parameters              \
    {                                                                                                        \
        static __typeof__(qprof_##function) *volatile qprof_bound = qprof_##function;                        \
        statement;                                                                                           \
    }
QPROF_BIND(void, begin, (const char *name), qprof_bound(name))
QPROF_BIND(void, end, (const char *name), qprof_bound(name))
QPROF_BIND(void, iterations, (long long trips), qprof_bound(trips))
QPROF_BIND(void, model, (double flops, double ram_bytes), qprof_bound(flops, ram_bytes))
QPROF_BIND(const char *, begin_scope, (const char *name), return qprof_bound(name))
#endif

#define QPROF_BEGIN(name) QPROF_CALL(begin)(name)
#define QPROF_END(name) QPROF_CALL(end)(name)
#define QPROF_ITERATIONS(trips) QPROF_CALL(iterations)(trips)
#define QPROF_MODEL(flops, ram_bytes) QPROF_CALL(model)(flops, ram_bytes)

#ifdef __cplusplus
/* A call of a region that ends with the enclosing block, however that is left. The name may be a
 * temporary. */
class qprof_scope
{
  public:
    explicit qprof_scope(const char *name) noexcept : kept_name(QPROF_CALL(begin_scope)(name))
    {
    }
    ~qprof_scope()
    {
        if (kept_name)
            QPROF_END(kept_name);
    }
    qprof_scope(const qprof_scope &) = delete;
    qprof_scope &operator=(const qprof_scope &) = delete;

  private:
    const char *kept_name;
};

#define QPROF_PASTE(first, second) first##second
#define QPROF_NUMBERED(prefix, number) QPROF_PASTE(prefix, number)
#define QPROF_SCOPE(name) const qprof_scope QPROF_NUMBERED(qprof_scope_, __COUNTER__)(name)
#endif

#endif
#endif
