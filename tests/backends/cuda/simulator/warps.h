// Lets CUDA source compile for the host. A warp's 32 lanes are fibers, which take turns at every shuffle.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>

#define __device__ static inline
#define __global__

using std::max;
using std::min;

static void require(bool holds, const char* rule) {
    if (holds) return;
    fprintf(stderr, "simulated GPU: %s\n", rule);
    abort();
}

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

namespace warps {
constexpr int LANES = 32;
static jmp_buf scheduler, parked[LANES];
static std::function<void()> body;
static int lane, shuffles[LANES];
static bool finished[LANES];
static float offered[2][LANES];

// _longjmp, since swapcontext makes a system call.
__attribute__((noinline)) static void park() {
    if (!_setjmp(parked[lane])) _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void resume() {
    if (!_setjmp(scheduler)) _longjmp(parked[lane], 1);
}

static void serve() {
    for (;;) {
        park();
        body();
        finished[lane] = true;
    }
}

static bool start_fibers() {
    static char stacks[LANES][1 << 16];
    static ucontext_t fiber;
    for (lane = 0; lane < LANES; lane++) {
        getcontext(&fiber);
        fiber.uc_stack = {stacks[lane], 0, sizeof stacks[lane]};
        makecontext(&fiber, serve, 0);
        if (!_setjmp(scheduler)) setcontext(&fiber);
    }
    return true;
}

// Blocks run last first, so that nothing can rely on their order.
static void run(unsigned blocks, unsigned threads, std::function<void()> kernel) {
    [[maybe_unused]] static bool started = start_fibers();
    body = kernel;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        for (unsigned first = 0; first < threads; first += LANES) {
            std::fill_n(shuffles, LANES, 0);
            std::fill_n(finished, LANES, false);
            while (!finished[0]) {
                for (lane = 0; lane < LANES; lane++) {
                    threadIdx.x = first + lane;
                    resume();
                }
                require(std::count(finished, finished + LANES, finished[0]) == LANES, "lanes diverged at a shuffle");
            }
        }
}
}  // namespace warps

static float __shfl_xor_sync(unsigned, float value, int distance) {
    float* offered = warps::offered[warps::shuffles[warps::lane]++ % 2];
    offered[warps::lane] = value;
    warps::park();
    return offered[warps::lane ^ distance];
}

static float __fadd_rn(float a, float b) { return a + b; }
static int __float2int_rn(float value) { return lrintf(value); }
static int __double2int_rn(double value) { return lrint(value); }
static int atomicAdd(int* total, int value) { return (*total += value) - value; }
