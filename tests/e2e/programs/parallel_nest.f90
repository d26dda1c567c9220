! gfortran gives the branch of the parallel loop the line of the innermost one.
program nest
    real(8), allocatable :: a(:, :), b(:, :), c(:, :)

    n = 60 + command_argument_count()
    allocate (a(n, n), b(n, n), c(n, n))
    a = 1; b = 2; c = 0
    !$omp parallel do
    do i = 1, n
        do j = 1, n
            do k = 1, n
                c(i, j) = c(i, j) + a(i, k)*b(k, j)
            end do
        end do
    end do
    print *, c(n, n)
end program
