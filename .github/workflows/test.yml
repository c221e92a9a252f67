name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.os }}, Node ${{ matrix.node }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: ["20", "lts/*"]
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          # The test of upgrades builds an earlier release.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Set up the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap socat
          # From Ubuntu 24.04 on, AppArmor denies the user namespaces that bubblewrap needs.
          if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
            sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          fi
          bwrap --unshare-all --ro-bind / / true
      - id: dependencies
        run: npm ci

      - name: Install the package as a user does, and run the demo
        run: |
          npm install --global "./$(npm pack --silent)"
          PATH="$PWD/node_modules/.bin:$PATH"
          cd "$RUNNER_TEMP"
          forks demo

      # From here on a failure stops nothing, so that one run shows all that is wrong.
      - name: Lint and check types
        if: ${{ !cancelled() && steps.dependencies.outcome == 'success' && runner.os == 'Linux' }}
        run: npm run lint && npm run typecheck
      - name: Run the tests
        if: ${{ !cancelled() && steps.dependencies.outcome == 'success' && runner.os != 'Windows' }}
        run: npm test
      - name: Run the slow tests
        if: ${{ !cancelled() && steps.dependencies.outcome == 'success' && runner.os != 'Windows' }}
        run: npm run test:slow
      - name: Run the tests for Windows
        if: ${{ !cancelled() && steps.dependencies.outcome == 'success' && runner.os == 'Windows' }}
        run: npm run test:windows
