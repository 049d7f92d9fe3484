/* What a device must get right before it is trusted. Follows operations.cl. Each thread stores its
 * results in the order of the table in devices/self_test.c, reals as the bits of an f64. */
#define PUT(value) results[mr_global() + COUNT * row++] = (i64)(value)
#define PUT_REAL(value) PUT(mr_bits_f64((f64)(value)))

MR_ENTRY self_test(MR_GLOBAL const i32 *numbers, MR_GLOBAL i32 *counters, MR_GLOBAL i64 *results)
{
    MR_SHARED i32 shared[MR_THREADS], tally[1];
    const int thread = mr_thread();
    const i32 a = numbers[mr_global()], b = numbers[COUNT - 1 - mr_global()] | 1;
    const f32 x = (f32)(a & 1023) / 128 + 0.125f;
    int row = 0;

    PUT(mr_within(a, 5));
    PUT((i64)a < -2);
    PUT(min(max(a, -9), 9));
    PUT(a / b);
    PUT(mr_floor_divide_i64((i64)a * 1000003, b));
    PUT(mr_modulo_i64((i64)a * 1000003, b));
    PUT(mr_multiply_high(a, b));
    PUT(mr_popcount(a) + 64 * mr_leading_zeros(b));
    PUT(mr_f16_from_bits(mr_bits_f16_f32((f32)(a & 1023))));

    if (thread == 0)
        tally[0] = 0;
    i32 passed = a;
    for (int turn = 0; turn < TURNS; turn++) {
        shared[thread] = passed;
        mr_barrier();
        passed = shared[(thread + STRIDE) % MR_THREADS];
        mr_barrier();
    }
    PUT(passed);
#if MR_WARP
    PUT(mr_shuffle_xor(a, 5));
#else
    PUT(numbers[mr_global() ^ 5]);
#endif
    mr_atomic_add(&tally[0], a & 255);
    mr_barrier();
    PUT(tally[0]);
    mr_atomic_add(&counters[0], a & 255);
    mr_atomic_min(&counters[1], a);
    mr_atomic_max(&counters[2], a);

    PUT_REAL(sqrt(x) / (x + 1));
    PUT_REAL(exp(x));
    PUT_REAL(log(x));
    PUT_REAL(sin(x));
    PUT(mr_isnan(sqrt(4 - x)));
    PUT_REAL(sqrt((f64)x) / 3);
}
