#include "qplot/loops/places.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    MAX_NESTING = 512,
};

struct search {
    struct qplot_places *places;
    const struct qplot_symbols *symbols;
    const uint64_t *addresses;
    size_t count;
    Dwarf_Addr bias;

    Dwarf_Die function;
    bool found;
    struct qplot_place definition; /* of the best function so far that may hold an outlined one */
};

static const char *text_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/* The entry that declares a function, which is the one inside its class or its host. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int step = 0; step < MAX_NESTING && (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
                                              dwarf_attr(&die, DW_AT_specification, &attribute));
         step++)
        dwarf_formref_die(&attribute, &die);
    return die;
}

/* Move to the entry that holds this one, unless that is the unit. dwarf_getscopes_die would visit every
 * entry. */
static bool go_to_parent(Dwarf_Die *die)
{
    Dwarf_Off offset = dwarf_dieoffset(die);
    Dwarf_Die holder, child, next;
    bool found = false;
    if (!dwarf_diecu(die, &holder, NULL, NULL))
        return false;
    for (; dwarf_child(&holder, &child) == 0; holder = child, found = true) {
        while (dwarf_siblingof(&child, &next) == 0 && dwarf_dieoffset(&next) <= offset)
            child = next;
        if (dwarf_dieoffset(&child) >= offset)
            break;
    }
    *die = found ? holder : *die;
    return found;
}

/* Move to the function in which this one is written. For Rust's closures, that is a namespace. */
static bool go_to_host(Dwarf_Die *die, int tag)
{
    *die = declaration_of(*die);
    while (go_to_parent(die))
        if (dwarf_tag(die) == tag)
            return true;
    return false;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* GCC gives no linkage name to a lambda or to the body of an OpenMP region, but puts it in its host's entry.
 */
static char *function_name(Dwarf_Die *die)
{
    const char *linkage = text_attribute(die, DW_AT_linkage_name), *name = text_attribute(die, DW_AT_name);
    bool outlined = name && strstr(name, "._omp_fn."), closure = starts_with(name, "{closure");
    bool lambda = closure || starts_with(name, "operator()");
    Dwarf_Die host = *die;

    if (linkage && (!name || starts_with(linkage, "_Z") || strstr(linkage, "_MOD_")))
        return qplot_readable_name(linkage);
    if (!(outlined || lambda) || !go_to_host(&host, closure ? DW_TAG_namespace : DW_TAG_subprogram))
        return qplot_readable_name(name ? name : "?");
    char *hosts = function_name(&host);
    char *own = qplot_format("%.*s%s", qplot_named_length(hosts), hosts, lambda ? QPLOT_LAMBDA : "");
    free(hosts);
    return own;
}

/* Not dwarf_decl_file: that rejects file 0, which DWARF 5 uses, and aborts on split units. */
static const char *file_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static struct qplot_place definition_of(Dwarf_Die *die)
{
    return (struct qplot_place){.file = file_attribute(die, DW_AT_decl_file),
                                .line = number_attribute(die, DW_AT_decl_line)};
}

/* GCC gives the line to a lambda's type alone. */
static struct qplot_place start_of(Dwarf_Die *die, const char *function)
{
    Dwarf_Die type = declaration_of(*die);
    bool of_type = !definition_of(die).line && qplot_is_lambda(function) && go_to_parent(&type);
    return definition_of(of_type ? &type : die);
}

/* The compiler may split one inlined call in several, so scopes are told apart by what they stand for. */
static size_t add_scope(struct qplot_places *places, Dwarf_Die *die, struct qplot_place place)
{
    char *function = function_name(die);
    for (size_t i = 1; i < places->scope_count; i++) {
        const struct qplot_scope *known = &places->scopes[i];
        if (qplot_same_line(known->place, place) && known->place.column == place.column &&
            strcmp(known->function, function) == 0) {
            free(function);
            return i;
        }
    }
    unsigned depth = places->scope_count ? places->scopes[place.scope].depth + 1 : 0;
    places->scopes = qplot_grow(places->scopes, places->scope_count, sizeof *places->scopes);
    places->scopes[places->scope_count] =
        (struct qplot_scope){function, place, depth, start_of(die, function)};
    places->scopes[places->scope_count].definition.scope = places->scope_count;
    return places->scope_count++;
}

static size_t first_at_or_after(const struct search *search, uint64_t address)
{
    size_t low = 0, high = search->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (search->addresses[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Give an inlined call's instructions to its scope, which is returned; or return 0 if none of them ran. */
static size_t claim_instructions(struct search *search, Dwarf_Die *call, size_t caller)
{
    size_t scope = 0;
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(call, at, &base, &low, &high)) > 0;) {
        for (size_t i = first_at_or_after(search, low + search->bias);
             i < search->count && search->addresses[i] < high + search->bias; i++) {
            if (!scope) {
                const char *file = file_attribute(call, DW_AT_call_file);
                scope = add_scope(search->places, call,
                                  (struct qplot_place){caller, file, number_attribute(call, DW_AT_call_line),
                                                       number_attribute(call, DW_AT_call_column)});
            }
            search->places->of[i].scope = scope;
        }
    }
    return scope;
}

static void follow_inlining(struct search *search, Dwarf_Die *parent, size_t scope, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        size_t inner = tag == DW_TAG_inlined_subroutine ? claim_instructions(search, &die, scope) : scope;
        if (tag == DW_TAG_inlined_subroutine ? inner != 0 : tag != DW_TAG_subprogram)
            follow_inlining(search, &die, inner, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static int check_function(Dwarf_Die *die, void *data)
{
    struct search *search = data;
    search->found = dwarf_haspc(die, search->addresses[0] - search->bias) == 1;
    search->function = *die;
    return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static int check_holder(Dwarf_Die *die, void *data)
{
    struct search *search = data;
    struct qplot_place outlined = search->places->scopes[0].place, place = definition_of(die);
    const char *name = text_attribute(die, DW_AT_name);
    if (name && *name != '.' && qplot_same_file(place, outlined) && place.line <= outlined.line &&
        place.line > search->definition.line) {
        search->definition = place;
        search->function = *die;
    }
    return DWARF_CB_OK;
}

/* Clang calls the body of every OpenMP region ".omp_outlined.", so use the function written around it. */
static void rename_outlined(struct search *search, Dwarf_Die *unit)
{
    struct qplot_places *places = search->places;
    if (places->scopes[0].function[0] != '.')
        return;
    dwarf_getfuncs(unit, check_holder, search, 0);
    for (size_t i = 0; i < places->scope_count && search->definition.file; i++) {
        if (places->scopes[i].function[0] == '.') {
            free(places->scopes[i].function);
            places->scopes[i].function = function_name(&search->function);
        }
    }
}

/* GCC gives a local class's method no linkage name, but its symbol says where it belongs. */
static void prefer_qualified_symbol(struct search *search)
{
    uint64_t start;
    char **name = &search->places->scopes[0].function;
    char *symbol = qplot_symbol_name(search->symbols, search->addresses[0], &start);
    bool better = symbol && strstr(symbol, "::");
    free(better ? *name : symbol);
    *name = better ? symbol : *name;
}

/* `lines` has the line table. `unit` has the functions, and differs from it under -gsplit-dwarf. */
static void read_unit(struct search *search, Dwarf_Die *lines, Dwarf_Die *unit)
{
    struct qplot_places *places = search->places;
    dwarf_getfuncs(unit, check_function, search, 0);
    if (!search->found)
        return;
    places->directory = text_attribute(lines, DW_AT_comp_dir);
    places->unit = text_attribute(unit, DW_AT_name);
    places->producer = text_attribute(unit, DW_AT_producer);
    for (size_t i = 0; i < search->count; i++) {
        struct qplot_place *place = &places->of[i];
        Dwarf_Line *line = dwarf_getsrc_die(lines, search->addresses[i] - search->bias);
        if (dwarf_lineno(line, &place->line) == 0 && place->line > 0 &&
            dwarf_linecol(line, &place->column) == 0)
            place->file = dwarf_linesrc(line, NULL, NULL);
    }
    struct qplot_place definition = definition_of(&search->function);
    add_scope(places, &search->function, definition.file && definition.line ? definition : places->of[0]);
    prefer_qualified_symbol(search);
    follow_inlining(search, &search->function, 0, 0);
    rename_outlined(search, unit);
}

void qplot_places_find(struct qplot_places *places, const struct qplot_symbols *symbols,
                       const uint64_t *addresses, size_t count)
{
    *places = (struct qplot_places){.of = qplot_allocate(count, sizeof *places->of)};
    struct search search = {.places = places, .symbols = symbols, .addresses = addresses, .count = count};
    Dwarf *dwarf = symbols->module && !symbols->c_library && count
                       ? dwfl_module_getdwarf(symbols->module, &search.bias)
                       : NULL;

    /* Units are searched one by one, as Clang writes no .debug_aranges for dwfl_module_addrdie. */
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    while (dwarf && !search.found && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0)
        if (die.addr && dwarf_haspc(&die, addresses[0] - search.bias) == 1)
            read_unit(&search, &die, type == DW_UT_skeleton && split.addr ? &split : &die);
}

void qplot_places_free(struct qplot_places *places)
{
    for (size_t i = 0; i < places->scope_count; i++)
        free(places->scopes[i].function);
    free(places->scopes);
    free(places->of);
}

struct qplot_place qplot_place_within(const struct qplot_places *places, struct qplot_place place,
                                      size_t scope)
{
    while (place.scope != scope && place.scope)
        place = places->scopes[place.scope].place;
    return place.scope == scope ? place : (struct qplot_place){0};
}

size_t qplot_common_scope(const struct qplot_places *places, size_t one, size_t other)
{
    while (one != other) {
        if (places->scopes[one].depth > places->scopes[other].depth)
            one = places->scopes[one].place.scope;
        else
            other = places->scopes[other].place.scope;
    }
    return one;
}

bool qplot_same_file(struct qplot_place one, struct qplot_place other)
{
    return one.scope == other.scope && one.file && other.file &&
           (one.file == other.file || strcmp(one.file, other.file) == 0);
}

bool qplot_same_line(struct qplot_place one, struct qplot_place other)
{
    return one.line == other.line && qplot_same_file(one, other);
}

bool qplot_in_system_header(struct qplot_place place)
{
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/",   "/rustc/",       "/.cargo/registry/",
                                          "/rust/deps/",   "/lib/rustlib/"};
    for (size_t i = 0; place.file && i < QPROF_COUNT_OF(folders); i++)
        if (strstr(place.file, folders[i]))
            return true;
    return false;
}
