/* Chooses how many passes of a loop one tiled kernel does. */
#include "engine/plan/tile/passes.h"

#include "engine/plan/common/cost.h"

#include <math.h>

/* Scalar work is written out for each pass. */
enum { MAX_WRITTEN_PASSES = 32 };
/* Longer launches would keep a run from being interrupted, and trip a display's watchdog. The
 * count bounds them too, since the cost of a user's code is only a guess. */
enum { MAX_PASSES = 1024 };
static const double longest_clocks = 3e7;

static double loop_clocks(const mr_target *target, const loop_stops *stops, bool has_scalars,
                          const tile_choice *stride, double single)
{
    /* The flag takes a kernel, and the folds of the scalar work take another. */
    const int more = loop_stops_exist(stops) + has_scalars;
    const double clocks = stride->estimate.clocks + more * clocks_to_launch(target);
    const loop_division turns = loop_stops_divide(stops, stride->passes);
    return (turns.strides + turns.dropped) * clocks + turns.singles * single;
}

/* Every few passes at first, and then ever more. Where it can, it takes a number that leaves few
 * passes over. */
static int64_t next_passes(int64_t passes, int64_t count)
{
    const int64_t more = passes + MAX(passes / 6, 1);
    return more <= 16 || more > count ? more : MAX(count / (count / more), more);
}

tile_choice tile_choose_passes(const cell_program *program, const mr_target *target,
                               const loop_stops *stops, bool has_scalars, int *lead_in)
{
    const int64_t count = stops->loop->count;
    const int64_t run = stops->longest_run;
    const int64_t most = MIN(run, has_scalars ? MAX_WRITTEN_PASSES : MAX_PASSES);
    const double longest = longest_clocks * (hardware_of(target)->may_be_watched ? 1 : 20);
    tile_choice best = tile_choose(program, 1, target);
    const double single = MIN(best.estimate.clocks, cells_plain_clocks(program, target)) +
                          (has_scalars || stops->calendar ? clocks_to_launch(target) : 0);
    double least = (double)count * single, fastest = single;
    for (int64_t passes = 2; passes <= most; passes = next_passes(passes, run)) {
        const tile_choice next = tile_choose(program, (int)passes, target);
        const double each = next.estimate.clocks / (double)passes;
        if (each > 1.3 * fastest || (passes > 16 && next.estimate.clocks > longest))
            break;
        fastest = MIN(fastest, each);
        const double clocks = loop_clocks(target, stops, has_scalars, &next, single);
        if (clocks < least) {
            least = clocks;
            best = next;
            /* Until the loop has done a few strides' work, to drop one would cost too much. */
            *lead_in = stops->loop->has_until ? (int)ceil(3 * next.estimate.clocks / single) : 0;
        }
    }
    return best;
}
