//go:build integration && linux

package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// The checker needs no running systemd. At the debug level it prints the unit
// as it understood it, with the command quoted for a shell.
func TestSystemdReadsTheUnitAsItWasMeant(t *testing.T) {
	analyze := testkit.Must(exec.LookPath("systemd-analyze"))
	for name, folder := range map[string]string{"plain": "bin", "büro.2": `a b 100%h $HOME ${USER}`, "quotes": awkward} {
		t.Run(name, func(t *testing.T) {
			newRig(t, "linux")
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
			program := testkit.WriteFile(t, filepath.Join(t.TempDir(), folder, "steward"), "#!/bin/sh\nprintf '%s\\n' \"$0\" \"$@\"\n")
			testkit.Check(t, os.Chmod(program, 0o700))
			s := testkit.Must(New(name))
			testkit.Check(t, s.Install(t.Context(), Unit{
				Description: awkward, Command: []string{program, "serve", awkward}, Env: map[string]string{"STEWARD_HOME": awkward},
			}))
			verify := func(level string) string {
				t.Setenv("SYSTEMD_LOG_LEVEL", level)
				out, err := exec.Command(analyze, "--user", "verify", s.manager.file()).CombinedOutput()
				if err != nil {
					t.Fatalf("%v\n%s", err, out)
				}
				return string(out)
			}
			testkit.Equal(t, verify("warning"), "")

			dump := verify("debug")
			testkit.Contains(t, dump, "Description: "+awkward+"\n")
			testkit.Contains(t, dump, "Environment: STEWARD_HOME="+awkward+"\n")
			command := regexp.MustCompile(`Command Line: (.*)`).FindStringSubmatch(dump)[1]
			testkit.Equal(t, string(testkit.Must(exec.Command("/bin/sh", "-c", command).Output())), program+"\nserve\n"+awkward+"\n")
		})
	}
}
