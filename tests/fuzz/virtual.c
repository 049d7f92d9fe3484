/* Fuzzes HDF5's virtual datasets. The library parses the file's bytes, so an input steers what is
 * declared: selections, and sources that are whole, short or missing. Unless a mapping is endless
 * or sticks out, what is read must be what the library's own gathering and scattering give. */
#include "units/io/hdf5/common.h"

#include "tests/fuzz/data_file.h"

enum { RANK = 3, SIDE = 8, CELLS = SIDE * SIDE * SIDE, MISSING = -1 };

typedef struct {
    const uint8_t *next, *end;
    hid_t file, space, creation;
    int rank;
    bool is_unknown; /* what is wanted */
    int32_t wanted[CELLS];
} layout;

static hsize_t pick(layout *self, hsize_t count)
{
    return self->next < self->end ? *self->next++ % count : 0;
}

/* Gives whether it lies within the space. HDF5 1.10 can be wrong about that for a union. */
static bool select_some(layout *self, hid_t space, H5S_seloper_t how, bool is_endless)
{
    hsize_t start[RANK], stride[RANK], count[RANK], block[RANK], extents[RANK];
    const int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    bool is_within = true;
    for (int axis = 0; axis < RANK; axis++) {
        start[axis] = pick(self, SIDE);
        block[axis] = 1 + pick(self, SIDE);
        stride[axis] = block[axis] + pick(self, 3);
        count[axis] = !axis && is_endless ? H5S_UNLIMITED : 1 + pick(self, 4);
        is_within &= axis >= rank ||
                     start[axis] + (count[axis] - 1) * stride[axis] + block[axis] <= extents[axis];
    }
    H5Sselect_hyperslab(space, how, start, stride, count, block);
    return is_within;
}

static void put_source(const layout *self, const char *name, int rank, const hsize_t *extents,
                       const int32_t *values)
{
    g_auto(hdf5_handle) space = H5Screate_simple(rank, extents, NULL);
    g_auto(hdf5_handle) dataset = H5Dcreate2(self->file, name, H5T_NATIVE_INT32, space, H5P_DEFAULT,
                                             H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

static herr_t give(const void **bytes, size_t *size, void *array)
{
    *bytes = ((const mr_array *)array)->data;
    *size = mr_array_bytes(array);
    return 0;
}

/* From a table of its own, whose rows and columns multiply to the number of elements selected. */
static void map_table(layout *self, int number)
{
    g_auto(hdf5_handle) here = H5Scopy(self->space);
    bool is_within = true;
    const hsize_t parts = pick(self, 3);
    for (hsize_t part = 0; part < parts; part++)
        is_within &= select_some(self, here, part ? H5S_SELECT_OR : H5S_SELECT_SET, false);
    const hsize_t cells = H5Sget_select_npoints(here);
    /* HDF5 1.10 takes some unions for regular that are not, and then saves other cells. */
    if (!cells || cells > CELLS || (parts > 1 && H5Sis_regular_hyperslab(here) > 0))
        return;
    hsize_t count[2] = {1 + pick(self, cells)}, start[2], stride[2], extents[2];
    while (cells % count[0])
        count[0]--;
    count[1] = cells / count[0];
    for (int axis = 0; axis < 2; axis++) {
        start[axis] = pick(self, 3);
        stride[axis] = 1 + pick(self, 3);
        extents[axis] = start[axis] + count[axis] * stride[axis];
    }
    g_auto(hdf5_handle) there = H5Screate_simple(2, extents, NULL);
    if (extents[0] * extents[1] > cells)
        H5Sselect_hyperslab(there, H5S_SELECT_SET, start, stride, count, NULL);
    g_autofree char *name = g_strdup_printf("table%d", number);
    if (H5Pset_virtual(self->creation, here, ".", name, there) < 0)
        return;
    const hsize_t held[2] = {extents[0] - pick(self, extents[0] + 1), extents[1]};
    g_autofree int32_t *values = g_new(int32_t, extents[0] * extents[1]);
    for (hsize_t place = 0; place < extents[0] * extents[1]; place++)
        values[place] = place < held[0] * held[1] ? (int32_t)place * 16 + number : MISSING;
    if (held[0])
        put_source(self, name, 2, held, values);
    self->is_unknown |= !is_within;
    if (!is_within)
        return;
    int32_t taken[CELLS];
    H5Dgather(there, values, H5T_NATIVE_INT32, sizeof taken, taken, NULL, NULL);
    H5Dscatter(give, &(mr_array){MR_I32, MR_SHAPE((int64_t)cells), taken}, H5T_NATIVE_INT32, here,
               self->wanted);
}

/* From one source that grows, or from numbered ones. */
static void map_endless(layout *self)
{
    const bool is_numbered = pick(self, 2);
    g_auto(hdf5_handle) here = H5Scopy(self->space);
    g_auto(hdf5_handle) there = H5Scopy(self->space);
    select_some(self, here, H5S_SELECT_SET, true);
    select_some(self, there, H5S_SELECT_SET, !is_numbered);
    self->is_unknown |=
        H5Pset_virtual(self->creation, here, ".", is_numbered ? "part%b" : "part0", there) >= 0;
    hsize_t extents[RANK];
    for (int axis = 0; axis < RANK; axis++)
        extents[axis] = 1 + pick(self, SIDE);
    g_autofree char *name = g_strdup_printf("part%d", (int)pick(self, 4));
    put_source(self, name, 1 + (int)pick(self, RANK), extents, self->wanted);
}

static void write_layout(layout *self)
{
    HDF5_LOCKED;
    self->rank = 1 + (int)pick(self, RANK);
    hsize_t extents[RANK], most[RANK];
    for (int axis = 0; axis < RANK; axis++)
        most[axis] = extents[axis] = SIDE - pick(self, SIDE);
    most[0] = H5S_UNLIMITED;
    g_auto(hdf5_handle) file = H5Fcreate("layout.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    g_auto(hdf5_handle) space = H5Screate_simple(self->rank, extents, most);
    g_auto(hdf5_handle) creation = H5Pcreate(H5P_DATASET_CREATE);
    self->file = file, self->space = space, self->creation = creation;
    for (int number = 0; number < 6 && self->next < self->end; number++) {
        if (pick(self, 4) == 3)
            map_endless(self);
        else
            map_table(self, number);
    }
    hdf5_drop(H5Dcreate2(file, "all", H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    layout self = {data, data + size};
    for (int place = 0; place < CELLS; place++)
        self.wanted[place] = MISSING;
    write_layout(&self);
    fuzz_path(&hdf5_format, "layout.h5", "all");
    const read_options options = {"all", .has_fill = true, .fill = MISSING};
    g_autoptr(file_reader) reader = file_open("layout.h5", &hdf5_format, &options, NULL);
    if (!reader)
        return 0;
    mr_array whole = {reader->type, reader->shape};
    G_GNUC_UNUSED g_autofree void *memory = whole.data = g_malloc(mr_array_bytes(&whole));
    g_assert_true(file_read(reader, (const int64_t[MR_MAX_RANK]){0}, &whole, NULL));
    g_assert_true(self.is_unknown || memcmp(whole.data, self.wanted, mr_array_bytes(&whole)) == 0);
    return 0;
}
