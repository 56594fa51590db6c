// Package release says which version of Steward is running.
package release

import "runtime/debug"

// version is set by .goreleaser.yaml, so that a binary agrees with the name of
// its package, also in a snapshot.
var version string

// Version returns the release's version, or else what the Go tool stamped: a
// tag, or a commit's date and hash. With neither it is "(devel)".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
