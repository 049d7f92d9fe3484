/* Votes, by which all ranks come to the same values or the same error.
 *
 * Every vote has the same form, so ranks that have got out of step find that out, and never wait
 * for a message that does not come. */
#include "engine/cluster/cluster.h"

typedef struct {
    uint64_t values[VOTE_VALUES];
    int32_t topic;
    int32_t status, line, column; /* of an error, whose texts follow */
} ballot;

enum { OUT_OF_STEP = -1 };

static bool send_ballot(channel to, ballot vote, const mr_error *failure)
{
    vote.status = failure ? (int32_t)failure->status : 0;
    vote.line = failure ? failure->line : 0;
    vote.column = failure ? failure->column : 0;
    return channel_send(to, &vote, sizeof vote) &&
           (!vote.status ||
            (channel_send_text(to, failure->cause) && channel_send_text(to, failure->unit) &&
             channel_send_text(to, failure->file)));
}

static bool receive_ballot(channel from, ballot *vote, mr_error **failure)
{
    if (!channel_receive(from, vote, sizeof *vote))
        return false;
    if (!vote->status)
        return true;
    g_autofree char *cause = channel_receive_text(from);
    g_autofree char *unit = channel_receive_text(from);
    g_autofree char *file = channel_receive_text(from);
    if (!cause || !unit || !file)
        return false;
    error_set_at(failure, vote->status, (position){*file ? file : NULL, vote->line, vote->column},
                 *unit ? unit : NULL, "%s", cause);
    return true;
}

/* Ranks that stop because another has failed count as interrupted, so a failure is told first. */
static void keep_gravest(mr_error **kept, mr_error *next)
{
    if (*kept && (*kept)->status == MR_CANCELLED && next && next->status != MR_CANCELLED)
        g_clear_pointer(kept, mr_error_free);
    error_move(kept, next);
}

static void count_ballots(mr_cluster *self, ballot *verdict, mr_error **failure)
{
    for (int rank = 1; rank < self->place.size; rank++) {
        ballot vote;
        mr_error *theirs = NULL;
        if (!receive_ballot((channel){self, rank, TAG_AGREE}, &vote, &theirs))
            return;
        keep_gravest(failure, theirs);
        for (int place = 0; place < VOTE_VALUES; place++)
            verdict->values[place] = MAX(verdict->values[place], vote.values[place]);
        if (vote.topic != verdict->topic)
            verdict->topic = OUT_OF_STEP;
    }
    if (verdict->topic == OUT_OF_STEP)
        error_set(failure, MR_INVALID,
                  "the ranks are not doing the same: give all the same command and files");
    for (int rank = 1; rank < self->place.size; rank++)
        send_ballot((channel){self, rank, TAG_AGREE}, *verdict, *failure);
}

static mr_error *signed_copy(const mr_cluster *self, const mr_error *own)
{
    g_autofree char *cause = self->place.rank && own->status != MR_CANCELLED
                                 ? g_strdup_printf("%s (rank %d, on %s)", own->cause,
                                                   self->place.rank, g_get_host_name())
                                 : g_strdup(own->cause);
    mr_error changed = *own;
    mr_error *copy = NULL;
    changed.cause = cause;
    error_copy(&copy, &changed);
    return copy;
}

bool cluster_vote(mr_cluster *self, vote_topic topic, uint64_t *values, const mr_error *own,
                  mr_error **error)
{
    ballot vote = {.topic = topic};
    if (values)
        memcpy(vote.values, values, sizeof vote.values);
    mr_error *failure = own ? signed_copy(self, own) : NULL;
    const channel leader = {self, 0, TAG_AGREE};
    if (self->place.rank == 0) {
        count_ballots(self, &vote, &failure);
    } else if (send_ballot(leader, vote, failure)) {
        g_clear_pointer(&failure, mr_error_free);
        receive_ballot(leader, &vote, &failure);
    }
    if (vote.topic == OUT_OF_STEP && failure)
        cluster_lose(self, g_steal_pointer(&failure));
    mr_error *loss = NULL;
    cluster_stands(self, &loss);
    keep_gravest(&failure, loss);
    if (values)
        memcpy(values, vote.values, sizeof vote.values);
    return !failure || error_move(error, failure);
}

bool mr_cluster_agree(mr_cluster *cluster, const mr_error *own, mr_error **error)
{
    if (!cluster)
        return !own || error_copy(error, own);
    return cluster_vote(cluster, ON_OUTCOME, NULL, own, error);
}

void *cluster_gather(mr_cluster *self, const void *own, size_t bytes, mr_error **error)
{
    const int size = self->place.size;
    g_autofree char *all = g_malloc0_n(size, bytes);
    if (self->place.rank == 0) {
        memcpy(all, own, bytes);
        for (int rank = 1; rank < size; rank++)
            channel_receive((channel){self, rank, TAG_AGREE}, all + rank * bytes, bytes);
        for (int rank = 1; rank < size; rank++)
            channel_send((channel){self, rank, TAG_AGREE}, all, size * bytes);
    } else {
        channel_send((channel){self, 0, TAG_AGREE}, own, bytes);
        channel_receive((channel){self, 0, TAG_AGREE}, all, size * bytes);
    }
    return cluster_stands(self, error) ? g_steal_pointer(&all) : NULL;
}

bool cluster_check_same(mr_cluster *self, uint64_t value, const char *what, mr_error **error)
{
    uint64_t extremes[VOTE_VALUES] = {value, ~value};
    return cluster_vote(self, ON_SAMENESS, extremes, NULL, error) &&
           (extremes[0] == ~extremes[1] ||
            error_set(error, MR_INVALID,
                      "the ranks differ in %s: give all the same command and files", what));
}
