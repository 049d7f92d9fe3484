/* Reporting to the test, and failing on demand. */
#include "witness.h"

#include <stdio.h>

static gint calls, objects;

void witness(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *path = g_getenv("STAND_IN_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", line);
        fclose(log);
    }
}

bool call_fails(const char *name)
{
    const char *text = g_getenv("STAND_IN_FAIL");
    if (!text)
        return false;
    char *rest = NULL;
    const gint64 first = g_ascii_strtoll(text, &rest, 10);
    const int number = g_atomic_int_add(&calls, 1) + 1;
    const bool fails = number == first || (*rest == '+' && number > first);
    witness("%s %s", fails ? "failed" : "called", name);
    return fails;
}

void count_objects(int change)
{
    g_atomic_int_add(&objects, change);
}

__attribute__((destructor)) static void report_leaks(void)
{
    if (objects)
        witness("leaked %d", objects);
}
