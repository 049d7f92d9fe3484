/* The short table that a run shows for each of its devices. */
#include "device_table.h"

#include "json.h"
#include "table.h"

#include <millrace/tuning.h>

static const mr_type rated_types[] = {MR_F16, MR_F32, MR_F64, MR_C64, MR_C128};

static void add_rating(table *rows, JsonObject *device, mr_type type)
{
    const double rating =
        member_number(json_object_get_object_member(device, "ratings"), mr_type_name(type));
    if (rating > 0)
        table_cell(rows, "%.3f", rating);
    else
        table_text(rows, "-");
}

static void add_name(table *rows, JsonObject *device)
{
    table_cell(rows, "%s %s", member_text(device, "id"), member_text(device, "name"));
}

static void show_cuda(JsonObject *device)
{
    g_autoptr(table) rows =
        TABLE("device", ">mem (MiB)", "compute", "pci", ">f16", ">f32", ">f64", ">c64", ">c128");
    add_name(rows, device);
    table_cell(rows, "%.0f", member_number(device, "memory_bytes") / (1 << 20));
    table_text(rows, member_text(device, "compute_capability"));
    table_text(rows, member_text(device, "pci"));
    for (size_t i = 0; i < G_N_ELEMENTS(rated_types); i++)
        add_rating(rows, device, rated_types[i]);
    table_print(rows, stderr);
}

static void add_tuning(table *rows, mr_devices *devices, int place, mr_type type)
{
    const mr_measure_options options = {sizeof options, mr_type_name(type), "matmul"};
    char *text = mr_tuning_describe(devices, place, &options, NULL);
    g_autoptr(JsonNode) list = text ? take_json(text) : NULL;
    const char *const names[] = {"BLOCK_SIZE", "VECTOR_OPT"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        JsonObject *entry =
            list ? json_array_get_object_element(json_node_get_array(list), 0) : NULL;
        if (entry)
            table_cell(rows, "%.0f",
                       member_number(json_object_get_object_member(entry, "parameters"), names[i]));
        else
            table_text(rows, "-");
    }
}

static void show_opencl(JsonObject *device, mr_devices *devices, int place)
{
    g_autoptr(table) rows =
        TABLE("device", "dtype", ">rating", ">BLOCK_SIZE", ">VECTOR_OPT", "version");
    /* After "OpenCL 1.2" comes whatever the vendor likes. */
    g_auto(GStrv) version = g_strsplit(member_text(device, "api_version"), " ", 3);
    for (size_t i = 0; i < G_N_ELEMENTS(rated_types); i++) {
        const mr_type type = rated_types[i];
        if (mr_type_real(type) == MR_F64 && !member_flag(device, "f64"))
            continue;
        if (i == 0)
            add_name(rows, device);
        else
            table_text(rows, "");
        table_text(rows, mr_type_name(type));
        add_rating(rows, device, type);
        add_tuning(rows, devices, place, type);
        table_cell(rows, "OpenCL %s", g_strv_length(version) > 1 ? version[1] : "");
    }
    table_print(rows, stderr);
}

void show_run_devices(mr_devices *devices, const mr_run *run)
{
    for (int i = 0, place; (place = mr_run_device(run, i)) >= 0; i++) {
        g_autoptr(JsonNode) summary = take_json(mr_devices_summarise(devices, place));
        JsonObject *device = json_node_get_object(summary);
        if (g_str_equal(member_text(device, "backend"), "cuda"))
            show_cuda(device);
        else
            show_opencl(device, devices, place);
    }
}
