/* The one pool of threads for work on the host. A job's caller works too, and waits only for
 * helpers that have begun, so jobs may nest. */
#include <glib.h>
#include <millrace/unit.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

/* Of a crowded pool: how long it takes to tell whether its threads keep the cores busy. */
static const double telling_seconds = 0.05, busy_share = 2.0 / 3;

typedef struct {
    bool (*work)(int64_t item, int thread, void *data);
    void *data;
    int64_t count;
    atomic_int_fast64_t next;
    atomic_bool has_failed;
    int joined, busy; /* of the pool's threads */
    int rivals;       /* the threads that it and the jobs around it may have */
    GCond left;
} job;

static struct {
    GMutex lock;
    GThreadPool *threads;
    GQueue vacancies; /* a job for each helper that it still lacks */
    int wanted;       /* helpers, by all jobs */
    bool is_crowded;  /* those are more than it has */
    /* The time for which it was so, and the process's meanwhile. Less the clocks, if it still is.
     */
    double crowded_seconds, cpu_seconds;
} pool;

/* Of the job that this thread works for, or 0. */
static _Thread_local int rivals;

int mr_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : (int)g_get_num_processors();
}

static void take_items(job *self, int thread)
{
    const int outer = rivals;
    rivals = self->rivals;
    for (int64_t item; !self->has_failed && (item = self->next++) < self->count;)
        if (!self->work(item, thread, self->data))
            self->has_failed = true;
    rivals = outer;
}

/* The job that called for this thread may be over, and then it helps a later one, or none. */
static void help(G_GNUC_UNUSED void *call, G_GNUC_UNUSED void *unused)
{
    g_mutex_lock(&pool.lock);
    job *self = g_queue_pop_head(&pool.vacancies);
    if (self) {
        self->busy++;
        const int thread = ++self->joined;
        g_mutex_unlock(&pool.lock);
        take_items(self, thread);
        g_mutex_lock(&pool.lock);
        if (--self->busy == 0)
            g_cond_signal(&self->left);
    }
    g_mutex_unlock(&pool.lock);
}

static void set_crowded(bool is_crowded)
{
    const int sign = pool.is_crowded - is_crowded;
    if (!sign)
        return;
    pool.is_crowded = is_crowded;
    pool.crowded_seconds += sign * (double)g_get_monotonic_time() / G_USEC_PER_SEC;
    pool.cpu_seconds += sign * (double)clock() / CLOCKS_PER_SEC;
}

/* Jobs share a thread for each core, since more would push each other's data out of the caches. But
 * if that has left the cores idle, the threads wait for a disk, and each job gets its own. */
static void want(int helpers)
{
    set_crowded(false);
    pool.wanted += helpers;
    const int cores = mr_core_count(), present = g_thread_pool_get_max_threads(pool.threads);
    const bool waits = pool.crowded_seconds > telling_seconds &&
                       pool.cpu_seconds < busy_share * cores * pool.crowded_seconds;
    const int needed = waits ? pool.wanted : MIN(pool.wanted, MAX(cores - 1, helpers));
    if (needed > present)
        g_thread_pool_set_max_threads(pool.threads, needed, NULL);
    set_crowded(pool.wanted > MAX(needed, present));
}

static void post(job *self, int helpers)
{
    g_mutex_lock(&pool.lock);
    /* Exclusive, since a shared pool waits for a thread that a forked process lacks. */
    if (!pool.threads)
        pool.threads = g_thread_pool_new(help, NULL, 0, TRUE, NULL);
    want(helpers);
    for (int place = 0; place < helpers; place++)
        g_queue_push_tail(&pool.vacancies, self);
    g_mutex_unlock(&pool.lock);
    for (int place = 0; place < helpers; place++)
        g_thread_pool_push(pool.threads, &pool, NULL);
}

static void withdraw(job *self, int helpers)
{
    g_mutex_lock(&pool.lock);
    g_queue_remove_all(&pool.vacancies, self);
    while (self->busy > 0)
        g_cond_wait(&self->left, &pool.lock);
    want(-helpers);
    g_mutex_unlock(&pool.lock);
}

bool mr_parallel(int64_t count, int threads, bool (*work)(int64_t item, int thread, void *data),
                 void *data)
{
    /* A job within a job gets its share of the threads. */
    const int outer = MAX(rivals, 1);
    const int own = (int)MAX(MIN(count, (threads + outer - 1) / outer), 1);
    job self = {work, data, count, .rivals = own * outer};
    g_cond_init(&self.left);
    if (own > 1)
        post(&self, own - 1);
    take_items(&self, 0);
    if (own > 1)
        withdraw(&self, own - 1);
    g_cond_clear(&self.left);
    return !self.has_failed;
}
