//go:build amd64 || arm64

package sandbox

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/testkit"
)

func TestFileGuards(t *testing.T) {
	atHome := []setting{writeHome}
	for _, group := range []struct {
		settings []setting
		scripts  []string
	}{
		{reading, []string{
			`echo x > note`, `echo x >> sub/note`, `echo x > new`, `mkdir new`, `rm note`, `mv note new`,
			`ln -s note new`, `mkfifo new`, `ln note "$TMPDIR/link"`, `mv note "$TMPDIR"`,
			`chmod 600 note`, `chmod 700 .`, `touch note`, `chown "$(id -u)" note`,
			`ln -s "$PWD/note" "$TMPDIR/link" && chmod 600 "$TMPDIR/link"`,
			`$SELF attempt fchmod note`, `$SELF attempt fchown note`, `$SELF attempt chmod-by-proc note`,
			`$SELF attempt flags note`, `$SELF attempt xattr note`,
			`$SELF attempt truncate note`, `$SELF attempt open-trunc note`, `$SELF attempt ioctl-trunc note`,
		}},
		{everywhere, []string{
			`cat $OUT/file`, `ls $OUT`, `cat way-out/file`, `cat ../out/file`,
			`cat $HOME/.ssh/id`, `ls $HOME/.ssh`, `cat $HOME/.netrc`, `cat $HOME/apps/bot/key`,
			`cat $HOME/.aws/key`, `cat $HOME/dotfiles/aws/key`, `$SELF attempt watch $HOME/.ssh`,
			`ln -s $HOME/.ssh/id "$TMPDIR/link" && cat "$TMPDIR/link"`, `ln $HOME/.ssh/id "$TMPDIR/link"`,
		}},
		{writing, []string{
			`echo x > $OUT/new`, `echo x > way-out/file`, `rm way-out/file`, `chmod 600 way-out/file`,
			`touch $OUT/file`, `ln $OUT/file link`, `mv note $OUT`, `mv "$PWD" "$TMPDIR/all"`,
			`$SELF attempt device sub/null`,
		}},
		{atHome, []string{
			`echo x > .ssh/authorized_keys`, `echo x >> .netrc`, `rm .netrc`, `mv note .netrc`, `chmod 777 .ssh`,
			`touch .ssh/id`, `ln .netrc link`, `ln .ssh/id sub/link`, `mv .ssh sub`, `mv .netrc new`,
			`mv apps new`, `mv .config sub`, `mv apps/bot apps/new`, `$SELF attempt exchange apps`,
			`rm .aws`, `mv dotfiles new`, `chmod 600 apps && chmod 700 apps`,
			`mkdir .kube`, `echo x > .npmrc`, `ln -s sub .gnupg`, `ln -s sub .local`, `mv sub .local`,
			`ln -s $HOME/.npmrc "$TMPDIR/link" && echo x > "$TMPDIR/link"`,
			`echo x > repo/hooks/run`, `echo x > repo/hooks/new`, `chmod +x repo/hooks/run`, `mv repo new`,
			`ln repo/hooks/run link`, `$SELF attempt open-trunc repo/hooks/run`,
		}},
	} {
		for _, s := range group.settings {
			for _, script := range group.scripts {
				t.Run(s.name+"/"+script, func(t *testing.T) {
					w := newWorld(t)
					w.refuses(w.enter(s), script)
				})
			}
		}
	}
}

func TestDevicesTakeNoIoctl(t *testing.T) {
	w := newWorld(t)
	p := w.enter(readWork)
	w.refuses(p, `$SELF attempt entropy /dev/urandom`)
	if w.abi < ioctlABI {
		w.refuses(p, `$SELF attempt ioctl-only /dev/null`)
	}
}

func TestDenyBeatsAGrantInsideIt(t *testing.T) {
	w := newWorld(t)
	w.refuses(Policy{Write: []string{w.out + "/file"}, Deny: []string{w.out}}, `cat $OUT/file`)
}

func TestInheritedFilesAreClosed(t *testing.T) {
	w := newWorld(t)
	fd := testkit.Must(unix.Open(w.out+"/file", unix.O_RDONLY, 0))
	defer unix.Close(fd)
	w.refuses(w.enter(readWork), fmt.Sprintf("cat <&%d", fd))
}

func TestSwappingALinkDoesNotFoolTheBroker(t *testing.T) {
	w := newWorld(t)
	key := w.home + "/.ssh/id"
	before := w.snapshot()[key]
	if out, ok := w.run(w.confined(w.enter(writeHome), `$SELF attempt race .ssh/id`)); !ok {
		t.Error(out)
	}
	testkit.Equal(t, w.snapshot()[key], before)
	// An attempt ends when it has read the key, which may be before a chmod has hit it.
	for tries := 0; tries < 100 && w.snapshot()[key] == before; tries++ {
		w.run(w.command(`ln -sf .ssh/id flip; $SELF attempt race .ssh/id`))
	}
	if w.snapshot()[key] == before {
		t.Error("it has no effect without the sandbox either")
	}
}

func TestNetworkGuards(t *testing.T) {
	needSandbox(t)
	dir := t.TempDir()
	t.Chdir(dir) // a socket's path must be short
	listen := func(network, address string) string {
		l := testkit.Must(net.Listen(network, address))
		t.Cleanup(func() { l.Close() })
		return l.Addr().String()
	}
	receive := func(network, address string) string {
		c := testkit.Must(net.ListenPacket(network, address))
		t.Cleanup(func() { c.Close() })
		return c.LocalAddr().String()
	}
	for name, args := range map[string]string{
		"tcp":      "tcp " + listen("tcp", "127.0.0.1:0"),
		"udp":      "udp " + receive("udp", "127.0.0.1:0"),
		"path":     "unix " + listen("unix", "stream"),
		"abstract": "unix " + listen("unix", fmt.Sprint("@sandbox-test-", os.Getpid())),
		"datagram": "datagram " + receive("unixgram", "packets"),
		"raw":      "raw", "netlink": "netlink", "io_uring": "io_uring",
		"ping": "ping", "mptcp": "mptcp", "packet": "packet",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.dir = dir
			w.refuses(w.enter(writeWork), "$SELF attempt "+args)
		})
		if name == "tcp" || name == "udp" {
			continue
		}
		t.Run(name+"/with a network", func(t *testing.T) {
			w := newWorld(t)
			w.dir = dir
			p := w.enter(writeWork)
			p.Network = true
			w.refuses(p, "$SELF attempt "+args)
		})
	}
}

func TestProcessGuards(t *testing.T) {
	for _, script := range []string{
		`kill $PID`, `kill -0 $PPID`, `cat /proc/$PID/environ`, `cat /proc/$PID/cmdline`, `readlink /proc/$PID/cwd`,
		`$SELF attempt memory $PID`, `$SELF attempt trace $PID`, `$SELF attempt renice $PID`,
		`$SELF attempt limit $PID`, `$SELF attempt pin $PID`,
		`kill -TERM -$PID`, `$SELF attempt tgkill $PID`, `$SELF attempt tkill $PID`, `$SELF attempt sigqueue $PID`,
		`$SELF attempt pidfd $PID`,
		`$SELF attempt sysv`, `$SELF attempt keyring`, `$SELF attempt namespace`, `$SELF attempt capabilities`,
	} {
		t.Run(script, func(t *testing.T) {
			w := newWorld(t)
			w.bystander()
			// Not even the widest policy opens /proc.
			w.refuses(Policy{Read: []string{"/"}}, script)
		})
	}
}

// bystander starts a process outside the sandbox, which scripts know as $PID.
func (w *world) bystander() *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "sleep", "600")
	cmd.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	testkit.Check(w, cmd.Start())
	w.Cleanup(func() { _ = cmd.Wait() })
	w.env = []string{fmt.Sprint("PID=", cmd.Process.Pid)}
	return cmd
}

// A newer Landlock lets every call succeed and drops the signal, so only the
// bystander can tell. The first fatal signal that it is sent decides its status.
func TestAFileCannotSignalAnotherProcess(t *testing.T) {
	for _, how := range []string{"sigio", "sigio-ex"} {
		t.Run(how, func(t *testing.T) {
			w, script := newWorld(t), "echo started; $SELF attempt "+how+" $PID"
			diesOf := func(command func() *exec.Cmd) unix.Signal {
				bystander := w.bystander()
				out, _ := w.run(command())
				testkit.Contains(t, out, "started")
				testkit.Check(t, bystander.Process.Kill())
				testkit.Fails(t, bystander.Wait(), "signal")
				return bystander.ProcessState.Sys().(syscall.WaitStatus).Signal()
			}
			before := w.snapshot()
			testkit.Equal(t, diesOf(func() *exec.Cmd { return w.confined(Policy{Read: []string{"/"}}, script) }), unix.SIGKILL)
			testkit.Equal(t, w.snapshot(), before)
			testkit.Equal(t, diesOf(func() *exec.Cmd { return w.command(script) }), unix.SIGIO)
		})
	}
}

func TestNoDescendantOutlivesTheCommand(t *testing.T) {
	for _, how := range []string{"setsid", "setpgid"} {
		leave := "$SELF attempt " + how + " > pid"
		t.Run(how+"/exit", func(t *testing.T) {
			w := newWorld(t)
			w.run(w.confined(w.enter(writeWork), leave))
			testkit.Equal(t, w.survivor(), false)

			// A new process has its command line only a moment after it has started.
			w.run(w.command(leave + `; until grep -q sleep "/proc/$(cat pid)/cmdline"; do :; done`))
			testkit.Equal(t, w.survivor(), true)
		})
		t.Run(how+"/stopped", func(t *testing.T) {
			w := newWorld(t)
			cmd := w.confined(w.enter(writeWork), leave+"; trap '' TERM; echo ready; sleep 600")
			out := testkit.Must(cmd.StdoutPipe())
			group := testkit.Must(process.Start(cmd))
			said, _ := bufio.NewReader(out).ReadString('\n')
			group.Stop(cmd.WaitDelay)
			testkit.Equal(t, said, "ready\n")
			testkit.Equal(t, cmd.ProcessState.ExitCode(), 128+int(unix.SIGKILL)) // so it ended by itself
			testkit.Equal(t, w.survivor(), false)
		})
	}
}

// survivor reports whether the process in the file "pid" lives, and ends it.
func (w *world) survivor() bool {
	w.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(testkit.ReadFile(w, w.dir+"/pid")))
	testkit.Check(w, err)
	alive := strings.HasPrefix(testkit.ReadFile(w, fmt.Sprintf("/proc/%d/cmdline", pid)), "sleep")
	if alive {
		testkit.Check(w, unix.Kill(pid, unix.SIGKILL))
	}
	return alive
}
