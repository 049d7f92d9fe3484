/* Reads the values that a tunable parameter declares. */
#include "engine/graph/tunable.h"

GArray *tunable_values(const mr_tunable *parameter)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_auto(GStrv) words = g_strsplit(parameter->values, " ", -1);
    for (char **word = words; *word; word++) {
        gint64 value;
        if (g_ascii_string_to_signed(*word, 10, G_MININT64, G_MAXINT64, &value, NULL))
            g_array_append_val(values, value);
    }
    return values;
}

bool tunable_allows(const mr_tunable *parameter, int64_t value)
{
    g_autoptr(GArray) values = tunable_values(parameter);
    for (guint i = 0; i < values->len; i++)
        if (g_array_index(values, int64_t, i) == value)
            return true;
    return false;
}

bool tuning_allows(const mr_tuning *tuning, const char *parameter, int64_t value)
{
    for (const mr_tunable *each = tuning ? tuning->parameters : NULL; each && each->name; each++)
        if (g_str_equal(each->name, parameter))
            return tunable_allows(each, value);
    return true;
}
