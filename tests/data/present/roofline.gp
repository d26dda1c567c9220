# Edit freely, and draw with:  gnuplot roofline.gp
# For svg, png, pdf or terminal:  gnuplot -e "format='pdf'" roofline.gp

reset
if (!exists("format")) { format = "svg" }
face = "sans-serif,12"
if (format eq "svg") {
    set terminal svg size 900,638 dynamic noenhanced font face background "white" dashlength 2
    dot = 0.9
}
if (format eq "png") {
    set terminal pngcairo size 1800,1276 noenhanced font face fontscale 1.5 linewidth 2
    dot = 3.0
}
if (format eq "pdf") {
    set terminal pdfcairo size 7.5in,5.31667in noenhanced font face fontscale 0.45 linewidth 1
    dot = 0.85
}
if (format eq "terminal") {
    set terminal dumb size 99,38 noenhanced nofeed mono
    dot = 1.0
} else {
    set output "roofline.".format
}

set label "Hierarchical roofline" at screen 0.0156,0.9687 font ",15" front
set label "Machine: haswell (Intel(R) Xeon(R) CPU E5-2698 v3 \100 2.30GHz), published or nominal roofs. Flops, L1, L2, L3, RAM bytes: as given in the report. Roofs" at screen 0.0156,0.0439 font ",10" textcolor rgb "#555555" front
set label "for 16 threads." at screen 0.0156,0.0204 font ",10" textcolor rgb "#555555" front
set margins at screen 0.0844, at screen 0.9733, at screen 0.1803, at screen 0.8966
set border 3 linecolor rgb "#333333"
set clip two
set tics out nomirror scale 0.7,0.35
set format "%g"
if (format ne "terminal") { set grid back linetype 1 linecolor rgb "#e8e8e8" }
set key at screen 0.0744,0.9248 left center horizontal Left reverse samplen 1.5 width 1
set xlabel "Arithmetic intensity (flop/byte)"
set xrange [0.0225993:443.365]
set logscale x
set xtics ("" 0.03 1, "" 0.04 1, "" 0.05 1, "" 0.06 1, "" 0.07 1, "" 0.08 1, "" 0.09 1, 0.1, "" 0.2 1, "" 0.3 1, "" 0.4 1, "" 0.5 1, "" 0.6 1, "" 0.7 1, "" 0.8 1, "" 0.9 1, 1, "" 2 1, "" 3 1, "" 4 1, "" 5 1, "" 6 1, "" 7 1, "" 8 1, "" 9 1, 10, "" 20 1, "" 30 1, "" 40 1, "" 50 1, "" 60 1, "" 70 1, "" 80 1, "" 90 1, 100)
set ylabel "GFLOP/s"
set yrange [1.79155:987.817]
set logscale y
set ytics (2, "" 3 1, "" 4 1, 5, "" 6 1, "" 7 1, "" 8 1, "" 9 1, 10, 20, "" 30 1, "" 40 1, 50, "" 60 1, "" 70 1, "" 80 1, "" 90 1, 100, 200, "" 300 1, "" 400 1, 500, "" 600 1, "" 700 1, "" 800 1, "" 900 1)

if (format ne "terminal") {
    set object rectangle from 182.15, graph 0 to graph 1, graph 1 back fillcolor rgb "#f0f0f0" fillstyle solid noborder
}
set label "no traffic" at screen 0.9333,0.9122 center font ",11" front
# L1: 3532.8 GB/s
$roof_l1 << END
0.022599 79.839
0.16667 588.8
END
# L2: 2355.2 GB/s
$roof_l2 << END
0.022599 53.226
0.25 588.8
END
# L3: 588.8 GB/s
$roof_l3 << END
0.022599 13.306
1 588.8
END
# RAM: 68.3 GB/s
$roof_ram << END
0.026231 1.7915
8.6208 588.8
END
# DP vector FMA: 588.8 GFLOP/s
$roof_flops_dp << END
0.16667 588.8
443.37 588.8
END
# DP vector: 294.4 GFLOP/s
$roof_flops_dp_vector << END
0.083333 294.4
443.37 294.4
END
# DP scalar: 73.6 GFLOP/s
$roof_flops_dp_scalar << END
0.022599 73.6
443.37 73.6
END
$links << END
0.0625 3.3333
0.083333 3.3333

0.90909 500
384.55 500
END

mark(shape, letter) = format eq "terminal" ? letter : shape
$L1 << END
0.90909 500 "product"
0.083333 3.3333 "triad"
END
$L2 << END
9.0909 500 "product"
0.0625 3.3333 "triad"
END
$L3 << END
100 500 "product"
0.0625 3.3333 "triad"
END
$RAM << END
384.55 500 "product"
0.0625 3.3333 "triad"
END
set label "L1 3533 GB/s" at 0.10034,422.74 center rotate by 41.8 font ",11" textcolor rgb "#005a8e" front
set label "L2 2355 GB/s" at 0.065712,184.56 center rotate by 41.8 font ",11" textcolor rgb "#007554" front
set label "L3 589 GB/s" at 0.27133,190.52 center rotate by 41.8 font ",11" textcolor rgb "#966700" front
set label "RAM 68.3 GB/s" at 2.178,177.39 center rotate by 41.8 font ",11" textcolor rgb "#a84a00" front
set label "DP vector FMA 589 GFLOP/s" at 59.101,671.36 center rotate by 0.0 font ",11" textcolor rgb "#222222" front
set label "DP vector 294 GFLOP/s" at 71.311,335.68 center rotate by 0.0 font ",11" textcolor rgb "#707070" front
set label "DP scalar 73.6 GFLOP/s" at 70.175,83.92 center rotate by 0.0 font ",11" textcolor rgb "#707070" front
set label "triad" at 0.095465,3.3333 left font ",11" front
set label "product" at 100,406.43 center font ",11" front
set label "copy" at screen 0.1700,0.0721 font ",11" front
set label "" at screen 0.1589,0.0721 point pointtype 13 pointsize 1.2*dot linecolor rgb "#d55e00"
set label "No flops:" at screen 0.0844,0.0721 font ",11" textcolor rgb "#555555" front

plot $roof_l1 with lines linetype 1 linewidth 2 linecolor rgb "#0072b2" notitle, \
     $roof_l2 with lines linetype 1 linewidth 2 linecolor rgb "#009e73" notitle, \
     $roof_l3 with lines linetype 1 linewidth 2 linecolor rgb "#e69f00" notitle, \
     $roof_ram with lines linetype 1 linewidth 2 linecolor rgb "#d55e00" notitle, \
     $roof_flops_dp with lines linetype 1 linewidth 2 linecolor rgb "#222222" notitle, \
     $roof_flops_dp_vector with lines linetype 1 linewidth 1 dashtype 2 linecolor rgb "#707070" notitle, \
     $roof_flops_dp_scalar with lines linetype 1 linewidth 1 dashtype 2 linecolor rgb "#707070" notitle, \
     $links with lines linetype 1 linewidth 0.8 linecolor rgb "#b4b4b4" notitle, \
     $L1 with points pointtype mark(7, "1") pointsize 1.4375*dot linewidth 0.5 linecolor rgb "#0072b2" title "L1", \
     $L2 with points pointtype mark(5, "2") pointsize 1.035*dot linewidth 0.5 linecolor rgb "#009e73" title "L2", \
     $L3 with points pointtype mark(9, "3") pointsize 1.38*dot linewidth 0.5 linecolor rgb "#e69f00" title "L3", \
     $RAM with points pointtype mark(13, "R") pointsize 1.38*dot linewidth 0.5 linecolor rgb "#d55e00" title "RAM"

unset output
# qplot never overwrites this file once it differs from checksum 5178ce7b
