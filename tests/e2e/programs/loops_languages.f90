! Two neighbouring loops in a module's procedure.
module solver
contains
  subroutine relax(u, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n)
    do i = 1, n ! /* relax */
      u(i) = 0.5d0 * u(i) + 1
    end do
    do i = 2, n
      u(i) = u(i) - 1
    end do
  end subroutine
end module

program main
  use solver
  real(8) :: u(1001) = 0
  do k = 1, 500
    call relax(u, 1001 - command_argument_count())
  end do
  print *, u(7)
end program
