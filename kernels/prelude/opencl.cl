/* The kernel dialect in OpenCL C. The backend defines MR_CPU, MR_F64, MR_WARP, MR_PTX and MR_PARTS
 * before this, and a macro for each fault of the driver that devices/workarounds.c lists. */
typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;
typedef float2 c64;
typedef float4 f32x4;
#if MR_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
typedef double2 c128;
#else
typedef float f64;
typedef float2 c128;
#endif

#define MR_OPENCL 1
#define MR_ENTRY __kernel __attribute__((reqd_work_group_size(MR_THREADS, 1, 1))) void
#define MR_FUNCTION static inline __attribute__((always_inline))
#define MR_SHARED __local
#define MR_LOCAL __local
#define MR_GLOBAL __global
#define MR_TABLE __constant
#define MR_RESTRICT restrict
#define MR_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define MR_UNROLL _Pragma("unroll")
#define MR_INFINITY INFINITY
#define MR_NAN NAN

#define mr_c64(x, y) ((c64)((f32)(x), (f32)(y)))
#define mr_c128(x, y) ((c128)((f64)(x), (f64)(y)))
#define mr_f32x4(x, y, z, w) ((f32x4)(x, y, z, w))
#define mr_thread() ((int)get_local_id(0))
#if MR_PARTS /* a launch may come in several */
#define mr_group() ((mr_index)(get_group_id(0) + get_global_offset(0) / MR_THREADS))
#else
#define mr_group() ((mr_index)get_group_id(0))
#endif
#define mr_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define mr_atomic_add atomic_add
#define mr_atomic_min atomic_min
#define mr_atomic_max atomic_max
#define mr_atomic_or atomic_or
#define mr_atomic_exchange atomic_xchg
#define mr_atomic_compare_exchange atomic_cmpxchg
#define mr_bits_f32(x) as_uint((f32)(x))
#define mr_f32_from_bits(x) as_float((u32)(x))
#define mr_fma fma
#define mr_multiply_high(a, b) mul_hi((u32)(a), (u32)(b))
#define mr_popcount(a) ((int)popcount((u32)(a)))
#define mr_leading_zeros(a) ((int)clz((u32)(a)))
#if MR_F64
#define mr_bits_f64(x) as_ulong((f64)(x))
#define mr_f64_from_bits(x) as_double((u64)(x))
#endif

#if !MR_CPU
/* Converting through memory is core OpenCL, so f16 data needs no cl_khr_fp16. */
MR_FUNCTION f32 mr_f16_from_bits(u16 bits)
{
    return vload_half(0, (const half *)&bits);
}

#define MR_TO_HALF(type)                                                                           \
    MR_FUNCTION u16 mr_bits_f16_##type(type x)                                                     \
    {                                                                                              \
        u16 bits;                                                                                  \
        vstore_half_rte(x, 0, (half *)&bits);                                                      \
        return bits;                                                                               \
    }
MR_TO_HALF(f32)
MR_TO_HALF(f64)
#endif

#if MR_WARP
/* NVIDIA's compiler takes inline PTX. */
MR_FUNCTION u32 mr_shuffle_word(u32 word, int lane)
{
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
    return word;
}

MR_FUNCTION u32 mr_ballot(int condition)
{
    u32 votes;
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                 : "=r"(votes)
                 : "r"(condition));
    return votes;
}
#define MR_OVERLOADED static inline __attribute__((overloadable, always_inline))
#endif
