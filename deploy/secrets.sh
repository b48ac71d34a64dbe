#!/bin/sh
# Writes new random secrets to FILE, as KEY=VALUE lines that only this user can read.
set -eu
file=${1:?usage: deploy/secrets.sh FILE}
if [ -e "$file" ]; then
    echo "$file exists, and is left as it is: stored comments cannot be read without its EARFUL_KEY." >&2
    exit 1
fi
umask 077
for name in EARFUL_KEY EARFUL_TOKEN EARFUL_TOKEN_SECRET EARFUL_REDIS_PASSWORD \
    POSTGRES_PASSWORD GRAFANA_PASSWORD GRAFANA_SECRET_KEY; do
    echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"
