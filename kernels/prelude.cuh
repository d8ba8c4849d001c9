// What every rendered kernel builds on. A team is a warp.

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// NVRTC has no <math.h>, and so no NAN.
__device__ inline double not_a_number() { return __longlong_as_double(0x7ff8000000000000LL); }

// IEEE division and roots branch to a slow path for NaN, which is how the walks mask a subset.
#ifdef __CUDA_ARCH__
// Within one unit in the last place.
__device__ inline float reciprocal(float value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline float root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// Reads and writes only the upper 32 bits, of which 20 are the fraction's.
__device__ inline double rough_reciprocal(double value) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
    return value;
}
#endif

// The error of the estimate is cubed, which leaves less than the last rounding adds.
__device__ inline double reciprocal(double value) {
    const double estimate = rough_reciprocal(value), error = fma(-value, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
}

__device__ inline double root(double value) { return sqrt(value); }
__device__ inline double magnitude(double value) { return fabs(value); }
__device__ inline float magnitude(float value) { return fabsf(value); }

__device__ inline int first_team() { return (blockIdx.x * blockDim.x + threadIdx.x) / WARP; }

__device__ inline int team_stride() { return gridDim.x * blockDim.x / WARP; }

__device__ inline int team_max(int value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const int other = __shfl_xor_sync(WHOLE_WARP, value, distance);
        value = other > value ? other : value;
    }
    return value;
}

template <class Real>
__device__ inline Real team_sum(Real value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

// The threads of a warp must agree, or some would wait at a shuffle for others that have left.
__device__ inline bool has_room(int* survivors, int capacity) {
    return team_max(*(volatile int*)survivors) <= capacity;
}

// Entry 0 counts survivors, and stops soon after it passes the capacity; the records follow it.
__device__ inline void report(int* survivors, int capacity, int a, int b, int c, int d) {
    if (*(volatile int*)survivors > capacity) return;
    const int index = atomicAdd(survivors, 1);
    if (index > capacity) return;
    int* record = survivors + 1 + 4 * index;
    record[0] = a;
    record[1] = b;
    record[2] = c;
    record[3] = d;
}
