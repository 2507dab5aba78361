! The product of two matrices, and the norm of its second column.
program product
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function alloc(n, size, pointer) bind(c, name="cublasAlloc")
      import
      integer(c_int), value :: n, size
      integer(c_intptr_t) :: pointer
    end function
    integer(c_int) function create(handle) bind(c, name="cublasCreate_v2")
      import
      type(c_ptr) :: handle
    end function
    integer(c_int) function put(n, size, x, incx, y, incy) bind(c, name="cublasSetVector")
      import
      integer(c_int), value :: n, size, incx, incy
      real(c_float) :: x(*)
      integer(c_intptr_t), value :: y
    end function
    integer(c_int) function gemm(handle, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cublasSgemm_v2")
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: ta, tb, m, n, k, lda, ldb, ldc
      real(c_float) :: alpha, beta
      integer(c_intptr_t), value :: a, b, c
    end function
    real(c_float) function norm(n, x, incx) bind(c, name="cublasSnrm2")
      import
      integer(c_int), value :: n, incx
      integer(c_intptr_t), value :: x
    end function
  end interface
  type(c_ptr) :: handle
  integer(c_intptr_t) :: d

  if (create(handle) /= 0) stop 1
  if (alloc(12, 4, d) /= 0) stop 2
  if (put(8, 4, [1., 2., 3., 4., 1., 0., 0., 1.], 1, d, 1) /= 0) stop 3
  if (gemm(handle, 0, 1, 2, 2, 2, 1., d, 2, d + 16, 2, 0., d + 32, 2) /= 0) stop 4
  print "(f3.1)", norm(2, d + 40, 1)
end program
