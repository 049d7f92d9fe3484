/* Making errors and sending events. */
#include "base/error.h"

static bool set_error(mr_error **error, mr_status status, position where, const char *unit,
                      char *cause)
{
    if (!error || *error) {
        g_free(cause);
        return false;
    }
    GString *message = g_string_new(NULL);
    if (where.file)
        g_string_append_printf(message, "%s:%d:%d: ", where.file, where.line, where.column);
    if (unit)
        g_string_append_printf(message, "unit '%s': ", unit);
    g_string_append(message, cause);
    *error = g_new(mr_error, 1);
    **error = (mr_error){
        .status = status,
        .message = g_string_free(message, FALSE),
        .cause = cause,
        .unit = g_strdup(unit),
        .file = g_strdup(where.file),
        .line = where.line,
        .column = where.column,
    };
    return false;
}

bool error_set(mr_error **error, mr_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return set_error(error, status, (position){0}, NULL, cause);
}

bool error_set_at(mr_error **error, mr_status status, position where, const char *unit,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return set_error(error, status, where, unit, cause);
}

bool error_move(mr_error **error, mr_error *cause)
{
    if (error && !*error)
        *error = cause;
    else
        mr_error_free(cause);
    return false;
}

bool error_from_glib(mr_error **error, mr_status status, GError *cause)
{
    error_set(error, status, "%s", cause->message);
    g_error_free(cause);
    return false;
}

void mr_error_free(mr_error *error)
{
    if (!error)
        return;
    g_free((char *)error->message);
    g_free((char *)error->cause);
    g_free((char *)error->unit);
    g_free((char *)error->file);
    g_free(error);
}

void mr_free(void *text)
{
    g_free(text);
}

const char *mr_version(void)
{
    return MILLRACE_VERSION;
}

void event_send(const mr_listener *listener, const mr_event *event)
{
    static GRecMutex one_at_a_time;
    if (!listener || !listener->notify)
        return;
    g_rec_mutex_lock(&one_at_a_time);
    listener->notify(event, listener->user);
    g_rec_mutex_unlock(&one_at_a_time);
}

void event_say(const mr_listener *listener, mr_event_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    event_send(listener, &(mr_event){.kind = kind, .text = text});
}

void options_take(void *options, size_t size, const void *given)
{
    if (given)
        memcpy(options, given, MIN(size, *(const size_t *)given));
}
