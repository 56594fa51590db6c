package skills_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/sandbox"
)

const (
	offline = "execute_skill_script"
	online  = "execute_skill_script_online"
	runArgs = `{"skill_name": "kit", "script_name": "run.sh"}`
)

// withScript returns a bot whose skill kit has scripts/run.sh.
func withScript(t *testing.T, script string) *bot {
	b := newBot(t, map[string]string{"STEWARD_ALLOW_SCRIPT_EXECUTION": "true"})
	b.add("kit", "", "")
	testkit.WriteFile(t, b.home.Path("skills", "kit", "scripts", "run.sh"), script)
	return b
}

func needSandbox(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		t.Skip(err)
	}
}

func TestScriptsAreOffUnlessAllowed(t *testing.T) {
	for _, value := range []string{"", "false", "perhaps"} {
		testkit.Equal(t, len(newBot(t, map[string]string{"STEWARD_ALLOW_SCRIPT_EXECUTION": value}).tools()), 2)
	}
}

func TestOnlyASandboxedOfflineScriptCountsAsReading(t *testing.T) {
	tools := withScript(t, "").tools()
	for name, reads := range map[string]bool{offline: sandbox.Available() == nil, online: false} {
		need := testkit.Must(tools[name].Need(t.Context(), []byte(runArgs)))
		testkit.Equal(t, []bool{need.Effect == steward.EffectRead, tools[name].Effect == steward.EffectRead, !tools[name].Outside}, []bool{reads, reads, reads})
		testkit.Equal(t, need.Scope, "kit")
		testkit.Contains(t, need.Show(), "scripts/run.sh")
	}
}

func TestArgumentsPassThroughNoShell(t *testing.T) {
	b := withScript(t, "")
	path := testkit.WriteFile(t, b.home.Path("skills", "kit", "show"), "#!/bin/sh\nprintf '<%s>' \"$@\"; exit 3")
	const args = `{"skill_name": "kit", "script_name": "show", "args": ["a b", "$HOME; *"]}`
	_, err := b.call(offline, args)
	testkit.Fails(t, err, "neither executable")
	testkit.Check(t, os.Chmod(path, 0o755))
	testkit.Equal(t, testkit.Must(b.call(offline, args)), steward.Result{Text: "<a b><$HOME; *>\n[exit status 3]", IsError: true})
}

func TestAScriptMustLieInItsSkillsFolder(t *testing.T) {
	b := withScript(t, "")
	outside := testkit.WriteFile(t, b.home.Path("skills", "other.sh"), "")
	testkit.Check(t, os.Symlink(outside, b.home.Path("skills", "kit", "link.sh")))
	for name, want := range map[string]string{
		"../other.sh": "not inside", outside: "not inside", "link.sh": "not inside", "missing.sh": "no script", "scripts": "no script", "": "no script",
	} {
		args := fmt.Sprintf(`{"skill_name": "kit", "script_name": %q}`, name)
		_, err := b.tools()[offline].Need(t.Context(), []byte(args))
		testkit.Fails(t, err, want)
		_, err = b.call(offline, args)
		testkit.Fails(t, err, want)
	}
}

func TestAScriptSeesOnlyItsOwnVariables(t *testing.T) {
	b := withScript(t, `echo "$EXPORTED,$SAVED,$OTHER,$OPENAI_API_KEY,$ANTHROPIC_API_KEY"`)
	for _, name := range []string{"EXPORTED", "OTHER", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"} {
		t.Setenv(name, "set")
	}
	testkit.Check(t, b.home.Save(t.Context(), map[string]string{"SAVED": "saved"}))
	testkit.WriteFile(t, b.home.Path("skill_env.json"), `{"kit": ["EXPORTED", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "else": ["OTHER"]}`)
	testkit.Check(t, b.shelf().AddEnv(t.Context(), "kit", "SAVED"))
	testkit.Equal(t, testkit.Must(b.call(offline, runArgs)).Text, "set,saved,,,\n")
	testkit.Contains(t, b.log.String(), "OPENAI_API_KEY is a key to a model")
}

func TestOutputIsCut(t *testing.T) {
	if n := len(testkit.Must(withScript(t, "seq 100000").call(offline, runArgs)).Text); n < 10_000 || n > 20_000 {
		t.Errorf("the result has %d bytes", n)
	}
}

func TestAScriptReadsItsFolderAndTheWorkspaceAndWritesNeither(t *testing.T) {
	needSandbox(t)
	b := withScript(t, `here=$(dirname "$0")/..; cat notes.txt "$here/SKILL.md" "$here/../../.env"; touch made "$here/made"`)
	testkit.WriteFile(t, filepath.Join(b.workspace, "notes.txt"), "my notes")
	testkit.WriteFile(t, b.home.Path(".env"), "PRIVATE=1")
	for _, tool := range []string{offline, online} {
		text := testkit.Must(b.call(tool, runArgs)).Text
		testkit.Contains(t, text, "my notes")
		testkit.Contains(t, text, "About kit")
		if strings.Contains(text, "PRIVATE") {
			t.Errorf("%s read the home: %s", tool, text)
		}
	}
	for _, made := range []string{filepath.Join(b.workspace, "made"), b.home.Path("skills", "kit", "made")} {
		if _, err := os.Stat(made); err == nil {
			t.Errorf("a script made %s", made)
		}
	}
}

func TestOnlyTheOnlineToolHasANetwork(t *testing.T) {
	needSandbox(t)
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	b := withScript(t, fmt.Sprintf("echo hi > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port))
	for tool, fails := range map[string]bool{offline: true, online: false} {
		if result := testkit.Must(b.call(tool, runArgs)); result.IsError != fails {
			t.Errorf("%s gives %+v", tool, result)
		}
	}
}
