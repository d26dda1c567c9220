#include "counters/table.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qprof_table *table;
    struct qprof_error error = {""};

    if (qprof_table_parse((const char *)data, size, "fuzz.events", &table, &error) == 0)
        qprof_table_free(table);
    else
        REQUIRE(*error.text);
    return 0;
}
