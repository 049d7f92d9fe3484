/* Finding the name that a misspelt one was meant to be. */
#include "base/nearest.h"

#include <glib.h>

enum { LONGEST = 64 };

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Insertions, deletions, changes and swaps of neighbours each count one. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int table[LONGEST + 1][LONGEST + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = MAX(i, j);
            if (i && j) {
                best = MIN(table[i - 1][j], table[i][j - 1]) + 1;
                best = MIN(best, table[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = MIN(best, table[i - 2][j - 2] + 1);
            table[i][j] = best;
        }
    }
    return table[a_length][b_length];
}

void nearest_offer(nearest_name *search, const char *candidate)
{
    const int wanted = (int)strnlen(search->wanted, LONGEST + 1);
    const int offered = (int)strnlen(candidate, LONGEST + 1);
    if (wanted > LONGEST || offered > LONGEST)
        return;
    const int distance = edit_distance(search->wanted, wanted, candidate, offered);
    const int shorter = MIN(wanted, offered);
    const bool is_prefix =
        shorter >= 2 && g_ascii_strncasecmp(search->wanted, candidate, shorter) == 0;
    const bool is_near = distance <= (MAX(wanted, offered) + 1) / 3 || is_prefix;
    if (is_near && (!search->best || distance < search->distance)) {
        search->best = candidate;
        search->distance = distance;
    }
}

mr_short_text nearest_hint(const nearest_name *search)
{
    mr_short_text hint = {""};
    if (search->best)
        g_snprintf(hint.text, sizeof hint.text, "; did you mean '%s'?", search->best);
    return hint;
}
