---
name: CI

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # a test takes over a host that an earlier release set up
          persist-credentials: false

      - name: Make room for the lab's images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /opt/hostedtoolcache

      # The lab needs Debian, and runs podman, whose storage cannot lie on Docker's overlay.
      - name: Test
        run: >-
          docker run --rm --privileged --volume "$PWD:/src:ro" --volume /var/lib/containers debian:trixie
          sh -ec 'apt-get update -qq; apt-get install -qq -y git; git config --global --add safe.directory "*";
          git clone --quiet /src /build; /build/.ci/run'
