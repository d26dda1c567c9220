! qprof's markers for Fortran; see qprof(3).
!
!     use qprof
!     call qprof_begin("triad")
!     a = b + s * c
!     call qprof_end("triad")
!
! The installed qprof.mod is gfortran's. For another compiler, compile this file with the program.
module qprof
    use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int32_t, c_int64_t, c_long_long
    implicit none
    private
    public :: qprof_begin, qprof_end, qprof_iterations, qprof_model

    ! Trailing blanks are no part of a name.
    interface
        subroutine qprof_begin(name)
            character(len=*), intent(in) :: name
        end subroutine
        subroutine qprof_end(name)
            character(len=*), intent(in) :: name
        end subroutine
    end interface

    interface qprof_iterations
        subroutine iterations_long(trips) bind(C, name="qprof_iterations")
            import :: c_long_long
            integer(c_long_long), value :: trips
        end subroutine
        subroutine iterations_int32(trips) bind(C, name="qprof_fortran_iterations_int32")
            import :: c_int32_t
            integer(c_int32_t), value :: trips
        end subroutine
    end interface

    ! Both arguments have the same type and kind.
    interface qprof_model
        subroutine model_double(flops, ram_bytes) bind(C, name="qprof_model")
            import :: c_double
            real(c_double), value :: flops, ram_bytes
        end subroutine
        subroutine model_float(flops, ram_bytes) bind(C, name="qprof_fortran_model_float")
            import :: c_float
            real(c_float), value :: flops, ram_bytes
        end subroutine
        subroutine model_int32(flops, ram_bytes) bind(C, name="qprof_fortran_model_int32")
            import :: c_int32_t
            integer(c_int32_t), value :: flops, ram_bytes
        end subroutine
        subroutine model_int64(flops, ram_bytes) bind(C, name="qprof_fortran_model_int64")
            import :: c_int64_t
            integer(c_int64_t), value :: flops, ram_bytes
        end subroutine
    end interface
end module
