/* GLib builds its locks on futexes, which TSan does not see. Preloaded, this tells TSan of them. */
#include <dlfcn.h>
#include <glib.h>

/* Absent from the programs that have no TSan. */
__attribute__((weak)) void tsan_acquire(void *address) __asm__("__tsan_acquire");
__attribute__((weak)) void tsan_release(void *address) __asm__("__tsan_release");
__attribute__((weak)) void tsan_look_away(const char *file,
                                          int line) __asm__("AnnotateIgnoreWritesBegin");
__attribute__((weak)) void tsan_look_back(const char *file,
                                          int line) __asm__("AnnotateIgnoreWritesEnd");

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static void acquire(volatile void *address)
{
    if (tsan_acquire)
        tsan_acquire((void *)address);
}

static void release(volatile void *address)
{
    if (tsan_release)
        tsan_release((void *)address);
}

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    release(mutex);
    const gboolean is_signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    acquire(mutex);
    return is_signalled;
}

/* A thread of the pool frees what this allocates, under a lock that never leaves GLib. */
gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error)
{
    if (tsan_look_away)
        tsan_look_away(__FILE__, __LINE__);
    const gboolean is_pushed = REAL(g_thread_pool_push)(pool, data, error);
    if (tsan_look_back)
        tsan_look_back(__FILE__, __LINE__);
    return is_pushed;
}

/* These are pthread's, but GLib makes a static one on first use. */
void g_rec_mutex_lock(GRecMutex *rec_mutex)
{
    static GMutex making;
    g_mutex_lock(&making);
    if (!rec_mutex->p)
        g_rec_mutex_init(rec_mutex);
    g_mutex_unlock(&making);
    REAL(g_rec_mutex_lock)(rec_mutex);
}

gboolean(g_once_init_enter)(volatile void *location)
{
    const gboolean is_first = REAL(g_once_init_enter)(location);
    acquire(location);
    return is_first;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
    release(location);
    REAL(g_once_init_leave)(location, result);
}

/* Likewise the lock of its errors, which no call from outside takes. */
__attribute__((constructor)) static void make_first_error(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
}
