"""An expression gives the same on constants, which the host computes, as on a device's data."""

import json

import numpy as np
from harness import close, run

REALS = """a//b a%b a**3 abs(a)**b min(a,b) max(a,b) clip(a,-1,b) round(a) floor(a) ceil(a)
    atan2(a,b) hypot(a,b) sqrt(a) log(a) log2(a) log10(a) exp(b) sin(b) cos(b) tan(b) asin(b)
    acos(b) atan(a) sinh(b) cosh(b) tanh(a) radians(a) angle(a) imag(a) i8(a*50) u64(a) f16(a/3)
    i64(a)//i64(b) i64(a)%i64(b) -1<a<=b isnan(a) where(a,b,7)""".split()
COMPLEXES = """z*z z/(z+1) z**b sqrt(z) exp(z) log(z) log2(z) log10(z) sin(z) cos(z) tan(z) sinh(z)
    cosh(z) tanh(z) conj(z) abs(z) angle(z) bool(z-real(z)) f32(z)""".split()


def test_host_and_device_agree():
    a = [-7.5, -2.5, -1, 0, 0.5, 3, 7.25, np.nan, np.inf]
    b = [2, -0.75, 0, 0, 0.5, -2, 1, 1, 3]

    def outcomes(a_text, b_text, **inputs):
        lines = [f"a: {a_text}", f"b: {b_text}", "z: complex(b + 0.25, 1 - b)"]
        for name, texts in ("reals", REALS), ("complexes", COMPLEXES):
            lines.append(f"{name}: {json.dumps('[' + ', '.join(texts) + ']')}")
        return run("\n".join(lines), outputs="reals complexes", **inputs)

    host = outcomes(f"f32({a})", f"f32({b})")
    device = outcomes("p", "q", p=np.float32(a), q=np.float32(b))
    for name, texts in ("reals", REALS), ("complexes", COMPLEXES):
        for text, got, want in zip(texts, host[name], device[name]):
            close(got, want, name=text)
