/* Fuzzes the reader of .npz files. */
#include "tests/fuzz/data_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(&npz_format, data, size);
}
