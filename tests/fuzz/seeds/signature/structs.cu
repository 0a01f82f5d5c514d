enum {
    TWO = 2
};
template <class E> struct Pack {
    typedef E Type;
    static constexpr int size = 16 / sizeof(E);
};
struct Base {
    short kind;
    Base *next;
};
class Cell : public Base
{
    union {
        struct {
            float a, b;
        } c;
        float d[TWO];
    };
    Cell()
    {
    }
};
struct P {
    int w, h;
};
__device__ float neg(float v)
{
    return -v;
}
template <float (*op)(float), class T, class... More>
__global__ void k(Cell *y, const char *raw, typename Pack<T>::Type *z, P p, uint2 d, More... more)
{
    *z = op(*(const T *)(raw + p.w)) + d.x;
}
uint2 pack(unsigned v)
{
    unsigned b = 0;
    while ((1 << b) < v)
        b++;
    return make_uint2(v, b);
}
void f(int n, int h)
{
    assert(n % 4 == 0 && n / h == 2);
    P p = {n, h};
    Config c = Config((dim3)(p.w / Pack<short>::size), 32, 0, s);
    for (int t = 0; t < 9; t++) {
        my_launch(k<neg, float>, c, y, raw, z, p, pack(t));
    }
    void *a[] = {&y, &raw, &z, &p, &d};
    cudaLaunchKernel((void *)k<neg, half>, n, 32, a, 0, s);
    auto chosen = k<neg, int>;
    chosen<<<1, 1>>>(y, raw, z, p, d);
}
