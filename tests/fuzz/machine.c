/* A machine file is refused with a message, or else can be saved and read again. */
#include "machine/machine.h"
#include "target.h"

/* hwloc leaks the object that it was reading when it gives up on a file. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libhwloc";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qprof_machine *machine, *back;
    struct qprof_error error = {""};

    if (qprof_machine_parse((const char *)data, size, "fuzz", &machine, &error) < 0) {
        REQUIRE(*error.text);
        return 0;
    }
    json_t *saved = qprof_machine_to_json(machine);
    REQUIRE(saved && qprof_machine_from_json(saved, "again", &back, &error) == 0);
    json_decref(saved);
    free(back);
    free(machine);
    return 0;
}
