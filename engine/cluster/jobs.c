/* Hands out independent jobs to whichever rank is free. The leader takes its share too. */
#include "engine/cluster/cluster.h"

/* What a follower says after a job. The job's text follows. */
typedef struct {
    int64_t number;
    int32_t rank, is_last;
} job_end;

typedef struct {
    mr_cluster *cluster;
    mr_cluster_jobs jobs;
    atomic_llong next;
    atomic_bool has_stopped;
    char **texts;
} dealer;

/* Each rank starts with the job of its own number. Gives `count` when no more is to start. */
static int64_t next_job(dealer *self, bool was_last)
{
    if (was_last)
        self->has_stopped = true;
    const int64_t number = self->has_stopped ? self->jobs.count : self->next++;
    return MIN(number, self->jobs.count);
}

static void *serve_followers(void *user)
{
    dealer *self = user;
    job_end end;
    for (int64_t busy = MIN(self->cluster->place.size, self->jobs.count) - 1;
         busy > 0 &&
         channel_receive((channel){self->cluster, ANY_RANK, TAG_JOB}, &end, sizeof end);) {
        const channel follower = {self->cluster, end.rank, TAG_JOB_TEXT};
        self->texts[end.number] = channel_receive_text(follower);
        const int64_t number = next_job(self, end.is_last);
        channel_send(follower, &number, sizeof number);
        busy -= number == self->jobs.count;
    }
    return NULL;
}

static void lead(dealer *self)
{
    const mr_cluster_jobs *jobs = &self->jobs;
    self->texts = g_new0(char *, jobs->count);
    GThread *server = self->cluster ? g_thread_new("jobs", serve_followers, self) : NULL;
    bool is_last = false;
    for (int64_t number = 0; number < jobs->count; number = next_job(self, is_last))
        self->texts[number] = jobs->run(number, &is_last, jobs->user);
    if (server)
        g_thread_join(server);
    for (int64_t number = 0; number < jobs->count; number++) {
        if (self->texts[number])
            jobs->collect(number, self->texts[number], jobs->user);
        free(self->texts[number]);
    }
    g_free(self->texts);
}

static void follow(mr_cluster *cluster, const mr_cluster_jobs *jobs)
{
    const channel leader = {cluster, 0, TAG_JOB_TEXT};
    for (int64_t number = cluster->place.rank; number < jobs->count;) {
        bool is_last = false;
        g_autofree char *text = jobs->run(number, &is_last, jobs->user);
        const job_end end = {number, cluster->place.rank, is_last};
        if (!channel_send((channel){cluster, 0, TAG_JOB}, &end, sizeof end) ||
            !channel_send_text(leader, text) || !channel_receive(leader, &number, sizeof number))
            return;
    }
}

bool mr_cluster_share(mr_cluster *cluster, const mr_cluster_jobs *jobs, mr_error **error)
{
    dealer self = {cluster, .next = cluster ? cluster->place.size : 1};
    options_take(&self.jobs, sizeof self.jobs, jobs);
    if (cluster && !cluster_check_same(cluster, self.jobs.count, "the number of jobs", error))
        return false;
    if (!cluster || cluster->place.rank == 0)
        lead(&self);
    else
        follow(cluster, &self.jobs);
    return !cluster || cluster_stands(cluster, error);
}
