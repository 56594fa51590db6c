package sandbox

import (
	"slices"
	"strings"
)

// seatbeltBase grants no network, no Mach service (the keychain is one), no
// IPC, and none of the sysctls that show other processes' arguments.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.version"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
`

const seatbeltDevices = `(allow file-read* (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// seatbeltProfile returns the profile for macOS's sandbox-exec, in which the
// last rule that matches decides. It builds everywhere, to be tested anywhere.
func seatbeltProfile(p plan, system []string) string {
	guarded := slices.Concat(p.Deny, p.ReadOnly)
	var pinned []string
	for _, path := range guarded {
		pinned = append(pinned, above(path)...)
	}
	const read, write = "file-read* file-map-executable", "file-write* file-link"
	return seatbeltBase +
		seatbeltRule("allow "+read, "subpath", slices.Concat(system, p.Read, p.Write)) +
		seatbeltRule("allow "+write, "subpath", p.Write) +
		seatbeltRule("deny process-exec "+read, "subpath", p.Deny) +
		seatbeltRule("deny "+write, "subpath", guarded) +
		seatbeltRule("deny file-write-unlink file-write-create", "literal", pinned) +
		seatbeltRule("allow "+read+" "+write, "subpath", []string{p.temp}) +
		seatbeltDevices
}

func seatbeltRule(action, filter string, paths []string) string {
	if len(paths) == 0 {
		return "" // a rule with no filter would match every file
	}
	var rule strings.Builder
	rule.WriteString("(" + action)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		rule.WriteString("\n  (" + filter + " " + schemeString(path) + ")")
	}
	return rule.String() + ")\n"
}

// schemeString is not [strconv.Quote], whose \u escapes Scheme does not know.
func schemeString(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}
