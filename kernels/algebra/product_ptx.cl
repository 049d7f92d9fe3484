/* The PTX instructions with which product_tensor.cl feeds NVIDIA's tensor cores. Shared memory goes
 * by its 32-bit addresses, which CUDA and OpenCL then spell alike. */
#define QUOTED(word) #word
#define NUMBER(macro) QUOTED(macro)

/* Declared in C, it would have neither this alignment nor all of the size. */
MR_FUNCTION u32 reserve_shared(void)
{
    u32 address;
    asm volatile("{ .shared .align 1024 .b8 slabs[" NUMBER(SHARED_BYTES) "]; mov.u32 %0, slabs; }"
                 : "=r"(address));
    return address;
}

/* Starts to copy 16 bytes, of which all but the first `bytes` are zeros and are not read. */
MR_FUNCTION void start_copy(u32 to, MR_GLOBAL const void *from, u32 bytes)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"((u64)from),
                 "r"(bytes)
                 : "memory");
}

#define close_copies() asm volatile("cp.async.commit_group;" ::: "memory")
/* Waits for all of the thread's closed groups of copies but the latest few. */
#define await_copies(few) asm volatile("cp.async.wait_group %0;" ::"n"(few) : "memory")

MR_FUNCTION void write_word(u32 to, u32 word)
{
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(word) : "memory");
}

MR_FUNCTION void write_words(u32 to, const u32 *words)
{
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(words[0]), "r"(words[1]),
                 "r"(words[2]), "r"(words[3])
                 : "memory");
}

MR_FUNCTION void read_words(u32 *words, u32 from)
{
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(from)
                 : "memory");
}

#if ELEMENT_BYTES == 2
MR_FUNCTION u32 join_halves(f32 low, f32 high)
{
    u32 word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

MR_FUNCTION void part_halves(f32 *to, u32 word)
{
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
        : "=f"(to[0]), "=f"(to[1])
        : "r"(word));
}

/* Four 8 by 8 matrices. Lane i gives the address of row i % 8 of matrix i / 8. */
#define READ_MATRICES(words, from, how)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"         \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                  \
                 : "r"(from)                                                                       \
                 : "memory")

MR_FUNCTION void multiply_fragments(f32 *sums, const u32 *a, const u32 *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#else
MR_FUNCTION f64 read_double(u32 from)
{
    f64 x;
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(x) : "r"(from) : "memory");
    return x;
}

MR_FUNCTION void multiply_fragments(f64 *sums, const f64 *a, const f64 *b)
{
#if ARCHITECTURE >= 90
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(a[0]), "d"(a[1]), "d"(b[0]));
#else
    MR_EACH(i, 2)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
                     : "d"(a[i]), "d"(b[0]));
#endif
}
#endif

#if WARPGROUPS
/* Lets the tensor cores see what the thread has put in shared memory. */
#define publish_slabs() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define open_products() asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define close_products() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define await_products(few) asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(few) : "memory")
/* The compiler does not know that sums change until they are awaited. */
#define pin(sum) asm volatile("" : "+f"(sum)::"memory")

/* Four warps start to add 64 by COLUMNS by 16 products, of the matrices that `a` and `b` describe.
 * The unit writes out SUM_NAMES and SUM_OPERANDS, since their number varies. */
MR_FUNCTION void start_product(f32 *sums, u64 a, u64 b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n" NUMBER(COLUMNS) "k16.f32.f16.f16 " SUM_NAMES
:SUM_OPERANDS
                 : "l"(a), "l"(b), "n"(!A_ALONG_K), "n"(!B_ALONG_K)
                 : "memory");
}
#endif
