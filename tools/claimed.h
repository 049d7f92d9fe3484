/* The claims on files that the program and all its workflows share. */
#pragma once

#include <millrace/claims.h>

mr_claims *claimed_files(void);
void claimed_files_free(void);
