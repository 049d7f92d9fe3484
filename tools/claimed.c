/* The claims on files that the program and all its workflows share. */
#include "claimed.h"

#include <glib.h>

static mr_claims *claims;

static void claim_store(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    mr_claims_read(claims, path, "Millrace", NULL);
}

mr_claims *claimed_files(void)
{
    if (claims)
        return claims;
    claims = mr_claims_new();
    claim_store(g_get_user_data_dir(), "millrace/ratings.json");
    claim_store(g_get_user_data_dir(), "millrace/tuning.json");
    claim_store(mr_data_folder(), "tuning/defaults.json");
    /* Results, dumps and drawings go wherever the shell has sent them. */
    for (const char **path = (const char *[]){"/dev/stdout", "/dev/stderr", NULL}; *path; path++)
        if (g_file_test(*path, G_FILE_TEST_IS_REGULAR))
            mr_claims_write(claims, *path, "the shell's redirection", NULL);
    return claims;
}

void claimed_files_free(void)
{
    g_clear_pointer(&claims, mr_claims_free);
}
