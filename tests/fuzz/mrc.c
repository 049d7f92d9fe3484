/* Fuzzes the reader of .mrc files, plain or gzipped. */
#include "tests/fuzz/data_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_data_file(&gzipped_mrc_format, data, size);
    return fuzz_data_file(&mrc_format, data, size);
}
