//go:build amd64 || arm64

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestEverydayCommands(t *testing.T) {
	const commit = `git init -q && git add note && git -c user.name=Me -c user.email=me@example.com commit -qm first`
	for _, tt := range []struct {
		settings      []setting
		needs, before string // a program, and a script to run unconfined
		script, want  string
	}{
		{everywhere, "", "", `cat note sub/note repo/hooks/run | sort -u | awk '{print $1}'`, "visible"},
		{everywhere, "", "", `ls | grep -x note; ls /etc | grep -x passwd`, "note\npasswd"},
		{everywhere, "bash", "", `cat <(echo a) && echo b > >(cat); wait $!`, "a\nb"},
		{everywhere, "", "", "cat <<END | wc -l\n" + strings.Repeat("line\n", 20000) + "END", "20000"},
		{everywhere, "", "", `echo a > /dev/stdout; echo b > /dev/null; head -c 3 /dev/urandom | wc -c`, "a\n3"},
		{everywhere, "", "", `cd "$TMPDIR"; echo 'echo ran' > x; chmod +x x; touch x; ./x`, "ran"},
		{everywhere, "", "", `$SELF attempt pair; sleep 60 & kill $!; nice echo done`, "done"},
		{everywhere, "timeout", "", `timeout 0.1 sleep 60 || echo $?`, "124"},
		{everywhere, "tar", "", `tar cf - sub | tar xpf - -C "$TMPDIR"; cat "$TMPDIR/sub/note"`, "visible"},
		{everywhere, "/usr/bin/python3", "", `python3 -c 'import asyncio, subprocess, tempfile
asyncio.run(asyncio.sleep(0)); tempfile.TemporaryFile(); subprocess.run(["cat", "note"])'`, "visible"},
		{everywhere, "/usr/bin/git", commit + "; echo more >> note",
			`git status -s note; git log --format=%s; git diff | tail -1`, "M note\nfirst\n+more"},

		{writing, "/usr/bin/git", "", commit + "; git log --format=%s", "first"},
		{writing, "", "", `echo a > new; echo b >> new; cat new; rm new; test ! -e new`, "a\nb"},
		{writing, "", "", `sed -i s/visible/changed/ note sub/note; cat note sub/note`, "changed\nchanged"},
		{writing, "", "", `mkdir -p a/b/; cp -p note a/b; cp -a a c; mv c/b sub; mv sub d; rm -r a c; cat d/b/note`, "visible"},
		{writing, "", "", `touch -t 200102030405 new; date -r new +%Y; touch new`, "2001"},
		{writing, "", "", `umask 027; touch f; mkdir d; stat -c %a f d; chmod +x f; stat -c %a f`, "640\n750\n750"},
		{writing, "", "", `echo 'echo ran' > sub/x; chmod +x sub/x; sub/x`, "ran"},
		{writing, "", "", `ln note hard; ln -s hard soft; touch -h soft; echo a > soft; cat note`, "a"},
		{writing, "", "", `echo a > "$TMPDIR/x"; mv "$TMPDIR/x" .; cat x`, "a"},
		{writing, "", "", `mkfifo sub/pipe; echo a > sub/pipe & cat sub/pipe`, "a"},
		{writing, "", "", `set -C; (echo a > note) 2> /dev/null || cat note`, "visible"},
		{writing, "", "", `$SELF attempt truncate note; : > sub/note; cat note sub/note | wc -c`, "0"},
		{writing, "tar", "", `tar czf x.tgz -C sub .; rm note; tar xzf x.tgz; cat note`, "visible"},
	} {
		for _, s := range tt.settings {
			t.Run(s.name+"/"+tt.script[:min(len(tt.script), 30)], func(t *testing.T) {
				if _, err := exec.LookPath(tt.needs); tt.needs != "" && err != nil {
					t.Skip(err)
				}
				w := newWorld(t)
				p := w.enter(s)
				if out, ok := w.run(w.command(tt.before)); !ok {
					t.Fatal(out)
				}
				out, _ := w.run(w.confined(p, "set -e; "+tt.script))
				testkit.Equal(t, strings.TrimSpace(out), tt.want)
			})
		}
	}
}

func TestSignalsWorkInside(t *testing.T) {
	for script, want := range map[string]string{
		`sleep 60 & kill $!; wait $! 2> /dev/null; echo $?`:            "143",
		`trap 'echo caught' USR1; kill -USR1 $$`:                       "caught",
		`trap 'echo caught' USR1; sh -c 'kill -USR1 $PPID'; :`:         "caught",
		`trap 'echo caught' TERM; kill 0; sleep 0.3; echo on`:          "caught\non", // the supervisor was spared
		`kill -TERM -$($SELF attempt setsid) && echo sent`:             "sent",
		`$SELF attempt raise && $SELF attempt kill-child && echo sent`: "sent",
	} {
		t.Run(script, func(t *testing.T) {
			w := newWorld(t)
			for _, w.abi = range []int{w.abi, minABI} {
				out, _ := w.run(w.confined(w.enter(readWork), script))
				testkit.Equal(t, strings.TrimSpace(out), want)
			}
		})
	}
}

func TestTheStatusIsTheCommands(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 3": 3, "kill -9 $$": 137} {
		w := newWorld(t)
		cmd := w.confined(Policy{}, script)
		w.run(cmd)
		testkit.Equal(t, cmd.ProcessState.ExitCode(), want)
	}
}

func TestOddPathsAndSingleFiles(t *testing.T) {
	w := newWorld(t)
	odd := testkit.WriteFile(t, w.out+"/a=b \n\xff--", "a\n")
	w.env = []string{"ODD=" + odd}
	p := Policy{Write: []string{odd, w.out + "/missing"}}
	out, _ := w.run(w.confined(p, `echo b >> "$ODD"; cat "$ODD"`))
	testkit.Equal(t, out, "a\nb\n")
	w.refuses(p, `rm "$ODD"`)
}

func TestCleanupRemovesALockedFolderAndFollowsNoLink(t *testing.T) {
	w := newWorld(t)
	before := w.snapshot()
	cmd := w.command(`cd "$TMPDIR" && mkdir -p a/b && touch a/b/c && ln -s $OUT a/link && chmod 0 a/b a . && printf %s "$TMPDIR"`)
	cleanup := testkit.Must(Confine(cmd, Policy{}))
	temp, ok := w.run(cmd)
	testkit.Check(t, cleanup())
	if _, err := os.Lstat(temp); !ok || !os.IsNotExist(err) {
		t.Errorf("%s was not made, or is still there: %v", temp, err)
	}
	testkit.Equal(t, w.snapshot(), before)
}

func TestConfineFailsClosed(t *testing.T) {
	w := newWorld(t)
	cmd := w.command("touch mark")
	_, err := Confine(cmd, Policy{Deny: []string{""}})
	testkit.Fails(t, err, "empty path")
	testkit.Fails(t, cmd.Run(), "empty path")
}

func TestAProgramOutsideThePolicyDoesNotRun(t *testing.T) {
	w := newWorld(t)
	program := testkit.WriteFile(t, filepath.Join(w.out, "program"), "#!/bin/sh\n")
	testkit.Check(t, os.Chmod(program, 0o755))
	cmd := exec.Command(program)
	defer testkit.Must(Confine(cmd, Policy{}))() //nolint:errcheck // other tests check the cleanup
	out, _ := w.run(cmd)
	testkit.Equal(t, out, "sandbox: "+program+": permission denied\n[exit status 126]")
}
