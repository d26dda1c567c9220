! Every routine of LIKWID's module, beside qprof's own.
program marked
    use likwid
    use qprof
    implicit none
    integer :: i, event_count = 4, calls
    double precision :: events(4), seconds

    call likwid_markerInit()
    call likwid_markerThreadInit()
    call likwid_markerRegisterRegion("sweep")
    do i = 1, 5
        call likwid_markerStartRegion("sweep  ")
        call qprof_iterations(10)
        call likwid_markerStopRegion(regionTag="sweep")
        if (i == 2) call likwid_markerResetRegion("sweep")
    end do
    call likwid_markerNextGroup()
    call likwid_markerGetRegion("sweep", event_count, events, seconds, calls)
    call likwid_markerWriteFile("unused")
    call likwid_markerClose()
    if (event_count /= 0 .or. calls /= 3 .or. seconds <= 0) error stop "the query is wrong"
end program
