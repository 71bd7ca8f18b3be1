// The rocBLAS calls of the smoke test, on cuBLAS. For tests only.
#pragma once
#include <cublas_v2.h>

#define rocblas_create_handle cublasCreate
#define rocblas_handle cublasHandle_t
#define rocblas_operation_none CUBLAS_OP_N
#define rocblas_saxpy cublasSaxpy
#define rocblas_sgemm cublasSgemm
#define rocblas_status cublasStatus_t
#define rocblas_status_success CUBLAS_STATUS_SUCCESS
#define rocblas_status_to_string cublasGetStatusName
