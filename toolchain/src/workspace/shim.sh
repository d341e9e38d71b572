#!/bin/sh
# Stands in for a compiler on PATH: calls it with acctune's flags added, and records the call.
# acctune fills in the @words@, quoted.
shims=@shims@
path=:$PATH:
case $path in *":$shims:"*)
    # A wrapper such as ccache would otherwise find this script again.
    path=${path%%":$shims:"*}:${path#*":$shims:"}
    path=${path#:}
    PATH=${path%:}
    ;;
esac

set -- "$@" @flags@
openacc='' links=yes debug='' works='' sources=0 splits=@splits@
previous=
for argument; do
    if [ "$previous" = -o ]; then previous='' && continue; fi
    previous=$argument
    case $argument in
    @openacc_pattern@) openacc=yes ;;
    -c | -S | -fsyntax-only) links='' ;;
    -E | -M | -MM) exec @driver@ "$@" ;;
    -g | -g[1-3] | -ggdb* | -gdwarf*) debug=yes ;;
    -x* | -M* | -include | -imacros | -fwhole-program | -save-temps* | *coverage | -fprofile*)
        splits=''
        ;;
    -*) ;;
    *.c | *.cc | *.cpp | *.cxx | *.C | *.[fF] | *.[fF]9[05] | *.[fF]0[38])
        works=yes sources=$((sources + 1))
        ;;
    *.o | *.a | *.so | *.so.*) works=yes ;;
    # Perhaps a source of another kind, or a file of further arguments.
    *.[a-zA-Z]* | [@]*) works=yes splits='' ;;
    *) works=yes ;;
    esac
done
[ "$works" ] || exec @driver@ "$@"

[ "$debug" ] || set -- "$@" @line_flags@
[ -z "$openacc" ] || set -- "$@" @openacc_flags@
[ -z "$links" ] || set -- "$@" @link_flags@
if [ "$splits" ] && [ "$links" ] && [ $sources -gt 1 ]; then
    sh "$shims/split.sh" @root@ @objects@ @driver@ "$@"
else
    @driver@ "$@"
fi
status=$?
printf '%s\0' "$status" "$PWD" @driver@ "$openacc" $# "$@" >>@calls@/$$
exit $status
