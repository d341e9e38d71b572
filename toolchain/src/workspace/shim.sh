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

openacc='' links=yes debug='' works=''
for argument; do
    case $argument in
    @openacc_pattern@) openacc=yes ;;
    -c | -S | -fsyntax-only) links='' ;;
    -E | -M | -MM) exec @driver@ "$@" ;;
    -g | -g[1-3] | -ggdb* | -gdwarf*) debug=yes ;;
    -*) ;;
    *) works=yes ;;
    esac
done
[ "$works" ] || exec @driver@ "$@"

set -- "$@" @flags@
[ "$debug" ] || set -- "$@" @line_flags@
[ -z "$openacc" ] || set -- "$@" @openacc_flags@
[ -z "$links" ] || set -- "$@" @link_flags@
@driver@ "$@"
status=$?
printf '%s\0' "$status" "$PWD" @driver@ "$openacc" $# "$@" >>@calls@/$$
exit $status
