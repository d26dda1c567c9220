#!/usr/bin/env bash
# What the user does in tests/old_system.sh.
set -eu
trap 'echo "This failed on the older system: $BASH_COMMAND" >&2; cat said >&2' ERR

tar -xzf qprof.tar.gz
mv qprof-*/ tools
export PATH=$HOME/tools/bin:$PATH PKG_CONFIG_PATH=$HOME/tools/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs qprof)
read -ra static < <(pkg-config --libs --static qprof)
cp tools/share/doc/qprof/examples/first-steps/app.c .
ls tools/lib/qprof/{qprof-{waiter,{trace,sampler,what-if}.so},qplot-wrapper.so} tools/lib/python3/*/qprof/__init__.py \
    tools/share/doc/qprof/licences/{elfutils,hwloc,jansson,libcsv-dev,libseccomp-dev,libzydis-dev}/ORIGIN >said

echo "The README's example"
cc -O2 -g app.c "${flags[@]}"
./a.out >said 2>&1
grep -q '^triad,.*,80000000,.*trace' report.csv
qplot report.csv >said 2>&1
grep -q 'triad' report.plots/roofline.gp
[[ $(grep -c 'gnuplot is not installed.*without root' said) == 1 ]]

echo "--loops"
qplot run --loops --format csv -- ./a.out >said 2>&1
grep -q 'trying variants' said
grep -q 'app\.c:2[0-9]' report.csv

echo "The static library"
cc -O2 -Itools/include app.c "${static[@]/-lqprof/-l:libqprof.a}" >said 2>&1
QPROF_MODE=time QPROF_OUTPUT=static.csv ./a.out >said 2>&1
grep -q '^triad,' static.csv

echo "The walkthrough"
qplot walkthrough --size 64 >said 2>&1
grep -q '^ver4,.*trace' walkthrough/report.csv
[[ $(grep -c 'gnuplot is not installed' said) == 1 ]]
