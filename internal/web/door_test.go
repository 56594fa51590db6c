package web_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/web"
)

// knock makes a request with no credentials but those given, and returns the response without its body.
func (s *site) knock(method, path, body string, headers ...string) http.Response {
	s.t.Helper()
	request := testkit.Must(http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Check(s.t, err)
	defer response.Body.Close()
	testkit.Must(io.Copy(io.Discard, response.Body))
	return *response
}

// command runs steward on the site's home, as another process would.
func (s *site) command(args ...string) (status int, out, notes string) {
	var stdout, stderr bytes.Buffer
	status = cli.Run(s.t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	return status, stdout.String(), stderr.String()
}

func (s *site) cookie(headers ...string) *http.Cookie {
	s.t.Helper()
	response := s.knock("GET", web.SignInLink("", s.Token), "", headers...)
	testkit.Equal(s.t, response.StatusCode, http.StatusSeeOther)
	return response.Cookies()[0]
}

func TestAStrangerLearnsNothing(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/", "/chat", "/chat/events", "/api/runs", "/api/openapi.yaml", "/static/live.js", "/no/such/page", "/hooks/none"} {
		for _, method := range []string{"GET", "POST"} {
			for _, authorization := range []string{"", "Bearer wrong"} {
				if got := s.knock(method, path, "", "Authorization", authorization).StatusCode; got != http.StatusUnauthorized {
					t.Errorf("%s %s with %q answered %d", method, path, authorization, got)
				}
			}
		}
	}
	for _, path := range []string{"/healthz", "/signin", "/signin/style.css"} {
		testkit.Equal(t, s.knock("GET", path, "").StatusCode, http.StatusOK)
	}
}

func TestTheCookieWorksOnlyFromTheConsolesOwnPages(t *testing.T) {
	s := newSite(t, "STEWARD_PUBLIC_URL=https://steward.example")
	cookie := s.cookie()
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || strings.Contains(cookie.Value, s.Token) {
		t.Errorf("the cookie is %v", cookie)
	}
	testkit.Equal(t, s.cookie("Host", "steward.example").Secure, true)

	for _, c := range []struct {
		want    int
		headers []string
	}{
		{200, nil},
		{200, []string{"Origin", s.URL}},
		{200, []string{"Host", "steward.example", "Origin", "https://steward.example"}},
		{200, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}},
		{403, []string{"Origin", "null"}},
		{403, []string{"Origin", "http://127.0.0.1:1"}},
		{403, []string{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"}},
		{421, []string{"Host", "other.example", "Origin", "http://other.example"}},
	} {
		if got := s.knock("GET", "/api/runs", "", append(c.headers, "Cookie", cookie.Name+"="+cookie.Value)...).StatusCode; got != c.want {
			t.Errorf("with %q: %d, want %d", c.headers, got, c.want)
		}
	}
}

func TestOnlyAFreshTicketSignsIn(t *testing.T) {
	s := newSite(t)
	var old string
	synctest.Test(t, func(*testing.T) { old = web.SignInLink("", s.Token) }) // its clock is in the year 2000
	fresh, cookie := web.SignInLink("", s.Token), s.cookie()
	for _, link := range []string{old, web.SignInLink("", "another token"), strings.Replace(fresh, "=", "=1", 1), "/signin?ticket=" + cookie.Value} {
		testkit.Equal(t, s.knock("GET", link, "").StatusCode, http.StatusUnauthorized)
	}
	_, ticket, _ := strings.Cut(fresh, "=")
	testkit.Equal(t, s.knock("GET", "/api/runs", "", "Cookie", cookie.Name+"="+ticket).StatusCode, http.StatusUnauthorized)
	testkit.Equal(t, s.knock("GET", "/api/runs", "", "Authorization", "Bearer "+ticket).StatusCode, http.StatusUnauthorized)
}

func TestAPastedTokenLeadsOnlyToPagesOfTheConsole(t *testing.T) {
	s := newSite(t)
	for next, want := range map[string]string{
		"/inbox/abc?x=1": "/inbox/abc?x=1", "": "/", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "https://other.example": "/",
	} {
		response := s.knock("POST", "/signin", url.Values{"token": {" " + s.Token + "\n"}, "next": {next}}.Encode())
		testkit.Equal(t, response.Header.Get("Location"), want)
	}
	testkit.Equal(t, s.knock("POST", "/signin", "token=").StatusCode, http.StatusUnauthorized)
}

func TestStrangersUseUpOnlyTheirOwnLimit(t *testing.T) {
	s := newSite(t)
	var response http.Response
	s.until("a refusal", func() bool {
		for range 20 {
			response = s.knock("POST", "/hooks/deploy", "")
		}
		return response.StatusCode == http.StatusTooManyRequests
	})
	testkit.Equal(t, response.Header.Get("Retry-After"), "1")

	testkit.Equal(t, s.knock("GET", "/api/runs", "", "Authorization", "Bearer "+s.Token).StatusCode, http.StatusOK)
	testkit.Equal(t, s.knock("GET", "/inbox", "", "Accept", "text/html").StatusCode, http.StatusUnauthorized)
	testkit.Equal(t, s.knock("POST", "/signin", "token="+s.Token).StatusCode, http.StatusSeeOther)
	s.cookie()
}

func TestAWebhookTakesABurstOfThousands(t *testing.T) {
	s := newSite(t)
	s.addAction(`{"name": "deploy", "prompt": "Note it", "trigger": {"type": "webhook", "payload_contains": "live"}}`)
	s.until("the action", func() bool { status, _ := s.fetch("POST", "/hooks/deploy", "test"); return status == http.StatusOK })
	for range 5000 {
		if status, body := s.fetch("POST", "/hooks/deploy", "test"); status != http.StatusOK {
			t.Fatal(status, body)
		}
	}
}

func TestStewardWebPrintsLinksThatWork(t *testing.T) {
	s := newSite(t, "STEWARD_PUBLIC_URL=https://steward.example")
	_, out, _ := s.command("web", "--json")
	var links map[string]string
	testkit.Check(t, json.Unmarshal([]byte(out), &links))
	testkit.Equal(t, s.knock("GET", strings.TrimPrefix(links["url"], s.URL), "").StatusCode, http.StatusSeeOther)
	testkit.Contains(t, links["public_url"], "https://steward.example/signin?ticket=")
	testkit.Equal(t, strings.Contains(out, s.Token), false)

	s.stop()
	status, _, notes := s.command("web")
	testkit.Equal(t, status, 1)
	testkit.Contains(t, notes, "start it with steward serve")
}

func TestTheMCPTokenOpensOnlyMCP(t *testing.T) {
	s := newSite(t)
	token := strings.TrimSpace(testkit.ReadFile(t, s.Home.Path("mcp.token")))
	guest := []string{"Authorization", "Bearer " + token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	testkit.Equal(t, s.knock("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, guest...).StatusCode, http.StatusOK)
	for _, path := range []string{"/api/runs", "/chat/send", "/hooks/any", "/mcp/../api/runs"} {
		if got := s.knock("POST", path, "{}", guest...).StatusCode; got != http.StatusUnauthorized && got != http.StatusTemporaryRedirect {
			t.Errorf("%s answered %d", path, got)
		}
	}
	testkit.Equal(t, s.knock("POST", "/signin", "token="+token).StatusCode, http.StatusUnauthorized)

	testkit.Contains(t, testkit.ReadFile(t, s.Home.Path("serve.json")), `"mcp_token": "`+token)
	_, status, _ := s.command("status", "--json")
	testkit.Equal(t, strings.Contains(status, token), false)
	testkit.Equal(t, testkit.Must(home.Open("")).Secrets.Mask(token+" "+s.Token), "[secret] [secret]") // as in another process
}
