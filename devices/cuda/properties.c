/* Asking a CUDA device about itself. */
#include "devices/cuda/cuda.h"
#include "devices/library.h"

int cuda_attribute_of(const cuda_device *self, cuda_attribute attribute)
{
    int value = 0;
    return cuda.cuDeviceGetAttribute(&value, attribute, self->handle) == 0 ? value : 0;
}

static const struct {
    const char *name;
    cuda_attribute attribute;
    int divisor;
} counts[] = {
    {"clock_mhz", CUDA_CLOCK_KHZ, 1000},
    {"local_memory_bytes", CUDA_SHARED_BYTES, 1},
    {"max_work_group", CUDA_MAX_THREADS, 1},
    {"l2_bytes", CUDA_L2_BYTES, 1},
    {"multiprocessor_registers", CUDA_MULTIPROCESSOR_REGISTERS, 1},
    {"multiprocessor_shared_bytes", CUDA_MULTIPROCESSOR_SHARED_BYTES, 1},
    {"memory_clock_mhz", CUDA_MEMORY_CLOCK_KHZ, 1000},
    {"memory_bus_bits", CUDA_BUS_BITS, 1},
};

/* Millrace does not use cuDNN, but those who compare machines ask for its version. */
static char *cudnn_version(void)
{
    static const library_symbol symbols[] = {{"cudnnGetProperty", 0}, {NULL}};
    int (*get)(int, int *) = NULL;
    g_autofree char *file = library_locate("libcudnn.so.9");
    if (!file)
        file = library_locate("libcudnn.so.8");
    return file && library_load(file, symbols, &get, NULL) ? cuda_library_version(get) : NULL;
}

char *cuda_library_version(int (*get_property)(int, int *))
{
    int parts[3] = {0};
    for (int i = 0; i < 3; i++)
        if (get_property(i, &parts[i]) != 0)
            return NULL;
    return g_strdup_printf("%d.%d.%d", parts[0], parts[1], parts[2]);
}

static void take_text(JsonObject *properties, const char *name, char *text)
{
    property_text(properties, name, text);
    g_free(text);
}

void cuda_describe(device_base *base, JsonObject *properties)
{
    const cuda_device *self = (cuda_device *)base;
    const int major = cuda_attribute_of(self, CUDA_CAPABILITY_MAJOR);
    const int minor = cuda_attribute_of(self, CUDA_CAPABILITY_MINOR);
    take_text(properties, "api_version",
              g_strdup_printf("CUDA %d.%d", cuda_version() / 1000, cuda_version() % 1000 / 10));
    take_text(properties, "compute_capability", g_strdup_printf("%d.%d", major, minor));
    size_t bytes = 0;
    if (cuda.cuDeviceTotalMem_v2(&bytes, self->handle) == 0) {
        property_count(properties, "memory_bytes", (int64_t)bytes);
        property_count(properties, "max_alloc_bytes", (int64_t)bytes);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        property_count(properties, counts[i].name,
                       cuda_attribute_of(self, counts[i].attribute) / counts[i].divisor);
    /* The memory moves data on both edges of its clock. */
    property_count(properties, "peak_bytes_per_second",
                   (int64_t)cuda_attribute_of(self, CUDA_BUS_BITS) / 8 *
                       cuda_attribute_of(self, CUDA_MEMORY_CLOCK_KHZ) * 1000 * 2);
    const bool has_f16 = major * 10 + minor >= 53;
    json_object_set_boolean_member(properties, "f16", has_f16);
    json_object_set_boolean_member(properties, "f16_denormals", has_f16);
    json_object_set_boolean_member(properties, "f32_denormals", true);
    json_object_set_boolean_member(properties, "f64", true);
}

void cuda_describe_libraries(device_base *base, JsonObject *properties)
{
    take_text(properties, "nvrtc_version", cuda_compiler_version((cuda_device *)base));
    take_text(properties, "cublas_version", cuda_blas_version((cuda_device *)base));
    take_text(properties, "cudnn_version", cudnn_version());
}
