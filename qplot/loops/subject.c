#include "qplot/loops/subject.h"

#include "qplot/loops/sources.h"
#include "qplot/support/memory.h"

struct qplot_subjects qplot_subjects_of(const struct qplot_recording *recording)
{
    return (struct qplot_subjects){
        recording, qplot_allocate(recording->object_count, sizeof(struct qplot_object_index))};
}

/* Take the first function's blocks and samples off the front of `rest`. A block may run on into the next
 * function, and then takes its samples there along. */
static struct qplot_function take_function(struct qplot_function *rest, const struct qplot_symbols *symbols)
{
    struct qplot_function function = {.blocks = rest->blocks, .samples = rest->samples};
    uint64_t end;
    qplot_function_bounds(symbols, rest->blocks[0].address, &function.start, &end);
    for (; rest->block_count && rest->blocks->address < end; rest->blocks++, rest->block_count--) {
        function.block_count++;
        if (rest->blocks->address + rest->blocks->size > end)
            end = rest->blocks->address + rest->blocks->size;
    }
    for (; rest->sample_count && rest->samples->address < end; rest->samples++, rest->sample_count--)
        function.sample_count++;
    return function;
}

struct qplot_function qplot_all_code(const struct qplot_object *object)
{
    return (struct qplot_function){.blocks = object->blocks,
                                   .samples = object->samples,
                                   .block_count = object->block_count,
                                   .sample_count = object->sample_count};
}

struct qplot_object_index *qplot_index_object(const struct qplot_subjects *subjects, size_t object)
{
    struct qplot_object_index *index = &subjects->objects[object];
    const struct qplot_object *code = &subjects->recording->objects[object];
    if (index->opened)
        return index;
    index->opened = true;
    qplot_symbols_open(&index->symbols, code->path);
    for (struct qplot_function rest = qplot_all_code(code); rest.block_count;) {
        index->subjects = qplot_grow(index->subjects, index->subject_count, sizeof *index->subjects);
        index->subjects[index->subject_count++] = (struct qplot_subject){
            .object = code, .symbols = &index->symbols, .function = take_function(&rest, &index->symbols)};
    }
    return index;
}

struct qplot_subject *qplot_subject_at(const struct qplot_object_index *index, uint64_t address)
{
    size_t low = 0, high = index->subject_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->subjects[middle].function.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &index->subjects[low - 1] : NULL;
}

void qplot_subject_open(struct qplot_subject *subject)
{
    struct qplot_function *function = &subject->function;
    if (subject->opened)
        return;
    subject->opened = true;
    qplot_function_decode(function);
    qplot_graph_build(&subject->graph, function);
    uint64_t *addresses = qplot_allocate(function->instruction_count, sizeof *addresses);
    for (size_t i = 0; i < function->instruction_count; i++)
        addresses[i] = function->instructions[i].address;
    qplot_places_find(&subject->places, subject->symbols, addresses, function->instruction_count);
    free(addresses);
    qplot_source_loops_find(&subject->source_loops, function, &subject->graph, &subject->places);
    qplot_align_with_source(&subject->source_loops, &subject->places, subject->object->path);
}

static void close_subject(struct qplot_subject *subject)
{
    if (!subject->opened)
        return;
    qplot_source_loops_free(&subject->source_loops);
    qplot_places_free(&subject->places);
    qplot_graph_free(&subject->graph);
    free(subject->function.instructions);
}

void qplot_subjects_free(struct qplot_subjects *subjects)
{
    for (size_t object = 0; object < subjects->recording->object_count; object++) {
        struct qplot_object_index *index = &subjects->objects[object];
        for (size_t i = 0; i < index->subject_count; i++)
            close_subject(&index->subjects[i]);
        free(index->subjects);
        if (index->opened)
            qplot_symbols_close(&index->symbols);
    }
    free(subjects->objects);
}
