version: 2
project_name: muster

before:
  hooks:
    - mkdir -p .completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/muster completion $shell > .completions/muster.$shell; done'

builds:
  - main: ./cmd/muster
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - files:
      - README.md
      - CHANGELOG.md
      - LICENSE
      - docs/*.{md,png,json}
      - docs/examples
      - docs/muster.apparmor
      - {src: .completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    description: Runs a team of coding agents from the terminal, and hands back a checked branch
    maintainer: The muster authors <maintainers@users.noreply.muster.example>
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/muster/copyright}
      - {src: docs/muster.schema.json, dst: /usr/share/muster/muster.schema.json}
      - {src: .completions/muster.bash, dst: /usr/share/bash-completion/completions/muster}
      - {src: .completions/muster.zsh, dst: /usr/share/zsh/vendor-completions/_muster}
      - {src: .completions/muster.fish, dst: /usr/share/fish/vendor_completions.d/muster.fish}
      - {src: docs/muster.apparmor, dst: /etc/apparmor.d/muster, type: config}
    scripts:
      postinstall: cmd/muster/postinstall.sh

changelog:
  disable: true
