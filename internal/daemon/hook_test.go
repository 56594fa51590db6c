package daemon_test

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func signature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func TestWhoMayCallAWebhook(t *testing.T) {
	r := newRig(t)
	t.Setenv("STEWARD_PUBLIC_URL", "https://bot.example")
	r.write("$BOT/.env", "HOOK_KEY=from-the-env")
	hook := func(name, more string) string {
		return job(name, "Heard", `"reminder": true, "trigger": {"type": "webhook"`+more+`}`)
	}
	r.serve(hook("open", ""), hook("a/b c", ""), hook("own", `, "secret": "pa$HOME$word"`), hook("picky", `, "payload_contains": "push"`),
		hook("env", `, "secret": "${HOOK_KEY}"`), hook("bare", `, "secret": "$HOOK_KEY"`),
		hook("unset", `, "secret": "${UNSET}"`), hook("half", `, "secret": "x${UNSET}"`), hook("bare-unset", `, "secret": "$UNSET"`),
		job("off", "Go", hooked, `"enabled": false`), job("timed", "Go", atOnce, `"reminder": true`))
	r.expect("A webhook has no secret: the secret of unset")

	const body, own, bearer = "the body", "pa$HOME$word", "Authorization: Bearer "
	accepted := 0
	for _, c := range []struct {
		want    int
		name    string
		headers []string
	}{
		{202, "open", []string{r.token()}},
		{202, "a%2Fb%20c", []string{"Authorization: bearer " + r.info.Token}},
		{401, "open", nil},
		{401, "open", []string{bearer}},
		{401, "open", []string{bearer + own}},
		{401, "open", []string{"Authorization: Basic " + r.info.Token}},
		{401, "open", []string{"X-Hub-Signature-256: " + signature("", body)}},
		{401, "open?token=" + r.info.Token, nil},

		{202, "own", []string{r.token()}},
		{202, "own", []string{bearer + own}},
		{202, "own", []string{"X-Gitlab-Token: " + own}},
		{202, "own", []string{"X-Hub-Signature-256: " + signature(own, body)}},
		{202, "own", []string{"X-Hub-Signature: " + signature(own, body)}},
		{401, "own", []string{"X-Hub-Signature-256: " + signature(own, "another body")}},
		{401, "own", []string{bearer + own[:5]}},

		{202, "env", []string{bearer + "from-the-env"}},
		{202, "bare", []string{bearer + "from-the-env"}},
		{401, "env", []string{bearer + "${HOOK_KEY}"}},
		{401, "unset", []string{bearer + "${UNSET}"}},
		{401, "unset", []string{"X-Hub-Signature-256: " + signature("", body)}},
		{401, "half", []string{bearer + "x"}},
		{401, "bare-unset", []string{bearer + "$UNSET"}},
		{202, "unset", []string{r.token()}},

		{401, "unknown", nil},
		{404, "unknown", []string{r.token()}},
		{404, "timed", []string{r.token()}},
		{409, "off", []string{r.token()}},
		{200, "picky", []string{r.token()}},

		{421, "open", []string{r.token(), "Host: other.example"}},
		{403, "open", []string{r.token(), "Origin: https://other.example"}},
		{403, "open", []string{r.token(), "Origin: null"}},
		{202, "open", []string{r.token(), "Host: bot.example", "Origin: https://bot.example"}},
	} {
		if got := r.request("POST /hooks/"+c.name, body, c.headers...); got != c.want {
			t.Errorf("%s with %q: got %d, want %d", c.name, c.headers, got, c.want)
		}
		if c.want == http.StatusAccepted {
			accepted++
		}
	}
	r.request("GET /hooks/open", "", r.token()) // which must store nothing
	testkit.Equal(t, r.request("POST /hooks/open", strings.Repeat("x", 1<<20+1), r.token()), http.StatusRequestEntityTooLarge)
	testkit.Equal(t, r.request("GET /healthz", "", "Host: other.example"), http.StatusOK)
	testkit.Equal(t, testkit.Must(store.First(t.Context(), r.DB, store.Column[int], `SELECT count(*) FROM action_events`)), accepted)
}

func TestAWebhooksBodyReachesThePromptAsOutsideContent(t *testing.T) {
	r := newRig(t)
	r.serve(job("hook", "Sum it up", `"trigger": {"type": "webhook", "debounce": "1h"}`))
	for range 2 {
		testkit.Equal(t, r.request("POST /hooks/hook", "a push", r.token(), "X-GitHub-Event: push", "X-GitHub-Delivery: 1"), http.StatusAccepted)
	}
	r.fire("hook", "\xff\x00"+strings.Repeat("x", 1<<20-2))
	r.stop()
	r.serve(job("hook", "Sum it up", hooked))
	r.expect("hook: ok")
	for _, want := range []string{"The events that fired the action (2)", "Type: push", "Payload: a push", "[cut: the payload had 1048576 bytes]", "Sum it up"} {
		testkit.Contains(t, r.api.Last().Text, want)
	}
	testkit.Equal(t, r.status("hook").Last.Outside, true)
}

func TestTLS(t *testing.T) {
	r := newRig(t)
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: testkit.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))})
	r.write("$WS/cert.pem", string(certificate))
	r.write("$WS/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(private))})))
	t.Setenv("STEWARD_TLS_CERT_FILE", "~/steward/default/workspace/cert.pem")
	t.Setenv("STEWARD_TLS_KEY_FILE", r.expand("$WS/key.pem"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	r.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}

	r.serve(job("hook", "Heard", hooked, `"reminder": true`))
	testkit.Contains(t, r.info.URL, "https://127.0.0.1:")
	r.fire("hook", "")
	r.expect("hook: Heard")
}

func TestAddressesThatAreRefused(t *testing.T) {
	r := newRig(t)
	taken := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer taken.Close()
	for address, want := range map[string]string{
		"8420": "not an address such as", "0.0.0.0:0": "or else --plain-http", taken.Addr().String(): "choose another address",
	} {
		r.address.HostPort = address
		testkit.Fails(t, r.try(), want)
	}
}

func TestAnotherPortServesWhileTheUsualOneIsTaken(t *testing.T) {
	r := newRig(t)
	r.serve(job("hook", "Go", hooked))
	usual := r.info.URL
	r.stop()
	taken := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(usual, "http://")))
	r.serve()
	testkit.Equal(t, r.request("GET /healthz", ""), http.StatusOK)
	r.stop()
	testkit.Check(t, taken.Close())
	r.serve()
	testkit.Equal(t, r.info.URL, usual)
}
