/* The driver through which the HDF5 library writes a file.
 *
 * The library cannot recover from a failed write: it keeps a dead file, and crashes on that when
 * the program ends. So this driver never tells it of one. It keeps the cause for our own caller. */
#include "units/io/flat.h"
#include "units/io/hdf5/common.h"

#include <unistd.h>

typedef struct {
    int descriptor;
    GError **error;
} destination;

typedef struct {
    H5FD_t base;
    destination to;
    haddr_t allocated, length;
} open_file;

static H5FD_t *open_destination(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED unsigned flags,
                                hid_t access, G_GNUC_UNUSED haddr_t most)
{
    open_file *self = g_new0(open_file, 1);
    self->to = *(const destination *)H5Pget_driver_info(access);
    self->length = lseek(self->to.descriptor, 0, SEEK_END);
    return &self->base;
}

static herr_t close_destination(H5FD_t *file)
{
    g_free(file);
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, G_GNUC_UNUSED H5FD_mem_t kind)
{
    return ((const open_file *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, G_GNUC_UNUSED H5FD_mem_t kind, haddr_t end)
{
    ((open_file *)file)->allocated = end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, G_GNUC_UNUSED H5FD_mem_t kind)
{
    return ((const open_file *)file)->length;
}

/* What lies past the end reads as zeros. */
static herr_t read_part(H5FD_t *file, G_GNUC_UNUSED H5FD_mem_t kind, G_GNUC_UNUSED hid_t transfer,
                        haddr_t offset, size_t bytes, void *memory)
{
    open_file *self = (open_file *)file;
    const size_t stored = MIN(bytes, self->length - MIN(offset, self->length));
    memset(memory, 0, bytes);
    return read_bytes(&self->to.descriptor, memory, (int64_t)stored, (int64_t)offset,
                      self->to.error)
               ? 0
               : -1;
}

static herr_t write_part(H5FD_t *file, G_GNUC_UNUSED H5FD_mem_t kind, G_GNUC_UNUSED hid_t transfer,
                         haddr_t offset, size_t bytes, const void *memory)
{
    open_file *self = (open_file *)file;
    if (write_bytes(&self->to.descriptor, (void *)memory, (int64_t)bytes, (int64_t)offset,
                    self->to.error))
        self->length = MAX(self->length, offset + bytes);
    return 0;
}

static herr_t fit_length(H5FD_t *file, G_GNUC_UNUSED hid_t transfer, G_GNUC_UNUSED hbool_t closing)
{
    open_file *self = (open_file *)file;
    if (self->length == self->allocated ||
        ftruncate(self->to.descriptor, (off_t)self->allocated) == 0)
        self->length = self->allocated;
    else
        file_fail_errno(self->to.error);
    return 0;
}

static const H5FD_class_t driver_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "millrace",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(destination),
    .open = open_destination,
    .close = close_destination,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_length,
    .read = read_part,
    .write = write_part,
    .truncate = fit_length,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t hdf5_open_output(int descriptor, GError **error)
{
    enum { PAGE = 4096, ALIGNED_FROM = 1 << 16 };
    /* The library uses a driver just after it has let go of it, so it stays registered. */
    static hid_t driver = H5I_INVALID_HID;
    if (H5Iis_valid(driver) <= 0)
        driver = H5FDregister(&driver_class);
    g_auto(hdf5_handle) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, driver, &(destination){descriptor, error});
    /* HDF5 2's default format records the time, so that equal runs would write unequal files. */
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    H5Pset_alignment(access, ALIGNED_FROM, PAGE);
    const hid_t file = lseek(descriptor, 0, SEEK_END) > 0
                           ? H5Fopen("output", H5F_ACC_RDWR, access)
                           : H5Fcreate("output", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        hdf5_fail(error);
    return file;
}

bool hdf5_close_output(hid_t file, GError **error)
{
    return H5Fclose(file) >= 0 ? !*error : hdf5_fail(error);
}
