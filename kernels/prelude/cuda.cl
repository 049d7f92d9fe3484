/* The kernel dialect in CUDA C++, as NVRTC takes it: with no headers. The backend defines
 * MR_PARTS before this. */
typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef float2 c64;
typedef double2 c128;
typedef float4 f32x4;

#define MR_OPENCL 0
#define MR_CPU 0
#define MR_F64 1
#define MR_WARP 32
#define MR_PTX (__CUDA_ARCH__ / 10)
/* A kernel may hide this with a macro. */
enum { MR_RESIDENT_GROUPS = 0 };
#define MR_ENTRY extern "C" __global__ __launch_bounds__(MR_THREADS, MR_RESIDENT_GROUPS) void
#define MR_FUNCTION static __device__ __forceinline__
#define MR_OVERLOADED MR_FUNCTION
#define MR_SHARED __shared__
#define MR_LOCAL
#define MR_GLOBAL
#define MR_TABLE static __device__ const
#define MR_RESTRICT __restrict__
#define MR_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define MR_UNROLL _Pragma("unroll")
#define MR_INFINITY __int_as_float(0x7f800000)
#define MR_NAN __int_as_float(0x7fc00000)

#define mr_c64(x, y) make_float2((f32)(x), (f32)(y))
#define mr_c128(x, y) make_double2((f64)(x), (f64)(y))
#define mr_f32x4 make_float4
#define mr_group() ((mr_index)mr_block())
#define mr_barrier() __syncthreads()
#define mr_atomic_add atomicAdd
#define mr_atomic_min atomicMin
#define mr_atomic_max atomicMax
#define mr_atomic_or atomicOr
#define mr_atomic_exchange atomicExch
#define mr_atomic_compare_exchange atomicCAS
#define mr_bits_f32 __float_as_uint
#define mr_f32_from_bits __uint_as_float
#define mr_bits_f64(x) ((u64)__double_as_longlong(x))
#define mr_f64_from_bits(x) __longlong_as_double((i64)(x))
#define mr_fma fma
#define mr_multiply_high __umulhi
#define mr_popcount __popc
#define mr_leading_zeros(a) __clz((int)(a))
#define mr_shuffle_word(word, lane) __shfl_sync(0xffffffffu, word, lane)
#define mr_ballot(condition) __ballot_sync(0xffffffffu, condition)

/* As macros, these would fail in a kernel that has a constant called x. */
MR_FUNCTION int mr_thread(void)
{
    return (int)threadIdx.x;
}

#if MR_PARTS /* a launch may come in several */
__constant__ u32 mr_first_group;
#else
#define mr_first_group 0
#endif

MR_FUNCTION u32 mr_block(void)
{
    return blockIdx.x + mr_first_group;
}

#define MR_PAIR_OPERATORS(pair, real)                                                              \
    MR_FUNCTION pair operator+(pair a, pair b)                                                     \
    {                                                                                              \
        return mr_##pair(a.x + b.x, a.y + b.y);                                                    \
    }                                                                                              \
    MR_FUNCTION pair operator-(pair a, pair b)                                                     \
    {                                                                                              \
        return mr_##pair(a.x - b.x, a.y - b.y);                                                    \
    }                                                                                              \
    MR_FUNCTION pair operator-(pair a)                                                             \
    {                                                                                              \
        return mr_##pair(-a.x, -a.y);                                                              \
    }                                                                                              \
    MR_FUNCTION pair operator*(pair a, real b)                                                     \
    {                                                                                              \
        return mr_##pair(a.x * b, a.y * b);                                                        \
    }                                                                                              \
    MR_FUNCTION pair operator*(real a, pair b)                                                     \
    {                                                                                              \
        return b * a;                                                                              \
    }
MR_PAIR_OPERATORS(c64, f32)
MR_PAIR_OPERATORS(c128, f64)

MR_FUNCTION f32 mr_f16_from_bits(u16 bits)
{
    f32 x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

MR_FUNCTION u16 mr_bits_f16_f32(f32 x)
{
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

MR_FUNCTION u16 mr_bits_f16_f64(f64 x)
{
    u16 bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
    return bits;
}
