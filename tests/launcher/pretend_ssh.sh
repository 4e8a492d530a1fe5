#!/bin/sh
# pretend_ssh.sh HOST LINE: runs LINE here, with as little of the caller's state as ssh would keep.
cd / || exit
printf 'Welcome to %s, says a login script' "$1"
exec env -i PATH=/usr/bin:/bin TEST_JOB="$TEST_JOB" HOSTNAME="$1" sh -c "$2"
