// What the cuSPARSE baselines share. Describing and planning are not timed, and read no element.
#pragma once
#include <cusparse.h>

#include "vendor.cuh"

static const cusparseIndexType_t whole = CUSPARSE_INDEX_32I;
static const cusparseIndexBase_t from_zero = CUSPARSE_INDEX_BASE_ZERO;
static const cusparseOperation_t as_it_is = CUSPARSE_OPERATION_NON_TRANSPOSE;

static cusparseHandle_t handle;
static struct {
    cusparseConstSpMatDescr_t matrix;
    cusparseConstDnVecDescr_t vector_in;
    cusparseDnVecDescr_t vector_out;
    cusparseConstDnMatDescr_t matrix_in;
    cusparseDnMatDescr_t matrix_out;
    cusparseSpMMAlg_t algorithm;
    Workspace workspace;
    bool adds_in_parts;    // Whether the library adds each sum to the output in many parts.
    bool output_is_zeroed; // The tasks in COO and CSC are given it so.
    const float *beta;
    float *wide_sums; // Null if the library writes the output itself.
    T *output;
    size_t output_count;
    int *ell_offsets;
    int *ell_columns;
} plan;

inline int describe_csr(int R, int C, int nnz, const int *off, const int *col, const T *v)
{
    return cusparseCreateConstCsr(&plan.matrix, R, C, nnz, off, col, v, whole, whole, from_zero,
                                  data_type);
}

inline int describe_csc(int R, int C, int nnz, const int *off, const int *row, const T *v)
{
    plan.adds_in_parts = true;
    plan.output_is_zeroed = true;
    return cusparseCreateConstCsc(&plan.matrix, R, C, nnz, off, row, v, whole, whole, from_zero,
                                  data_type);
}

inline int describe_coo(int R, int C, int nnz, const int *row, const int *col, const T *v)
{
    plan.output_is_zeroed = true;
    return cusparseCreateConstCoo(&plan.matrix, R, C, nnz, row, col, v, whole, from_zero,
                                  data_type);
}

__global__ void space_evenly(int *offsets, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        offsets[i] = i * width;
}

inline int describe_ell(int R, int C, int W, const T *v)
{
    TRY(device_memory(&plan.ell_offsets, R + 1));
    TRY(device_memory(&plan.ell_columns, (size_t)R * W));
    space_evenly<<<R / 256 + 1, 256>>>(plan.ell_offsets, R + 1, W);
    return describe_csr(R, C, R * W, plan.ell_offsets, plan.ell_columns, v);
}

__global__ void clamp_columns(int *out, const int *columns, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = max(columns[i], 0);
}

// CSR has no column -1. The padding's value is 0, so any column will do.
inline void mend_padding(const int *columns, int count)
{
    clamp_columns<<<count / 256 + 1, 256>>>(plan.ell_columns, columns, count);
}

// Once the matrix is described.
inline int open_cusparse()
{
    release_later(plan.matrix, cusparseDestroySpMat);
    TRY(cusparseCreate(&handle));
    release_later(handle, cusparseDestroy);
    return 0;
}

// Each part that is added to the output is rounded to its type; with CSC, every term is a part. In
// 16 bits the sums would drift out of tolerance, so they are kept in floats and rounded at the end.
inline int plan_output(void **values, cudaDataType *type, T *o, size_t count)
{
    plan.wide_sums = nullptr;
    plan.output = o;
    plan.output_count = count;
    if (plan.adds_in_parts && !is_float)
        TRY(device_memory(&plan.wide_sums, count));
    // Adding to zeros spares the library clearing them.
    plan.beta = plan.output_is_zeroed && !plan.wide_sums ? &one : &zero;
    *values = plan.wide_sums ? (void *)plan.wide_sums : (void *)o;
    *type = plan.wide_sums ? CUDA_R_32F : data_type;
    return 0;
}

__global__ void round_sums(T *o, const float *sums, size_t count)
{
    size_t first = (size_t)blockIdx.x * 1024 + threadIdx.x;
#pragma unroll
    for (size_t i = first; i < first + 1024; i += 256) {
        if (i < count)
            o[i] = T(sums[i]);
    }
}

inline int finish_output()
{
    if (plan.wide_sums)
        round_sums<<<plan.output_count / 1024 + 1, 256>>>(plan.output, plan.wide_sums,
                                                          plan.output_count);
    return 0;
}

inline int plan_spmv(int R, int C, const T *x, T *o)
{
    TRY(open_cusparse());
    TRY(cusparseCreateConstDnVec(&plan.vector_in, C, x, data_type));
    release_later(plan.vector_in, cusparseDestroyDnVec);
    void *sums;
    cudaDataType sum_type;
    TRY(plan_output(&sums, &sum_type, o, R));
    TRY(cusparseCreateDnVec(&plan.vector_out, R, sums, sum_type));
    release_later(plan.vector_out, cusparseDestroyDnVec);
    TRY(cusparseSpMV_bufferSize(handle, as_it_is, &one, plan.matrix, plan.vector_in, plan.beta,
                                plan.vector_out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT,
                                &plan.workspace.bytes));
    return plan.workspace.allocate();
}

inline int run_spmv()
{
    TRY(cusparseSpMV(handle, as_it_is, &one, plan.matrix, plan.vector_in, plan.beta,
                     plan.vector_out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, plan.workspace.data));
    return finish_output();
}

inline int plan_spmm(int R, int C, int K, const T *X, T *o, cusparseSpMMAlg_t algorithm)
{
    plan.algorithm = algorithm;
    TRY(open_cusparse());
    TRY(cusparseCreateConstDnMat(&plan.matrix_in, C, K, K, X, data_type, CUSPARSE_ORDER_ROW));
    release_later(plan.matrix_in, cusparseDestroyDnMat);
    void *sums;
    cudaDataType sum_type;
    TRY(plan_output(&sums, &sum_type, o, (size_t)R * K));
    TRY(cusparseCreateDnMat(&plan.matrix_out, R, K, K, sums, sum_type, CUSPARSE_ORDER_ROW));
    release_later(plan.matrix_out, cusparseDestroyDnMat);
    TRY(cusparseSpMM_bufferSize(handle, as_it_is, as_it_is, &one, plan.matrix, plan.matrix_in,
                                plan.beta, plan.matrix_out, CUDA_R_32F, algorithm,
                                &plan.workspace.bytes));
    return plan.workspace.allocate();
}

inline int run_spmm()
{
    TRY(cusparseSpMM(handle, as_it_is, as_it_is, &one, plan.matrix, plan.matrix_in, plan.beta,
                     plan.matrix_out, CUDA_R_32F, plan.algorithm, plan.workspace.data));
    return finish_output();
}
