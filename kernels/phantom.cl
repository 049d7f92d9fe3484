/* The head phantom of Shepp and Logan (1974) with Toft's higher contrasts, within -1 to 1. Its
 * ellipses are the middle cuts of ellipsoids. Each row: the density in tenths; the centre's x and
 * y; the three half axes; the cosine and sine of the tilt. */
MR_TABLE f32 phantom_parts[10][8] = {
    {10, 0, 0, 0.69f, 0.92f, 0.81f, 1, 0},
    {-8, 0, -0.0184f, 0.6624f, 0.874f, 0.78f, 1, 0},
    {-2, 0.22f, 0, 0.11f, 0.31f, 0.22f, 0.95105652f, -0.30901699f},
    {-2, -0.22f, 0, 0.16f, 0.41f, 0.28f, 0.95105652f, 0.30901699f},
    {1, 0, 0.35f, 0.21f, 0.25f, 0.41f, 1, 0},
    {1, 0, 0.1f, 0.046f, 0.046f, 0.05f, 1, 0},
    {1, 0, -0.1f, 0.046f, 0.046f, 0.05f, 1, 0},
    {1, -0.08f, -0.605f, 0.046f, 0.023f, 0.05f, 1, 0},
    {1, 0, -0.605f, 0.023f, 0.023f, 0.02f, 1, 0},
    {1, 0.06f, -0.605f, 0.023f, 0.046f, 0.02f, 1, 0},
};

MR_FUNCTION f32 phantom_tenths(f32 x, f32 y, f32 z)
{
    f32 tenths = 0;
    MR_UNROLL
    for (int i = 0; i < 10; i++) {
        const f32 dx = x - phantom_parts[i][1], dy = y - phantom_parts[i][2];
        const f32 cosine = phantom_parts[i][6], sine = phantom_parts[i][7];
        const f32 a = (dx * cosine + dy * sine) * (1 / phantom_parts[i][3]);
        const f32 b = (dy * cosine - dx * sine) * (1 / phantom_parts[i][4]);
        const f32 c = z * (1 / phantom_parts[i][5]);
        tenths += a * a + b * b + c * c <= 1 ? phantom_parts[i][0] : 0;
    }
    return tenths;
}
