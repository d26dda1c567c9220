"""qprof as part of another project, fetched from a git URL. One unoptimised build also stands for those with
no tracer."""

import shutil

from installing import JOB, InstalledCase
from support import SOURCE, main, needs_program


@needs_program("git")
class Fetch(InstalledCase):
    def repository(self):
        """The sources as they are now, committed or not."""
        copy = self.built / "repository"
        unneeded = shutil.ignore_patterns(".git", "build*", "tests")
        shutil.copytree(SOURCE, copy, ignore=lambda folder, names: unneeded(folder, names) if folder == str(SOURCE) else ())
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"], ["tag", "copy"]):
            self.execute("git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.org", *command)
        return copy

    def test_fetch_content_without_the_tracer(self):
        configured = self.cmake_project(f"""
            include(FetchContent)
            FetchContent_Declare(qprof GIT_REPOSITORY "{self.repository().as_uri()}" GIT_TAG copy)
            FetchContent_MakeAvailable(qprof)
            add_executable(job "{JOB}")
            target_link_libraries(job PRIVATE qprof::qprof)""", "-DQPROF_TRACER=OFF")
        self.assertIn("no tracer", configured.stdout)

        bindir = self.dir / "b/_deps/qprof-build/bin"
        self.assertIn("-DQPROF_TRACER=ON", self.main_job("b/job", bindir, traced=False).stderr)
        self.assertIn("tracer", self.execute(bindir / "qplot", "run", "--machine", "haswell", "--", "b/job").stderr)
        self.assertIn("tracer", self.execute("b/job", env={"QPROF_MODE": "trace"}).stderr)


if __name__ == "__main__":
    main()
