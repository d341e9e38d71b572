#!/bin/sh
# Does one step of split.sh for the source that is argument number PLACE of the call.
#
#   unit.sh OBJECTS PLACE modules|object DRIVER ARGUMENT...
objects=$1 place=$2 step=$3 driver=$4
shift 4
source='' previous=''
eval "source=\${$place}"

# Of the arguments, only the options stay.
for word; do
    shift
    case $previous:$word in
    -o:* | *:-o) ;;
    *:-*) set -- "$@" "$word" ;;
    *.o | *.a | *.so | *.so.*) ;;
    *.c | *.cc | *.cpp | *.cxx | *.C | *.[fF] | *.[fF]9[05] | *.[fF]0[38]) ;;
    *) set -- "$@" "$word" ;;
    esac
    previous=$word
done

# Checking a source's syntax is quick, and writes its modules. Its object is then left to a later step.
if [ "$step" = modules ] && "$driver" -fsyntax-only "$@" "$source" >/dev/null 2>&1; then
    echo "$place"
else
    "$driver" -c "$@" "$source" -o "$objects/$place.o" >"$objects/$place.log" 2>&1 ||
        echo $? >"$objects/$place.failed"
fi
