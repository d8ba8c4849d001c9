// Enough of CUDA to run a rendered kernel on the host. A warp's threads are coroutines that take
// turns, and hand over at each shuffle.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <vector>

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads, blocks)

struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {
constexpr int WIDTH = 32;
constexpr size_t STACK_BYTES = 1 << 18;
static ucontext_t scheduler, threads[WIDTH];
static std::function<void()> body;
static bool finished[WIDTH];
static int lane, n_shuffles[WIDTH];
// Two generations, since a thread may offer its next value before the others have read this one.
static double offered[2][WIDTH];

static void start() {
    body();
    finished[lane] = true;
}

// Returns false if some threads of a warp ended while others waited at a shuffle.
static bool launch(unsigned n_blocks, unsigned block_size, std::function<void()> kernel) {
    static std::vector<char> stacks(WIDTH * STACK_BYTES);
    body = kernel;
    gridDim.x = n_blocks;
    blockDim.x = block_size;
    for (blockIdx.x = 0; blockIdx.x < n_blocks; ++blockIdx.x)
        for (unsigned first = 0; first < block_size; first += WIDTH) {
            for (lane = 0; lane < WIDTH; ++lane) {
                getcontext(&threads[lane]);
                threads[lane].uc_stack.ss_sp = &stacks[lane * STACK_BYTES];
                threads[lane].uc_stack.ss_size = STACK_BYTES;
                threads[lane].uc_link = &scheduler;
                makecontext(&threads[lane], start, 0);
                finished[lane] = false;
                n_shuffles[lane] = 0;
            }
            for (int n_finished = 0; n_finished < WIDTH;) {
                for (lane = 0; lane < WIDTH; ++lane) {
                    threadIdx.x = first + lane;
                    swapcontext(&scheduler, &threads[lane]);
                    n_finished += finished[lane];
                }
                if (n_finished % WIDTH) return false;
            }
        }
    return true;
}
}  // namespace emulation

template <class T>
T __shfl_xor_sync(unsigned, T value, int distance) {
    using namespace emulation;
    const int generation = n_shuffles[lane]++ % 2;
    offered[generation][lane] = value;
    swapcontext(&threads[lane], &scheduler);
    return T(offered[generation][lane ^ distance]);
}

inline int __any_sync(unsigned, int condition) {
    using namespace emulation;
    const int generation = n_shuffles[lane] % 2;
    __shfl_xor_sync(0, condition, 0);
    for (double other : offered[generation])
        if (other) return 1;
    return 0;
}

// The approximate instructions, each about as far off as PTX allows.
inline float reciprocal(float value) { return float((1.0 - 0x1p-24) / value); }
inline float root(float value) { return float((1.0 + 0x1p-24) * sqrt(double(value))); }
inline double rough_reciprocal(double value) { return (1.0 - 0x1p-19) / value; }

inline int atomicAdd(int* address, int value) { return (*address += value) - value; }

inline double __longlong_as_double(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
