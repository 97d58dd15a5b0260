// As much of CUDA as the kernels use, for the host's compiler. A block is one thread.
#define __global__
#define __device__ static inline
#define __shared__ static thread_local
#define __launch_bounds__(threads)
#define __syncthreads()

struct Triple { int x, y, z; };
static thread_local Triple blockIdx, gridDim;
static const Triple threadIdx = {0, 0, 0}, blockDim = {1, 1, 1};
struct alignas(16) float4 { float x, y, z, w; };

static inline int min(int a, int b) { return a < b ? a : b; }
extern "C" float fabsf(float), expf(float), logf(float), sqrtf(float), tanhf(float);
extern "C" float fmaxf(float, float);

#define LAUNCHER(kernel)                                                    \
  extern "C" int size() { return sizeof(Arguments); }                       \
  extern "C" void launch(int x, int y, int z, const Arguments* arguments) { \
    gridDim = {x, y, z};                                                    \
    for (blockIdx.z = 0; blockIdx.z < z; blockIdx.z++)                      \
      for (blockIdx.y = 0; blockIdx.y < y; blockIdx.y++)                    \
        for (blockIdx.x = 0; blockIdx.x < x; blockIdx.x++) kernel(*arguments); \
  }
