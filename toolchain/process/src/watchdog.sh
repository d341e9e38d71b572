#!/bin/sh
# Reads the sessions that acctune's children lead: "add ID", or "set ID...". When stdin closes,
# acctune is gone, and so must they be, with every descendant.
sessions=
while read -r verb ids; do
    case $verb in
    add) sessions="$sessions $ids" ;;
    set) sessions=$ids ;;
    esac
done
[ -n "$sessions" ] || exit 0

members=
found=yes
while [ "$found" ]; do
    found=
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        pid=${line%% *}
        # shellcheck disable=SC2086 # Split into state, parent, group and session.
        set -- ${line##*) }
        case " $members " in
        *" $pid "*) continue ;;
        *" $2 "*) ;;
        *) case " $sessions " in *" $4 "*) ;; *) continue ;; esac ;;
        esac
        # A stopped process cannot start more while we look.
        kill -s STOP "$pid"
        members="$members $pid"
        found=yes
    done
done
# shellcheck disable=SC2086 # One argument for each process.
kill -s KILL $members
