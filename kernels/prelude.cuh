// What every rendered kernel builds on. A team is a warp; `real` is defined by the renderer.

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// NVRTC has no <math.h>, and so no NAN.
__device__ inline real not_a_number() { return (real)__longlong_as_double(0x7ff8000000000000LL); }

__device__ inline int first_team() { return (blockIdx.x * blockDim.x + threadIdx.x) / WARP; }

__device__ inline int team_stride() { return gridDim.x * blockDim.x / WARP; }

__device__ inline int team_max(int value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const int other = __shfl_xor_sync(WHOLE_WARP, value, distance);
        value = other > value ? other : value;
    }
    return value;
}

__device__ inline real team_sum(real value) {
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
