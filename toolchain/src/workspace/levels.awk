# Sorts the sources among the arguments of a call of GCC into levels, and prints a line for each.
# A source uses only modules from the levels before its own.
#
# Each source is printed as PLACE:AWAITED:USES. PLACE is its number among the arguments. AWAITED is
# `awaited` if a later source may use a module of its own, and otherwise `free`. USES says which
# modules it may use: `none`, those that are `named` in its text, or `any`.

# Notes the modules that a source defines and names. It is plain if its text shows all of them.
function read_source(place, path,    line, code, words, count, at, is_plain) {
    is_plain = path ~ /\.f(9[05]|0[38])$/ && !is_preprocessed_or_fixed
    while ((getline line < path) > 0) {
        line = code = tolower(line)
        count = split(line, words, /[^a-z0-9_]+/)
        for (at = 1; at <= count; at++) {
            if ((words[at] in definer) && definer[words[at]] != place) {
                follow(place, definer[words[at]])
            }
        }
        # `!$` starts code, and a `!` after a quote may be part of a string.
        if (code !~ /^[^!]*(['"]|!\$)/) sub(/!.*/, "", code)
        sub(/[ \t\r]+$/, "", code)
        if (code ~ /^[ \t]*module[ \t]+[a-z][a-z0-9_]*([ \t]*;|$)/) {
            sub(/^[ \t]*module[ \t]+/, "", code)
            split(code, words, /[^a-z0-9_]+/)
            if (words[1] in definer) has_twins = 1
            definer[words[1]] = place
        }
        sub(/^[ \t]*(end[ \t]*module|module[ \t]+procedure)/, "", code)
        if (code ~ /(^|[^a-z0-9_])((sub)?module|include)([^a-z0-9_]|$)|^[ \t]*(#|&[a-z0-9_])/) {
            is_plain = 0
        }
        # gfortran needs no blank after the word.
        if (code ~ /(^|;)[ \t0-9]*module/) is_plain = 0
    }
    close(path)
    return is_plain
}

function follow(later, earlier) {
    awaited[earlier] = 1
    if (level[later] <= level[earlier]) level[later] = level[earlier] + 1
}

function add_fortran(place, path,    earlier) {
    level[place] = 1
    uses[place] = read_source(place, path) ? "named" : "any"
    # A source that is not plain may use any module before it, and define any.
    for (earlier = 1; earlier < place; earlier++) {
        if (!(earlier in uses) || uses[earlier] == "none") continue
        if (uses[place] == "any" || uses[earlier] == "any") follow(place, earlier)
    }
}

function print_levels(    place, at, lines, unit) {
    for (place = 1; place < ARGC; place++) {
        if (!(place in uses)) continue
        at = has_twins ? place : level[place]
        unit = place ":" ((place in awaited) ? "awaited" : "free") ":" uses[place]
        if (at in lines) unit = lines[at] " " unit
        lines[at] = unit
    }
    for (at = 1; at < ARGC; at++) if (at in lines) print lines[at]
}

BEGIN {
    has_twins = is_preprocessed_or_fixed = 0
    for (number = 1; number < ARGC; number++) {
        if (ARGV[number] ~ /^-(cpp|ffixed-form|fdec.*)$/) is_preprocessed_or_fixed = 1
    }
    for (number = 1; number < ARGC; number++) {
        if (ARGV[number] ~ /^-/ || ARGV[number - 1] == "-o") continue
        if (ARGV[number] ~ /\.(c|cc|cpp|cxx|C)$/) {
            level[number] = 1
            uses[number] = "none"
        } else if (ARGV[number] ~ /\.[fF](9[05]|0[38])?$/) {
            add_fortran(number, ARGV[number])
        }
    }
    print_levels()
    exit has_twins ? 3 : 0
}
