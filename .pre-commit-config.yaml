# Turn these on with "pre-commit install". Run .ci/install first: it provides
# the version of golangci-lint that CI uses.
repos:
  - repo: local
    hooks:
      - id: format
        name: format
        entry: bash -c '. .ci/env && golangci-lint fmt "$@"' --
        language: system
        types: [go]
      - id: lint
        name: lint
        entry: bash -c '. .ci/env && golangci-lint run'
        language: system
        types: [go]
        pass_filenames: false
      - id: test
        name: test
        entry: go test ./...
        language: system
        files: (\.go|go\.mod|go\.sum)$|/testdata/
        pass_filenames: false
