// Persistent wgmma tiles fed by multicast TMA; each tile is stored while the next is being summed.
//@ tune BLOCKS = 128, 132
//@ tune CLUSTER = 2, 1
//@ tune BAND = 8, 4
//@ tune MID_CLUSTER = 2, 1
//@ tensormap mapA = A box(64, 64) swizzle(128)
//@ tensormap mapB = B box(64, 64) swizzle(128)
//@ tensormap mapO = o box(64, 16) swizzle(128)
//@ launch product<2, 256, CLUSTER><<<min(BLOCKS, M / 128 * (N / 256)), 384, 230400>>>(mapA, mapB, mapO, M, N, K) cluster(CLUSTER, 1, 1) if (M % 64 == 0 && N % 64 == 0 && K % 64 == 0) && (M % 256 == 0 && N % 256 == 0 && M * N > 2097152)
//@ launch product<2, 128, MID_CLUSTER><<<min(BLOCKS, M / 128 * (N / 128)), 384, 230400>>>(mapA, mapB, mapO, M, N, K) cluster(MID_CLUSTER, 1, 1) if (M % 64 == 0 && N % 64 == 0 && K % 64 == 0) && !(M % 256 == 0 && N % 256 == 0 && M * N > 2097152) && (M % 256 == 0 && N % 128 == 0 && M * N > 524288)
//@ launch product<1, 64, 1><<<min(BLOCKS, M / 64 * (N / 64)), 256, 230400>>>(mapA, mapB, mapO, M, N, K) if (M % 64 == 0 && N % 64 == 0 && K % 64 == 0) && !(M % 256 == 0 && N % 256 == 0 && M * N > 2097152) && !(M % 256 == 0 && N % 128 == 0 && M * N > 524288)
//@ launch plain<<<cdiv(M, 32) * cdiv(N, 32), 256>>>(A, B, o, M, N, K) if !(M % 64 == 0 && N % 64 == 0 && K % 64 == 0)
#include <cuda.h>
#include <cuda_bf16.h>
using T = __nv_bfloat16;

using u32 = unsigned;
using u64 = unsigned long long;
#define DEV __device__ __forceinline__

DEV u32 shared_address(const void *p)
{
    return (u32)__cvta_generic_to_shared(p);
}
DEV void bar_init(u32 bar, int count)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(bar), "r"(count) : "memory");
}
DEV void bar_expect(u32 bar, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(bar), "r"(bytes)
                 : "memory");
}
DEV void bar_wait(u32 bar, u32 phase)
{
    asm volatile("{\n.reg .pred p;\nAGAIN:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], "
                 "%1;\n@p bra READY;\nbra AGAIN;\nREADY:\n}" ::"r"(bar),
                 "r"(phase)
                 : "memory");
}
DEV void mma_fence()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
DEV void mma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int Left> DEV void mma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Left) : "memory");
}
template <int Count> DEV void pin(float (&d)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+f"(d[i])::"memory");
}
// Describes a shared tile with 128-byte rows and the 128-byte swizzle.
DEV u64 describe(u32 address, u32 leading = 16)
{
    return (u64)(((address & 0x3FFFF) >> 4) | (leading >> 4 << 16)) | (64ull << 32) | (1ull << 62);
}
DEV u32 pack(float x, float y)
{
    u32 r;
    asm volatile("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(y), "f"(x));
    return r;
}
template <int Cl> DEV void sync_all()
{
    __syncwarp();
    if (Cl > 1)
        asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
    else
        __syncthreads();
}
// One arrival from this warp at the barrier of each block in the cluster.
template <int Cl> DEV void release(u32 bar, int lane, bool wanted = true)
{
    int on = wanted && lane < Cl;
    if (Cl > 1)
        asm volatile("{.reg .pred p; .reg .b32 r; setp.ne.b32 p, %2, 0; mapa.shared::cluster.u32 "
                     "r, %0, %1; @p mbarrier.arrive.shared::cluster.b64 _, [r];}" ::"r"(bar),
                     "r"(lane % Cl), "r"(on)
                     : "memory");
    else
        asm volatile(
            "{.reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0];}" ::
                "r"(bar),
            "r"(on)
            : "memory");
}
DEV void load_box(u32 to, const CUtensorMap *map, int x, int y, u32 bar)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4}], [%2];" ::"r"(to),
                 "l"(map), "r"(bar), "r"(x), "r"(y)
                 : "memory");
}
DEV void mma(float (&d)[128], u64 a, u64 b, int keep)
{
    asm volatile(
        "{.reg .pred p; setp.ne.b32 p, %130, 0; "
        "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, "
        "%111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, "
        "%127"
        "}, %128, %129, p, 1, 1, 0, 1;}"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]),
          "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]), "+f"(d[12]), "+f"(d[13]),
          "+f"(d[14]), "+f"(d[15]), "+f"(d[16]), "+f"(d[17]), "+f"(d[18]), "+f"(d[19]), "+f"(d[20]),
          "+f"(d[21]), "+f"(d[22]), "+f"(d[23]), "+f"(d[24]), "+f"(d[25]), "+f"(d[26]), "+f"(d[27]),
          "+f"(d[28]), "+f"(d[29]), "+f"(d[30]), "+f"(d[31]), "+f"(d[32]), "+f"(d[33]), "+f"(d[34]),
          "+f"(d[35]), "+f"(d[36]), "+f"(d[37]), "+f"(d[38]), "+f"(d[39]), "+f"(d[40]), "+f"(d[41]),
          "+f"(d[42]), "+f"(d[43]), "+f"(d[44]), "+f"(d[45]), "+f"(d[46]), "+f"(d[47]), "+f"(d[48]),
          "+f"(d[49]), "+f"(d[50]), "+f"(d[51]), "+f"(d[52]), "+f"(d[53]), "+f"(d[54]), "+f"(d[55]),
          "+f"(d[56]), "+f"(d[57]), "+f"(d[58]), "+f"(d[59]), "+f"(d[60]), "+f"(d[61]), "+f"(d[62]),
          "+f"(d[63]), "+f"(d[64]), "+f"(d[65]), "+f"(d[66]), "+f"(d[67]), "+f"(d[68]), "+f"(d[69]),
          "+f"(d[70]), "+f"(d[71]), "+f"(d[72]), "+f"(d[73]), "+f"(d[74]), "+f"(d[75]), "+f"(d[76]),
          "+f"(d[77]), "+f"(d[78]), "+f"(d[79]), "+f"(d[80]), "+f"(d[81]), "+f"(d[82]), "+f"(d[83]),
          "+f"(d[84]), "+f"(d[85]), "+f"(d[86]), "+f"(d[87]), "+f"(d[88]), "+f"(d[89]), "+f"(d[90]),
          "+f"(d[91]), "+f"(d[92]), "+f"(d[93]), "+f"(d[94]), "+f"(d[95]), "+f"(d[96]), "+f"(d[97]),
          "+f"(d[98]), "+f"(d[99]), "+f"(d[100]), "+f"(d[101]), "+f"(d[102]), "+f"(d[103]),
          "+f"(d[104]), "+f"(d[105]), "+f"(d[106]), "+f"(d[107]), "+f"(d[108]), "+f"(d[109]),
          "+f"(d[110]), "+f"(d[111]), "+f"(d[112]), "+f"(d[113]), "+f"(d[114]), "+f"(d[115]),
          "+f"(d[116]), "+f"(d[117]), "+f"(d[118]), "+f"(d[119]), "+f"(d[120]), "+f"(d[121]),
          "+f"(d[122]), "+f"(d[123]), "+f"(d[124]), "+f"(d[125]), "+f"(d[126]), "+f"(d[127])
        : "l"(a), "l"(b), "r"(keep));
}
DEV void mma(float (&d)[64], u64 a, u64 b, int keep)
{
    asm volatile("{.reg .pred p; setp.ne.b32 p, %66, 0; "
                 "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
                 "}, %64, %65, p, 1, 1, 0, 1;}"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]),
                   "+f"(d[6]), "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]),
                   "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15]), "+f"(d[16]), "+f"(d[17]),
                   "+f"(d[18]), "+f"(d[19]), "+f"(d[20]), "+f"(d[21]), "+f"(d[22]), "+f"(d[23]),
                   "+f"(d[24]), "+f"(d[25]), "+f"(d[26]), "+f"(d[27]), "+f"(d[28]), "+f"(d[29]),
                   "+f"(d[30]), "+f"(d[31]), "+f"(d[32]), "+f"(d[33]), "+f"(d[34]), "+f"(d[35]),
                   "+f"(d[36]), "+f"(d[37]), "+f"(d[38]), "+f"(d[39]), "+f"(d[40]), "+f"(d[41]),
                   "+f"(d[42]), "+f"(d[43]), "+f"(d[44]), "+f"(d[45]), "+f"(d[46]), "+f"(d[47]),
                   "+f"(d[48]), "+f"(d[49]), "+f"(d[50]), "+f"(d[51]), "+f"(d[52]), "+f"(d[53]),
                   "+f"(d[54]), "+f"(d[55]), "+f"(d[56]), "+f"(d[57]), "+f"(d[58]), "+f"(d[59]),
                   "+f"(d[60]), "+f"(d[61]), "+f"(d[62]), "+f"(d[63])
                 : "l"(a), "l"(b), "r"(keep));
}
DEV void mma(float (&d)[32], u64 a, u64 b, int keep)
{
    asm volatile("{.reg .pred p; setp.ne.b32 p, %34, 0; "
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
                 "}, %32, %33, p, 1, 1, 0, 1;}"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]),
                   "+f"(d[6]), "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]),
                   "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15]), "+f"(d[16]), "+f"(d[17]),
                   "+f"(d[18]), "+f"(d[19]), "+f"(d[20]), "+f"(d[21]), "+f"(d[22]), "+f"(d[23]),
                   "+f"(d[24]), "+f"(d[25]), "+f"(d[26]), "+f"(d[27]), "+f"(d[28]), "+f"(d[29]),
                   "+f"(d[30]), "+f"(d[31])
                 : "l"(a), "l"(b), "r"(keep));
}
DEV void load_box_pair(u32 to, const CUtensorMap *map, int x, int y, u32 bar)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes."
                 "multicast::cluster [%0], [%1, {%3, %4}], [%2], %5;" ::"r"(to),
                 "l"(map), "r"(bar), "r"(x), "r"(y), "h"((unsigned short)3)
                 : "memory");
}

// Stores Boxes pieces of 16 x 64 results through this warp's staging area.
template <int First, int Boxes, int Count>
DEV void flush(const u32 (&held)[Count], u32 staging, const CUtensorMap *map, int left, int top,
               int lane)
{
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 4 * Boxes; j++) {
        u32 to = staging + j / 4 * 2048 + (lane & 15) * 128 +
                 (((j % 4 * 2 + (lane >> 4)) ^ (lane & 7)) << 4);
        int i = First * 16 + 4 * j;
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                     "r"(held[i]), "r"(held[i + 1]), "r"(held[i + 2]), "r"(held[i + 3])
                     : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (lane == 0) {
#pragma unroll
        for (int j = 0; j < Boxes; j++)
            asm volatile(
                "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];" ::"l"(
                    map),
                "r"(staging + j * 2048), "r"(left + (First + j) * 64), "r"(top)
                : "memory");
        asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }
    __syncwarp();
}

// Tiles are numbered row by row within bands that are BAND tiles wide.
DEV void locate(int tile, int down, int across, int &row, int &column)
{
    int band = tile / (down * BAND), rest = tile % (down * BAND),
        width = min(BAND, across - band * BAND);
    row = rest / width;
    column = band * BAND + rest % width;
}

template <int Groups, int Width, int Cl>
__global__ void __launch_bounds__(Groups * 128 + 128, 1)
    product(const __grid_constant__ CUtensorMap mapA, const __grid_constant__ CUtensorMap mapB,
            const __grid_constant__ CUtensorMap mapO, int M, int N, int K)
{
    constexpr int boxes = Width / 64, bytes = (Groups + boxes) * 8192, stages = 196608 / bytes;
    constexpr int early = boxes > 1 ? 2 : 1;
    if (threadIdx.x == 32)
        asm volatile("prefetch.tensormap [%0];" ::"l"(&mapA) : "memory");
    if (threadIdx.x == 64)
        asm volatile("prefetch.tensormap [%0];" ::"l"(&mapB) : "memory");
    if (threadIdx.x == 96)
        asm volatile("prefetch.tensormap [%0];" ::"l"(&mapO) : "memory");
    extern __shared__ char memory[];
    __shared__ u64 barriers[2 * stages];
    u32 base = (shared_address(memory) + 1023) & ~1023u;
    u32 full = shared_address(barriers), empty = full + 8 * stages;
    int warp = __shfl_sync(~0u, (int)(threadIdx.x / 32), 0), lane = threadIdx.x % 32;
    if (threadIdx.x == 0) {
        for (int s = 0; s < stages; s++)
            bar_init(full + 8 * s, 1), bar_init(empty + 8 * s, 4 * Groups * Cl);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    sync_all<Cl>();
    int stage = 0;
    u32 phase = 0;
    int down = M / (64 * Groups * Cl), across = N / Width, tiles = down * across, steps = K / 64;
    int rank = blockIdx.x % Cl;
    if (warp >= 4 * Groups) {
        if constexpr (Width == 256)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (warp == 4 * Groups && lane == 0)
            for (int tile = blockIdx.x / Cl; tile < tiles; tile += gridDim.x / Cl) {
                int row, column;
                locate(tile, down, across, row, column);
                int top = (row * Cl + rank) * 64 * Groups, left = column * Width;
                for (int step = 0; step < steps; step++) {
                    u32 to = base + stage * bytes, bar = full + 8 * stage;
                    bar_wait(empty + 8 * stage, phase ^ 1);
                    bar_expect(bar, bytes);
#pragma unroll
                    for (int i = 0; i < Groups; i++)
                        load_box(to + i * 8192, &mapA, step * 64, top + 64 * i, bar);
#pragma unroll
                    for (int i = 0; i < boxes / Cl; i++) {
                        int j = rank * (boxes / Cl) + i;
                        if (Cl > 1)
                            load_box_pair(to + (Groups + j) * 8192, &mapB, left + 64 * j, step * 64,
                                          bar);
                        else
                            load_box(to + (Groups + j) * 8192, &mapB, left + 64 * j, step * 64,
                                     bar);
                    }
                    if (++stage == stages)
                        stage = 0, phase ^= 1;
                }
            }
        if (Cl > 1)
            sync_all<Cl>();
    } else {
        if constexpr (Width == 256)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        float acc[Width / 2] = {};
        u32 held[Width / 4] = {};
        u32 staging = base + 196608 + warp * 4096;
        int top = -1, left = 0, later = min(6, steps - 1);
        for (int tile = blockIdx.x / Cl; tile < tiles; tile += gridDim.x / Cl) {
            int previous = 0, row, column;
            locate(tile, down, across, row, column);
            pin(acc);
#pragma unroll 1
            for (int step = 0; step < steps; step++) {
                u32 from = base + stage * bytes;
                u64 a = describe(from + warp / 4 * 8192), b = describe(from + Groups * 8192, 8192);
                bar_wait(full + 8 * stage, phase);
                mma_fence();
#pragma unroll
                for (int i = 0; i < 4; i++)
                    mma(acc, a + 2 * i, b + 128 * i, i > 0 || step > 0);
                mma_commit();
                mma_wait<1>();
                release<Cl>(empty + 8 * previous, lane, step > 0);
                if (top >= 0) {
                    if (step == 0)
                        flush<0, early>(held, staging, &mapO, left, top, lane);
                    if constexpr (boxes == 4)
                        if (step == later)
                            flush<2, 2>(held, staging, &mapO, left, top, lane);
                }
                previous = stage;
                if (++stage == stages)
                    stage = 0, phase ^= 1;
            }
            mma_wait<0>();
            pin(acc);
            release<Cl>(empty + 8 * previous, lane);
#pragma unroll
            for (int i = 0; i < Width / 4; i++)
                held[i] = pack(acc[2 * i], acc[2 * i + 1]);
            top = (row * Cl + rank) * 64 * Groups + warp * 16;
            left = column * Width;
        }
        if (top >= 0) {
            flush<0, early>(held, staging, &mapO, left, top, lane);
            if constexpr (boxes == 4)
                flush<2, 2>(held, staging, &mapO, left, top, lane);
        }
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
        if (Cl > 1)
            sync_all<Cl>();
    }
}

// General path: 32 x 32 tiles.
__global__ void __launch_bounds__(256) plain(const T *A, const T *B, T *o, int M, int N, int K)
{
    __shared__ float a[32][33], b[32][33];
    int across = (N + 31) / 32, x = threadIdx.x % 32, y = threadIdx.x / 32 * 4;
    int top = blockIdx.x / across * 32, column = blockIdx.x % across * 32 + x;
    float sums[4] = {};
    for (int start = 0; start < K; start += 32) {
        for (int i = y; i < y + 4; i++) {
            int ka = start + x, kb = start + i;
            a[i][x] = top + i < M && ka < K ? (float)A[(size_t)(top + i) * K + ka] : 0.f;
            b[i][x] = kb < K && column < N ? (float)B[(size_t)kb * N + column] : 0.f;
        }
        __syncthreads();
        for (int j = 0; j < 32; j++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[i] += (float)a[y + i][j] * b[j][x];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (top + y + i < M && column < N)
            o[(size_t)(top + y + i) * N + column] = (T)sums[i];
}
