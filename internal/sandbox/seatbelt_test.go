package sandbox

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestSeatbeltQuotesOddPaths(t *testing.T) {
	for path, want := range map[string]string{
		`/a b/(c);d`:            `"/a b/(c);d"`,
		`/x")) (allow default)`: `"/x\")) (allow default)"`,
		`/ends\`:                `"/ends\\"`,
		`/both\"`:               `"/both\\\""`,
		"/line\nbreak/é\u200b":  "\"/line\nbreak/é\u200b\"",
	} {
		testkit.Contains(t, seatbeltProfile(plan{Policy: Policy{Read: []string{path}}}, nil), "(subpath "+want+")")
	}
}

func TestSeatbeltDeniesAfterItAllows(t *testing.T) {
	p := plan{Policy: Policy{Write: []string{"/w"}, Deny: []string{"/w/a/key"}, ReadOnly: []string{"/w/hooks"}}, temp: "/t"}
	testkit.Equal(t, seatbeltProfile(p, []string{"/usr"}), seatbeltBase+`(allow file-read* file-map-executable
  (subpath "/usr")
  (subpath "/w"))
(allow file-write* file-link
  (subpath "/w"))
(deny process-exec file-read* file-map-executable
  (subpath "/w/a/key"))
(deny file-write* file-link
  (subpath "/w/a/key")
  (subpath "/w/hooks"))
(deny file-write-unlink file-write-create
  (literal "/w")
  (literal "/w/a"))
(allow file-read* file-map-executable file-write* file-link
  (subpath "/t"))
`+seatbeltDevices)
}

func TestSeatbeltExposesAfterItDenies(t *testing.T) {
	p := plan{Policy: Policy{Deny: []string{"/h", "/h/s/key", "/other"}, Expose: []string{"/h/s"}}}
	testkit.Contains(t, seatbeltProfile(p, nil), `(subpath "/other"))
(allow file-read-metadata
  (literal "/h"))
(allow process-exec file-read* file-map-executable
  (subpath "/h/s"))
(deny process-exec file-read* file-map-executable
  (subpath "/h/s/key"))
(deny file-write* file-link`)
}

func TestSeatbeltHasANetworkOnlyIfAsked(t *testing.T) {
	for _, network := range []bool{false, true} {
		profile := seatbeltProfile(plan{Policy: Policy{Network: network}}, nil)
		testkit.Equal(t, strings.Contains(profile, "network"), network)
		testkit.Equal(t, strings.Contains(profile, "mach-lookup"), network)
	}
}

func TestSeatbeltWritesNoRuleForAnEmptyList(t *testing.T) {
	if profile := seatbeltProfile(plan{temp: "/t"}, nil); strings.Count(profile, "file-write*") != 1 {
		t.Errorf("more than the temporary folder is writable:\n%s", profile)
	}
}
