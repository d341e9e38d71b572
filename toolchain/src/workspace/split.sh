#!/bin/sh
# Carries out a call of GCC that compiles several sources and links them, one source at a time.
# The objects are kept, so that the same call later compiles only what changed.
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

# Compiles $source to $object, with the options among the arguments.
compile() {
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
    rm -f "$object"
    "$driver" -c "$@" "$source" -o "$object"
}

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
        compile "$@" || exit
        if [ -z "$all" ] && modules_changed; then all=yes; fi
    fi
done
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
