#!/bin/sh
# One task of a job array. $1 is the folder that holds each task's script and gets its results.
# A plain job has its task's number in $2.
cd "$1" || exit 1
task=${2:-$SLURM_ARRAY_TASK_ID}
# acctune touches this file while it waits. If it was killed, nobody wants the result.
[ -n "$(find ../alive -mmin -10)" ] || exit 0

read -r limit <"$task.limit"
start=$(date +%s%N)
timeout --foreground --kill-after=1 "$limit" sh "$task.sh" </dev/null >"$task.stdout" 2>"$task.stderr"
status=$?
echo "$status $(($(date +%s%N) - start)) $SLURMD_NODENAME" >"$task.new" && mv "$task.new" "$task.done"
