/* Looking into data files, and at their paths. */
#ifndef MILLRACE_FILES_H
#define MILLRACE_FILES_H

#include <millrace/types.h>

/* What `read` would find in a file, a folder or a glob, as JSON:
 *
 *   {path, format, files, warnings, attributes,
 *    datasets: [{name, dtype, shape, grain, problem, attributes}]}
 *
 * `name` is null for a format that holds one array. `grain` is the smallest block that is read
 * without waste. `problem` is null, or says why a dataset cannot be read, and `dtype`, `shape` and
 * `grain` may then be null too. Of several HDF5 files, the first one's datasets are listed.
 * The outer `attributes` are those of a root group. Of a TIFF file's series, the first 16 have
 * theirs. */
MR_API char *mr_file_describe(const char *path, mr_error **error);

/* An absolute path with no links in it, even if the file at the end of them does not exist. */
MR_API char *mr_path_resolve(const char *path);

#endif
