#!/bin/sh
# Carries out a call of GCC that compiles several sources and links them, with a call for each source.
# The objects are kept, so that the same call later compiles only what changed.
# $ACCTUNE_COMPILERS of those calls may run side by side.
#
#   split.sh ROOT OBJECTS DRIVER ARGUMENT...
root=$1 objects=$2 driver=$3
shift 3
objects=$objects/$(printf '%s\n' "$PWD" "$driver" "$@" | cksum | tr ' ' -)
mkdir -p "$objects" || exit

modules() {
    find "$root" \( -name '*.mod' -o -name '*.smod' \) "$@" | sort
}

# gfortran rewrites a module's file only if what it offers has changed.
modules_changed() {
    [ -n "$(modules -newer "$objects/modules")" ]
}

is_source() {
    case $1 in
    -*) return 1 ;;
    *.c | *.cc | *.cpp | *.cxx | *.C | *.[fF] | *.[fF]9[05] | *.[fF]0[38]) return 0 ;;
    *) return 1 ;;
    esac
}

# Calls the driver on $source, with the options among the arguments.
call_driver() {
    previous=
    for word; do
        shift
        case $previous:$word in
        -o:* | *:-o) ;;
        *:-*) set -- "$@" "$word" ;;
        *.o | *.a | *.so | *.so.*) ;;
        *) is_source "$word" || set -- "$@" "$word" ;;
        esac
        previous=$word
    done
    "$driver" "$@" "$source" -o "$object"
}

# Checking a Fortran source's syntax is quick, and writes the modules that the next ones need.
write_modules() {
    case $source in
    *.[fF] | *.[fF][09][0-9]) call_driver -fsyntax-only "$@" >/dev/null 2>&1 ;;
    esac
}

# Then it depends on the order which of the two a source uses.
defines_a_module_twice() {
    for source; do
        is_source "$source" && cat "$source" && echo
    done | awk '{ sub(/[!;\r].*/, ""); $0 = tolower($0) }
        NF == 2 && $1 == "module" && seen[$2]++ { twice = 1 } END { exit !twice }'
}

# Waits for the oldest calls until at most $1 are left, and prints what they printed.
running='' failed=''
wait_until() {
    most=$1
    # shellcheck disable=SC2086 # Each word is a process id and an object's number.
    set -- $running
    while [ $# -gt "$most" ]; do
        wait "${1%:*}" || failed=${failed:-$?}
        cat "$objects/${1#*:}.log" >&2
        shift
    done
    running=$*
}

width=${ACCTUNE_COMPILERS:-1}
# With fewer than four, checking each source first costs more than it saves.
if [ "$width" -lt 4 ] || defines_a_module_twice "$@"; then width=1; fi

all=yes
if [ -e "$objects/modules" ] && [ "$(modules)" = "$(cat "$objects/modules")" ]; then
    modules_changed || all=
fi
number=0
for source; do
    is_source "$source" || continue
    number=$((number + 1))
    object=$objects/$number.o
    # shellcheck disable=SC3013 # Every sh has -nt.
    if [ "$all" ] || ! [ "$object" -nt "$source" ]; then
        rm -f "$object"
        if [ "$width" -gt 1 ] && write_modules "$@"; then left=$((width - 1)); else left=0; fi
        call_driver -c "$@" 2>"$objects/$number.log" &
        running="$running $!:$number"
        wait_until $left
        [ -z "$failed" ] || break
        if [ -z "$all" ] && modules_changed; then all=yes; fi
    fi
done
wait_until 0
[ -z "$failed" ] || exit "$failed"
modules >"$objects/modules"

number=0
for word; do
    shift
    if is_source "$word"; then
        number=$((number + 1))
        word=$objects/$number.o
    fi
    set -- "$@" "$word"
done
exec "$driver" "$@"
