#include "machine/gpu_name.h"

#include <glob.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"

static const struct {
    const char *pattern, *label;
} places[] = {
    {"/proc/driver/nvidia/gpus/*/information", "Model:"},
    {"/sys/class/drm/card*/device/product_name", ""},
};

/* Returns false if the file names another model than `name`, which is "" until one is known. */
static bool agrees(const char *path, const char *label, char name[QPROF_GPU_NAME_SIZE])
{
    char text[QPROF_GPU_NAME_SIZE] = "";

    qprof_read_start(path, text, sizeof text - 1);
    if (strncmp(text, label, strlen(label)) != 0)
        return true;
    char *model = text + strlen(label) + strspn(text + strlen(label), " \t");
    model[strcspn(model, "\n")] = '\0';
    if (!*name)
        memcpy(name, model, strlen(model) + 1);
    return !*model || strcmp(name, model) == 0;
}

bool qprof_gpu_name(const char *root, char name[QPROF_GPU_NAME_SIZE])
{
    bool alike = true;

    *name = '\0';
    for (size_t i = 0; i < QPROF_COUNT_OF(places); i++) {
        char pattern[PATH_MAX];
        glob_t files;
        if (qprof_format_path(pattern, "%s%s", root, places[i].pattern) < 0 ||
            glob(pattern, 0, NULL, &files) != 0)
            continue;
        for (size_t file = 0; file < files.gl_pathc; file++)
            alike &= agrees(files.gl_pathv[file], places[i].label, name);
        globfree(&files);
    }
    return alike && *name;
}
