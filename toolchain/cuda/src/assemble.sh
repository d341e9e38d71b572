#!/bin/sh
# Assembles NUMBER.ptx, and leaves the assembler's exit status in NUMBER.status.
#
#   assemble.sh NUMBER PTXAS FLAG...
number=$1
shift
"$@" "$number.ptx" -o "$number.cubin" >"$number.log" 2>&1
status=$?
echo "$status" >"$number.status"
# With this status, xargs starts no more.
[ "$status" = 0 ] || exit 255
