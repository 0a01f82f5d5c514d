// Stream X through a shared ring, gather its rows by conflict-free ldmatrix, and sum on tensor
// cores.
//@ tune WINDOW = 4, 3, 2
//@ tune SHUFFLED = 0, 2, 4
//@ scratch ent = i32[A.nnz + 1]
//@ scratch tab = i32[R <= 8192 && C <= 65536 ? cdiv(C, 256) * (cdiv(R, 512) * 256 + 1) + 1 : 1]
//@ scratch first = i32[cdiv(R, 512) * 32 + 1]
//@ scratch steps = i32[R <= 8192 && C <= 65536 ? (A.nnz / 4 + cdiv(R, 512) * 32 * (cdiv(C, 256) + 4) + 4) * 32 : 1]
//@ scratch sums = f32[K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536 ? 1 : R * K]
//@ tensormap map = X box(64, 256) swizzle(128)
//@ launch bucket<<<cdiv(C, 256), 1024>>>(C, cdiv(R, 512) * 256, v, row, off, ent, tab) if K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536
//@ launch schedule<<<cdiv(R, 512) * 32, 1024>>>(cdiv(C, 256), cdiv(R, 512) * 256, ent, tab, first, steps) if K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536
//@ launch multiply<<<dim3(cdiv(R, 512), cdiv(cdiv(K, 64), cdiv(cdiv(K, 64), max(1, SM_COUNT / cdiv(R, 512))))), 1024, 230528>>>(map, R, K, cdiv(C, 256), first, steps, o) if K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536
//@ launch clear<<<cdiv(R * K, 256), 256>>>(sums, R * K) if !(K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536)
//@ launch scatter<<<cdiv(C * K, 256), 256>>>(C, K, v, row, off, X, sums) if !(K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536)
//@ launch store<<<cdiv(R * K, 256), 256>>>(o, sums, R * K) if !(K % 8 == 0 && K >= 64 && C >= 256 && R <= 8192 && C <= 65536)
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
using T = __nv_bfloat16;
typedef unsigned u32;
constexpr u32 ALL = 0xffffffffu;
constexpr int STAGES = 7;
constexpr u32 STAGE = 32768, RING = STAGES * STAGE;

__device__ __forceinline__ int warp_scan(int x, int lane)
{
#pragma unroll
    for (int d = 1; d < 32; d *= 2) {
        int y = __shfl_up_sync(ALL, x, d);
        if (lane >= d)
            x += y;
    }
    return x;
}

// Sorts the entries of a chunk of 256 columns by (row / 16, column % 8).
__global__ void __launch_bounds__(1024, 1)
    bucket(int C, int nb, const T *__restrict__ v, const int *__restrict__ row,
           const int *__restrict__ off, int *__restrict__ ent, int *__restrict__ tab)
{
    __shared__ int cnt[4096], part[32], held[7168];
    const unsigned short *bits = (const unsigned short *)v;
    int tid = threadIdx.x, lane = tid & 31, warp = tid >> 5;
    int c0 = blockIdx.x * 256, lc = tid >> 2, cls = lc & 7;
    int lo = off[c0], total = off[min(c0 + 256, C)] - lo;
    int b = off[min(c0 + lc, C)] + (tid & 3), e = off[min(c0 + lc + 1, C)];
    for (int i = tid; i < nb; i += 1024)
        cnt[i] = 0;
    int r[6];
    u32 x[6];
#pragma unroll
    for (int u = 0; u < 6; u++) {
        bool in = b + 4 * u < e;
        r[u] = in ? row[b + 4 * u] : -1;
        x[u] = in ? bits[b + 4 * u] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int u = 0; u < 6; u++)
        if (r[u] >= 0)
            atomicAdd(&cnt[(r[u] >> 4) * 8 + cls], 1);
    for (int i = b + 24; i < e; i += 4)
        atomicAdd(&cnt[(row[i] >> 4) * 8 + cls], 1);
    __syncthreads();
    int *mine = tab + (size_t)blockIdx.x * (nb + 1);
    int carry = 0;
    for (int i0 = 0; i0 < nb; i0 += 1024) {
        int i = i0 + tid, n = i < nb ? cnt[i] : 0;
        int s = warp_scan(n, lane);
        if (lane == 31)
            part[warp] = s;
        __syncthreads();
        int p = part[lane], ps = warp_scan(p, lane);
        s += carry - n + __shfl_sync(ALL, ps - p, warp);
        carry += __shfl_sync(ALL, ps, 31);
        if (i < nb)
            cnt[i] = s, mine[i] = lo + s;
        __syncthreads();
    }
    if (tid == 0)
        mine[nb] = lo + total;
    bool staged = total <= 7168;
    auto put = [&](int rr, u32 xx) {
        int p = atomicAdd(&cnt[(rr >> 4) * 8 + cls], 1);
        int w = (int)(xx << 16 | lc << 4 | (rr & 15));
        if (staged)
            held[p] = w;
        else
            ent[lo + p] = w;
    };
#pragma unroll
    for (int u = 0; u < 6; u++)
        if (r[u] >= 0)
            put(r[u], x[u]);
    for (int i = b + 24; i < e; i += 4)
        put(row[i], bits[i]);
    __syncthreads();
    if (staged)
        for (int i = tid; i < total; i += 1024)
            ent[lo + i] = held[i];
}

// Packs the entries of 16 rows into steps of 32 words, four for each class (column % 8).
// Phase i finishes chunk i and may use WINDOW chunks. A word has a row (bits 0-3), a column
// relative to the phase (4-14), one bit of the phase number (15) and a value (16-31).
__global__ void __launch_bounds__(1024, 1)
    schedule(int nch, int nb, const int *__restrict__ ent, const int *__restrict__ tab,
             int *__restrict__ first, int *__restrict__ steps)
{
    __shared__ int cum[8][257], stop[8][257], done[8][257], at[257], before;
    int tid = threadIdx.x, lane = tid & 31, warp = tid >> 5, g = blockIdx.x, s = lane & 7;
    for (int i = tid; i < nch * 8; i += 1024) {
        int j = i >> 3;
        const int *p = tab + (size_t)j * (nb + 1);
        int a = p[g * 8 + s], b = p[g * 8 + s + 1], z = p[0];
        cum[s][j] = b - a;
        stop[s][j] = b;
        if (s == 0)
            at[j] = a - z;
    }
    __syncthreads();
    if (warp < 9) {
        int *p = warp < 8 ? cum[warp] : at, carry = 0;
        for (int j0 = 0; j0 < nch; j0 += 32) {
            int j = j0 + lane, x = warp_scan(j < nch ? p[j] : 0, lane) + carry;
            if (j < nch)
                p[j] = x;
            carry = __shfl_sync(ALL, x, 31);
        }
        if (tid == 256)
            before = carry;
    }
    __syncthreads();
    if (warp == 0) {
        int d = 0, pos = before / 4 + g * (nch + 4);
        if (lane == 0)
            first[g] = pos;
        int need = cum[s][0], most = cum[s][min(WINDOW - 1, nch - 1)];
#pragma unroll 4
        for (int i = 0; i < nch; i++) {
            int need2 = cum[s][min(i + 1, nch - 1)], most2 = cum[s][min(i + WINDOW, nch - 1)];
            if (lane < 8)
                done[s][i] = d;
            if (lane == 0)
                at[i] = pos;
            int n = __reduce_max_sync(ALL, max(need + 3 - d, 0)) & ~3;
            d = min(d + n, most);
            pos += n >> 2;
            need = need2, most = most2;
        }
        if (lane == 0)
            at[nch] = pos;
        steps[(size_t)pos * 32 + lane] = ((nch >> lane) & 1) << 15;
        steps[(size_t)pos * 32 + 32 + lane] = 0;
    }
    __syncthreads();
    for (int i = warp; i < nch; i += 32) {
        int last = min(i + WINDOW, nch), idx = done[s][i] + (lane >> 3), end = at[i + 1];
        for (int p = at[i]; p < end; p += 2, idx += 8) {
            u32 w[2];
#pragma unroll
            for (int u = 0; u < 2; u++) {
                int id = idx + 4 * u, j = i;
#pragma unroll
                for (int k = 0; k < WINDOW; k++)
                    j += i + k < last && id >= cum[s][min(i + k, nch - 1)];
                w[u] = s << 4;
                if (j < last)
                    w[u] = (u32)ent[stop[s][j] - cum[s][j] + id] + ((j - i) << 12);
            }
#pragma unroll
            for (int u = 0; u < 2; u++) {
                u32 other = __shfl_sync(ALL, w[u], (lane & 3) * 8 + (lane >> 2));
                if (p + u < end)
                    steps[(size_t)(p + u) * 32 + lane] =
                        (int)((other & 0xffff000fu) | (w[u] & 0x7ff0) | ((i >> lane) & 1) << 15);
            }
        }
    }
}

// PTX helpers.
__device__ __forceinline__ void fetch(const CUtensorMap *map, u32 base, int stage, int k, int c)
{
    u32 bar = base + RING + stage * 8;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 32768;" ::"r"(bar) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4}], [%2];" ::"r"(base + stage * STAGE),
                 "l"(map), "r"(bar), "r"(k), "r"(c)
                 : "memory");
}
__device__ __forceinline__ void await(u32 bar, u32 parity)
{
    asm volatile("{\n.reg .pred p;\nAGAIN:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], "
                 "%1;\n@!p bra AGAIN;\n}" ::"r"(bar),
                 "r"(parity)
                 : "memory");
}
__device__ __forceinline__ void setup(u32 base, int stage)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(base + RING + stage * 8)
                 : "memory");
    asm volatile("st.shared.u32 [%0], 0;" ::"r"(base + RING + 64 + stage * 4) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async;" ::: "memory");
}
__device__ __forceinline__ u32 count(u32 addr)
{
    u32 old;
    asm volatile("atom.shared.inc.u32 %0, [%1], 31;" : "=r"(old) : "r"(addr) : "memory");
    return old;
}
__device__ __forceinline__ void gather(u32 *b, u32 addr)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
                 : "r"(addr)
                 : "memory");
}
__device__ __forceinline__ void mma(float *c, const u32 *a, const u32 *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, "
                 "{%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
// Multiplying by one copies 16-bit patterns between lanes without using shared memory bandwidth.
__device__ __forceinline__ void spread(u32 &vals, u32 &rows, u32 b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%5,%5};"
                 : "=r"(vals), "=r"(rows)
                 : "r"(0x3c000000u), "r"(0x00003c00u), "r"(b), "r"(0u));
}
__device__ __forceinline__ u32 same(u32 a, u32 b)
{
    u32 m;
    asm("set.eq.u32.f16x2 %0, %1, %2;" : "=r"(m) : "r"(a), "r"(b));
    return m;
}
// End of PTX helpers.

__device__ __forceinline__ u32 pack(float a, float b)
{
    __nv_bfloat162 h = __floats2bfloat162_rn(a, b);
    return *(u32 *)&h;
}

// A block owns 512 rows by 64 columns of o at a time, and a warp 16 of those rows.
__global__ void __launch_bounds__(1024, 1)
    multiply(const __grid_constant__ CUtensorMap map, int R, int K, int nch,
             const int *__restrict__ first, const int *__restrict__ steps, T *__restrict__ o)
{
    extern __shared__ __align__(16) unsigned char smem[];
    const u32 base = ((u32)__cvta_generic_to_shared(smem) + 1023) & ~1023u;
    const int lane = threadIdx.x & 31, t = lane & 3;
    const int group = blockIdx.x * 32 + (threadIdx.x >> 5);
    const int stride = gridDim.y * 64;
    if (threadIdx.x == 0) {
        for (int s = 0; s < STAGES; s++)
            setup(base, s);
        int k = blockIdx.y * 64, c = 0;
        for (int s = 0; s < STAGES && k < K; s++) {
            fetch(&map, base, s, k, c * 256);
            if (++c == nch)
                c = 0, k += stride;
        }
    }
    __syncthreads();
    const u32 upper = 0x40004000u + (lane >> 2) * 0x10001u, lower = upper + 0x80008u;
    const u32 origin = base + (lane & 7) * 16;
    int stage = 0;
    u32 ready = 0; // the next stage to wait for, plus 8 times the lap
    auto wait_next = [&]() {
        await(base + RING + (ready & 7) * 8, (ready >> 3) & 1);
        ready += (ready & 7) == STAGES - 1 ? 9 - STAGES : 1;
    };

    for (int k0 = blockIdx.y * 64; k0 < K; k0 += stride) {
        float acc[8][4] = {};
        u32 p = (u32)((const volatile int *)first)[group] * 32 + lane, next = steps[p];
#pragma unroll 1
        for (int i = 0; i < min(WINDOW, nch); i++)
            wait_next();
        int cur = 0;
#pragma unroll 1
        while (true) {
            u32 w = next;
            int phase = __ballot_sync(ALL, w & 0x8000);
            p += 32;
            next = steps[p];
#pragma unroll 1
            while (cur < phase) {
                // The last warp to leave a stage refills it.
                if (lane == 0 && count(base + RING + 64 + stage * 4) == 31) {
                    int c = cur + STAGES, k = k0;
#pragma unroll 1
                    while (c >= nch)
                        c -= nch, k += stride;
                    if (k < K)
                        fetch(&map, base, stage, k, c * 256);
                }
                __syncwarp();
                stage = stage == STAGES - 1 ? 0 : stage + 1;
                if (cur + WINDOW < nch)
                    wait_next();
                cur++;
            }
            if (phase == nch)
                break;

            u32 addr = (w & 0x7ff0) * 8 + stage * STAGE;
            addr = min(addr, addr - RING) + origin;
            u32 word = (w & 0xffff000fu) | 0x4000, a[8];
#pragma unroll
            for (int q = 0; q < 4; q++) {
                u32 vals, rows;
                if (q < SHUFFLED) {
                    u32 x = __shfl_sync(ALL, word, t * 8 + q),
                        y = __shfl_sync(ALL, word, t * 8 + 4 + q);
                    vals = __byte_perm(x, y, 0x7632);
                    rows = __byte_perm(x, y, 0x5410);
                } else {
                    spread(vals, rows, t == q ? word : 0);
                }
                a[2 * q] = vals & same(rows, upper);
                a[2 * q + 1] = vals & same(rows, lower);
            }
#pragma unroll
            for (int i = 0; i < 8; i += 2) {
                u32 b[4], d[4];
                gather(b, addr ^ (i * 16));
                gather(d, addr ^ (i * 16 + 16));
                mma(acc[i], a, b);
                mma(acc[i + 1], a, d);
                mma(acc[i], a + 4, b + 2);
                mma(acc[i + 1], a + 4, d + 2);
            }
        }

        // Transpose within each four lanes, to store 16 bytes each.
#pragma unroll
        for (int h = 0; h < 2; h++)
#pragma unroll
            for (int j = 0; j < 2; j++) {
                u32 x[4];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    x[i] = pack(acc[4 * j + i][2 * h], acc[4 * j + i][2 * h + 1]);
#pragma unroll
                for (int m = 1; m <= 2; m++)
#pragma unroll
                    for (int i = 0; i < 4; i++)
                        if (!(i & m)) {
                            bool odd = t & m;
                            u32 y = __shfl_xor_sync(ALL, odd ? x[i] : x[i | m], m);
                            x[i] = odd ? y : x[i];
                            x[i | m] = odd ? x[i | m] : y;
                        }
                int r = group * 16 + h * 8 + (lane >> 2), k = k0 + j * 32 + t * 8;
                if (r < R && k < K)
                    *(uint4 *)(o + (size_t)r * K + k) = make_uint4(x[0], x[1], x[2], x[3]);
            }
    }
}

// The general path.
__global__ void clear(float *sums, size_t n)
{
    size_t i = (size_t)blockIdx.x * 256 + threadIdx.x;
    if (i < n)
        sums[i] = 0;
}

__global__ void scatter(int C, int K, const T *v, const int *row, const int *off, const T *X,
                        float *sums)
{
    size_t place = (size_t)blockIdx.x * 256 + threadIdx.x, c = place / K, k = place % K;
    if (c >= C)
        return;
    float x = (float)X[place];
    for (int i = off[c]; i < off[c + 1]; i++)
        atomicAdd(sums + (size_t)row[i] * K + k, (float)v[i] * x);
}

__global__ void store(T *o, const float *sums, size_t n)
{
    size_t i = (size_t)blockIdx.x * 256 + threadIdx.x;
    if (i < n)
        o[i] = T(sums[i]);
}
