/* The host's processor and memory. */
#include "devices/host.h"

#include <hwloc.h>
#include <math.h>
#include <sys/mman.h>

#include "devices/backend.h"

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

void *host_allocate(uint64_t bytes)
{
    enum { PAGE = 4 << 10 };
    void *memory = NULL;
    if (posix_memalign(&memory, PAGE, bytes) != 0)
        return NULL;
    if (bytes >= HOST_LARGE_BYTES)
        madvise(memory, bytes / PAGE * PAGE, MADV_HUGEPAGE);
    return memory;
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

/* What follows the colon in the first processor's line for `label`, or NULL. */
static char *processor_entry(const char *label)
{
    g_autofree char *start = g_strconcat(label, "\t", NULL);
    g_autofree char *entry = table_entry("/proc/cpuinfo", start);
    const char *colon = entry ? strchr(entry, ':') : NULL;
    return colon ? g_strstrip(g_strdup(colon + 1)) : NULL;
}

static int64_t clock_mhz(void)
{
    const uint64_t kilohertz =
        table_number("/sys/devices/system/cpu/cpu0/cpufreq", "cpuinfo_max_freq", "");
    g_autofree char *present = kilohertz ? NULL : processor_entry("cpu MHz");
    return present ? llround(g_ascii_strtod(present, NULL)) : (int64_t)kilohertz / 1000;
}

static void add_vector_sets(JsonObject *properties)
{
    g_autofree char *flags = processor_entry("flags");
    if (!flags)
        flags = processor_entry("Features"); /* on Arm */
    if (!flags)
        return;
    g_auto(GStrv) names = g_strsplit(flags, " ", -1);
    JsonArray *sets = json_array_new();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(ss+e|avx|amx|fma|f16c|asimd|neon|sve|sme2?$)", *name, 0, 0))
            json_array_add_string_element(sets, *name);
    json_object_set_array_member(properties, "vector_sets", sets);
}

static void add_identity(JsonObject *properties, hwloc_topology_t topology)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    if (!package)
        package = hwloc_get_root_obj(topology);
    property_text(properties, "name", hwloc_obj_get_info_by_name(package, "CPUModel"));
    property_text(properties, "vendor", hwloc_obj_get_info_by_name(package, "CPUVendor"));
    const char *numbers[][2] = {{"family", "CPUFamilyNumber"}, {"model", "CPUModelNumber"}};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const char *text = hwloc_obj_get_info_by_name(package, numbers[i][1]);
        if (text)
            json_object_set_int_member(properties, numbers[i][0], g_ascii_strtoll(text, NULL, 10));
    }
}

/* Counts only what this process may run on. A cache's size is that of one instance. */
static void add_topology(JsonObject *properties, hwloc_topology_t topology)
{
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    if (hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_PROCESS) == 0)
        hwloc_topology_restrict(topology, allowed, 0);
    hwloc_bitmap_free(allowed);
    property_count(properties, "cores", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE));
    property_count(properties, "threads", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
    static const struct {
        const char *name;
        hwloc_obj_type_t type;
    } caches[] = {{"l1_bytes", HWLOC_OBJ_L1CACHE},
                  {"l2_bytes", HWLOC_OBJ_L2CACHE},
                  {"l3_bytes", HWLOC_OBJ_L3CACHE}};
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++) {
        hwloc_obj_t cache = hwloc_get_obj_by_type(topology, caches[i].type, 0);
        property_count(properties, caches[i].name, cache ? (int64_t)cache->attr->cache.size : 0);
    }
}

JsonObject *host_describe(void)
{
    JsonObject *properties = json_object_new();
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) == 0) {
        if (hwloc_topology_load(topology) == 0) {
            add_identity(properties, topology);
            add_topology(properties, topology);
        }
        hwloc_topology_destroy(topology);
    }
    property_count(properties, "clock_mhz", clock_mhz());
    property_count(properties, "memory_bytes",
                   (int64_t)table_number("/proc", "meminfo", "MemTotal:") << 10);
    property_count(properties, "free_memory_bytes", (int64_t)host_free_memory());
    add_vector_sets(properties);
    return properties;
}
