/* Outputs that grow by a row in each pass of a loop. */
#include "units/io/growing.h"

#include "units/io/chunked.h"

#include <fcntl.h>
#include <unistd.h>

mr_value *growing_define(mr_unit *unit, file_writer *writer, mr_value *in)
{
    const file_format *format = writer->format;
    write_options *options = &writer->options;
    options->grows = true;
    if (!mr_in_loop(unit))
        mr_fail_at(unit, "append",
                   "`append` gathers the passes of a loop, and this is in none; it "
                   "never adds to the file of an earlier run");
    else if (!format->reopen || options->flavour != FLAVOUR_PLAIN)
        mr_fail_at(unit, "append", "only HDF5, plain Zarr, NumPy, raw and CSV files can grow");
    else if (options->chunks.extent[0] > 1 || options->shards.extent[0] > 1)
        mr_fail_at(unit, "append", "a pass writes whole chunks, so their first extent must be 1");
    else if (writer->shape.rank > 0 && !mr_value_known(mr_length(unit, in)) && !format->has_columns)
        mr_fail_at(unit, "append",
                   "each pass has another number of rows, which only a CSV or TSV table can take");
    else if (writer->shape.rank == MR_MAX_RANK || mr_shape_count(writer->shape) == 0)
        mr_fail_at(unit, "append", "an array of shape %s cannot be a row",
                   mr_shape_text(writer->shape).text);
    /* A table takes all the rows of another. */
    if (mr_failed(unit) || (format->has_columns && writer->shape.rank == 2))
        return in;
    writer->shape = with_first_axis(writer->shape, 1);
    /* The usual chunks would change with the length. */
    g_autoptr(GError) error = NULL;
    if ((format->merge || format->is_folder) && !options->chunks.rank && !options->shards.rank &&
        !choose_chunk(writer, &options->chunks, &error))
        mr_fail_at(unit, "append", "%s", error->message);
    return mr_reshape(unit, in, writer->shape);
}

bool growing_begin(file_writer *writer, const char *path, const growth *done, int64_t kept,
                   int64_t more, GError **error)
{
    const file_format *format = writer->format;
    writer->descriptor = open(path, (format->is_folder ? O_RDONLY : O_RDWR) | O_CLOEXEC);
    if (writer->descriptor < 0)
        return file_fail_errno(error);
    writer->path = path;
    writer->offset = done->bytes;
    writer->state = NULL;
    writer->kept_rows = kept;
    if (!format->has_columns)
        writer->shape.extent[0] = done->passes + more;
    const bool is_flat = !format->merge && !format->is_folder;
    return (!is_flat || lseek(writer->descriptor, 0, SEEK_END) >= done->bytes ||
            file_fail(error, "it has lost rows that earlier passes wrote")) &&
           format->reopen(writer, error);
}

void growing_abandon(file_writer *writer, const growth *done)
{
    const char *path = writer->path;
    g_autoptr(GError) ignored = NULL;
    file_end(writer, NULL);
    if (path && done->passes)
        growing_begin(writer, path, done, done->passes, 0, &ignored);
    file_end(writer, NULL);
}
