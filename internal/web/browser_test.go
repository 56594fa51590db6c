//go:build integration

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/web"
)

// screenshots is read before a test clears the environment.
var screenshots = os.Getenv("STEWARD_SCREENSHOTS")

// A browser is a tab of a real Chromium. Its test fails if a page throws, breaks
// the content policy, or asks another host for anything. Dialogs are accepted.
type browser struct {
	ctx  context.Context //nolint:containedctx // chromedp keeps the tab in it
	t    *testing.T
	site *site

	mu     sync.Mutex
	faults []string
}

// browse returns a browser that has signed in.
func (s *site) browse() *browser {
	b := s.stranger()
	b.do(chromedp.Navigate(web.SignInLink(s.URL, s.Token)))
	return b
}

// stranger returns a browser that has not.
func (s *site) stranger() *browser {
	s.t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		s.t.Fatalf("%v; run .ci/install", err)
	}
	// Chromium leaves a socket there, for which the path of the test's own folder is too long.
	tmp := testkit.Must(os.MkdirTemp("", "chromium"))
	s.t.Cleanup(func() { os.RemoveAll(tmp) })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.t.Context()), 5*time.Minute)
	s.t.Cleanup(cancel)
	ctx, quit := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Env("TMPDIR="+tmp), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))) // whatever goes wrong, nothing leaves the machine
	b := &browser{ctx: ctx, t: s.t, site: s}
	s.t.Cleanup(func() {
		quit()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, fault := range b.faults {
			s.t.Error(fault)
		}
	})
	own := s.URL + "/"
	testkit.Check(s.t, chromedp.Listen(ctx, func(event any) { b.hear(event, own) }))
	return b
}

func (b *browser) hear(event any, own string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if u := e.Request.URL; strings.HasPrefix(u, "http") && !strings.HasPrefix(u, own) {
			b.faults = append(b.faults, "a request to another host: "+u)
		}
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, fmt.Sprint("an exception: ", e.ExceptionDetails.Text, " ", e.ExceptionDetails.Exception.Description))
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.faults = append(b.faults, e.Entry.Text)
		}
	case *page.EventJavascriptDialogOpening:
		go chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // the test would hang
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
	defer cancel()
	testkit.Check(b.t, chromedp.Do(ctx, steps...))
}

// open loads a page, and waits until it is live.
func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.site.URL + path))
	b.wait(`"connected" in document.documentElement.dataset`)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// press sends keys, such as "\t" and "\r", to whatever has the focus.
func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// eval returns the value of some JavaScript, as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testkit.Check(b.t, err)
	return text
}

// wait waits until some JavaScript is true, through any navigation.
func (b *browser) wait(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(30 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s (error: %v); the page says:\n%s", expression, err, b.eval("document.body.innerText"))
		}
	}
}

// sees waits until the page shows a text.
func (b *browser) sees(text string) {
	b.t.Helper()
	b.wait(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// shoot checks that the page fits a desktop and a phone. If STEWARD_SCREENSHOTS
// names a folder, it saves NAME-{desktop,phone}-{light,dark}.png there.
func (b *browser) shoot(name string) {
	b.t.Helper()
	dir := screenshots
	for _, screen := range []struct {
		name          string
		width, height int64
	}{{"phone", 390, 844}, {"desktop", 1280, 800}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		if b.eval("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.t.Errorf("%s is too wide for a %s", name, screen.name)
		}
		if dir == "" {
			continue
		}
		testkit.Check(b.t, os.MkdirAll(dir, 0o700))
		b.do(chromedp.EmulateViewport(screen.width, testkit.Must(chromedp.Run(b.ctx, chromedp.Evaluate[int64]("document.documentElement.scrollHeight")))))
		for _, scheme := range []string{"dark", "light"} {
			testkit.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			}))
			picture := testkit.Must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
			testkit.Check(b.t, os.WriteFile(filepath.Join(dir, name+"-"+screen.name+"-"+scheme+".png"), picture, 0o600))
		}
	}
}
