# evoherd guard: ends an evaluator's processes when the worker closes this pipe or dies.
# $1 is the scratch folder. Each line of input is the child's process group, or is empty while there
# is no child. The line "keep" ends the processes and leaves the folder.
trap '' HUP INT TERM PIPE
scratch=$1 group=
while read -r line && [ "$line" != keep ]; do group=$line; done

children() { cat /proc/"$1"/task/*/children; }
descendants() { for child in $(children "$1"); do echo "$child"; descendants "$child"; done; }
# A process is stopped first, so that it cannot fork while its children are listed.
end_tree() {
    kill -s STOP "$1" || return
    for child in $(children "$1"); do end_tree "$child"; done
    kill -s KILL "$1"
}
if [ "$group" ]; then
    # These are listed before any is stopped: as a worker dies, the system hangs up on a group that
    # has a stopped member, and the tree falls apart.
    for member in "$group" $(descendants "$group"); do end_tree "$member"; done
    kill -s KILL -- "-$group"
fi

# A daemon has left both the group and the tree, but it still names the folder in its environment.
# Only processes that started after this one can be the evaluator's.
starts() { cat "$@" | sed 's/ (.*)//' | cut -d ' ' -f 1,21; }
own=$(starts /proc/$$/stat)
younger=$(starts /proc/[0-9]*/stat | while read -r id start; do
    [ "$start" -ge "${own#* }" ] && echo "/proc/$id/environ"
done)
for file in $(grep -lF "EVOHERD_SCRATCH=$scratch" /dev/null $younger); do
    file=${file#/proc/}
    end_tree "${file%/environ}"
done

# A process that is dying may write one more file.
[ "$line" = keep ] || rm -rf -- "$scratch" || { sleep 1; chmod -R u+rwX "$scratch"; rm -rf -- "$scratch"; }
