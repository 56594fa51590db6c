//go:build amd64 || arm64

package sandbox

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/steward/steward/internal/base/testkit"
)

func TestPlanJudgesPaths(t *testing.T) {
	p := plan{Policy: Policy{
		Read: []string{"/r"}, Write: []string{"/w"}, Deny: []string{"/w/a/key"}, ReadOnly: []string{"/w/hooks"},
	}, temp: "/t"}
	for path, want := range map[string][3]bool{ // readable, writable, movable
		"/": {}, "/wide": {}, "/W": {}, "/w/a/key": {}, "/w/a/key/x": {}, "/w/A/KEY": {},
		"/r/x": {true}, "/w/hooks/x": {true},
		"/w": {true, true}, "/w/a": {true, true},
		"/w/a/keys": {true, true, true}, "/t/x": {true, true, true},
	} {
		if got := [3]bool{p.readable(path), p.writable(path), p.movable(path)}; got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestTheWidestPolicyKeepsTheSystemsSecrets(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	p := testkit.Must(newPlan(Policy{Write: []string{"/"}}))
	for _, path := range []string{"/etc/shadow", "/dev/sda", "/dev/shm/x", "/proc/1/environ", "/sys/kernel"} {
		if p.readable(path) || p.writable(path) {
			t.Errorf("%s is open", path)
		}
	}
}

func TestPrivateFilesAreThoseNotForEveryone(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"ssh/key", "ssh/key.pub", "vault/key"} {
		testkit.WriteFile(t, dir+"/"+name, "")
	}
	for name, mode := range map[string]os.FileMode{"": 0o755, "ssh": 0o755, "ssh/key": 0o640, "ssh/key.pub": 0o644, "vault": 0o711} {
		testkit.Check(t, os.Chmod(dir+"/"+name, mode))
	}
	testkit.Equal(t, privateFiles(dir, dir+"/missing"), []string{dir + "/ssh/key", dir + "/vault"})
}

func TestResolveFollowsDanglingLinksAndSurvivesLoops(t *testing.T) {
	dir, _ := resolve(t.TempDir())
	for link, to := range map[string]string{"a": "x/../b", "b": dir + "/missing", "loop": "loop"} {
		testkit.Check(t, os.Symlink(to, dir+"/"+link))
	}
	target, links := resolve(dir + "/a/key")
	testkit.Equal(t, append(links, target), []string{dir + "/a", dir + "/b", dir + "/missing/key"})
	target, _ = resolve(dir + "/loop")
	testkit.Equal(t, target, dir+"/loop")
}

func TestCredentialsFollowTheEnvironment(t *testing.T) {
	t.Setenv("HOME", "/h")
	t.Setenv("XDG_CONFIG_HOME", "/c")
	for _, path := range []string{"/h/.ssh", "/h/.config/gcloud", "/c/gcloud", "/h/.local/share/keyrings"} {
		if !slices.Contains(Credentials(), path) {
			t.Errorf("%s is missing", path)
		}
	}
}

func TestTheBrokerKnowsAGuardedFileByAnotherName(t *testing.T) {
	dir, _ := resolve(t.TempDir())
	key := testkit.WriteFile(t, dir+"/key", secret)
	testkit.Check(t, os.Link(key, dir+"/alias"))
	b := newBroker(plan{Policy: Policy{Read: []string{dir}, Deny: []string{key}}, temp: "/t"})
	for name, want := range map[string]bool{"alias": false, "key (deleted)": false, "other": true} {
		testkit.Equal(t, b.permits(b.readable, dir+"/"+name), want)
	}
}

// Go cannot make another architecture's calls, so this runs the filter itself.
func TestFilterRefusesForeignCalls(t *testing.T) {
	const x32 = 1 << 30
	program := syscallFilter(plan{})
	for _, tt := range []struct {
		arch, number uint32
		want         filter
	}{
		{nativeArch, unix.SYS_READ, allow},
		{unix.AUDIT_ARCH_I386, unix.SYS_READ, kill},
		{unix.AUDIT_ARCH_ARM, unix.SYS_READ, kill},
		{nativeArch, x32 | unix.SYS_READ, fail(unix.ENOSYS)},
		{nativeArch, unix.SYS_FILE_SETATTR, fail(unix.ENOSYS)},
		{nativeArch, unix.SYS_SECCOMP, fail(unix.ENOSYS)},
	} {
		var value uint32
		pc := 0
		for ; program[pc].Code != unix.BPF_RET; pc++ {
			switch op := program[pc]; {
			case op.Code == load(0)[0].Code:
				value = map[uint32]uint32{archOffset: tt.arch, numberOffset: tt.number}[op.K]
			case value == op.K:
				pc += int(op.Jt)
			default:
				pc += int(op.Jf)
			}
		}
		testkit.Equal(t, program[pc:pc+1], tt.want)
	}
}
