/* Fuzzes the reader of .csv files. */
#include "tests/fuzz/data_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(&csv_format, data, size);
}
