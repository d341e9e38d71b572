#!/bin/sh
# Carries out a call of GCC that compiles several sources and links them, with a call for each source.
# The objects are kept, so that the same call later compiles only what changed.
# $ACCTUNE_COMPILERS of those calls may run side by side.
#
#   split.sh ROOT OBJECTS DRIVER ARGUMENT...
here=$(dirname "$0") root=$1 objects=$2 driver=$3
shift 3
objects=$objects/$(printf '%s\n' "$PWD" "$driver" "$@" | cksum | tr ' ' -)
mkdir -p "$objects" || exit
rm -f "$objects"/*.log "$objects"/*.failed

modules() {
    find "$root" \( -name '*.mod' -o -name '*.smod' \) "$@" | sort
}

# gfortran rewrites a module's file only if what it offers has changed.
note_changed_modules() {
    modules -newer "$objects/modules" | sed 's|.*/||; s|\..*||' >"$objects/changed"
}

is_stale() {
    # shellcheck disable=SC3013 # Every sh has -nt.
    [ "$objects/$place.o" -nt "$source" ] || return 0
    [ -s "$objects/changed" ] || return 1
    case $uses in
    none) return 1 ;;
    named) grep -aqiwFf "$objects/changed" "$source" ;;
    esac
}

has_failed() {
    set -- "$objects"/*.failed
    [ -e "$1" ]
}

# Does one step of unit.sh for each place that it reads.
for_each() {
    xargs -P "$width" -I @place@ sh "$here/unit.sh" "$objects" @place@ "$@"
}

# Prints the places of the stale sources, each once the modules that it uses are written.
ready_places() {
    while read -r level && ! has_failed; do
        [ ! -e "$objects/modules" ] || note_changed_modules
        writers=
        for unit in $level; do
            place=${unit%%:*} uses=${unit##*:} source=''
            eval "source=\${$place}"
            is_stale || continue
            rm -f "$objects/$place.o"
            case $width:$unit in
            1:*) has_failed || sh "$here/unit.sh" "$objects" "$place" object "$driver" "$@" ;;
            *:awaited:*) writers="$writers $place" ;;
            *) echo "$place" ;;
            esac
        done
        # shellcheck disable=SC2086 # Each word is a place.
        [ -z "$writers" ] || printf '%s\n' $writers | for_each modules "$driver" "$@"
    done <"$objects/levels"
}

width=${ACCTUNE_COMPILERS:-1}
# With fewer than four, writing the modules first costs more than it saves.
[ "$width" -ge 4 ] || width=1
# The status is 3 where two sources define one module. Then the order decides which is used, so
# all are compiled, one by one.
LC_ALL=C awk -f "$here/levels.awk" -- "$@" >"$objects/levels"
case $? in
0) ;;
3) width=1 && rm -f "$objects/modules" ;;
*) exec "$driver" "$@" ;;
esac
if [ ! -e "$objects/modules" ] || [ "$(modules)" != "$(cat "$objects/modules")" ]; then
    rm -f "$objects"/*.o "$objects/modules"
fi
ready_places "$@" | for_each object "$driver" "$@" || exit

place=0 sources=$(tr '\n' ' ' <"$objects/levels")
for word; do
    shift
    place=$((place + 1))
    case " $sources" in *" $place:"*)
        [ ! -s "$objects/$place.log" ] || cat "$objects/$place.log" >&2
        [ ! -e "$objects/$place.failed" ] || exit "$(cat "$objects/$place.failed")"
        word=$objects/$place.o
        ;;
    esac
    set -- "$@" "$word"
done
modules >"$objects/modules"
exec "$driver" "$@"
