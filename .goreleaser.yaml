# Builds the archives and packages into dist/, and publishes nothing.
# CONTRIBUTING.md has the steps of a release.
version: 2
project_name: steward

env:
  - CGO_ENABLED=0

before:
  hooks:
    - go run -trimpath ./internal/cli/gen build

builds:
  - main: ./cmd/steward
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/base/release.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - { src: build/THIRD-PARTY-NOTICES, strip_parent: true }
      - README.md
      - CONTRIBUTING.md
      - docs
      - { src: build/completions/*, dst: completions }
      - { src: build/man/*, dst: man/man1 }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Steward authors
    license: Apache-2.0
    section: utils
    description: |-
      Personal AI assistant that you can leave running
      Steward answers questions with your files and tools, remembers what was true
      when, and acts on schedules and events.
    recommends: [ca-certificates, git] # for hosted models; for installing skills and plugins
    mtime: "{{ .CommitDate }}"
    contents:
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/steward.bash, dst: /usr/share/bash-completion/completions/steward }
      - { src: build/completions/steward.fish, dst: /usr/share/fish/vendor_completions.d/steward.fish }
      - { src: build/completions/_steward, dst: /usr/share/zsh/vendor-completions/_steward, packager: deb }
      - { src: build/completions/_steward, dst: /usr/share/zsh/site-functions/_steward, packager: rpm }
      - { src: LICENSE, dst: /usr/share/doc/steward/copyright, packager: deb }
      - { src: LICENSE, dst: /usr/share/licenses/steward/LICENSE, packager: rpm, type: license }
      - { src: build/THIRD-PARTY-NOTICES, dst: /usr/share/doc/steward/THIRD-PARTY-NOTICES, packager: deb }
      - { src: build/THIRD-PARTY-NOTICES, dst: /usr/share/licenses/steward/THIRD-PARTY-NOTICES, packager: rpm, type: license }
      - { src: README.md, dst: /usr/share/doc/steward/README.md }
      - { src: docs, dst: /usr/share/doc/steward/docs }

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
