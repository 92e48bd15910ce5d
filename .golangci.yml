version: "2"
run:
  build-tags: [realagents, gitea]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - godot
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be wrapped, and a table of test cases reads best with a case on each line.
      - {linters: [lll], source: '`(json|key):"'}
      - {linters: [unparam], text: '\.decide - '} # The Command interface fixes this signature.
      - {linters: [lll], path: _test\.go}
  settings:
    depguard:
      rules:
        core:
          list-mode: lax
          files: ["**/runtime/core/*.go", "**/runtime/core/session/*.go", "**/runtime/core/mail/*.go", "!$test"]
          allow:
            - github.com/muster/muster/runtime/lazy
            - github.com/muster/muster/runtime/core/mail
            - github.com/muster/muster/runtime/core/session
            - github.com/muster/muster/runtime/policy
            - github.com/muster/muster/runtime/proof/filekind
            - github.com/muster/muster/runtime/text
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
            - {pkg: os, desc: this package is pure}
            - {pkg: net/http, desc: this package is pure}
            - {pkg: math/rand, desc: this package is pure}
            - {pkg: crypto/rand, desc: this package is pure}
            - {pkg: syscall, desc: this package is pure}
        pure:
          list-mode: lax
          files: ["**/runtime/policy/*.go", "**/runtime/text/*.go", "**/runtime/transcript/*.go", "!$test"]
          allow:
            - github.com/muster/muster/runtime/lazy
            - github.com/muster/muster/runtime/text
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
            - {pkg: os, desc: this package is pure}
            - {pkg: net/http, desc: this package is pure}
            - {pkg: math/rand, desc: this package is pure}
            - {pkg: crypto/rand, desc: this package is pure}
            - {pkg: syscall, desc: this package is pure}
        leaves:
          list-mode: lax
          files: ["**/acp/*.go", "**/storage/*.go", "**/runtime/proc/*.go", "!$test"]
          allow:
            - github.com/muster/muster/runtime/lazy
            - github.com/muster/muster/acp/failure
            - github.com/muster/muster/runtime/proc/internal
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
        engine:
          list-mode: lax
          files: ["**/runtime/engine/*.go", "!$test"]
          allow:
            - github.com/muster/muster/runtime/core
            - github.com/muster/muster/runtime/internal
            - github.com/muster/muster/storage
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
        on-the-core:
          list-mode: lax
          files: ["**/runtime/api/*.go", "**/runtime/view/*.go", "**/runtime/workspace/*.go", "**/runtime/tools/*.go", "**/prompts/*.go", "!$test"]
          allow:
            - github.com/muster/muster/runtime/lazy
            - github.com/muster/muster/runtime/sandbox # for the description of a workspace in muster try
            - github.com/muster/muster/prompts
            - github.com/muster/muster/runtime/view
            - github.com/muster/muster/runtime/core
            - github.com/muster/muster/runtime/internal
            - github.com/muster/muster/runtime/policy
            - github.com/muster/muster/runtime/text
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
        worker:
          list-mode: lax
          files: ["**/runtime/worker/*.go", "!$test"]
          allow:
            - github.com/muster/muster/acp
            - github.com/muster/muster/runtime/agenthome
            - github.com/muster/muster/runtime/agentinstall
            - github.com/muster/muster/runtime/proof
            - github.com/muster/muster/prompts
            - github.com/muster/muster/runtime/core
            - github.com/muster/muster/runtime/internal
            - github.com/muster/muster/runtime/policy
            - github.com/muster/muster/runtime/proc
            - github.com/muster/muster/runtime/sandbox
            - github.com/muster/muster/runtime/text
            - github.com/muster/muster/runtime/tools
            - github.com/muster/muster/runtime/transcript
            - github.com/muster/muster/runtime/workspace
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
        beside-the-daemon:
          list-mode: lax
          files: ["**/runtime/config/**", "**/runtime/cluster/**", "**/runtime/a2a/**", "**/runtime/export/**", "**/runtime/forge/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/runtime/daemon, desc: see docs/architecture.md}
            - {pkg: github.com/muster/muster/runtime/engine, desc: see docs/architecture.md}
            - {pkg: github.com/muster/muster/tui, desc: see docs/architecture.md}
        tui:
          list-mode: lax
          files: ["**/tui/**", "!$test"]
          allow:
            - github.com/muster/muster/runtime/lazy
            - github.com/muster/muster/runtime/api
            - github.com/muster/muster/runtime/catalog
            - github.com/muster/muster/runtime/core
            - github.com/muster/muster/runtime/footprint
            - github.com/muster/muster/runtime/lazyinit
            - github.com/muster/muster/runtime/text
            - github.com/muster/muster/runtime/transcript
            - github.com/muster/muster/runtime/view
            - github.com/muster/muster/tui
          deny:
            - {pkg: github.com/muster/muster, desc: see docs/architecture.md}
    godot:
      scope: all # Comments after code and inside functions are sentences too.
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 1
      reformat-tags: false
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
