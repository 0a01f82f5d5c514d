// The kernels that prepare the device for a launch.

// Leaves NaN in shared memory, for a kernel that reads it before writing it.
extern "C" __global__ void kb_dirty(unsigned words)
{
    extern __shared__ unsigned kb_shared[];
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x)
        ((volatile unsigned *)kb_shared)[i] = ~0u;
}

// Empties the L2 cache by reading zeros through it. Writing would leave dirty lines, and the timed
// kernel would pay for their eviction.
extern "C" __global__ void kb_flush(uint4 *zeros, u64 count)
{
    unsigned seen = 0;
    FOR_EACH(i, count)
    {
        uint4 words = zeros[i];
        seen |= words.x | words.y | words.z | words.w;
    }
    if (seen)
        zeros[0].x = seen;
}

// Keeps the device busy for a while, and leaves its cache as it is.
extern "C" __global__ void kb_pause(u64 count)
{
    volatile u64 done = 0;
    while (done < count)
        done = done + 1;
}
