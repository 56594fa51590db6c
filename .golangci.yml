version: "2"

run:
  build-tags: [integration, live, packages]
  relative-path-mode: gomod
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/steward/steward]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - fatcontext
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - gomoddirectives
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - sqlclosecheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Flush, printing, os.Remove
    rules:
      - { path: _test\.go$, linters: [modernize], text: stringsbuilder } # as later versions do by themselves

  settings:
    gocyclo:
      min-complexity: 25
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: dot-imports
        - name: early-return
        - name: error-return
        - name: exported
        - name: file-length-limit
          arguments: [{ max: 500 }]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unexported-return
        - name: var-declaration

    # Imports point down. From the top, the floors are:
    #
    #   faces      internal/{cli,tui,web,mcpserve,daemon,backup,doctor,surface}, and internal/terminal, which they share
    #   moving in  internal/movein
    #   assistant  internal/assistant
    #   features   every package in internal/ that is not named here
    #   ground     internal/{home,store,sandbox,embedding,recall,awl,trigger,event,queue,fleet}
    #   library    everything outside internal/ and cmd/
    #   base       internal/base/*
    #
    # In a lax list the longest matching prefix decides, and "$" ends a path.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["${base-path}/internal/base/**"]
          deny:
            - pkg: github.com/steward/steward/
              desc: a base package imports only other base packages and the root package
          allow:
            - github.com/steward/steward/internal/base/

        library:
          list-mode: lax
          files: [$all, "!${base-path}/{internal,cmd,bench,evals}/**"]
          deny:
            - pkg: github.com/steward/steward/internal/
              desc: the library does not depend on the application
          allow:
            - github.com/steward/steward/internal/base/

        library-links: &light
          list-mode: lax
          files: [$all, "!${base-path}/{internal,cmd,bench,evals}/**"]
          deny:
            - { pkg: database/sql, desc: &no-database the library links no database }
            - { pkg: github.com/dbos-inc/, desc: *no-database }
            - { pkg: github.com/jackc/, desc: *no-database }
            - { pkg: modernc.org/, desc: *no-database }
            - { pkg: charm.land/, desc: &no-terminal the library links no terminal package }
            - { pkg: github.com/charmbracelet/, desc: *no-terminal }
            - { pkg: github.com/spf13/, desc: *no-terminal }
            - { pkg: golang.org/x/term, desc: *no-terminal }

        base-links:
          <<: *light
          files: ["${base-path}/internal/base/**"]

        ground:
          list-mode: lax
          files: ["${base-path}/internal/{home,store,sandbox,embedding,recall,awl,trigger,event,queue,fleet}/**"]
          deny:
            - pkg: github.com/steward/steward
              desc: a ground package knows nothing of agents
          allow: &base-and-ground
            - github.com/steward/steward/internal/awl
            - github.com/steward/steward/internal/base/
            - github.com/steward/steward/internal/embedding
            - github.com/steward/steward/internal/event
            - github.com/steward/steward/internal/fleet
            - github.com/steward/steward/internal/home
            - github.com/steward/steward/internal/queue
            - github.com/steward/steward/internal/recall
            - github.com/steward/steward/internal/sandbox
            - github.com/steward/steward/internal/store
            - github.com/steward/steward/internal/trigger

        features:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{base,home,store,sandbox,embedding,recall,awl,trigger,event,queue,fleet}/**"
            - &not-above "!${base-path}/internal/{assistant,movein,chat,cli,tui,web,mcpserve,daemon,backup,doctor,terminal,surface}/**"
            - "!${base-path}/internal/schedule/**" # it joins actions, runs and notifications in one transaction
            - "!${base-path}/internal/deploy/{compose,ready,run}.go" # these speak to deploy/inside, the half in the containers
            - "!${base-path}/internal/memory/chart/**" # it draws what its parent holds
            - "!$test"
          deny:
            - pkg: github.com/steward/steward/internal/
              desc: &side-by-side declare a small interface, and let internal/assistant connect the features
          allow: *base-and-ground

        below-assistant:
          list-mode: lax
          files: ["${base-path}/internal/**", *not-above]
          deny:
            - { pkg: github.com/steward/steward/internal/assistant, desc: only a face imports the assistant }
            - { pkg: github.com/steward/steward/internal/movein, desc: only a face imports movein }

        below-faces:
          list-mode: lax
          files: ["${base-path}/internal/**", "!${base-path}/internal/{cli,tui,web,mcpserve,daemon,backup,doctor,terminal,surface}/**", "!${base-path}/internal/tracing/*_test.go"] # those trace whole commands
          deny:
            - { pkg: github.com/steward/steward/internal/cli, desc: &no-face only a face imports a face }
            - { pkg: github.com/steward/steward/internal/daemon, desc: *no-face }
            - { pkg: github.com/steward/steward/internal/terminal, desc: *no-face }
            - { pkg: github.com/steward/steward/internal/tui, desc: *no-face }
            - { pkg: github.com/steward/steward/internal/web$, desc: *no-face }

        # A feature's tests may import the feature itself and internal/session.
        # depguard has no word for "itself", so each other feature needs a rule.
        models-in-tests:
          files: [&tests "${base-path}/internal/**_test.go", *not-above, "!${base-path}/internal/models/**"]
          deny: [{ pkg: github.com/steward/steward/internal/models, desc: *side-by-side }]
        policy-in-tests:
          files: [*tests, *not-above, "!${base-path}/internal/policy/**"]
          deny: [{ pkg: github.com/steward/steward/internal/policy, desc: *side-by-side }]
        servers-in-tests:
          files: [*tests, *not-above, "!${base-path}/internal/servers/**"]
          deny: [{ pkg: github.com/steward/steward/internal/servers, desc: *side-by-side }]
        usage-in-tests:
          files: [*tests, *not-above, "!${base-path}/internal/{usage,schedule}/**"]
          deny: [{ pkg: github.com/steward/steward/internal/usage, desc: *side-by-side }]
