/* What the kernels for stacks of small matrices share. Each defines `work`, for one of ITEMS.
 *
 * It works in a table of HEIGHT lines of WIDTH elements. A tiny table is one thread's registers,
 * which needs every loop unrolled. A larger one belongs to a group, and is in its local memory or
 * else in device memory. The same code serves all three: only these macros differ. */
typedef REAL real;
#define PASTED(a, b) a##b
#define PASTE(a, b) PASTED(a, b)

#if COMPLEX
typedef PAIR element;
#define from_parts(x, y) PASTE(mr_, PAIR)(x, y)
#define times PASTE(mr_multiply_, PAIR)
#define conjugate PASTE(mr_conj_, PAIR)
#define reciprocal(a) PASTE(mr_divide_, PAIR)(from_parts(1, 0), a)
#define real_part(a) (a).x
#define imaginary_part(a) (a).y
#else
typedef real element;
#define from_parts(x, y) ((real)(x))
#define times(a, b) ((a) * (b))
#define conjugate(a) (a)
#define reciprocal(a) (1 / (a))
#define real_part(a) (a)
#define imaginary_part(a) ((real)0)
#endif
#define from_real(x) from_parts(x, 0)

/* Arrays may have less precision than the table. */
MR_FUNCTION element widened(a_type a)
{
    return from_parts(real_part(a), imaginary_part(a));
}

#if COMPLEX
#define narrowed(a) PASTE(mr_, RESULT)(real_part(a), imaginary_part(a))
#define size_of(a) (fabs(real_part(a)) + fabs(imaginary_part(a)))
#define square_of(a) (real_part(a) * real_part(a) + imaginary_part(a) * imaginary_part(a))
#else
#define narrowed(a) ((RESULT)(a))
#define size_of fabs
#define square_of(a) ((a) * (a))
#endif

#if IN_REGISTERS
#define TEAM 1
#define UNROLLED MR_UNROLL
#define TABLE element *table
#else
#define TEAM MR_THREADS
#define UNROLLED
#if IN_LOCAL
#define TABLE MR_LOCAL element *table
#else
#define TABLE MR_GLOBAL element *table
#endif
#endif

#if TEAM == 1
#define together()
#elif IN_LOCAL || !MR_OPENCL
#define together() mr_barrier()
#else
#define together() barrier(CLK_GLOBAL_MEM_FENCE)
#endif

#define AT(i, j) table[(i)*WIDTH + (j)]
#define MEMBER (TEAM == 1 ? 0 : mr_thread())
/* The team as a rectangle of threads, with this many across. */
#define ACROSS (TEAM < 16 ? 1 : TEAM < 64 ? 8 : 16)
#define STRIDING(i, from, to, first, step)                                                         \
    UNROLLED for (int i = (from) + (first); i < (to); i += (step))
/* Every thread takes all of these, or its share of them, or its share of the rectangle. */
#define ALL(i, from, to) STRIDING(i, from, to, 0, 1)
#define SHARE(i, from, to) STRIDING(i, from, to, MEMBER, TEAM)
#define SHARE_DOWN(i, from, to) STRIDING(i, from, to, MEMBER / ACROSS, TEAM / ACROSS)
#define SHARE_ACROSS(j, from, to) STRIDING(j, from, to, MEMBER % ACROSS, ACROSS)
