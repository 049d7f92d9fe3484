/* Making errors and sending events. */
#pragma once

#include <glib.h>
#include <millrace/events.h>

typedef struct {
    const char *file; /* NULL for none */
    int line, column;
} position;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(mr_error, mr_error_free)

/* All of these return false, and leave an earlier error as it is. `unit` may be NULL. */
bool error_set(mr_error **error, mr_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool error_set_at(mr_error **error, mr_status status, position where, const char *unit,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);
/* Both take over `cause`. */
bool error_move(mr_error **error, mr_error *cause);
bool error_from_glib(mr_error **error, mr_status status, GError *cause);

void event_send(const mr_listener *listener, const mr_event *event);
void event_say(const mr_listener *listener, mr_event_kind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Copies a caller's options, which start with their size, over the defaults in `options`. */
void options_take(void *options, size_t size, const void *given);
