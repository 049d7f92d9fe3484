/* Asking an OpenCL device about itself. */
#include "devices/opencl/opencl.h"

static char *tidy(char *text)
{
    char *valid = g_strstrip(g_utf8_make_valid(text, -1));
    g_free(text);
    return valid;
}

char *opencl_text(cl_device_id id, cl_device_info what)
{
    size_t size = 0;
    if (clGetDeviceInfo(id, what, 0, NULL, &size) != CL_SUCCESS)
        return g_strdup("");
    char *text = g_malloc0(size + 1);
    clGetDeviceInfo(id, what, size, text, NULL);
    return tidy(text);
}

char *opencl_platform_text(cl_platform_id platform, cl_platform_info what)
{
    size_t size = 0;
    if (clGetPlatformInfo(platform, what, 0, NULL, &size) != CL_SUCCESS)
        return g_strdup("");
    char *text = g_malloc0(size + 1);
    clGetPlatformInfo(platform, what, size, text, NULL);
    return tidy(text);
}

uint64_t opencl_number(cl_device_id id, cl_device_info what)
{
    union {
        uint64_t wide;
        uint32_t narrow;
    } value = {0};
    size_t size = 0;
    if (clGetDeviceInfo(id, what, sizeof value, &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

bool opencl_has_extension(const opencl_device *self, const char *name)
{
    g_auto(GStrv) names = g_strsplit(self->extensions, " ", -1);
    return g_strv_contains((const char *const *)names, name);
}

static const struct {
    const char *name;
    cl_device_info what;
} counts[] = {
    {"clock_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY},
    {"memory_bytes", CL_DEVICE_GLOBAL_MEM_SIZE},
    {"max_alloc_bytes", CL_DEVICE_MAX_MEM_ALLOC_SIZE},
    {"local_memory_bytes", CL_DEVICE_LOCAL_MEM_SIZE},
    {"max_work_group", CL_DEVICE_MAX_WORK_GROUP_SIZE},
    {"cache_bytes", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE},
    {"cache_line_bytes", CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE},
};

/* A device has the feature if it has any of the extensions. */
static const struct {
    const char *name, *extensions[4];
} features[] = {
    {"subgroups_short", {"cl_intel_subgroups_short"}},
    {"integer_dot_product",
     {"cl_khr_integer_dot_product", "cl_arm_integer_dot_product_int8", "cl_qcom_dot_product8"}},
    {"matrix_instructions",
     {"cl_intel_subgroup_matrix_multiply_accumulate", "cl_arm_matrix_multiply"}},
};

static void add_features(const opencl_device *self, JsonObject *properties)
{
    const cl_device_info max_subgroups = 0x105C; /* OpenCL 2.1 made them a core feature */
    json_object_set_boolean_member(properties, "subgroups",
                                   opencl_has_extension(self, "cl_khr_subgroups") ||
                                       opencl_has_extension(self, "cl_intel_subgroups") ||
                                       opencl_number(self->id, max_subgroups) > 0);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
        bool present = false;
        for (const char *const *name = features[i].extensions; *name; name++)
            present = present || opencl_has_extension(self, *name);
        /* NVIDIA's cards with warp shuffles have dp4a and mma too, through inline PTX. */
        const bool through_ptx = i > 0 && self->base.device.traits.target.warp > 0;
        json_object_set_boolean_member(properties, features[i].name, present || through_ptx);
    }
}

void opencl_describe(device_base *base, JsonObject *properties)
{
    const opencl_device *self = (opencl_device *)base;
    g_autofree char *platform = opencl_platform_text(self->platform, CL_PLATFORM_NAME);
    g_autofree char *version = opencl_text(self->id, CL_DEVICE_VERSION);
    g_autofree char *language = opencl_text(self->id, CL_DEVICE_OPENCL_C_VERSION);
    property_text(properties, "platform", platform);
    property_text(properties, "api_version", version);
    property_text(properties, "language_version", language);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        property_count(properties, counts[i].name,
                       (int64_t)opencl_number(self->id, counts[i].what));

    const bool has_f16 = opencl_has_extension(self, "cl_khr_fp16");
    json_object_set_boolean_member(properties, "f16", has_f16);
    json_object_set_boolean_member(properties, "f16_denormals",
                                   has_f16 && opencl_number(self->id, CL_DEVICE_HALF_FP_CONFIG) &
                                                  CL_FP_DENORM);
    json_object_set_boolean_member(properties, "f32_denormals",
                                   opencl_number(self->id, CL_DEVICE_SINGLE_FP_CONFIG) &
                                       CL_FP_DENORM);
    json_object_set_boolean_member(properties, "f64", base->device.traits.target.has_f64);

    const bool has_images = opencl_number(self->id, CL_DEVICE_IMAGE_SUPPORT);
    json_object_set_boolean_member(properties, "images", has_images);
    if (has_images) {
        property_count(properties, "image_max_width",
                       (int64_t)opencl_number(self->id, CL_DEVICE_IMAGE2D_MAX_WIDTH));
        property_count(properties, "image_max_height",
                       (int64_t)opencl_number(self->id, CL_DEVICE_IMAGE2D_MAX_HEIGHT));
    }
    add_features(self, properties);
}
