---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "23 3 * * 1"

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target:
          - test
          - test-slow
          - test-everyday
          - test-places
          - test-python
          - test-programs
          - test-replay
          - test-windows
          - test-faults
          - test-interpreter
          - test-kernels
          - test-vm
          - test-release
          - test-systems
          - molecule-ubuntu-22.04
          - molecule-ubuntu-24.04
          - molecule-ubuntu-26.04
          - molecule-almalinux-8
          - molecule-rocky-9
          - molecule-almalinux-10
          - molecule-sles-15
          - molecule-opensuse-leap-16
          - molecule-fedora-44
          - molecule-arch
          - demo
          - bench
          - dist
    env:
      TARGET: ${{ matrix.target }}
      # A change is tested on the oldest supported ansible-core. The weekly run lets pip take the newest.
      LAB_ANSIBLE_CORE: ${{ github.event_name != 'schedule' && '2.19' || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # a test takes over a host that an earlier release set up
          persist-credentials: false

      - name: Make room for the lab's images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /opt/hostedtoolcache

      # The lab needs Debian, and runs podman, whose storage cannot lie on Docker's overlay.
      - name: Make the target
        run: >-
          docker run --rm --privileged --volume "$PWD:/src:ro" --volume /var/lib/containers
          --env LAB_ANSIBLE_CORE debian:trixie
          sh -ec 'apt-get update -qq; apt-get install -qq -y git; git config --global --add safe.directory "*";
          git clone --quiet /src /build; /build/.ci/run "$1"' sh "$TARGET"
