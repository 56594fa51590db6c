//go:build amd64 || arm64

package sandbox

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// withSkill puts a folder, known to scripts as $SKILL, in the denied one.
func (w *world) withSkill(s setting) Policy {
	skill := w.home + "/apps/bot/skills/one"
	testkit.Check(w, os.Chmod(testkit.WriteFile(w, skill+"/run", "#!/bin/sh\necho ran\n"), 0o755))
	testkit.WriteFile(w, skill+"/private/key", secret)
	testkit.WriteFile(w, skill+"/../two/key", secret)
	testkit.Check(w, os.Symlink("../../key", skill+"/link"))
	testkit.Check(w, os.Symlink("../..", skill+"/up"))
	w.env = []string{"SKILL=" + skill}
	p := w.enter(s)
	p.Expose = []string{skill}
	return p
}

func TestExposeGuards(t *testing.T) {
	for _, s := range []setting{readWork, writeHome} {
		for _, script := range []string{
			`cat $SKILL/link`, `cat $SKILL/up/key`, `cat $SKILL/../two/key`, `ls $SKILL/..`,
			`echo x >> $SKILL/run`, `touch $SKILL/new`, `chmod 700 $SKILL/run`, `mv $SKILL "$TMPDIR"`,
			`ln $SKILL/run "$TMPDIR/link"`, `$SELF attempt truncate $SKILL/run`,
		} {
			t.Run(s.name+"/"+script, func(t *testing.T) {
				w := newWorld(t)
				w.refuses(w.withSkill(s), script)
			})
		}
		t.Run(s.name+"/a denied path inside", func(t *testing.T) {
			w := newWorld(t)
			p := w.withSkill(s)
			const use = `cd $SKILL && ./run && ls | grep run`
			out, _ := w.run(w.confined(p, use))
			testkit.Equal(t, out, "ran\nrun\n")

			p.Deny = append(p.Deny, p.Expose[0]+"/private")
			out, _ = w.run(w.confined(p, use))
			testkit.Equal(t, out, "ran\nrun\n")
			w.refuses(p, `cat $SKILL/private/key`)
		})
	}
}

func TestWhatCannotBeExposed(t *testing.T) {
	w := newWorld(t)
	p := w.withSkill(readWork)
	for folder, want := range map[string]string{
		w.home + "/.ssh/keys":          "among the credentials",
		p.Expose[0] + "/up/skills/two": "leads into a denied folder",
		"":                             "empty path",
	} {
		testkit.Fails(t, second(newPlan(Policy{Deny: p.Deny, Expose: []string{folder}})), want)
	}
	home := w.root + "/linked"
	testkit.Check(t, os.Symlink(p.Deny[0], home))
	linked := testkit.Must(newPlan(Policy{Deny: []string{home}, Expose: []string{home + "/skills/one"}}))
	testkit.Equal(t, linked.Expose, p.Expose)
}

func TestNetworkAllowsTCPAndUDP(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		t.Run(host, func(t *testing.T) {
			w := newWorld(t)
			stream, err := net.Listen("tcp", host+":0")
			if err != nil {
				t.Skip(err)
			}
			defer stream.Close()
			packets := testkit.Must(net.ListenPacket("udp", host+":0"))
			defer packets.Close()
			for _, args := range []string{
				fmt.Sprint("tcp ", stream.Addr()), fmt.Sprint("udp ", packets.LocalAddr()), "listen " + host + ":0",
			} {
				p := w.enter(readWork)
				w.refuses(p, "set -f; $SELF attempt "+args)
				p.Network = true
				if out, ok := w.run(w.confined(p, "set -f; $SELF attempt "+args)); !ok {
					t.Errorf("%s: %s", args, out)
				}
			}
		})
	}
}

func TestNetworkHasNamesAndTLS(t *testing.T) {
	if _, err := exec.LookPath("/usr/bin/curl"); err != nil {
		t.Skip(err)
	}
	w := newWorld(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer server.Close()
	testkit.WriteFile(t, w.work+"/root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	p := w.enter(readWork)
	p.Network = true

	out, _ := w.run(w.confined(p, "/usr/bin/curl -qsS --noproxy '*' --cacert root.pem "+server.URL))
	testkit.Equal(t, strings.TrimSpace(out), "hello")

	const lookup = `getent hosts localhost; cat /etc/resolv.conf /etc/ssl/certs/*.crt | cksum`
	inside, _ := w.run(w.confined(p, lookup))
	outside, _ := w.run(w.command(lookup))
	testkit.Equal(t, inside, outside)
}
