# An image that holds only buildguard, under /usr/local. Another image takes it in with
#     COPY --from=buildguard / /
# Run packaging/make-release first, then: docker build --tag buildguard .

FROM scratch AS unpacked
ADD dist/buildguard-*-linux-x86_64.tar.gz /amd64/
ADD dist/buildguard-*-linux-aarch64.tar.gz /arm64/

FROM scratch
ARG TARGETARCH
COPY --from=unpacked /$TARGETARCH/buildguard-*/ /usr/local/
