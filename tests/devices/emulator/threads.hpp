/* CUDA's threads as coroutines, and those of its words that the dialect's prelude uses. A warp's
 * lanes go in step, and each warp runs as far ahead of the next as the barriers let it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define REQUIRE(condition)                                                                         \
    ((condition) || (fputs("emulator: " #condition "\n", stderr), _Exit(9), 0))

template <class T> struct pair_of {
    T x, y;
};
typedef pair_of<float> float2;
typedef pair_of<double> double2;
struct alignas(16) float4 {
    float x, y, z, w;
};
#define make_float2(...) (float2{__VA_ARGS__})
#define make_double2(...) (double2{__VA_ARGS__})
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __umulhi(a, b) (unsigned)((unsigned long)(a) * (b) >> 32)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))

static struct {
    unsigned x;
} threadIdx, blockIdx;

enum standing { FRESH, IN_WARP, AT_BARRIER, DONE };
static struct {
    standing state;
    void *resume[5];
    alignas(16) char stack[1 << 16];
} fibers[1024];
static void *scheduler[5];
static void (*body)(void);

/* swapcontext() would cost a system call each time. */
__attribute__((noipa)) static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

__attribute__((noipa)) static void pause_thread(standing state)
{
    fibers[threadIdx.x].state = state;
    if (!__builtin_setjmp(fibers[threadIdx.x].resume))
        jump(scheduler);
}

__attribute__((noipa)) static void resume_thread(void)
{
    auto &own = fibers[threadIdx.x];
    if (__builtin_setjmp(scheduler))
        return;
    if (own.state != FRESH)
        jump(own.resume);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = {own.stack, 0, sizeof own.stack};
    makecontext(
        &start, [] { body(), pause_thread(DONE); }, 0);
    setcontext(&start);
}

#define __syncthreads() pause_thread(AT_BARRIER)

/* Each lane brings its operands, and `work` gets those of all 32. */
template <class T, class F> static void with_warp(T own, F work)
{
    static T *lanes[32];
    lanes[threadIdx.x % 32] = &own;
    if (threadIdx.x % 32 == 31)
        work(lanes);
    pause_thread(IN_WARP);
}

static unsigned __shfl_sync(unsigned, unsigned word, int lane)
{
    struct operands {
        unsigned *to, word;
        int lane;
    };
    with_warp(operands{&word, word, lane}, [](operands **lanes) {
        for (int i = 0; i < 32; i++)
            *lanes[i]->to = lanes[lanes[i]->lane]->word;
    });
    return word;
}

static void run_group(unsigned threads)
{
    for (unsigned i = 0; i < threads; i++)
        fibers[i].state = FRESH;
    for (bool is_live = true; is_live;) {
        is_live = false;
        for (unsigned first = 0; first < threads; first += 32) {
            do {
                for (threadIdx.x = first; threadIdx.x < min(first + 32, threads); threadIdx.x++)
                    if (fibers[threadIdx.x].state != DONE)
                        resume_thread();
            } while (fibers[first].state == IN_WARP);
            is_live |= fibers[first].state != DONE;
        }
    }
}

template <class... T> static void call(void (*kernel)(T...), void **arguments)
{
    struct in_order {
        in_order(void (*kernel)(T...), T... buffers)
        {
            kernel(buffers...);
        }
    };
    in_order{kernel, *(T *)*arguments++...};
}

#define LAUNCHER(kernel)                                                                           \
    extern "C" void launch(unsigned groups, unsigned threads, void **arguments)                    \
    {                                                                                              \
        static void **given;                                                                       \
        given = arguments;                                                                         \
        body = [] { call(kernel, given); };                                                        \
        for (blockIdx.x = 0; blockIdx.x < groups; blockIdx.x++)                                    \
            run_group(threads);                                                                    \
    }
