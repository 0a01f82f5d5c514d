// cuSPARSE's SpMM, with the algorithm that its manual gives for row-major matrices.
// Its own ELL forms are laid out otherwise, so it reads the rows as CSR, padding included.
//@ pass C
#include "../common/cusparse.cuh"

extern "C" int spmm_ell_setup(int R, int W, int K, const T *v, const int *col, const T *X, T *o,
                              int C)
{
    TRY(describe_ell(R, C, W, v));
    // The algorithm shares a long row among several warps, and these have up to 200 or so entries.
    plan.adds_in_parts = true;
    return plan_spmm(R, C, K, X, o, CUSPARSE_SPMM_CSR_ALG2);
}

extern "C" void spmm_ell_teardown()
{
    release_all();
}

extern "C" int spmm_ell(int R, int W, int K, const T *v, const int *col, const T *X, T *o, int C)
{
    mend_padding(col, R * W);
    return run_spmm();
}
