package oauth_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/internal/base/testkit"
)

func wantLoginNeeded(t *testing.T, err error) {
	t.Helper()
	t.Log(err)
	if !errors.Is(err, oauth.ErrLoginNeeded) || strings.Contains(err.Error(), "unknown") {
		t.Errorf("got %v, want ErrLoginNeeded and a known outcome", err)
	}
}

func TestLoginAndLogout(t *testing.T) {
	s := newSite(t)
	var told sync.Map
	s.account.OnSecret = func(secret string) { told.Store(secret, true) }
	wantTold := func() {
		t.Helper()
		for _, secret := range []string{s.state().access, s.state().refresh} {
			_, ok := told.Load(secret)
			testkit.Equal(t, ok, true)
		}
	}
	_, err := dial(t.Context(), s.account)
	wantLoginNeeded(t, err)
	testkit.Check(t, s.account.Logout())

	s.login(t)
	wantTold()
	testkit.Equal(t, s.state().asked.Get("resource"), s.account.URL)
	testkit.Equal(t, testkit.Must(os.Stat(s.account.File)).Mode(), 0o600)

	told.Clear()
	client := connect(t, s.account)
	wantTold()
	s.revoke()
	testkit.Check(t, work(t.Context(), client))
	wantTold()

	testkit.Check(t, s.account.Logout())
	wantLoginNeeded(t, work(t.Context(), client))
	s.login(t)
	testkit.Check(t, work(t.Context(), client))
}

func TestADemandedScopeIsAskedForNextTime(t *testing.T) {
	s := newSite(t)
	s.login(t)
	client := connect(t, s.account)
	s.with(func() { s.needs = "write" })
	wantLoginNeeded(t, work(t.Context(), client))
	s.login(t)
	testkit.Equal(t, s.state().asked.Get("scope"), "read write")
	testkit.Check(t, work(t.Context(), client))
}

func TestAClientRegisteredBeforehand(t *testing.T) {
	s := newSite(t)
	delete(s.issuerMeta, "registration_endpoint")
	s.secret = "hush-hush"
	testkit.Fails(t, s.account.Login(t.Context(), browse), "configure its id")

	s.account.ClientID, s.account.ClientSecret, s.account.Scopes = "ours", "hush-hush", []string{"read", "mail"}
	s.login(t)
	testkit.Equal(t, s.state().asked.Get("scope"), "mail read")
	s.revoke()
	connect(t, s.account)
	testkit.Equal(t, strings.Contains(testkit.ReadFile(t, s.account.File), "hush"), false)

	other := newSite(t)
	s.with(func() { s.resourceMeta["authorization_servers"] = []string{other.issuer} })
	testkit.Fails(t, s.account.Login(t.Context(), browse), "log out first")
}

func TestLoginsThatMustFail(t *testing.T) {
	for want, spoil := range map[string]func(*site){
		"not its own URL": func(s *site) { s.resourceMeta["resource"] = strings.TrimSuffix(s.account.URL, "cp") },
		"names no":        func(s *site) { delete(s.resourceMeta, "authorization_servers") },
		"does not match":  func(s *site) { s.issuerMeta["issuer"] = s.issuer + "/other" },
		"S256":            func(s *site) { s.issuerMeta["code_challenge_methods_supported"] = []string{"plain"} },
		"needs https":     func(s *site) { s.issuerMeta["authorization_endpoint"] = strings.Replace(s.issuer, "http", "ftp", 1) },
		"from the issuer": func(s *site) { s.onReturn = func(v url.Values) { v.Set("iss", s.issuer+"/") } },
		"issuer's name":   func(s *site) { s.onReturn = func(v url.Values) { v.Del("iss") } },
		"access_denied":   func(s *site) { s.onReturn = func(v url.Values) { v.Set("error", "access_denied") } },
		"invalid_grant":   func(s *site) { s.onReturn = func(v url.Values) { v.Set("code", "another") } },
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t)
			s.login(t)
			before := testkit.ReadFile(t, s.account.File)
			s.with(func() { spoil(s) })
			testkit.Fails(t, s.account.Login(t.Context(), browse), want)
			testkit.Equal(t, testkit.ReadFile(t, s.account.File), before)
		})
	}
}

func TestAStrangerAtTheCallbackIsIgnored(t *testing.T) {
	s := newSite(t)
	testkit.Check(t, s.account.Login(t.Context(), func(page string) error {
		callback := testkit.Must(url.Parse(page)).Query().Get("redirect_uri")
		return errors.Join(browse(callback+"?state=guess&code=theirs"), browse(page))
	}))
}

func TestLoginEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := newSite(t).account.Login(ctx, func(string) error { cancel(); return nil })
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestADamagedFileCallsForALogin(t *testing.T) {
	s := newSite(t)
	testkit.WriteFile(t, s.account.File, "{oops")
	_, err := dial(t.Context(), s.account)
	wantLoginNeeded(t, err)
	s.login(t)
	connect(t, s.account)
}
