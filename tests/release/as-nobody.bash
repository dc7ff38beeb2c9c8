# as_nobody COMMAND...: runs it in ./root, as a user without root whose home is /tmp there.
as_nobody() {
  unshare --mount --pid --fork --mount-proc --root=root --wd=/tmp --setuid=65534 --setgid=65534 \
    /usr/bin/env -i HOME=/tmp PATH=/tmp/venv/bin:/opt/python/bin:/usr/bin "$@"
}
