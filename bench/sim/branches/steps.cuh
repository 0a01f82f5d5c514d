__device__ inline unsigned step(int kind, unsigned v)
{
    if (kind == 0)
        return (v * 1664525u + 1013904223u) ^ (v >> 7);
    if (kind == 1)
        return (v ^ (v << 13)) + (v >> 3) * 40503u;
    if (kind == 2)
        return v * v + (v >> 11) + 77u;
    return (v >> 5) * 2654435761u ^ (v + 12345u);
}

template <int KIND> __device__ inline unsigned repeat(unsigned v)
{
    for (int i = 0; i < 64; i++)
        v = step(KIND, v);
    return v;
}
