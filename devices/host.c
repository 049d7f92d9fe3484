/* The host's processor and memory. */
#include "devices/host.h"

/* The rest of the first line that starts with `label` in one of the kernel's tables, or NULL. */
static char *table_entry(const char *path, const char *label)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, label))
            return g_strdup(*line + strlen(label));
    return NULL;
}

static uint64_t table_number(const char *folder, const char *file, const char *label)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *entry = table_entry(path, label);
    return entry ? g_ascii_strtoull(entry, NULL, 10) : 0;
}

uint64_t host_free_memory(void)
{
    uint64_t bytes = table_number("/proc", "meminfo", "MemAvailable:") << 10;
    /* A container or a batch job has a limit of its own, in its control group or one above. */
    g_autofree char *group = table_entry("/proc/self/cgroup", "0::");
    for (char *end = group ? strchr(group, '\0') : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat("/sys/fs/cgroup", group, NULL);
        const uint64_t limit = table_number(folder, "memory.max", "");
        if (limit)
            bytes = MIN(bytes, limit - MIN(limit, table_number(folder, "memory.stat", "anon ")));
    }
    return bytes;
}
