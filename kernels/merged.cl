/* What a merged kernel is written in. Its groups take the tasks of each level in turn.
 *
 * A resident kernel also runs a loop's passes, and if it has several groups they meet between
 * levels. No group may wait for one that has not started, since that might need its compute unit.
 * So they first answer a roll call, and only those that come in time share the work. */
#define MR_MEETS (MR_RESIDENT && MR_MERGED_GROUPS > 1)

/* The words of `control`, as engine/execute/resident.c has them. */
enum { MR_PASSES_WORD = 0, MR_ROLL_WORD = 1, MR_PRESENT_WORD = 2, MR_DONE_WORD = 32 };
#define MR_CLOSED 0x40000000u
#define MR_STALLED 0x80000000u

#if MR_MERGED_THREADS == 1
#define mr_merged_barrier()
#elif MR_OPENCL
#define mr_merged_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define mr_merged_barrier() __syncthreads()
#endif

MR_FUNCTION u32 mr_merged_thread(void)
{
    return (u32)mr_thread();
}

#define MR_THREADS MR_MERGED_THREADS
MR_FUNCTION u32 mr_merged_group(void)
{
    typedef u32 mr_index;
    return mr_group();
}
#undef MR_THREADS

#if MR_MEETS
#if MR_WARP
/* Each look takes a few tenths of a microsecond. */
#define MR_ROLL_LOOKS 256u
#define MR_MOST_LOOKS (1u << 24)

MR_FUNCTION u32 mr_look(MR_GLOBAL u32 *word)
{
    u32 seen;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(word) : "memory");
    return seen;
}

MR_FUNCTION void mr_tell(MR_GLOBAL u32 *word, u32 more)
{
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" : : "l"(word), "r"(more) : "memory");
}
#else
/* A CPU's caches are coherent, and a look takes a few nanoseconds. */
#define MR_ROLL_LOOKS (1u << 16)
#define MR_MOST_LOOKS (1u << 31)
#define mr_look(word) mr_atomic_add(word, 0u)
#define mr_tell mr_atomic_add
#endif

/* Gives the word once it reaches `least`, or after so many looks. */
MR_FUNCTION u32 mr_await(MR_GLOBAL u32 *word, u32 least, u32 looks)
{
    u32 seen;
    do
        seen = mr_look(word);
    while (seen < least && --looks);
    return seen;
}

/* A wait that does not end stalls the launch: nothing waits from then on, and the host is told. */
MR_FUNCTION u32 mr_await_or_stall(MR_GLOBAL u32 *control, int word, u32 least)
{
    const u32 seen = mr_await(control + word, least, MR_MOST_LOOKS);
    if (seen < least)
        mr_atomic_or(control + MR_DONE_WORD, MR_STALLED);
    return seen;
}

/* Gives the group's rank, and how many are present. One that is late gets no passes. */
MR_FUNCTION void mr_answer_roll(MR_GLOBAL u32 *control, MR_LOCAL u32 *answer)
{
    const u32 rank = mr_atomic_add(control + MR_ROLL_WORD, 1u);
    if (rank == 0) {
        mr_await(control + MR_ROLL_WORD, MR_MERGED_GROUPS, MR_ROLL_LOOKS);
        mr_tell(control + MR_PRESENT_WORD, mr_atomic_add(control + MR_ROLL_WORD, MR_CLOSED));
    }
    answer[0] = rank;
    answer[1] = rank < MR_CLOSED ? mr_await_or_stall(control, MR_PRESENT_WORD, 1) : 0;
}

#define MR_RANKS                                                                                   \
    MR_SHARED u32 answer[2];                                                                       \
    if (mr_merged_thread() == 0)                                                                   \
        mr_answer_roll(control, answer);                                                           \
    mr_merged_barrier();                                                                           \
    const u32 rank = answer[0], present = answer[1];                                               \
    u32 due = 0, done;
#define MR_WAIT_IF(condition)                                                                      \
    if (mr_merged_thread() == 0 && (condition))                                                    \
        mr_await_or_stall(control, MR_DONE_WORD, due);                                             \
    mr_merged_barrier();
#define MR_LEVEL(tasks, waits)                                                                     \
    task = rank;                                                                                   \
    done = 0;                                                                                      \
    MR_WAIT_IF(rank < (tasks) && (waits))
#define MR_TASKS(first, end, ...)                                                                  \
    _Pragma("unroll 1") for (; task < end; task += present, done++)                                \
        MR_TASK(task - first, __VA_ARGS__)
#define MR_LEVEL_END(told)                                                                         \
    mr_merged_barrier();                                                                           \
    if (told && mr_merged_thread() == 0 && done)                                                   \
        mr_tell(control + MR_DONE_WORD, done);                                                     \
    due += told;
#elif MR_MERGED_GROUPS > 1
/* One level, and a group for each task. */
#define MR_RANKS
#define MR_LEVEL(tasks, waits) task = mr_merged_group();
#define MR_TASKS(first, end, ...)                                                                  \
    if (task < end) {                                                                              \
        MR_TASK(task - first, __VA_ARGS__)                                                         \
        return;                                                                                    \
    }
#define MR_LEVEL_END(told)
#else
/* No barrier stands under a condition, since PoCL would copy all that follows it. */
#define MR_RANKS const u32 rank = 0, present = 1;
#define MR_WAIT_IF(condition)
#define MR_LEVEL(tasks, waits)
#define MR_TASKS(first, end, ...)                                                                  \
    task = 0;                                                                                      \
    _Pragma("unroll 1") do MR_TASK(task, __VA_ARGS__) while (++task < end - first);
#define MR_LEVEL_END(told) mr_merged_barrier();
#endif

#define MR_START                                                                                   \
    MR_SHARED u8 whole_pool[MR_POOL_BYTES + !MR_POOL_BYTES] MR_ALIGNED(MR_SHARED_ALIGNMENT);       \
    MR_RANKS                                                                                       \
    u32 task;

#if MR_RESIDENT
#define MR_EACH_PASS                                                                               \
    const u32 passes = present ? control[MR_PASSES_WORD] : 0;                                      \
    _Pragma("unroll 1") for (u32 pass = 0; pass < passes; pass++)
#else
#define MR_EACH_PASS
#endif

/* Every group has a task in each pass, so the next pass cannot change the flag before it is read.
 */
#define MR_STOP_UNLESS(flag, next_flag, counter, next_counter)                                     \
    MR_WAIT_IF(true)                                                                               \
    if (!*flag) {                                                                                  \
        if (rank == 0 && mr_merged_thread() == 0) {                                                \
            *next_flag = 0;                                                                        \
            *next_counter = *counter;                                                              \
        }                                                                                          \
        break;                                                                                     \
    }

/* Runs `call` for a `group` of a part, with `bytes` of shared memory at `pool`. Where the part has
 * barriers, spare threads repeat its last group. */
#define MR_TASK(number, width, pack, groups, bytes, call)                                          \
    {                                                                                              \
        const u32 place = mr_merged_thread() / width;                                              \
        const u32 wanted = (number)*pack + place;                                                  \
        const u32 group = wanted < groups ? wanted : groups - 1;                                   \
        MR_LOCAL u8 *const pool = whole_pool + place * bytes;                                      \
        if ((pack * width == MR_MERGED_THREADS || place < pack) && (bytes || wanted < groups)) {   \
            call;                                                                                  \
        }                                                                                          \
        if (bytes)                                                                                 \
            mr_merged_barrier();                                                                   \
    }

/* The dialect, as the parts see it. */
#undef mr_thread
#undef mr_group
#undef MR_SHARED_ARRAY
#if MR_MEETS && MR_WARP
/* A task may leave some warps idle. */
#undef mr_barrier
#define mr_barrier() asm volatile("bar.sync 1, %0;" : : "n"(MR_TASK_THREADS) : "memory")
#endif
#define mr_thread() ((int)(mr_merged_thread() % MR_THREADS))
#define mr_group() ((mr_index)mr_own_group)
#define MR_SHARED_ARRAY(type, name, count)                                                         \
    typedef char name##_must_fit[sizeof(type) * (count) <= MR_SHARED_BYTES ? 1 : -1];              \
    MR_LOCAL type *const name = (MR_LOCAL type *)mr_pool;                                          \
    mr_pool += (sizeof(type) * (count) + MR_SHARED_ALIGNMENT - 1) & ~(MR_SHARED_ALIGNMENT - 1)
