! Every procedure of the module, with each kind of argument.
program markers_module
    use qprof
    use, intrinsic :: iso_fortran_env, only: int64
    implicit none
    character(len=40) :: padded = "two words"
    character(len=600) :: long

    call qprof_begin(padded)
    call qprof_iterations(3)
    call qprof_iterations(5000000000_int64)
    call qprof_model(1d0, 10d0)
    call qprof_model(2.0, 20.0)
    call qprof_model(4, 40)
    call qprof_model(8_int64, 80_int64)
    call qprof_end("two words")

    long = repeat("x", 500)
    call qprof_begin(long)
    call qprof_end(long(1:500))
end program
