from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import depends_on, license, version


class Libcsv(AutotoolsPackage):
    """A small CSV parser and writer, which Spack's own repository lacks."""

    homepage = "https://github.com/rgamble/libcsv"
    git = "https://github.com/rgamble/libcsv.git"

    license("LGPL-2.1-or-later")

    version("3.0.3", commit="b1d5212831842ee5869d99bc208a21837e4037d5")

    depends_on("c", type="build")
    for tool in ("autoconf", "automake", "libtool"):
        depends_on(tool, type="build")

    # A checkout's time stamps would have make look for the author's version of automake.
    force_autoreconf = True
