/* Every format takes slabs along each axis that it offers, and gives back any block. */
#include "units/io/replacing.h"

#include <glib/gstdio.h>

typedef struct {
    const char *name;
    mr_type type;
    mr_shape shape;
} sample;

/* The shapes make runs that are tiny, that straddle a batch, and that are far apart. */
static const sample samples[] = {
    {"a.npy", MR_U16, {3, {5, 37, 21}}},     {"b.npy", MR_F32, {3, {3, 300, 1100}}},
    {"c.npy", MR_U8, {4, {2, 1, 7, 3}}},     {"d.npy", MR_U8, {2, {300000, 5}}},
    {"a.npz", MR_U16, {3, {5, 37, 21}}},     {"a.mrc", MR_F32, {4, {2, 3, 9, 13}}},
    {"a.zarr", MR_F32, {3, {3, 300, 1100}}}, {"a.raw", MR_F64, {2, {9, 700}}},
    {"a.h5", MR_I32, {3, {4, 33, 50}}},      {"a.tif", MR_U16, {3, {5, 37, 21}}},
    {"b.tif", MR_F32, {2, {700, 301}}},      {"c.tif", MR_U8, {4, {3, 20, 11, 3}}},
    {"d.tif", MR_BOOL, {4, {2, 3, 9, 13}}},  {"e.tif", MR_I16, {4, {1, 4, 1, 6}}},
    {"f.tif", MR_F64, {3, {5, 7, 1}}},       {"a.png", MR_U16, {3, {17, 9, 3}}},
    {"a.csv", MR_F64, {2, {40, 3}}},
};

static uint32_t value_at(const sample *self, const int64_t *origin, mr_shape shape, int64_t place)
{
    int64_t index = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        index = index * self->shape.extent[axis] + origin[axis] +
                place / mr_shape_span(shape, axis + 1, shape.rank) % shape.extent[axis];
    const uint32_t mixed = (uint32_t)index * 2654435761U >> 17;
    return self->type == MR_BOOL ? mixed & 1 : self->type == MR_U8 ? mixed & 255 : mixed;
}

static void *expected_block(const sample *self, const int64_t *origin, mr_shape shape)
{
    const size_t size = mr_type_size(self->type);
    const int64_t count = mr_shape_count(shape);
    char *data = g_malloc(count * size);
    for (int64_t place = 0; place < count; place++) {
        const uint32_t value = value_at(self, origin, shape, place);
        if (self->type == MR_F32)
            ((float *)data)[place] = (float)value;
        else if (self->type == MR_F64)
            ((double *)data)[place] = value;
        else
            memcpy(data + place * size, &value, size);
    }
    return data;
}

static void write_slabs(const sample *self, file_writer writer, const char *path, int axis,
                        int64_t step)
{
    g_autoptr(GError) error = NULL;
    remove_tree(path);
    g_assert_true(
        writer.format->is_folder
            ? g_mkdir(path, 0700) == 0
            : g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_true(file_begin(&writer, path, &error));
    for (int64_t origin[MR_MAX_RANK] = {0}; origin[axis] < self->shape.extent[axis];
         origin[axis] += step) {
        mr_shape shape = self->shape;
        shape.extent[axis] = MIN(step, shape.extent[axis] - origin[axis]);
        g_autofree void *data = expected_block(self, origin, shape);
        writer.format->write(&writer, origin, &(mr_array){self->type, shape, data}, &error);
        g_assert_no_error(error);
    }
    g_assert_true(file_end(&writer, &error));
}

static void read_blocks(const sample *self, const file_format *format, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(file_reader) reader =
        file_open(path, format, &(read_options){NULL, self->type, self->shape}, &error);
    g_assert_no_error(error);
    g_assert_cmpint(reader->type, ==, self->type);
    g_assert_cmpstr(mr_shape_text(reader->shape).text, ==, mr_shape_text(self->shape).text);
    for (int trial = 0; trial < 8; trial++) {
        int64_t origin[MR_MAX_RANK] = {0};
        mr_array block = {self->type, self->shape};
        for (int axis = 0; trial > 0 && axis < block.shape.rank; axis++) {
            if (g_test_rand_int_range(0, 3) == 0)
                continue;
            const int extent = (int)block.shape.extent[axis];
            origin[axis] = g_test_rand_int_range(0, extent);
            block.shape.extent[axis] = 1 + g_test_rand_int_range(0, extent - (int)origin[axis]);
        }
        g_autofree void *got = block.data = g_malloc(mr_array_bytes(&block));
        g_autofree void *want = expected_block(self, origin, block.shape);
        file_read(reader, origin, &block, &error);
        g_assert_no_error(error);
        g_assert_cmpmem(got, mr_array_bytes(&block), want, mr_array_bytes(&block));
    }
}

static void test_sample(const void *data)
{
    const sample *self = data;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, self->name, NULL);
    const file_writer writer = {file_format_of(path, NULL), self->type, self->shape, "/data"};
    mr_shape grain = shape_of_ones(self->shape.rank);
    g_autofree char *warning = NULL;
    g_assert_true(!writer.format->accept || writer.format->accept(&writer, &grain, &warning, NULL));
    for (int axis = 0; axis < self->shape.rank; axis++) {
        const int64_t grains = self->shape.extent[axis] / grain.extent[axis];
        write_slabs(self, writer, path, axis, grain.extent[axis] * (grains / 3 + 1));
        read_blocks(self, writer.format, path);
    }
    remove_tree(folder);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    for (size_t place = 0; place < G_N_ELEMENTS(samples); place++) {
        g_autofree char *name = g_strconcat("/io/blocks/", samples[place].name, NULL);
        g_test_add_data_func(name, &samples[place], test_sample);
    }
    return g_test_run();
}
