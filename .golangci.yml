version: "2"

run:
  allow-parallel-runners: true
  build-tags: [integrations]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard]
  settings:
    depguard:
      # Imports point one way. Of this module, each folder may import only what it lists; its tests
      # may import anything.
      rules:
        wire:
          files: ["${config-path}/wire/**", "!$test"]
          list-mode: lax
          deny: &ours
            - pkg: github.com/hicam/hicam/
              desc: imports point one way; see .golangci.yml
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/wire
        bitmapagg:
          files: ["${config-path}/bitmapagg/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/bitmapagg
        discovery:
          files: ["${config-path}/discovery/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/discovery
        reporter:
          files: ["${config-path}/reporter/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/reporter
            - github.com/hicam/hicam/wire
            - github.com/hicam/hicam/discovery
            - github.com/hicam/hicam/bitmapagg
        fsclient:
          files: ["${config-path}/fsclient/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/fsclient
            - github.com/hicam/hicam/reporter
        reducer:
          files: ["${config-path}/reducer/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/reducer
            - github.com/hicam/hicam/wire
            - github.com/hicam/hicam/bitmapagg
            - github.com/hicam/hicam/discovery
            - github.com/hicam/hicam/sink
        sink:
          files: ["${config-path}/sink/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/sink
            - github.com/hicam/hicam/wire
        query:
          files: ["${config-path}/query/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/hicam/hicam/internal
            - github.com/hicam/hicam/query
            - github.com/hicam/hicam/wire
            - github.com/hicam/hicam/bitmapagg
            - github.com/hicam/hicam/sink
            - github.com/hicam/hicam/discovery
