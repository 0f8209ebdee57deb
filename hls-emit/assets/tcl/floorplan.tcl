# Where the regions lie. Without a `floorplan` in shell.toml, the largest two thirds of the chip's clock regions are
# for kernels. Each region gets one, or a strip of its full height where there are too few.

proc sites_in {clock_region kind} {
    return [get_sites -quiet -of_objects $clock_region -filter "NAME =~ ${kind}_X*"]
}

# The range that covers some sites of one kind.
proc covering_range {kind sites} {
    foreach site $sites {
        regexp {_X(\d+)Y(\d+)$} $site -> x y
        lappend columns $x
        lappend rows $y
    }
    set columns [lsort -integer $columns]
    set rows [lsort -integer $rows]
    return ${kind}_X[lindex $columns 0]Y[lindex $rows 0]:${kind}_X[lindex $columns end]Y[lindex $rows end]
}

proc region_ranges {region} {
    if {[llength $::floorplan] > 0} {
        return [lindex $::floorplan $region]
    }
    foreach clock_region [get_clock_regions] {
        lappend sizes [list $clock_region [llength [sites_in $clock_region SLICE]]]
    }
    set usable [expr {max(1, 2 * [llength $sizes] / 3)}]
    set clock_region [get_clock_regions [lindex [lsort -integer -decreasing -index 1 $sizes] [expr {$region % $usable}] 0]]
    set strips [expr {($::regions + $usable - 1) / $usable}]
    set strip [expr {$region / $usable}]

    # RPM_X is one horizontal scale for all kinds of site.
    set positions [lsort -integer -unique [get_property RPM_X [sites_in $clock_region SLICE]]]
    set left [lindex $positions [expr {$strip * [llength $positions] / $strips}]]
    set right [lindex $positions [expr {($strip + 1) * [llength $positions] / $strips - 1}]]
    foreach kind {SLICE DSP48 RAMB18 RAMB36} {
        set inside {}
        foreach site [sites_in $clock_region $kind] {
            set position [get_property RPM_X $site]
            if {$left <= $position && $position <= $right} {
                lappend inside $site
            }
        }
        if {[llength $inside] > 0} {
            lappend ranges [covering_range $kind $inside]
        }
    }
    return $ranges
}
