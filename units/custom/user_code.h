/* Device code that a workflow supplies. */
#pragma once

#include <millrace/unit.h>

/* The text of an MR_CODE attribute, or of the file that an MR_CODE_PATH one names. Included files
 * are put in place, so that the text alone decides what is compiled, and #line directives make the
 * compiler's messages point at the user's own lines. */
const char *user_code_in(mr_unit *unit, const char *attribute);
const char *user_code_from_file(mr_unit *unit, const char *attribute);

/* Outside comments and quoted texts. */
bool user_code_has_word(const char *code, const char *word);
