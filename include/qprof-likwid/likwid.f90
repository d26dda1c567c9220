! LIKWID's marker interface for Fortran, on top of qprof's. What qprof has no need of does nothing, and a
! query gives no events.
!
! The installed likwid.mod is gfortran's. For another compiler, compile this file with the program.
module likwid
    implicit none
    private
    public :: likwid_markerInit, likwid_markerThreadInit, likwid_markerNextGroup, likwid_markerClose, &
              likwid_markerRegisterRegion, likwid_markerStartRegion, likwid_markerStopRegion, &
              likwid_markerResetRegion, likwid_markerGetRegion, likwid_markerWriteFile

    interface
        subroutine qprof_fortran_nothing()
        end subroutine
        subroutine qprof_fortran_ignore(regionTag)
            character(len=*), intent(in) :: regionTag
        end subroutine
    end interface

    interface likwid_markerInit
        procedure qprof_fortran_nothing
    end interface
    interface likwid_markerThreadInit
        procedure qprof_fortran_nothing
    end interface
    interface likwid_markerNextGroup
        procedure qprof_fortran_nothing
    end interface
    interface likwid_markerClose
        procedure qprof_fortran_nothing
    end interface
    interface likwid_markerRegisterRegion
        procedure qprof_fortran_ignore
    end interface
    interface likwid_markerWriteFile
        procedure qprof_fortran_ignore
    end interface

    interface likwid_markerStartRegion
        subroutine qprof_begin(regionTag)
            character(len=*), intent(in) :: regionTag
        end subroutine
    end interface
    interface likwid_markerStopRegion
        subroutine qprof_end(regionTag)
            character(len=*), intent(in) :: regionTag
        end subroutine
    end interface
    interface likwid_markerResetRegion
        subroutine qprof_fortran_reset(regionTag)
            character(len=*), intent(in) :: regionTag
        end subroutine
    end interface
    interface likwid_markerGetRegion
        subroutine qprof_fortran_query(regionTag, nr_events, events, time, count)
            character(len=*), intent(in) :: regionTag
            integer :: nr_events, count
            double precision :: events(*), time
        end subroutine
    end interface
end module
